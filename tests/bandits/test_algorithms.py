"""The algorithms that choose several channels or stop early, and those that users write."""

from fractions import Fraction
from itertools import accumulate, count, repeat
from math import ceil, log, sqrt
from random import Random
from statistics import median

import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

import specsim
from specsim import InputError, testing
from specsim.bandits.algorithms import ALGORITHMS
from specsim.bandits.algorithms.accepts_and_rejects import AcceptOrReject
from specsim.bandits.algorithms.successive_elimination import Eliminate
from specsim.bandits.algorithms.uniform import Uniform
from specsim.experiment.scenarios import Selection
from specsim.plugins import Algorithm, Bounds, Decision, Round, Rule
from specsim.simulation import simulate
from tests.scenarios import FOUR_CHANNELS, mesh, outcome, outcomes, scenario

ELIMINATION = "successive-elimination"


def bernoulli(*idle):
    return {"type": "bernoulli", "idle": list(idle)}


class TestEveryAlgorithm(testing.AlgorithmConformance):
    @pytest.fixture(autouse=True, params=ALGORITHMS.names())
    def _each(self, request):
        self.algorithm = request.param


def test_successive_rejects_for_several_channels_has_the_stated_lengths():
    plan = scenario(channels=bernoulli(*[0.5] * 7), budget=700, choose=3).plan
    length = Fraction(3, 4) + sum(Fraction(1, i) for i in range(4, 8))
    totals = accumulate(round_.readings for round_ in plan.rounds)
    assert list(totals) == [ceil(693 / (length * active)) for active in (7, 6, 5, 4)]


def test_halving_never_keeps_fewer_than_are_wanted():
    plan = scenario(channels=bernoulli(*[0.5] * 9), algorithm="sequential-halving", choose=4).plan
    assert plan.rounds == (Round(5, 5, True), Round(10, 4, True))


@pytest.mark.parametrize(
    ("sums", "keep", "decision"),
    [
        ([90, 50, 45, 40], 3, (0, 1)),
        ([55, 50, 45, 10], 3, (1, 0)),
        ([60, 50, 40, 30], 3, (1, 0)),  # with equal gaps it rejects
        ([90, 50, 45, 44, 20], 3, (1, 1)),
        ([90, 89, 10, 9], 1, (2, 2)),  # settled after two steps
    ],
)
def test_accepts_and_rejects_takes_the_clearer_end(sums, keep, decision):
    assert AcceptOrReject(keep=keep).checked(sums, wanted=2) == decision


def test_elimination_agrees_with_bounds_from_a_root_finder():
    def bounds(mean, radius):
        def excess(q):
            return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - radius

        ends = (1e-15, 1 - 1e-15)
        return [brentq(excess, mean, end) if excess(end) > 0 else round(end) for end in ends]

    draw, seen = Random(0), set()
    for _ in range(150):
        sums = sorted((draw.choice([0, 80, *range(81)]) for _ in range(5)), reverse=True)
        wanted, tolerance, radius = draw.randint(1, 4), draw.choice([0, 0.1]), log(900) / 80
        lower, upper = zip(*(bounds(each / 80, radius) for each in sums), strict=True)
        expected = (
            sum(each < lower[wanted - 1] for each in upper),
            sum(each > upper[wanted] for each in lower),
        )
        if lower[wanted - 1] + tolerance >= upper[wanted]:
            expected = (5 - wanted, wanted)
        rule = Eliminate(readings=80, radius=radius, tolerance=tolerance)
        assert rule.checked(sums, wanted) == expected
        seen.add(expected)
    assert len(seen) > 8


def runs_of(name, values, runs):
    built = specsim.load(name, values).points[0].scenario
    return [simulate(built, built.protocols[0], run) for run in range(runs)]


@pytest.mark.parametrize(
    ("algorithm", "expected"), [("accepts-and-rejects", 0.038), ("successive-rejects", 0.129)]
)
def test_errors_in_choosing_eight_match_an_independent_program(algorithm, expected):
    runs = runs_of("backups", {"choose": 8, "algorithm": algorithm}, 200)
    errors = sum(not run.correct for run in runs) / 200
    assert errors == pytest.approx(expected, abs=3 * sqrt(expected * (1 - expected) / 200))


def test_elimination_stops_when_an_independent_program_does():
    tied = bernoulli(1, 1, 1, 0.6, 0.1, 0)
    runs = outcomes("local", 25, algorithm=ELIMINATION, channels=tied, tolerance="1%", budget=1e6)
    assert all(run.correct and run.confident for run in runs)
    assert median(run.rounds for run in runs) == 12
    assert median(run.pulls for run in runs) == pytest.approx(4271, abs=45)


def test_a_run_that_reaches_the_cap_takes_the_leader_and_is_not_confident():
    run = outcome(algorithm=ELIMINATION, channels=bernoulli(1, 1, 0), budget=500)
    assert (run.status, run.correct, run.confident, run.pulls) == ("ok", True, False, 500)
    assert outcome().confident is None


def test_the_users_of_a_channel_do_not_narrow_the_bounds():
    case = {"algorithm": ELIMINATION, "budget": 1e6}
    alone, together = (outcome("local", users_per_channel=each, **case) for each in (1, 3))
    assert (together.rounds, together.pulls) == (alone.rounds, 3 * alone.pulls)


def test_a_dropped_channel_ends_the_confidence():
    case = {"algorithm": ELIMINATION, "channels": bernoulli(1, 0.9, 0), "on_silent_user": "drop"}
    run = outcome("plain", outages=[{"node": "user-1", "from": 0}], **case)
    assert (run.status, run.selected, run.confident) == ("degraded", ("ch2",), False)


def test_elimination_warns_where_its_confidence_does_not_hold():
    def warnings(**changes):
        notes = scenario(algorithm=ELIMINATION, **changes).notes()
        return " ".join(note for note in notes if "confidence" in note)

    markov = {"type": "markov", "count": 3, "mean_idle": 3, "mean_busy": 3}
    errs = {"detector": {"type": "fixed", "detection": 0.8, "false_alarm": 0.1}}
    assert warnings() == warnings(sensing=errs) == ""
    assert "independent" in warnings(channels=markov)
    assert "detectors" in warnings(sensing=errs, tolerance=0.01)


REWARDS = {"type": "uniform", "mean": [1, 2], "spread": 2}
NOISY = {"type": "plain", "noise": {"epsilon": 1}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"choose": 4}, "choose: .*give 3 or fewer"),
        ({"tolerance": "-1%"}, "tolerance"),
        ({"algorithm": {"type": ELIMINATION, "confidence": 1}}, "algorithm.confidence"),
        ({"algorithm": ELIMINATION, "channels": REWARDS}, "needs readings of idle or busy"),
        ({"algorithm": ELIMINATION, "protocol": NOISY}, "noise voids the confidence"),
        ({"algorithm": ELIMINATION, "budget": 3}, "budget: .*give 4 or more"),
        ({"algorithm": "accepts-and-rejects", "protocol": "ring"}, "cannot follow an algorithm"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        scenario(**changes)


def test_an_algorithm_is_dumped_as_its_name_unless_it_has_settings():
    assert scenario(algorithm={"type": "uniform"}).model_dump()["algorithm"] == "uniform"
    dumped = scenario(algorithm=ELIMINATION).model_dump()["algorithm"]
    assert dumped == {"type": ELIMINATION, "confidence": 0.95}


def test_several_channels_are_scored_by_the_worst_and_regretted_on_average():
    channels = {"type": "bernoulli", "idle": [1, 0.9, 0.899, 0]}
    for tolerance, near_tie_counts in ((0, False), ("0.09%", False), ("0.1%", True)):
        runs = outcomes("local", 12, channels=channels, choose=2, tolerance=tolerance, budget=400)
        assert {(run.selected, run.correct, round(run.regret, 9)) for run in runs} == {
            (("ch1", "ch2"), True, 0),
            (("ch1", "ch3"), near_tie_counts, 0.0005),
        }


def test_too_few_channels_are_never_correct():
    dead = [{"node": ["user-2", "user-3"], "from": 0}]
    run = outcome(choose=3, on_silent_user="drop", outages=dead)
    assert (run.status, run.selected, run.correct) == ("degraded", ("ch1", "ch4"), False)


class Returning(Rule):
    decision: object

    def decide(self, sums, wanted):
        return self.decision


class Dividing(Rule):
    def decide(self, sums, wanted):
        return 1 / 0


def play(rounds, protocol="local", bounds=None):
    class Own(Algorithm):
        def rounds(self, problem, progress):
            return rounds()

        def bounds(self, problem):
            return bounds or super().bounds(problem)

    settings = {"budget": 1000, "channels": FOUR_CHANNELS, "topology": mesh()}
    built = Selection(algorithm=Own(type="own"), protocols=[protocol], **settings)
    built.check()
    return simulate(built, built.protocols[0], 0)


UNDECIDED = Returning(decision=Decision())


@pytest.mark.parametrize("protocol", ["local", "additive"])
@pytest.mark.parametrize(
    ("rounds", "message"),
    [
        (lambda: [Round(5, 2)], "ended with 2 channels left"),
        (lambda: [Round(5, UNDECIDED)], "ended with 4 channels left"),
        (lambda: repeat(Round(100, UNDECIDED)), "round 3, .* exceeds the budget"),
        (lambda: (Round(int(n == 0), UNDECIDED) for n in count()), "does not end"),
        (lambda: [Round(0, 1)], "starts with no reading"),
        (lambda: [Round(5, 0)], "keeps 0 channels"),
        (lambda: [Round(2.5, 1)], "give a whole number"),
        (lambda: [(5, 1)], "not a Round"),
        (lambda: None, "raised TypeError"),
        (lambda: [Round(5, Returning(decision=Decision(rejected=4)))], "may reject 0 to 3"),
        (lambda: [Round(5, Returning(decision=Decision(accepted=2)))], "accept 0 to 1"),
        (lambda: [Round(5, Returning(decision=None))], "return a Decision"),
        (lambda: [Round(5, Dividing())], r"raised ZeroDivisionError.*test_algorithms.py, line \d"),
    ],
)
def test_an_algorithm_that_misbehaves_gets_a_clear_error(rounds, message, protocol):
    with pytest.raises(InputError, match=message):
        play(rounds, protocol)


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        (UNDECIDED, "in round 2, the algorithm 'own' ended"),
        (Dividing(), "the rule Dividing raised"),
    ],
)
def test_a_study_names_the_seed_and_run_in_which_an_algorithm_went_wrong(rule, fault):
    class Own(Algorithm):
        def rounds(self, problem, progress):
            yield Round(5, rule)

    experiment = {"seed": 7, "budget": 99, "channels": FOUR_CHANNELS, "protocols": ["local"]}
    with pytest.raises(InputError, match=f"^in run 0 of local with seed 7, {fault}"):
        specsim.run(experiment | {"algorithm": Own}, jobs=1)


def test_an_algorithm_is_held_to_its_bounds_and_must_repeat_itself():
    with pytest.raises(InputError, match="exceeds its Bounds"):
        play(lambda: repeat(Round(1, UNDECIDED)), bounds=Bounds(rounds=3, readings=100))
    calls = count(1)
    with pytest.raises(InputError, match="depend only on its arguments"):
        play(lambda: [Round(next(calls), UNDECIDED), Round(0, 1)], "plain")


def test_ring_follows_a_round_that_rejects_none():
    ring, local = (play(lambda: [Round(3, 4), Round(3, 1)], each) for each in ("ring", "local"))
    assert (ring.rejected, ring.rounds) == (local.rejected, 2)


def test_the_suite_catches_an_algorithm_that_ignores_the_readings(monkeypatch):
    monkeypatch.setattr(
        Uniform, "rounds", lambda _, problem, __: [Round(1, 5), Round(0, problem.choose, True)]
    )
    suite = testing.AlgorithmConformance()
    suite.algorithm = "uniform"
    with pytest.raises(AssertionError, match="correct=False"):
        suite.test_finds_channels_that_are_clearly_the_best()
