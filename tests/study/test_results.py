import shutil
from pathlib import Path

import pandas as pd
import pytest

import specsim
from specsim.simulation import simulate
from specsim.study import read
from tests.running import run, run_audit
from tests.study.samples import repeatable, small


def test_tables_hold_what_the_simulator_gave():
    experiment = specsim.load(small())
    scenario, results = experiment.points[0].scenario, run(experiment)
    outcomes = [simulate(scenario, scenario.protocol("additive"), number) for number in range(6)]
    runs = results.runs.query("protocol == 'additive'")
    assert list(runs.duration_s) == [outcome.duration_s for outcome in outcomes]
    rounds = results.rounds.query("protocol == 'additive' and run == 4")
    assert rounds[["start_s", "end_s", "active", "rejected"]].to_numpy().tolist() == [
        [*each[:3], "|".join(each.rejected)] for each in outcomes[4].history
    ]
    assert list(rounds["round"]) == [1, 2]
    nodes = results.nodes.query("protocol == 'additive'")
    assert nodes.bytes.sum() == pytest.approx(runs.bytes.mean())
    assert nodes.additive_split.sum() == 3 * 2  # with cover traffic, each user in each round


def test_names_stay_text(tmp_path):
    idle = {"=1+1": 1.0, "<b>x": 0.0}
    protocols = [{"type": "local", "label": "<i>$"}]
    results = run(
        small(channels={"type": "bernoulli", "idle": idle}, protocols=protocols), out=tmp_path
    )
    assert set(results.runs.chosen) == {"=1+1"}
    assert set(results.rounds.rejected) == {"<b>x"}
    assert set(pd.read_csv(tmp_path / "runs.csv").chosen) == {"'=1+1"}
    assert "<td>&lt;i&gt;$</td>" in results._repr_html_()


def test_a_folder_lists_the_selections_where_there_is_use(tmp_path):
    case = small(channels={"type": "bernoulli", "idle": {"=1+1": 1, "b": 0}}, protocols=["local"])
    results = run(case | {"use": {"for": 6, "reselect_every": 2}}, out=tmp_path)
    written = pd.read_csv(tmp_path / "selections.csv")
    assert list(written) == list(results.selections)
    assert list(written.start_s) == pytest.approx([0, 2, 4] * 6)
    assert set(written.selected) == {"'=1+1"}
    run(case, out=tmp_path, force=True)
    assert not (tmp_path / "selections.csv").exists()


def test_the_terminal_table_reads_no_markup():
    label = "[bold]x[/] :smile:"
    table = str(run(small(runs=1, protocols=[{"type": "local", "label": label}]))).split("\n\n")[2]
    assert table.splitlines()[-1].startswith(label)


def test_a_swept_seed_is_one_column():
    runs = run(small(runs=1, sweep={"seed": [1, 2]})).runs
    assert list(runs.seed) == [1, 1, 2, 2]


def test_regret_curves_end_at_the_mean_regret(tmp_path):
    learning = small(horizon=200, policies=[{"type": "dp-se", "epsilon": 1}])
    del learning["budget"], learning["protocols"]
    results = run(learning, out=tmp_path)
    last = read(tmp_path).curves.iloc[-1]
    regret = results.runs.regret
    assert (last.slot, last["mean"], last["std"]) == pytest.approx(
        (200, regret.mean(), regret.std())
    )
    assert results.summary().guarantee[0].startswith("global")


def test_an_audit_and_runs_share_a_folder(tmp_path):
    experiment = specsim.load(small(runs=1, protocols=["plain"]))
    alone = run_audit(experiment, out=tmp_path)
    assert alone.runs.empty
    run(experiment, out=tmp_path)
    assert read(tmp_path).audit.equals(alone.audit)
    assert len(run_audit(experiment, out=tmp_path).runs) == 1


def test_an_audit_of_other_protocols_is_marked(tmp_path):
    def marked(**changes):
        return "audit" in run(small(**changes), out=tmp_path).verdict()[0]

    run_audit(specsim.load(small(runs=1, audit={"coalitions": [["client"]]})), out=tmp_path)
    assert not marked(protocols=["plain", "additive", "local"])
    assert marked(protocols=["plain", {"type": "additive", "aggregators": 3}])


def test_the_verdict_says_a_thing_once():
    channels = {"type": "bernoulli", "idle": [1, 0]}
    twins = ["plain", {"type": "plain", "label": "twin"}]
    results = run(small(channels=channels, protocols=twins, topology="ideal", deadline="1s"))
    assert results.verdict() == [
        "The best channel is ch1, which is idle 100% of the time, and 100% of runs found it "
        "within 1 s.",
        "twin chose as plain did in every run that finished.",
        "twin sends about as many bytes as plain, and takes about as long.",
    ]


def test_a_sweep_over_equal_channels_claims_no_accuracy():
    equal = {"type": "bernoulli", "idle": [0.5, 0.5]}
    verdict = run(small(runs=1, channels=equal, sweep={"budget": [10, 20]})).verdict()
    assert verdict[0].startswith("All 2 channels tie")
    assert "found the best" not in " ".join(verdict)


def test_results_of_the_first_format_still_open(tmp_path):
    """The fixture was written by specsim 0.1.0, and is never made again."""
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "old")
    results = read(tmp_path / "old")
    written = pd.read_csv(tmp_path / "old/runs.csv")
    assert list(results.runs.duration_s) == pytest.approx(list(written.duration_s))
    assert list(results.summary().runs) == [2, 2]
    assert len(results.rounds) == written.rounds.sum()
    assert results.nodes.bytes.sum() == written.bytes.sum() / 2
    assert [each.trace.protocol for each in results.traces] == ["plain", "additive"]


@pytest.mark.parametrize("fixture", ["format-1-audit", "format-2"])
def test_a_stored_study_and_its_audit_open_untouched(tmp_path, fixture):
    """Each fixture was written by the first version with its format, and is never made again."""
    folder = shutil.copytree(Path(__file__).parent / fixture, tmp_path / "old")
    before, old = (folder / "results.sqlite").read_bytes(), read(folder)
    written = pd.read_csv(folder / "audit.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(old.audit, written)
    assert (len(old.runs), len(old.traces)) == (4, 2)
    assert (folder / "results.sqlite").read_bytes() == before


def test_results_keep_showing_what_they_were_opened_on(tmp_path):
    first = run(small(), out=tmp_path)
    run(small(runs=9, protocols=["local"]), out=tmp_path)
    assert repeatable(first) == repeatable(run(small()))


@pytest.mark.parametrize("timing", [{"mtbf": "5s", "mttr": "1s"}, {"count": 1, "until": "1s"}])
def test_the_slowdown_from_random_outages_is_that_of_all_runs(timing):
    sound = small(runs=30, protocols=["plain"])
    faulty = run(sound | {"outages": [{"node": "*"} | timing]})
    slowdown = faulty.runs.duration_s.sum() / run(sound).runs.duration_s.sum()
    assert faulty.summary().fault_duration_ratio[0] == pytest.approx(slowdown)


def test_results_of_the_third_format_open_whole_and_untouched(tmp_path):
    """The fixture was written by the first version with this format, and is never made again."""
    folder = shutil.copytree(Path(__file__).parent / "format-3", tmp_path / "old")
    before, old = (folder / "results.sqlite").read_bytes(), read(folder)
    assert old.store.execute("PRAGMA user_version") == [(3,)]
    tables = {name: getattr(old, name) for name in ("runs", "selections", "audit")}
    for name, table in (tables | {"summary": old.summary()}).items():
        written = pd.read_csv(folder / f"{name}.csv")
        numbers = written.select_dtypes("number").dropna(axis="columns", how="all")
        assert set(written) <= set(table)
        pd.testing.assert_frame_equal(table[list(numbers)].astype(float), numbers.astype(float))
    assert [point.written["topology.link.delay"] for point in old.points] == ["1 ms", "5 ms"]
    threshold = old.points[0].scenario.protocol("threshold")
    assert (threshold.needed, threshold.private_against.aggregators) == (2, 1)
    assert len(old.rounds) == old.runs.rounds.sum()
    assert [each.trace.protocol for each in old.traces] == ["plain", "threshold"] * 2
    assert [each.trace.use.networks[0].selection_count for each in old.traces] == [2] * 4
    assert (folder / "results.sqlite").read_bytes() == before


@pytest.mark.parametrize("more", [{}, {"outages": [{"node": "user-1"}]}, {"use": {"for": 2}}])
def test_a_lone_run_is_traced_as_it_is_made_and_is_none_the_different(tmp_path, monkeypatch, more):
    replayed = run(small(runs=1, **more))
    expected = [(it.kind, it.trace.to_bytes()) for it in replayed.traces]
    monkeypatch.setattr("specsim.simulation.tracing.recorder.record_trace", None)
    stored = run(small(runs=1, **more), out=tmp_path)
    assert [(it.kind, it.trace.to_bytes()) for it in stored.traces] == expected != []
    assert repeatable(stored) == repeatable(replayed)


def test_a_lone_run_resumes_to_the_runs_of_a_larger_study(tmp_path):
    run(small(runs=1), out=tmp_path)
    resumed, whole = run(small(), out=tmp_path), run(small())
    assert repeatable(resumed) == repeatable(whole)
    assert [it.trace.to_bytes() for it in resumed.traces] == [
        it.trace.to_bytes() for it in whole.traces
    ]


def test_tracing_is_no_part_of_the_times_that_can_be_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr("specsim.simulation.tracing.recorder.record_run", None)
    monkeypatch.setattr("specsim.study.execution.experiment.replay", lambda *_: None)
    assert (run(small(runs=1, cpu="epyc"), out=tmp_path).runs.cpu_s > 0).all()
