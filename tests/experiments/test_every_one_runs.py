"""Each bundled experiment, cut down to one short run at a few sweep points."""

import pytest

import specsim
from specsim import report
from specsim.core.bundled import bundled

SHORTER = {
    "audibert": {"budget": [600, 2000], "algorithm": "uniform"},
    "how-often-to-reselect": {"use.for": "20s"},
    "radar-returns": {"use.for": "3min"},
    "three-networks": {"use.for": "2min"},
    "paper-channels": {"channels.count": [4, 8]},
    "paper-costs": {
        "protocols.paillier.key_bits": 128,
        "sweep": {"channels.count": [4, 8]},
    },
    "paper-ratings": {"protocols": ["local", "additive"]},
    "staleness": {"use.for": "5s"},
    "wang-zhu-1": {"horizon": 500},
    "wang-zhu-2": {"horizon": 500},
}


@pytest.mark.parametrize("name", bundled("experiments"))
def test_it_runs_and_has_what_its_figures_need(name):
    experiment = specsim.load(name, {"runs": 1} | SHORTER.get(name, {}))
    results = specsim.run(experiment, jobs=1)
    assert len(results.runs) == sum(len(point.scenario.methods) for point in experiment.points)
    assert results.runs["regret"].notna().any()
    assert 1 <= sum(not each.startswith("Warning: ") for each in results.verdict()) <= 5
    assert max(map(len, str(results).splitlines())) <= 80
    for asked in experiment.figures:
        figure = getattr(report, asked.replace("-", "_"))(results)
        assert any(ax.has_data() for ax in figure.axes)
