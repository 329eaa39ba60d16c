"""The audit of all the selections of a run, and the monitor."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

import specsim
from specsim.audit.attacks.inference import ClaimedSum
from specsim.audit.attacks.location import Locator, Rivalry
from specsim.audit.audited_run import AuditedRun
from specsim.audit.radio_map import radio_map
from specsim.audit.recorded_run import public_parameters
from specsim.audit.scoring import Score
from specsim.audit.training import train_attackers
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.report import location_error
from specsim.report.contents import figure_specs
from specsim.study.analysis.audit_findings import findings
from tests.audit.rig import CHANCE, THRESHOLD, scenario
from tests.running import run_audit

TEN = {"for": "100s", "reselect_every": "10s"}
FRAMES = TEN | {"sense_every": "1s"}
ENERGY = {"detector": {"type": "energy", "samples": 200}}
SQUARE = {"area": ["2km", "2km"]}


def scored(setting, *coalitions, runs=1):
    members = [tuple(each.split("+")) for each in coalitions]
    attackers = train_attackers(setting, setting.protocols[0], members, training_runs=2)
    by_run = [attackers.audit(run).scores for run in range(runs)]
    return [Score.total(scores[each] for scores in by_run) for each in members]


def locator_of(setting):
    scene, public = setting.scene(Streams(0, 0)), public_parameters(setting, setting.protocols[0])
    known = radio_map(setting, scene, range(setting.plan.channels))
    rivalry = Rivalry(public, known)
    return scene, lambda: Locator(public, known, rivalry)


def test_every_selection_is_scored_and_a_run_is_one_trial():
    [one], [ten] = (scored(scenario(protocols=["plain"], use=use), "client") for use in (None, TEN))
    assert (ten.selections, ten.sums_linked, ten.rejections) == (10, 10 * one.sums, 50)
    assert (ten.runs, ten.decided, ten.named) == (1, 1, 1)


def test_the_monitor_has_the_choice_and_no_sum_but_tells_the_comparator_whose_sum_won():
    setting = scenario(protocols=[THRESHOLD], use=TEN)
    found = scored(setting, "monitor", "comparator", "comparator+monitor", "eavesdropper")
    monitor, comparator, both, eavesdropper = (each.fractions() for each in found)
    assert (monitor["names_choice"], monitor["sums_seen"]) == (1, 0)
    assert both["sums_linked"] > comparator["sums_linked"] == 0
    assert eavesdropper["names_choice"] == comparator["names_choice"] == CHANCE


def test_whoever_knows_the_last_two_of_many_selections_names_the_choice():
    setting = scenario([0.9, 0.3, 0.3, 0.3, 0.3], protocols=["plain"], use=TEN | {"for": "200s"})
    trained = train_attackers(setting, setting.protocols[0], [("eavesdropper",)], 8)
    once = replace(trained, scenario=setting.model_copy(update={"use": None}))
    single, many = (
        Score.total(each.audit(run).scores["eavesdropper",] for run in range(2))
        for each in (once, trained)
    )
    assert single.fractions()["names_choice"] < 0.8 < many.fractions()["names_choice"]


@pytest.mark.parametrize(
    ("use", "least", "most"),
    [
        (TEN, 1, 1),
        (TEN | {"listen": True}, 3, 3),
        (FRAMES, 1.5, 3),
        (FRAMES | {"coexistence": {"networks": 3}}, 1, 3),
        (FRAMES | {"regulation": {"closing_time": "2s", "non_occupancy": "15s"}}, 1, 3),
        (FRAMES | {"regulation": {"availability_check": "200s"}}, 0, 0),
    ],
)
def test_the_monitor_sees_just_those_chosen_channels_that_were_used(monkeypatch, use, least, most):
    recordings = []
    monkeypatch.setattr(AuditedRun, "_add", lambda _, each: recordings.append(each))
    monkeypatch.setattr(Score, "of_run", lambda *_: Score())
    scored(scenario(protocols=["local"], choose=3, use=use), "monitor")
    views = [(each.view(["monitor"]), each.truth.chosen) for each in recordings]
    assert len(views) == 10
    assert all(set(view.chosen) <= set(chosen) for view, chosen in views)
    assert least <= np.mean([len(view.chosen) for view, _ in views]) <= most


def test_choices_locate_almost_as_well_as_the_exact_posterior():
    idle, readings, generator = (
        np.array([0.2, 0.3, 0.4, 0.3, 0.2, 0.4]),
        10,
        np.random.default_rng(0),
    )
    setting = scenario(
        idle.tolist(), users=3, algorithm="uniform", budget=60, space=SQUARE, sensing=ENERGY
    )
    scene, new_locator = locator_of(setting)
    # Each world has its own positions. In it, each channel wins with a chance that is exact.
    worlds, user_of = generator.random((8000, 3, 2)) * 2000, setting.plan.assignment.user_of
    snr = setting.space.mean_snr(worlds.reshape(-1, 2), scene.transmitters, scene.snr_at_1m)
    ratios = np.linspace(-60, 60, 500)
    heard = np.interp(snr, ratios, setting.sensing.detector.rates_at(ratios)[0])
    reads_idle = idle * 0.9 + (1 - idle) * (1 - heard.reshape(-1, 3, 6)[:, user_of, range(6)])
    exactly = binom.pmf(np.arange(readings + 1), readings, reads_idle[..., None])
    below, wins = exactly.cumsum(2) - exactly, 0
    for luck, weight in zip(*np.polynomial.legendre.leggauss(3), strict=True):  # it breaks ties
        beaten = below + exactly * (luck + 1) / 2 + 1e-300
        wins += weight / 2 * (exactly * beaten.prod(1, keepdims=True) / beaten).sum(2)
    assert wins.sum(1) == pytest.approx(1)
    gains = {}
    for count in (1, 10, 100):
        squares = []
        for world, chances in zip(worlds[:40], wins, strict=False):
            won, locator = generator.multinomial(count, chances / chances.sum()), new_locator()
            for channel in np.repeat(range(6), won):
                locator.add([], dict.fromkeys(range(6), range(1, 6)) | {channel: range(1)})
            logs = np.log(wins[40:]) @ won
            exact = np.average(worlds[40:], 0, np.exp(logs - logs.max()))
            squares.append(
                [((each - world) ** 2).mean() for each in (1000, exact, locator.estimates())]
            )
        guess, best, ours = np.sqrt(np.mean(squares, 0))
        gains[count] = guess - best, guess - ours
    assert gains[1][1] < gains[10][1] < gains[100][1]
    assert all(ours > 0.75 * best for best, ours in gains.values())


def test_sums_of_several_selections_count_as_one_longer_sum_and_barred_ones_not_at_all():
    def estimates(budget, *selections, barred=()):
        written = {"users": 1, "algorithm": "uniform", "space": SQUARE, "sensing": ENERGY}
        locator = locator_of(scenario([0.3, 0.5], budget=budget, **written))[1]()
        for sums in selections:
            locator.add([ClaimedSum(0, value, at) for at, value in enumerate(sums)], {}, barred)
        return locator.estimates()

    assert estimates(40, [6, 17], [9, 15]) == pytest.approx(estimates(80, [15, 32]))
    assert estimates(40, [6, 17], [9, 15]) != pytest.approx(estimates(40, [9, 15]))
    assert estimates(40, [6, 0], barred={1}) == pytest.approx(estimates(40, [6]))


def test_the_attacker_expects_the_variance_of_a_sum_on_a_bursty_channel():
    channels = {"type": "markov", "mean_idle": ["0.3s"] * 2, "mean_busy": ["0.2s"] * 2}
    setting = scenario(channels=channels, algorithm="uniform", space=SQUARE, sensing=ENERGY)
    known = radio_map(setting, setting.scene(Streams(0, 0)), range(2))
    paths = (setting.spectrum.unfold(Streams(0, run)) for run in range(400))
    idle = [path.readings(0, 0, setting.slot, 100).sum() for path in paths]
    sums = np.random.default_rng(0).binomial(idle, 0.9)  # beside the transmitter
    chance, bursts = known.reads_idle[0, -1], known.bursts[0, -1]
    assert 100 * (chance * (1 - chance) + bursts) == pytest.approx(sums.var(), rel=0.2)
    assert known.bursts[0, 0] == pytest.approx(0, abs=1e-6)


def test_radios_that_have_moved_far_are_located_where_they_are_by_the_last_selection_alone():
    space = SQUARE | {"speed": "200m/s"}
    written = {"users": 2, "algorithm": "uniform", "budget": 900, "sensing": ENERGY}
    setting = scenario([0.3] * 12, protocols=["plain"], use=TEN, space=space, **written)
    [found] = scored(setting, "client", runs=2)
    assert all(error < guess / 3 for _, error, guess in found.curve())


def test_the_curve_is_stored_drawn_and_ends_at_the_table(tmp_path):
    written = {"runs": 3, "budget": 240, "users": 3, "algorithm": "uniform", "protocols": ["local"]}
    written |= {"channels": {"type": "bernoulli", "idle": [0.3] * 12}, "use": TEN}
    results = run_audit(
        specsim.load(written | {"space": SQUARE, "sensing": ENERGY}), jobs=1, out=tmp_path
    )
    row = results.audit.set_index("coalition").loc["monitor"]
    assert "location-error" in [spec.name for spec in figure_specs(results)]
    [panel] = location_error(results).axes
    drawn = {line.get_gid(): line.get_xydata() for line in panel.lines}
    assert list(drawn) == ["monitor", "guess"]
    assert drawn["monitor"][:, 0].tolist() == [1, 2, 5, row.selections]
    assert (
        drawn["monitor"][-1, 1]
        == row.location_error_m
        < row.location_prior_m
        == drawn["guess"][0, 1]
    )
    assert any(
        "monitor" in each and "10 selections" in each for each in findings(results.audit_rows)
    )


def test_a_monitor_needs_use():
    written = {"budget": 20, "channels": {"type": "bernoulli", "idle": [0.3, 0.4]}}
    with pytest.raises(InputError, match="only with `use`"):
        run_audit(specsim.load(written | {"audit": {"coalitions": [["monitor"]]}}), jobs=1)
