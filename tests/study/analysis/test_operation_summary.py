"""With `use`, a summary describes all selections, beside a client that never selects."""

import re

import pytest

import specsim
from specsim import report
from specsim.report.page import tables
from specsim.study.analysis.display import size

CHANNELS = {"type": "bernoulli", "idle": [1, 0]}


def run(**changes):
    settings = {"channels": CHANNELS, "budget": 4, "runs": 2, "protocols": ["plain"]}
    return specsim.run(settings | changes, jobs=1)


def said(results):
    return " ".join(results.verdict())


def test_selecting_more_often_is_seen_to_cost_more():
    results = run(use={"for": "12s"}, sweep={"use.reselect_every": ["12s", "4s", "1s"]})
    one = results.summary().bytes[0]
    for text in (str(results), results.to_latex(), results._repr_html_()):
        assert all(size(count * one) in text for count in (1, 3, 12))
    assert f"1 to 12 selections, which send {size(one)} to {size(12 * one)}" in said(results)


@pytest.mark.parametrize("more", [{}, {"sense_every": "1s", "coexistence": {"stagger": 0}}])
def test_the_nodes_add_up_to_the_cost_of_all_selections(more):
    power = {"transmit": 1, "receive": 2, "sense": 3}
    link = {"type": "mesh", "link": {"rate": "1Mbps"}}
    once = run(energy=power, topology=link).nodes
    results = run(energy=power, topology=link, use={"for": "6s", "reselect_every": "2s"} | more)
    for name in ("messages", "bytes", "energy_j"):
        assert results.nodes[name].sum() == pytest.approx(results.runs[f"total_{name}"].mean())
    numbers = once.select_dtypes("number")
    assert results.nodes[numbers.columns].to_numpy() == pytest.approx(3 * numbers.to_numpy())


def test_an_operation_meets_a_target_by_its_throughput_alone():
    channels = [{"type": "bernoulli", "idle": [idle] * 2} for idle in (0.4, 0.9)]
    case = {"use": {"for": "20s", "reselect_every": "2s"}, "sweep": {"channels": channels}}
    assert "target" not in str(run(runs=5, **case))
    results = run(runs=5, target="80%", **case)
    assert (results.summary().correct_selections == 1).all()
    assert "plain reaches a throughput of at least 80% at channels" in said(results)
    assert [row.cells[-1] for row in tables.answer(results).rows] == ["no", "yes"]
    assert "which misses the target of 95%." in said(run(runs=5, target="95%", **case))


def test_a_sweep_of_operations_leads_with_its_best_point():
    channels = {"type": "bernoulli", "idle": [0.9, 0.1]}
    case = {"channels": channels, "runs": 6, "use": {"for": "20s"}}
    first, second, *_ = run(sweep={"sensing.slot": ["2s", "1ms", "4s"]}, **case).verdict()
    assert first.startswith("Throughput is highest at sensing slot = 1 ms, where the client gets")
    assert re.fullmatch(r"It falls to [\d.]+% at 4 s\.", second)
    alike = run(sweep={"patience": ["10s", "20s"]}, **case).verdict()
    assert alike[1] == "The paired runs do not show that it is lower at any other point."


def test_a_long_label_is_folded_and_loses_nothing():
    label = " ".join(f"word{number}" for number in range(20))
    table = str(run(protocols=[{"type": "plain", "label": label}, "local"])).split("\n\n")[2]
    assert max(map(len, table.splitlines())) <= 80
    assert re.findall(r"word\d+", table) == label.split()
    assert "100% (34-100)" in table


def test_selections_that_fail_after_the_first_are_not_hidden():
    use, down = {"for": "32s", "reselect_every": "2s"}, [{"node": "user-2", "from": "1s"}]
    results = run(use=use, outages=down, patience="1s")
    assert list(results.runs.failed_selections) == [15, 15]
    assert "6% of them are correct, and 94% fail, because a node was down." in said(results)
    assert [row.cells for row in tables.failures(results).rows] == [["32", "30", "node-down"]]
    assert "100%" not in str(results).split("\n\n")[2] + results.to_latex()


@pytest.mark.parametrize("more", [{}, {"reselect_every": "5s"}, {"sense_every": "100ms"}])
def test_the_hopping_client_stands_beside_ours(more):
    results = run(use={"for": "10s"} | more)
    hopping = results.summary().hopping_throughput.item()
    assert f"a hopping client, which never selects, gets {hopping:.0%}" in results.verdict()[0]
    assert f"{hopping:.1%}" in str(results)
    assert f"{100 * hopping:.1f}" in results.to_latex()


@pytest.mark.parametrize(
    ("idle", "false_alarm", "confirm", "trapped"),
    [(1, 0.1, 1, True), (1, 0.1, 6, False), (0.5, 0, 1, False)],
    ids=["false alarms", "confirmed", "true alarms"],
)
def test_the_erlang_trap_is_named_when_false_alarms_spring_it(idle, false_alarm, confirm, trapped):
    detector = {"type": "fixed", "detection": 1, "false_alarm": false_alarm}
    rules = {"sense_every": "200ms", "non_occupancy": "1min"}
    results = run(
        runs=1,
        channels={"type": "bernoulli", "idle": [idle, idle]},
        sensing={"detector": detector},
        use={"for": "1min", "confirm": confirm, "regulation": rules},
    )
    first = results.verdict()[0]
    assert ("Erlang B trap" in first and "`use.confirm`" in first) == trapped
    assert (results.summary().throughput.item() < 0.5) == (confirm == 1)


def test_the_figures_leave_out_the_first_selection_and_draw_the_hopping_client():
    use = {"for": "2s", "sense_every": "100ms"}
    results = run(use=use, sweep={"use.reselect_every": ["500ms", "1s"]})
    for figure in (report.comparison(results), report.sweep_curves(results)):
        titles = {ax.get_title("left") or ax.get_title() for ax in figure.axes}
        assert "All bytes" in titles
        assert not {"Runs correct", "Bytes in a run", "Correct selections"} & titles  # all are
        hopping = results.summary().hopping_throughput.mean()
        drawn = (line.get_xydata() for line in figure.axes[0].lines)
        assert any(abs(points - hopping).min() < 1e-9 for points in drawn if len(points))


def test_an_axis_holds_the_hopping_client_and_no_tick_above_all():
    use, sweep = {"for": "8s"}, {"budget": [4, 8]}
    results = run(use=use, sweep=sweep, sensing={"slot": "1s"})
    summary, (ax, *_) = results.summary(), report.sweep_curves(results).axes
    assert ax.get_ylim()[0] < summary.hopping_throughput.min() < summary.throughput.min() - 0.1
    [ax] = report.sweep_curves(results, measure="correct").axes
    assert max(tick for tick in ax.get_yticks() if tick <= ax.get_ylim()[1]) == pytest.approx(1)


def test_a_point_that_harms_one_protocol_is_not_called_the_best():
    sweep = {"liars": [["aggregator-1"], None]}
    results = run(use={"for": "2s"}, protocols=["plain", "additive"], sweep=sweep)
    assert results.verdict()[0].startswith("Throughput is highest at liars = none")
