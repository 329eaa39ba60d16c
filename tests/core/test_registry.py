import sys
from abc import abstractmethod
from typing import Annotated

import pytest
from pydantic import TypeAdapter

from specsim.core.errors import InputError
from specsim.core.registry import Registry
from specsim.core.settings import Kind
from tests.core.plugins import installed

MODULES = {
    "my_antennas": """
from specsim.core.units import Decibels
from my_base import Antenna

class Dipole(Antenna):
    gain: Decibels = 2
    def peak(self): return self.gain

class Unfinished(Antenna): pass
class Unrelated: pass
""",
    "my_base": "",
    "my_crash": "raise SystemExit('no licence')",
}
ENTRY_POINTS = """
[test.antennas]
dipole = my_antennas:Dipole
unfinished = my_antennas:Unfinished
unrelated = my_antennas:Unrelated
crash = my_crash:Crash
[specsim.topologies]
mesh = my_crash:Mesh
"""


class Antenna(Kind):
    @abstractmethod
    def peak(self): ...


@pytest.fixture(scope="module")
def antennas(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("plugins"), MODULES, ENTRY_POINTS):
        __import__("my_base")
        sys.modules["my_base"].Antenna = Antenna
        yield Registry("test.antennas", "antenna", Antenna)


def test_a_kind_is_built_from_its_word_or_its_settings(antennas):
    field = TypeAdapter(Annotated[Antenna, antennas])
    assert field.validate_python("dipole").peak() == 2
    dipole = field.validate_python({"type": "dipole", "gain": "5dB"})
    assert field.dump_python(dipole) == {"type": "dipole", "gain": 5}
    assert field.validate_python(dipole) is dipole


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("dipol", "unknown antenna 'dipol'; did you mean 'dipole'"),
        ({"gain": 1}, "needs a `type`; choose from crash, dipole"),
        ("crash", "'crash' of the package my-plugins is broken: SystemExit: no licence"),
        ("unrelated", "is not a subclass of Antenna"),
        ("unfinished", "does not define peak"),
    ],
)
def test_an_unknown_or_broken_kind_is_explained(antennas, written, message):
    with pytest.raises(InputError, match=message):
        antennas.build(written)


def test_a_broken_plugin_breaks_nothing_else(antennas):
    assert list(antennas.working()) == ["dipole"]


@pytest.mark.usefixtures("antennas")
def test_a_plugin_cannot_displace_a_built_in_kind():
    mesh = Registry("specsim.topologies", "topology", Kind).find("mesh")
    assert mesh.__module__.startswith("specsim.")
