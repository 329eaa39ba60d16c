from itertools import product

import pytest

from specsim.core.errors import InputError
from specsim.experiment import load
from tests.experiment.samples import first, small, values

IN_STEP = {"budget, seed": [[100, 1], [200, 2]]}


def test_every_combination_with_the_last_axis_fastest():
    axes = {"seed": [3, 1], "budget": [100, 200, 300], "patience": [5, 9]}
    experiment = small(sweep=axes)
    assert values(experiment) == list(product(*axes.values()))
    scenarios = [point.scenario for point in experiment.points]
    assert [(each.seed, each.budget, each.patience) for each in scenarios] == values(experiment)


def test_axes_in_step():
    experiment = small(sweep=IN_STEP | {"patience": ["1s", "1min"]})
    assert experiment.axes == ("budget", "seed", "patience")
    assert values(experiment) == [(100, 1, 1), (100, 1, 60), (200, 2, 1), (200, 2, 60)]


@pytest.mark.parametrize(
    ("key", "written", "entries"),
    [
        ("topology.link.loss", ["1%", 0], [0.01, 0.0]),
        ("budget", ["1e3", 500.0], [1000, 500]),
        ("merge_phases", [True, False], [True, False]),
        ("topology", ["lora", "mesh"], ["lora", "mesh"]),
        ("topology.link.rate", [None, "1kbit/s"], ["none", 1000.0]),
        ("channels.idle", [[0.1, "20%"]], ["[0.1, 20%]"]),
        ("topology.link", [{"delay": "1ms"}], ["{delay: 1ms}"]),
        ("topology.link", [{"label": "near", "value": {"delay": "1ms"}}], ["near"]),
    ],
)
def test_entries_in_the_tables(key, written, entries):
    found = [entry for (entry,) in values(small(sweep={key: written}))]
    assert found == entries
    assert list(map(type, found)) == list(map(type, entries))


def test_an_index_counts_entries_as_they_were_written():
    channels = {"type": "bernoulli", "idle": ["2 x 0.4", 0.8]}
    experiment = small(channels=channels, sweep={"channels.idle.1": [0.5, 0.6]})
    assert values(experiment) == [(0.5,), (0.6,)]
    assert first(experiment).channels.idle == [0.4, 0.4, 0.5]


def test_keys_reach_into_words_labels_lists_and_named_files():
    scenario = first(
        small(
            "protocols.threshold.aggregators=12",
            "protocols.0.label=clear",
            "protocols.clear.noise.epsilon=2",
            "outages.0.until=3s",
            "topology.link.loss=5%",
            topology="satellite",
            outages=[{"node": "client"}],
        )
    )
    clear, threshold = scenario.protocols
    assert (clear.noise.epsilon, threshold.aggregators, scenario.outages[0].until) == (2, 12, 3)
    assert scenario.topology.link.loss == 0.05
    assert scenario.topology.link.delay == first(small(topology="satellite")).topology.link.delay


def test_a_label_may_hold_dots():
    protocols = [{"type": "additive", "label": label} for label in ("v1", "v1.2", "Sasi et al.")]
    changes = ["protocols.v1.2.aggregators=4", "protocols.2.aggregators=5"]
    scenario = first(small("protocols.v1.aggregators=3", *changes, protocols=protocols))
    assert [each.aggregators for each in scenario.protocols] == [3, 4, 5]


def test_a_channel_name_may_hold_dots():
    channels = {"type": "bernoulli", "idle": {"88.1MHz": 0.1, "a.b": 0.2}}
    changes = ["channels.idle.88.1MHz=0.3", "channels.idle.a.b=0.4", "channels.idle.90.5MHz=0.5"]
    idle = first(small(*changes, channels=channels)).channels.idle
    assert idle == {"88.1MHz": 0.3, "a.b": 0.4, "90.5MHz": 0.5}


def test_the_order_of_keys_does_not_change_the_settings():
    sweep = {
        "topology.link.loss": [0.5],
        "topology": ["lora"],
        "protocols.plain.type": ["additive"],
        "protocols.plain.cover_traffic": [False],
    }
    scenario = first(small(sweep=sweep))
    assert scenario.topology.link.loss == 0.5
    assert (scenario.protocols[0].label, scenario.protocols[0].cover_traffic) == ("additive", False)


@pytest.mark.parametrize(
    ("sweep", "override", "expected"),
    [
        ({"budget": [100, 200]}, "budget=500", [(500,)]),
        ({"budget": [100, 200]}, "budget=[7e2, 800]", [(700,), (800,)]),
        ({"budget": [100, 200]}, "sweep.seed=[4]", [(100, 4), (200, 4)]),
        ({"budget": [100, 200]}, "sweep.budget=null", [()]),
        ({"budget": [100, 200]}, "sweep={seed: [5]}", [(5,)]),
        ({"channels.idle": [[0.1, 0.2]]}, "channels.idle=[0.3, 0.4]", [("[0.3, 0.4]",)]),
        (
            {"channels.idle": [[0.1, 0.2]]},
            "channels.idle=[[1, 0], [0, 1]]",
            [("[1, 0]",), ("[0, 1]",)],
        ),
        (IN_STEP, "budget=[300, 400]", [(300, 1), (400, 2)]),
        ({"protocols.threshold.threshold": [2]}, "protocols.1.threshold=3", [(3,)]),
        (IN_STEP, "seed=9", [(100, 9), (200, 9)]),
        (IN_STEP, "budget=500", [(500, 1), (500, 2)]),
        (IN_STEP, "sweep.budget,seed=[[50, 5]]", [(50, 5)]),
    ],
)
def test_set_replaces_an_axis(sweep, override, expected):
    assert values(small(override, sweep=sweep)) == expected


def test_set_reaches_into_each_swept_value():
    experiment = small("topology.link.loss=0.25", sweep={"topology": ["lan", "lora"]})
    assert values(experiment) == [("lan",), ("lora",)]
    assert [point.scenario.topology.link.loss for point in experiment.points] == [0.25, 0.25]


def test_points_with_equal_channels_share_one_spectrum():
    points = small(sweep={"budget": [100, 200], "channels.idle.0": [0.1, 0.9]}).points
    spectra = [point.scenario.spectrum for point in points]
    assert [spectrum.means[0] for spectrum in spectra] == [0.1, 0.9, 0.1, 0.9]
    assert spectra[0] is spectra[2]


def test_too_many_runs_are_refused_before_any_point_is_validated():
    assert small(runs=5_000_000).runs.most == 5_000_000
    with pytest.raises(InputError, match=r"runs: the study has 10,000,002 runs in all"):
        small(runs=5_000_001)
    wrong = {f"outages.{index}.until": range(100) for index in range(12)}
    with pytest.raises(InputError, match=r"sweep: it has 1,000,(000,)+000 points"):
        small(sweep=wrong)


def test_keys_reach_into_the_default_topology_and_protocols():
    changes = ["topology.link.delay=9ms", "protocols.threshold.aggregators=12"]
    for experiment in (
        small("protocols=null", *changes),
        small("protocols=null", *(f"sweep.{change.replace('=', '=[')}]" for change in changes)),
    ):
        link, protocols = first(experiment).topology.link, first(experiment).protocols
        assert (link.delay, link.jitter, protocols[2].aggregators) == (0.009, 0.001, 12)


def test_null_brings_back_a_default():
    protocols = [{"type": "additive", "aggregators": 5}]
    experiment = small(protocols=protocols, sweep={"protocols.0.aggregators": [None, 3]})
    assert [point.scenario.protocols[0].aggregators for point in experiment.points] == [2, 3]
    assert first(small("patience=null", patience=1)).patience == 30


@pytest.mark.parametrize(
    "whole",
    [
        "topology=satellite",
        "sweep.topology=[lan, satellite]",
        "sweep.seed, topology=[[1, lan], [2, satellite]]",
        "sweep={topology: [lan, satellite]}",
        "sweep.topology=null",
        "sweep=null",
    ],
)
def test_a_change_is_not_lost_to_a_later_change_of_the_whole(whole):
    swept = small(sweep={"topology": ["ideal", "cellular"]})
    points = load(swept, ["topology.link.loss=20%", whole]).points
    assert {point.scenario.topology.link.loss for point in points} == {0.2}


@pytest.mark.parametrize(
    ("later", "losses"),
    [
        (["topology.link={loss: 1%}"], [0.01]),
        (["topology={type: star, link: {loss: 1%}}"], [0.01]),
        (["topology={type: star, link: {delay: 1ms}}"], [0.2]),
        (["sweep.topology.link=[{loss: 1%}, {label: more, value: {loss: 2%}}]"], [0.01, 0.02]),
        (["sweep.topology.link.loss=[1%, 2%]", "topology=satellite"], [0.01, 0.02]),
        (["sweep={topology.link.loss: [1%, 2%]}", "sweep.topology=[lan]"], [0.01, 0.02]),
        (["topology=null", "topology=ideal"], [None]),
    ],
)
def test_a_change_gives_way_to_a_later_one_that_has_its_key(later, losses):
    points = load(small(), ["topology.link.loss=20%", *later]).points
    assert [point.scenario.topology.link.loss for point in points] == losses


@pytest.mark.parametrize("entry", ["0", "additive"])
def test_a_change_gives_way_to_a_later_list_that_has_its_key(entry):
    changes = [f"protocols.{entry}.aggregators=3", "protocols=[{type: additive, aggregators: 4}]"]
    assert first(small(*changes, protocols=["additive"])).protocols[0].aggregators == 4


@pytest.mark.parametrize(
    ("changes", "budgets"),
    [
        (["budget=70", "sweep=null"], [70]),
        (["budget=70", "sweep.budget=null"], [70]),
        (["budget=70", "sweep.budget=[80, 90]"], [80, 90]),
        (["sweep.budget=[80, 90]", "budget=70"], [70]),
        (["budget=70", "runs.until=1%", "runs=3", "cpu.split=1us", "cpu=null"], [70]),
    ],
)
def test_the_last_value_of_a_key_counts(changes, budgets):
    experiment = load(small(sweep={"budget": [30, 40]}), changes)
    assert [point.scenario.budget for point in experiment.points] == budgets
    assert (experiment.runs.until, experiment.points[0].scenario.cpu) == (None, None)
