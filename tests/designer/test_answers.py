import re

import numpy as np
import pandas as pd
import pytest

import specsim
from specsim import report
from specsim.cli import main
from specsim.core.yamlfile import dump_yaml
from specsim.designer.explanation import _against_wrong_choices
from specsim.report.figures.design import frontier
from specsim.simulation import simulate

QUESTION = {
    "name": "small",
    "budget": 60,
    "algorithm": "uniform",
    "channels": {"type": "bernoulli", "idle": [0.9, 0.3]},
    "protocols": ["plain", "additive"],
    "design": {"success": "70%", "private_against": {"aggregators": 2}, "max_runs": 100},
}


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*options, file="small.yaml", **settings):
        (tmp_path / file).write_text(dump_yaml(QUESTION | settings))
        with pytest.raises(SystemExit) as stopped:
            main(["design", file, "--jobs", "1", *options])
        return stopped.value.code, *(" ".join(text.split()) for text in capsys.readouterr())

    return call


def test_the_winner_runs_as_it_is_and_a_second_search_makes_no_run(call, tmp_path):
    status, out, _ = call("--style", "column")
    folder = tmp_path / "results" / "small-design"
    assert (status, "The winner is additive (N=3) with uniform" in out) == (0, True)
    assert (folder / "design.png").stat().st_size
    [row] = pd.read_csv(folder / "candidates.csv").query("verdict == 'winner'").itertuples()
    [again] = specsim.run(folder / "design.yaml", jobs=1).summary().itertuples()
    assert (again.runs, again.success, again.bytes) == (row.runs, row.success, row.bytes)
    assert again.success_low >= 0.7
    _, repeated, notes = call("--no-report")
    assert (repeated, ", 0 added" in notes) == (out, True)


def test_with_no_winner_it_says_what_limits_the_closest(call, tmp_path):
    outages = [{"node": "user-1", "availability": "50%"}]
    only_plain = ["--set", "design.private_against=null", "--set", "sweep.protocols=[[plain]]"]
    status, out, _ = call(*only_plain, "--no-report", outages=outages, patience="50ms")
    assert status == 3
    assert "because a node was down" in out
    assert "The only radio of the best channel (user-1, on ch1) is down 50% of the time" in out
    assert [path.name for path in tmp_path.glob("results/*/*.yaml")] == ["closest.yaml"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"budget": 2}, "More readings would help"),
        (
            {"liars": [{"node": "user-2", "reports": "idle"}]},
            "More readings may not help, since some nodes lie",
        ),
        (
            {"sensing": {"detector": {"type": "fixed", "detection": [1, 0.5], "false_alarm": 0}}},
            "More readings may not help, since the detectors make a worse channel look",
        ),
    ],
)
def test_it_advises_more_readings_only_against_errors_of_chance(call, settings, advice):
    close = {"type": "bernoulli", "idle": [0.51, 0.49]}
    settings = {"sweep": {"seed": [1]}, "protocols": ["plain"], "channels": close} | settings
    status, out, _ = call("--no-report", design={"success": "80%", "max_runs": 100}, **settings)
    assert status == 3
    assert advice in out
    assert "it varies only what is swept" in out


def fixed(detection, false_alarm=0.1):
    detector = {"type": "fixed", "detection": detection, "false_alarm": false_alarm}
    return {"sensing": {"detector": detector}}


@pytest.mark.parametrize(
    ("settings", "helps"),
    [
        (fixed(0.6), True),
        (fixed([1, 0.9, 0.8]), True),
        (fixed([1, 0.5, 1]), False),
        (fixed([1, 0.5, 1]) | {"tolerance": 0.2}, True),
        (fixed([1, 0.5, 1]) | {"choose": 2}, True),
        (fixed([1, 1, 0.5]) | {"choose": 2}, False),
        (fixed(0.1), False),
        (fixed({"user-*": 1, "user-2": 0}) | {"users": 9}, False),
        (fixed({"user-*": 1, "user-2": 0}) | {"users": 9, "fusion": "median"}, True),
        ({"sensing": {"detector": {"type": "energy", "snr": -5}}}, True),
        ({"sensing": {"detector": {"type": "energy", "snr": -5, "noise_uncertainty": 2}}}, False),
        ({"space": {}, "sensing": {"detector": "perfect"}}, True),
        ({"channels": {"type": "periodic", "period": "10ms", "busy": ["3ms", "5ms"]}}, False),
    ],
)
def test_it_advises_more_readings_just_where_a_vast_budget_is_always_right(settings, helps):
    channels = {"type": "bernoulli", "idle": [0.6, 0.5, 0.4]}
    written = {"budget": 10**6, "channels": channels, "protocols": ["local"]} | settings
    scenario = specsim.load(written).points[0].scenario
    assert all(simulate(scenario, scenario.protocols[0], run).correct for run in range(12)) == helps
    assert ("would help" in _against_wrong_choices(scenario)) == helps


def test_noise_is_no_substitute_for_the_privacy_that_is_asked_for(call):
    status, out, _ = call(protocols=[{"type": "plain", "noise": {"epsilon": 1}}])
    assert status == 3
    assert "No candidate is private against 2 aggregators" in out
    assert "`noise` does not count" in out


def test_why_candidates_are_invalid_is_told_in_a_sentence():
    protocols = [{"type": "threshold", "threshold": 3}]
    sweep = {"protocols.threshold.aggregators": [2, 3]}
    effort = specsim.design(QUESTION | {"protocols": protocols, "sweep": sweep}, jobs=1).effort
    assert "Skipped as invalid: 1. The reason for 1: " in effort
    assert effort.endswith(".")


def test_a_question_named_design_is_not_overwritten(call, tmp_path):
    status, _, error = call("--out", ".", file="design.yaml")
    assert (status, "holds design.yaml, which specsim did not write" in error) == (2, True)
    assert (tmp_path / "design.yaml").read_text() == dump_yaml(QUESTION)


def test_data_in_memory_goes_with_the_winner_and_missing_cover_is_mentioned(tmp_path):
    idle = np.random.default_rng(1).random((200, 2)) < [0.95, 0.1]
    settings = {
        "channels": {"type": "table", "data": idle.astype(int), "values": "idle"},
        "protocols": [{"type": "additive", "cover_traffic": False}],
    }
    design = specsim.design(QUESTION | settings, jobs=1, out=tmp_path, report=False)
    assert "`cover_traffic: false`" in " ".join(design.paragraphs)
    assert specsim.load(tmp_path / "design.yaml").identity == design.winner.identity
    labels = {line.get_label() for line in report.cost_against_success(design).axes[0].lines}
    assert {"winner", "frontier", "target (70%)"} <= labels


def test_the_frontier_leaves_out_what_is_dearer_and_no_better_or_hardly_tried():
    rows = pd.DataFrame(
        {"bytes": [1, 2, 3, 3, 0], "success": [0.5, 0.4, 0.8, 0.9, 1], "runs": [99] * 4 + [4]}
    )
    rows["success_low"] = rows["success"] - 0.1
    assert list(frontier(rows, "bytes", 0.75).index) == [0, 3]


def test_the_frontier_does_not_cross_the_target_on_an_estimate_that_may_be_luck():
    rows = pd.DataFrame(
        {"bytes": [1, 2], "success": [1, 0.98], "success_low": [0.89, 0.97], "runs": [32, 2000]}
    )
    assert list(frontier(rows, "bytes", 0.95).index) == [1]


def test_a_search_counts_its_runs_and_promises_no_total(call, monkeypatch):
    monkeypatch.setattr("specsim.cli.progress._SECONDS_BETWEEN_LINES", -1)
    _, _, notes = call("--no-report")
    assert "runs so far" in notes
    assert not re.search(r"\d of \d", notes)


def test_it_says_that_it_judges_only_the_first_selection_of_a_use(call):
    _, out, _ = call(
        "--no-report",
        protocols=["additive"],
        use={"for": "1s"},
        sweep={"seed": [1]},
        design={"success": "50%", "max_runs": 100},
    )
    assert "those of the first selection" in out
