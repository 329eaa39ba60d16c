import gc
import os
from io import BytesIO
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


@pytest.fixture
def blank_figures(monkeypatch):
    """A report builds its figures but writes blank ones, since rendering takes most of its time."""
    from matplotlib.figure import Figure

    blank = BytesIO()
    Figure(figsize=(1, 1)).savefig(blank, format="png")
    monkeypatch.setattr("specsim.report.writer._encoded", lambda figure, format: blank.getvalue())


@pytest.fixture(scope="session")
def shared():
    """The path of a real data file that the project may not redistribute; skips without it."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"the real data file {name} is not in ../shared")
        return SHARED / name

    return find
