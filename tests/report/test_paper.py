from math import exp

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specsim import report
from specsim.core.errors import InputError
from specsim.experiment import load
from specsim.report.figures.paper.bound import hardness, successive_rejects_bound
from specsim.report.figures.paper.table import costs_table
from specsim.report.style import new_figure
from tests.running import run

INSTANCE_4 = [0.5, 0.42, 0.4, 0.4, 0.35, 0.35]
SMALL = {"channels": {"type": "bernoulli", "idle": [0.8, 0.6], "rest": 0.7, "count": 4}}


def results(**settings):
    return run(load({"budget": 1000, "protocols": ["additive"], **SMALL, **settings}), jobs=1)


def lines(ax):
    return {line.get_label(): np.array(line.get_data(), float) for line in ax.lines}


@pytest.fixture(scope="module")
def costs():
    def down(node, **more):
        return [4, [{"node": node, **more}]]

    points = [[4, []], [8, []], down("comparator"), down("comparator", until=1)]
    points += [down("aggregator-*", count=count) for count in (1, 2, 3)]
    threshold = {"type": "threshold", "aggregators": 4, "threshold": 2, "label": "$2$ of 4"}
    protocols = ["plain", {"type": "additive", "cover_traffic": False}, threshold]
    sweep = {"channels.count, outages": points}
    return results(protocols=protocols, cpu={"split": 1}, sweep=sweep, patience=100)


def test_the_table_has_closed_form_costs_and_the_failures_that_runs_survived(costs):
    table = pd.DataFrame(costs_table(costs)).set_index("protocol")
    assert table["nodes"].tolist() == [8 + 1, 8 + 4, 8 + 6]
    assert table.loc["plain", "messages"] == 2 * 35
    assert table.loc["plain", "messages_exponent"] == pytest.approx(np.log2(35 / 9))
    assert table.loc["$2$ of 4", "compute_exponent"] == pytest.approx(np.log2(8 * 7 / (4 * 3)))
    assert table["survives"].tolist() == ["not tried", "none", "2 aggregators"]
    assert table["stopped_by"].tolist()[1:] == [
        "1 aggregator, 1 comparator",
        "3 aggregators, 1 comparator",
    ]


def test_the_table_is_drawn_with_labels_as_text(costs):
    cells = report.table_of_costs(costs).axes[3].tables[0].get_celld()
    row = [cells[3, column].get_text().get_text() for column in (0, 1, 5)]
    assert row == [r"\$2\$ of 4", "K + 6", "2 aggregators"]


def test_running_time_keeps_the_protocol_apart_from_the_simulator():
    sweep = {"budget": [100, 200], "channels.count": [8, 4]}
    ran = results(cpu={"additive_split": "1ms"}, sweep=sweep)
    first, second, below, _ = report.running_time(ran).axes
    assert [first.get_title("left"), second.get_title("left")] == ["budget = 100", "budget = 200"]
    assert lines(second)["additive"] == pytest.approx(np.array([[4, 8], [4 * 3e-3, 8 * 7e-3]]))
    assert lines(below)["additive"][1] == pytest.approx(ran.runs["cpu_s"][[1, 0]].to_numpy())


def test_running_time_has_marks_and_no_bars_for_files_of_means(tmp_path):
    files = [tmp_path / "jokes.csv", tmp_path / "films.csv"]
    files[0].write_text("a,0.1\nb,0.2\nc,0.3\n")
    files[1].write_text("a,0.1\nb,0.2\n")
    sweep = {"channels.file": list(map(str, files))}
    ran = results(channels={"type": "bernoulli"}, cpu={"additive_split": 1}, sweep=sweep)
    figure = new_figure()
    assert report.running_time(ran, figure.add_subplot()) is figure
    above, below = figure.axes
    assert lines(above)["additive"].tolist() == [[0, 1], [3 * 2, 2 * 1]]
    assert (above.get_yscale(), list(above.patches)) == ("log", [])
    assert [text.get_text() for text in below.get_xticklabels()] == ["jokes\nK = 3", "films\nK = 2"]


def test_the_bound_has_its_check_value():
    assert hardness(INSTANCE_4) == pytest.approx(4 / 0.1**2)
    assert successive_rejects_bound(INSTANCE_4, 3000) == pytest.approx(0.323, abs=5e-4)


@given(st.floats(0.01, 0.5), st.integers(3, 10**4))
def test_the_bound_on_two_arms_is_one_exponential(gap, budget):
    bound = successive_rejects_bound([0.25, 0.25 + gap], budget)
    assert bound == pytest.approx(exp(-(budget - 2) * gap**2 / 2))


def test_errors_lie_under_the_bound_which_is_left_out_where_it_does_not_hold():
    instances = [INSTANCE_4, [0.5, 0.5, 0.1]]
    sweep = {"channels.idle": instances, "budget": [60, 3000]}
    settings = {"channels": {"type": "bernoulli"}, "runs": 20, "sweep": sweep}
    ran = results(protocols=["local"], **settings)
    single, tied = map(lines, report.error_bound(ran).axes)
    budgets, errors = single["successive-rejects"]
    assert errors == pytest.approx(1 - ran.runs["correct"].to_numpy().reshape(4, 20).mean(1)[:2])
    assert np.interp(budgets, *single["bound for SR"]) == pytest.approx([1, 0.323], abs=1e-3)
    assert errors[1] < 0.323 < errors[0]
    assert "bound for SR" not in tied
    noisy = results(protocols=[{"type": "local", "noise": {"epsilon": 1}}], **settings)
    assert "bound for SR" not in lines(report.error_bound(noisy).axes[0])


@pytest.mark.parametrize(
    ("draw", "settings", "advice"),
    [
        (report.running_time, {}, "add `cpu: epyc`"),
        (report.error_bound, {}, "sweep `budget`"),
        (costs_table, {"sweep": {"budget": [50, 60]}}, "sweep only K"),
        (costs_table, {"outages": [{"node": "user-1"}]}, "without outages"),
    ],
)
def test_an_experiment_that_does_not_suit_gets_advice(draw, settings, advice):
    with pytest.raises(InputError, match=advice):
        draw(results(**settings))
