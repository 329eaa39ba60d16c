import pytest
from jsonschema import Draft202012Validator

from specsim.core.bundled import bundled
from specsim.core.errors import InputError
from specsim.core.yamlfile import parse_yaml, read_yaml
from specsim.experiment import json_schema
from tests.core.plugins import installed
from tests.experiment.samples import CAMPUS, SMALL, small, values


@pytest.fixture(scope="module")
def schema():
    return json_schema()


def test_it_is_a_schema(schema):
    Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("name", bundled("experiments"))
def test_bundled_experiments_fit(schema, name):
    Draft202012Validator(schema).validate(read_yaml(bundled("experiments")[name]).data)


@pytest.mark.parametrize(
    "settings",
    [
        parse_yaml(CAMPUS, "campus").data,
        {"runs": {"until": "1%", "max": 1e5}, "x-anchor": [1], "topology": "nets/mine.yaml"},
        {"cpu": {"default": "a.yaml", "user": {"split": "1ms"}}},
        {"cpu": {"split": "1ms"}},
    ],
)
def test_right_experiments_fit(schema, settings):
    Draft202012Validator(schema).validate(SMALL | settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"budgte": 1},
        {"runs": 0},
        {"runs": {"until": "1%"}},
        {"horizon": 10},
        {"channels": {"idle": [0.1, 0.2]}},
        {"protocols": ["aditive"]},
        {"protocols": [{"type": "plain", "aggregators": 3}]},
        {"channels": {"type": "bernoulli", "idel": [0.1]}},
        {"topology": {"type": "mesh", "link": {"delay": [1]}}},
        {"cpu": {"usr": "a.yaml"}},
        {"sweep": {"budget": 5}},
    ],
    ids=str,
)
def test_what_the_loader_refuses_does_not_fit(schema, settings):
    assert not Draft202012Validator(schema).is_valid(SMALL | settings)
    with pytest.raises(InputError):
        small(**settings)


PLUGIN = '''
from specsim.core.units import Metres
from specsim.network.topology.mesh import Mesh

class Balloon(Mesh):
    height: Metres = 100
    """How high it flies."""
'''
ENTRY_POINTS = "[specsim.topologies]\nballoon = my_balloon:Balloon\nburst = my_nothing:Burst"


def test_a_plugin_gets_the_same_validation_schema_and_sweeps(tmp_path):
    small()
    with installed(tmp_path, {"my_balloon": PLUGIN}, ENTRY_POINTS):
        swept = small(topology="balloon", sweep={"topology.height": ["1km", 5]})
        assert values(swept) == [(1000,), (5,)]
        with pytest.raises(
            InputError, match=r"topology\.hight: unknown key; did you mean 'height'"
        ):
            small("topology.hight=1", topology="balloon")
        with pytest.raises(InputError, match=r"topology: .* of the package my-plugins is broken"):
            small(topology="burst")
        schema = json_schema()
    assert "How high it flies." in str(schema)
    balloon = {"type": "balloon", "height": "1km"}
    Draft202012Validator(schema).validate(SMALL | {"topology": balloon})
