import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Without `jobs`, a long study would start a worker on each core, and the tests already fill those.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

SHARED = Path(__file__).parents[2] / "shared"


def pytest_collection_finish():
    """All that the tests import stays, so no collection of garbage need walk through it again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def engine_not_yet_loaded(monkeypatch):
    """Small studies stay on SimPy, whichever tests ran before in this process."""
    monkeypatch.setattr("specsim.study.execution.engines._is_loaded", lambda: False)


@pytest.fixture
def blank_figures(monkeypatch):
    """A report builds its figures but writes blank ones, since rendering takes most of its time."""
    from PIL import Image

    blank = Image.new("RGB", (100, 100), "white")
    blank.info["dpi"] = 100, 100
    monkeypatch.setattr("specsim.report.writer._pixels", lambda figure: blank)


@pytest.fixture(scope="session")
def shared():
    """The path of a real data file that the project may not redistribute; skips without it."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"the real data file {name} is not in ../shared")
        return SHARED / name

    return find
