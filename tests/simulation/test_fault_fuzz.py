"""A quick sample. `python -m benchmarks.fuzz` plays as many cases as you like."""

from collections import Counter

from tests.simulation.fault_scenarios import PROTOCOLS, draw_case, play


def test_every_run_ends_and_is_right_and_finishes_where_it_can():
    cases = [draw_case(seed) for seed in range(250)]
    statuses = Counter(play(case).status for case in cases)
    assert set(statuses) == {"ok", "degraded", "failed"}
    promised = [case.settings for case in cases if case.must_finish and case.settings["outages"]]
    assert {settings["protocols"][0]["type"] for settings in promised} == set(PROTOCOLS)
    assert len({settings["topology"]["type"] for settings in promised}) == 4
    blind = (case.settings for case in cases if case.settings["protocols"][0]["type"] == "blind")
    assert any(0 < own.get("users", 0) < len(own["channels"]["idle"]) for own in blind)
