"""A sweep's sentences claim what the intervals support, and no more."""

from types import SimpleNamespace

import pytest

import specsim
from specsim.study.analysis import answers
from specsim.study.analysis.statistics import wilson
from tests.study.samples import small


def sweep(runs=100, **right):
    """Rows for the budgets 10, 20 and so on, given how many runs of each protocol were right."""
    rows = []
    for label, counts in right.items():
        for at, count in enumerate(counts):
            budget = 10 * (at + 1)
            point = SimpleNamespace(values={"budget": budget}, written={"budget": str(budget)})
            ends = zip(("success", "success_low", "success_high"), wilson(count, runs), strict=True)
            cell = SimpleNamespace(point=at)
            rows.append({"label": label, "runs": runs, "point": point, "cell": cell, **dict(ends)})
    return rows


@pytest.mark.parametrize(
    ("counts", "answer"),
    [
        ([50, 99, 100], "budget = 20 or more is enough, and 10 is not"),
        ([92, 99, 100], "budget = 20 or more is enough, and 10 may or may not be"),
        ([100, 99, 50], "budget = 20 or less is enough, and 30 is not"),
        ([50, 100, 50], "these values of budget are shown to be enough: 20"),
        ([100, 99, 98], "every swept value of budget is enough"),
    ],
)
def test_which_value_is_enough(counts, answer):
    assert list(answers.enough(sweep(a=counts), "it"))[1:] == [f"For a, {answer}."]


def test_a_few_perfect_runs_are_not_enough():
    [sentence] = answers.enough(sweep(34, a=[34, 34]), "it")
    assert sentence.endswith("That takes 35 runs or more.")
    assert "every swept value" in list(answers.enough(sweep(35, a=[35, 35]), "it"))[-1]


def test_a_protocol_wins_only_where_the_intervals_are_apart():
    assert list(answers.winners(sweep(a=[90, 60, 20], b=[40, 50, 80]))) == [
        "a is correct more often than the others at budget = 10.",
        "b is correct more often than the others at budget = 30.",
        "At 1 of the 3 points, the intervals overlap, so no protocol is shown to lead in accuracy.",
    ]


def test_a_sweep_says_which_channel_was_chosen_where():
    idle = [{"label": "day", "value": [1, 0]}, {"label": "night", "value": [0, 1]}]
    channels = {"type": "bernoulli"}
    settings = small(runs=1, protocols=["local"], channels=channels, sweep={"channels.idle": idle})
    verdict = specsim.run(settings, jobs=1).verdict()
    assert "The channel chosen most often is ch1 at channels.idle = day." in verdict
    assert "The channel chosen most often is ch2 at channels.idle = night." in verdict


def test_a_description_is_kept_and_is_no_part_of_the_identity():
    described = specsim.load(small(description="Why?"))
    assert described.identity == specsim.load(small()).identity
    assert "description: Why?" in described.to_yaml()


@pytest.mark.parametrize(("tolerance", "faulted"), [(0, True), ("20%", False)])
@pytest.mark.filterwarnings("ignore:every channel is within")
def test_a_channel_within_the_tolerance_is_not_faulted(tolerance, faulted):
    """The best channel's radio always raises a false alarm, so the second is chosen."""
    detector = {"type": "fixed", "detection": 1, "false_alarm": [1, 0]}
    settings = {
        "channels": {"type": "bernoulli", "idle": [1, 0.9]},
        "sensing": {"detector": detector},
        "protocols": ["local"],
        "tolerance": tolerance,
        "sweep": {"budget": [50, 60]},
    }
    assert ("It is not the best" in " ".join(specsim.run(settings).verdict())) == faulted
