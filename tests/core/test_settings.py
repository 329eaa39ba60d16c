import pytest
from pydantic import Field, ValidationError

from specsim.core.settings import LabelledKind
from specsim.core.units import Seconds
from specsim.core.yamlfile import parse_yaml


class Beacon(LabelledKind):
    start: Seconds = Field(default=0, alias="from")
    gain: float = 1


def test_settings_round_trip_under_their_written_keys():
    beacon = Beacon.model_validate({"type": "beacon", "from": "20ms"})
    dumped = beacon.model_dump(mode="json", exclude_none=True)
    assert dumped == {"type": "beacon", "label": "beacon", "from": 0.02, "gain": 1}
    assert Beacon.model_validate(dumped) == beacon


def test_settings_cannot_change():
    with pytest.raises(ValidationError, match="frozen"):
        Beacon(type="beacon").gain = 2


@pytest.mark.parametrize("label", ["1e5", "1.20", "v1.2"])
def test_a_label_keeps_its_spelling_even_if_it_looks_like_a_number_or_a_dotted_key(label):
    written = parse_yaml(f"{{type: b, label: {label}}}", "f").data
    assert Beacon.model_validate(written).label == label


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"form": 1}, "unknown key; did you mean 'from'"),
        ({"label": " "}, "cannot be blank"),
        ({"gain": float("inf")}, "finite"),
    ],
)
def test_bad_settings_are_refused(written, message):
    with pytest.raises(ValidationError, match=message):
        Beacon.model_validate({"type": "beacon", **written})
