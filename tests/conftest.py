from pathlib import Path

import pytest
from hypothesis import settings

from specsim.core.libraries import libraries

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The path of a real data file that the project may not redistribute; skips without it."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"the real data file {name} is not in ../shared")
        return SHARED / name

    return find


@pytest.fixture
def numpy_of_the_fixtures(monkeypatch):
    """Lets stored folders resume under a later NumPy, which draws their few readings alike."""
    monkeypatch.setitem(libraries(), "numpy", "2.4.6")
