from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import binomtest

import specsim
from specsim import InputError, report
from specsim.audit.coalitions import short_name
from specsim.audit.limits import check_audit_cost
from specsim.cli.app import main
from specsim.report.contents import figure_specs
from tests.running import run_audit

EXPERIMENT = """
runs: 12
budget: 40
channels: {type: bernoulli, idle: [0.9, 0.5, 0.1]}
protocols: [local, {type: additive, label: "=$two$ [red]"}]
audit:
  coalitions: [[aggregator-1], [aggregator-1, aggregator-2], [comparator, aggregator-1], [client]]
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(EXPERIMENT)

    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return ended.value.code, *capsys.readouterr()

    return call


def test_it_prints_stores_and_draws(command):
    status, out, err = command("audit", "small.yaml")
    assert status == 0
    assert "=$two$ [red]" in out
    assert "aggregator-1..2" in out
    assert "local: left out" in err
    table = pd.read_csv("results/small/audit.csv", index_col="coalition")
    assert set(table.protocol) == {"'=$two$ [red]"}
    assert table.sums_linked.to_dict() == {
        "aggregator-1": 0,
        "aggregator-1+aggregator-2": 1,
        "comparator+aggregator-1": 1,
        "client": 0,
    }
    blind, interval = table.loc["aggregator-1"], binomtest(4, 12).proportion_ci(method="wilson")
    assert [blind.names_choice, blind.chance] == pytest.approx([1 / 3, 1 / 3])
    assert (blind.names_choice_low, blind.names_choice_high) == pytest.approx(interval)
    assert {"audit.png", "collusion.png"} <= {
        p.name for p in Path("results/small/figures").iterdir()
    }

    results = specsim.read("results/small")
    assert report.collusion(results).axes[1].lines[0].get_xydata().tolist() == [[1, 0], [2, 1]]
    *_, seen, linked = report.audit_heat_map(results).axes
    cells = zip(seen.get_yticklabels(), linked.images[0].get_array()[:, 0], strict=True)
    shown = {label.get_text(): share for label, share in cells}
    assert shown == {short_name(name): share for name, share in table.sums_linked.items()}


def test_a_sweep_has_rows_for_each_point_and_failures_are_told(command):
    Path("small.yaml").write_text(
        EXPERIMENT + "outages: [{node: comparator, until: 1s}]\nsweep: {outages.0.until: [1s, 1h]}"
    )
    status, out, err = command("audit", "small.yaml", "--runs", "2", "--no-report", "--out", "o")
    table = pd.read_csv("o/audit.csv").query("coalition == 'client'")
    assert table[["outages.0.until", "failed"]].to_numpy().tolist() == [[1, 0], [3600, 2]]
    assert table.names_choice.isna().tolist() == [False, True]
    assert (status, out.count("outages.0.until = ")) == (0, 2)
    assert "2 of 4 runs failed" in err


def test_it_joins_the_runs_in_their_folder_and_refuses_another_experiments(command):
    common = "small.yaml", "--runs", "1", "--no-report", "--out", "o"
    assert command("run", *common)[0] == command("audit", *common)[0] == 0
    results = specsim.read("o")
    assert (len(results.runs), len(results.audit)) == (2, 4)
    status, _, err = command("audit", *common, "--seed", "5")
    assert status == 2
    assert "--force" in err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["wang-zhu-1"], "protocols"),
        (["small.yaml", "--set", "audit.coalitions=[[agregator-1]]"], "aggregator-1"),
        (
            ["small.yaml", "--set", "protocols=[local]", "--set", "audit.coalitions=[[client]]"],
            "network",
        ),
        (["small.yaml", "--jobs", "0"], "jobs"),
        (["privacy", "--set", "budget=1e6", "--set", f"channels.idle={[0.5] * 400}"], "rounds"),
        (["privacy", "--set", "audit.coalitions=[[aggregator-1..3]]"], "name each member"),
        (["privacy", "--set", "budget=1e6", "--set", f"channels.idle={[0.5] * 250}"], "messages"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(command, arguments, advice):
    status, out, err = command("audit", *arguments)
    assert (status, out) == (2, "")
    assert advice in err
    assert not Path("results").exists()


def test_only_a_long_audit_is_announced():
    assert check_audit_cost(specsim.load("privacy", {"runs": 4})) == []
    [note] = check_audit_cost(
        specsim.load("privacy", {"budget": 1e4, "channels.idle": [0.5] * 100})
    )
    assert "25 training runs" in note


def test_workers_change_nothing():
    small = {"runs": 11, "protocols": ["plain"], "channels.idle": [0.9, 0.5, 0.1]}
    experiment = specsim.load("privacy", small)
    pd.testing.assert_frame_equal(*(run_audit(experiment, jobs).audit for jobs in (1, 2)))


def test_figures_of_results_without_an_audit_say_what_to_do():
    results = specsim.run(specsim.load("privacy", {"runs": 1, "protocols": ["local"]}))
    with pytest.raises(InputError, match="specsim audit"):
        report.audit_heat_map(results)


def test_every_point_of_a_sweep_is_drawn_so_that_a_later_leak_shows():
    settings = {
        "runs": 12,
        "budget": 40,
        "channels": {"type": "bernoulli", "idle": [0.9, 0.5, 0.1]},
        "protocols": ["additive"],
        "audit": {"coalitions": [["eavesdropper"]]},
        "sweep": {"protocols.additive.cover_traffic": [True, False]},
    }
    results = run_audit(specsim.load(settings), 1, None)
    specs = {spec.name: spec for spec in figure_specs(results)}
    orders = [specs[name].draw().axes[1].images[0] for name in ("audit", "audit-point-1")]
    covered, bare = (image.get_array().item() for image in orders)
    assert [covered, bare] == results.audit.order_recovered.tolist()
    assert covered < bare
    assert "cover traffic of additive = False" in specs["audit-point-1"].caption
