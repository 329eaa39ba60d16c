"""`blind` with `tolerate_liars`, at 3 of 7. Each planted fault must show in one of the checks."""

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest

from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.crypto import polynomials
from specsim.crypto.masks import Masks
from specsim.crypto.small_field import agreeing, combine, expand, from_bytes, seal, split, to_bytes
from specsim.protocols import blind
from specsim.simulation import simulate
from specsim.simulation.episode import Episode
from specsim.simulation.run import start_selection
from specsim.simulation.world import SecondaryNetwork
from tests.protocols.test_blind import ROUGH, Tap, run, scenario_of

PRIME = 251
EIGHT = [0.2, 0.9, 0.6, 0.4, 0.5, 0.3, 0.7, 0.1]


def guarded(liars_tolerated, aggregators=7, threshold=3, **changes):
    own = {"aggregators": aggregators, "threshold": threshold, "tolerate_liars": liars_tolerated}
    settings = {"idle": EIGHT, "budget": 160, "algorithm": "sequential-halving"}
    return scenario_of(protocols=[{"type": "blind"} | own, "local"], **settings | changes)


def start(scenario, number=0):
    secondary = SecondaryNetwork.alone(scenario, scenario.protocols[0], Streams(0, number))
    return start_selection(Episode(secondary, tap := Tap())), tap


def is_right(scenario, number=0):
    ours, local = (simulate(scenario, protocol, number) for protocol in scenario.protocols)
    return (ours.status, ours.rejected, ours.chosen) == ("ok", local.rejected, local.chosen)


def has_stopped(outcome):
    """It decided nothing wrongly, and ran out of patience."""
    return outcome.status == "failed" and outcome.matches_plain and "no progress" in outcome.reason


# Agreement


def test_six_values_with_a_wrong_one_wait_and_the_seventh_opens_them():
    values = {x: np.array([y]) for x, y in enumerate([17, 0, 182, 4, 176, 144, 203], 1)}
    assert not agreeing({x: values[x] for x in range(1, 7)}, 5, 6, PRIME)
    right = agreeing(values, 5, 6, PRIME)
    assert (len(right), combine({x: values[x] for x in right}, PRIME).tolist()) == (6, [7])


@pytest.mark.parametrize("prime", [251, 65521])
def test_exactly_the_honest_agree_wherever_the_errors_lie(prime):
    generator = np.random.default_rng(prime)
    for _ in range(150):
        terms, liars = int(generator.integers(2, 6)), int(generator.integers(1, 4))
        draw = partial(generator.integers, 0, prime)
        rows = split(draw(6), terms, terms + 2 * liars, prime, draw)
        heard = (generator.permutation(len(rows)) + 1)[generator.integers(liars + 1) :].tolist()
        wrong = heard[: generator.integers(liars + 1)]
        for x in wrong:
            rows[x - 1, generator.integers(6)] += generator.integers(1, prime)
        honest = set(heard) - set(wrong)
        found = agreeing({x: rows[x - 1] % prime for x in heard}, terms, terms + liars, prime)
        assert found == (honest if len(honest) >= terms + liars else set())


@pytest.mark.parametrize("liar", [1, 7])
@pytest.mark.parametrize("lie", [[], [9], [9, 9, 9], [9, 255]])
def test_a_share_of_another_length_or_outside_the_field_is_just_wrong(liar, lie):
    shares = {x: np.array(lie if x == liar else [9, 9], int) for x in range(1, 8)}
    assert agreeing(shares, 5, 6, PRIME) == shares.keys() - {liar}


def test_liars_that_collude_on_another_polynomial_do_not_pass():
    """Theirs meets the true one at four honest points, which is the most that it can."""
    shift = polynomials.with_roots([1, 2, 3, 4], PRIME)
    values = {x: np.array([polynomials.evaluate(shift, x, PRIME) * (x > 7)]) for x in range(1, 10)}
    assert not agreeing({x: values[x] for x in (1, 2, 3, 4, 5, 8, 9)}, 5, 7, PRIME)
    assert agreeing(values, 5, 7, PRIME) == set(range(1, 8))


# Aggregators that lie


def test_one_liar_makes_every_run_wrong_unless_it_is_tolerated():
    unguarded, tolerant = (guarded(e, liars=["aggregator-1"]) for e in (0, 1))
    for number in range(10):
        outcome = run(unguarded, number)
        assert (outcome.cause, outcome.matches_plain) == ("wrong-shares", False)
        assert is_right(tolerant, number)


@pytest.mark.parametrize(("alters", "caught"), [("steps", ()), ("results", ("aggregator-2",))])
def test_a_liar_can_alter_only_its_steps_or_only_its_results(alters, caught):
    liars = [{"node": "aggregator-2", "alters": alters}]
    assert not run(guarded(0, liars=liars)).matches_plain
    outcome = run(guarded(1, liars=liars))
    assert (outcome.status, outcome.liars) == ("ok", caught)


@pytest.mark.parametrize(
    ("tolerated", "faults"),
    [
        (1, {"liars": ["aggregator-1"], "outages": [{"node": "aggregator-4"}]}),
        (2, {"liars": ["aggregator-[15]"]}),
    ],
)
def test_with_too_few_honest_aggregators_every_run_stops_and_says_why(tolerated, faults):
    scenario = guarded(tolerated, **faults)
    for outcome in (run(scenario, number) for number in range(10)):
        assert has_stopped(outcome)
        assert f"only when {5 + tolerated} of 7 aggregators agree" in outcome.reason
        assert "set to send wrong shares: aggregator-1" in outcome.reason


def test_two_liars_and_a_crash_are_survived_by_eleven_on_a_rough_network():
    faults = {"liars": [{"node": "aggregator-?", "count": 2}], "outages": [{"node": "*-10"}]}
    scenario = guarded(2, 11, idle=EIGHT[:3], topology=ROUGH, **faults)
    assert all(is_right(scenario, number) for number in range(3))


def test_the_check_of_the_reports_can_need_more_aggregators_than_a_step():
    """Of 2 of 9, a step needs 4. Two sets of 4 could each agree on other reports."""
    down = [{"node": "aggregator-[1-3]"}, {"node": "aggregator-4"}]
    assert is_right(guarded(1, 9, 2, outages=down[:1]))
    assert "it needs 6 aggregators and had 5 of 9" in run(guarded(1, 9, 2, outages=down)).reason


def test_the_checks_cost_one_delay_a_round_and_the_bytes_of_one_small_step():
    mesh = {"type": "mesh", "link": {"delay": 1}}
    scenarios, taps = [guarded(e, topology=mesh) for e in (0, 1)], [Tap(), Tap()]
    without, with_checks = (run(*each) for each in zip(scenarios, [0, 0], taps, strict=True))
    assert with_checks.duration_s - without.duration_s == pytest.approx(without.rounds)
    assert with_checks.messages == scenarios[1].protocols[0].messages(scenarios[1].plan)
    sizes = [sum(p.body.size for p in tap.packets if not p.acknowledgement) for tap in taps]
    assert sizes[1] - sizes[0] == without.rounds * (7 * 16 + 7 * 6 * (3 + 8))


def survives_a_liar_that_alters_one_element():
    """It spares the check of the reports, and its results."""

    def tamper(_, body):
        if not (isinstance(body, blind.Step) and body.step):
            return body
        return replace(body, shares=body.shares[:-1] + bytes([(body.shares[-1] + 1) % PRIME]))

    selection, _ = start(guarded(1))
    selection.network.nodes["aggregator-1"].tamper = tamper
    return selection.complete().status == "ok"


# A user that sends inconsistent shares


def cheat(selection, deceived, errors):
    """User 1 adds `errors(circuit, round)` to its parts for those aggregators."""
    user = selection.roles["user-1"]

    def tamper(_, report):
        parts, nonce = list(report.parts), user.setup.nonce(report.round)
        added = errors(user.setup.circuits[report.round], report.round)
        for x in deceived:
            key = user.keys[f"seal 0 {x}"]
            shares = from_bytes(seal(parts[x - 1], key, nonce), PRIME)
            parts[x - 1] = seal(to_bytes((shares + added) % PRIME, PRIME), key, nonce)
        return replace(report, parts=parts)

    user.node.tamper = tamper


def ramps(circuit, _):
    """(0, 1, 2, ...) for each digit. Its dot product with a digit's vector is that digit."""
    return np.append(np.tile(np.arange(circuit.base), circuit.digits), [0] * circuit.pad_length)


def unsealed(selection, tap, x, index):
    """Aggregator x's shares of a round's reports, a row for each user."""
    role = selection.roles[f"aggregator-{x}"]
    sent = (p.body for p in tap.packets if p.target == role.node.name)
    bundle = next(b for b in sent if isinstance(b, blind.Bundle) and b.round == index)
    keys, nonce = [role.keys[f"seal {c} {x}"] for c in bundle.roster], role.setup.nonce(index)
    parts = (seal(part, key, nonce) for part, key in zip(bundle.parts, keys, strict=True))
    return np.array([from_bytes(part, PRIME) for part in parts])


def steps(tap, index, step, seen_by):
    """By sender, what these aggregators sent and were sent."""
    names = {f"aggregator-{x}" for x in seen_by}
    return {
        int(p.source[-1]): from_bytes(p.body.shares, PRIME)
        for p in tap.packets
        if isinstance(p.body, blind.Step) and not p.acknowledgement and names & {p.source, p.target}
        if (p.body.round, p.body.step) == (index, step)
    }


def sums_read(selection, tap, curious, deceived, index=0):
    """How many of the other sums the curious aggregators work out, from their own views.

    In the step that reduces `equal`, a deceived aggregator is off the others' polynomial by its
    share of the other user's digit.
    """
    selection.complete()
    circuit = selection.roles["client"].setup.circuits[index]
    heard = steps(tap, index, int(circuit.checked), curious)
    if len(heard) < 7:
        return 0
    honest = [x for x in heard if x not in deceived][:5]
    shares = {}
    for x in deceived:
        expected = combine({(other - x) % PRIME: heard[other] for other in honest}, PRIME)
        shares[x] = (heard[x] - expected).reshape(circuit.digits, -1)[:, :7].ravel()
    for x in curious:
        vectors = unsealed(selection, tap, x, index)[1:, : -circuit.pad_length]
        shares[x] = (vectors.reshape(7, circuit.digits, -1) @ np.arange(circuit.base)).T.ravel()
    digits = combine(shares, PRIME).reshape(circuit.digits, 7)
    found = circuit.base ** np.arange(circuit.digits)[::-1] @ digits
    since = 0 if not selection.roles["client"].plan.rounds[index].afresh else index
    counted = [each for each in tap.readings if since <= each.round <= index]
    true = {each.user: 0 for each in counted if each.round == index}
    for each in counted:
        if each.user in true:
            true[each.user] += each.total
    return sum(true.get(f"user-{user}") == total for user, total in enumerate(found.tolist(), 2))


def attack(tolerated, curious, deceived, number=0):
    selection, tap = start(guarded(tolerated, algorithm="uniform", budget=800), number)
    cheat(selection, deceived, ramps)
    return sums_read(selection, tap, curious, deceived)


def test_two_wrong_shares_show_one_aggregator_all_other_sums_unless_reports_are_checked():
    assert sum(attack(0, [1], [6, 7], number) for number in range(20)) == 140
    assert sum(attack(1, [1], [6, 7], number) for number in range(20)) == 0


def one_wrong_share_shows_two_aggregators_nothing():
    return attack(1, [1, 2], [7]) == 0


def solve(matrix, values):
    """Gauss-Jordan elimination of a square system, modulo the prime."""
    rows = np.column_stack([matrix, values]).astype(int) % PRIME
    for i in range(len(rows)):
        pivot = i + rows[i:, i].argmax()
        rows[[i, pivot]] = rows[[pivot, i]]
        own = rows[i] * pow(int(rows[i, i]), -1, PRIME) % PRIME
        rows = (rows - np.outer(rows[:, i], own)) % PRIME
        rows[i] = own
    return rows[:, -1]


def errors_fitted_to_the_last_challenge_show_nothing():
    """In round 2, user 1 alters its pad so that round 1's combinations of its errors are zero."""
    selection, tap = start(guarded(1, algorithm="successive-rejects", budget=800))

    def fitted(circuit, index):
        errors, w = ramps(circuit, index), circuit.pad_length
        if index != 1:
            return 0 * errors
        challenge = tap.bodies(blind.Bundle)[0].challenge
        rows = expand(challenge, b"", w * 8 * len(errors), PRIME).reshape(w, -1)[:, : len(errors)]
        errors[-w:] = solve(rows[:, -w:], -(rows @ errors))
        return errors

    cheat(selection, [6, 7], fitted)
    return sums_read(selection, tap, [1], [6, 7], index=1) == 0


def the_check_opens_no_combination_of_the_reports():
    selection, tap = start(guarded(1))
    selection.complete()
    reports = combine({x: unsealed(selection, tap, x, 0).ravel() for x in (1, 2, 3)}, PRIME)
    rows = expand(tap.bodies(blind.Bundle)[0].challenge, b"", 8 * len(reports), PRIME)
    opened = combine(steps(tap, 0, 0, [1]), PRIME)
    return (opened != rows.reshape(8, -1) @ reports % PRIME).any()


@pytest.mark.parametrize("aggregators", [7, 8])
def test_no_deceived_aggregator_takes_a_step_whichever_they_are(aggregators):
    xs = range(1, aggregators + 1)
    for deceived in [(1,), (aggregators,), *list(combinations(xs, 2))[::7], (2, 4, 6)]:
        liars = [{"node": "user-2", "deceives": [f"aggregator-{x}" for x in deceived]}]
        scenario = guarded(1, aggregators, idle=EIGHT[:3], algorithm="uniform", liars=liars)
        outcome = run(scenario, observer=(tap := Tap()))
        went_on = set(steps(tap, 0, 1, xs))
        if aggregators - len(deceived) >= 6:
            assert (outcome.status, went_on) == ("ok", set(xs) - set(deceived))
        else:
            assert (has_stopped(outcome), outcome.cause, went_on) == (True, "wrong-shares", set())


def test_a_user_s_wrong_shares_harm_threshold_too_and_nothing_without_those_aggregators():
    sharing = {"type": "threshold", "aggregators": 5, "threshold": 3}
    protocols = ["blind", sharing, sharing | {"tolerate_liars": 1, "label": "checked"}, "plain"]
    liars = [{"node": "user-2", "deceives": "aggregator-1"}]
    scenario = scenario_of(protocols=protocols, liars=liars)
    causes = [simulate(scenario, protocol, 0).cause for protocol in scenario.protocols]
    assert causes == ["wrong-shares", "wrong-shares", "", ""]


@pytest.mark.parametrize(
    ("liar", "message"),
    [
        ({"node": "user-1", "deceives": "aggregator-8"}, "'aggregator-8' matches no aggregator"),
        ({"node": "user-1", "deceives": "client"}, "'client' matches no aggregator"),
        ({"node": "user-1", "reports": "idle", "alters": "steps"}, "this is for aggregators"),
        ({"node": "user-1", "alters": "steps"}, "say how this user lies"),
    ],
)
def test_a_liar_that_cannot_be_is_refused(liar, message):
    with pytest.raises(InputError, match=message):
        guarded(1, liars=[liar])


# Planted faults


def checking_one_element(monkeypatch):
    def by_the_first(shares, *rest):
        return agreeing({x: own[:1] for x, own in shares.items()}, *rest)

    monkeypatch.setattr(blind, "agreeing", by_the_first)


def checking_results_only(monkeypatch):
    trusted = blind.Setup.trusted

    def at_the_client(self, role, products):
        own = copy(self)
        own.liars = self.liars if role.node.name == "client" else 0
        return trusted(own, role, products)

    monkeypatch.setattr(blind.Setup, "trusted", at_the_client)


def leaving_out_one_s_own_value(monkeypatch):
    fits = blind.Setup.fits
    monkeypatch.setattr(
        blind.Setup, "fits", lambda self, role, _, heard: fits(self, role, 1, heard)
    )


def an_unmasked_combination(monkeypatch):
    random = Masks.random
    monkeypatch.setattr(Masks, "random", lambda self, shape: random(self, shape) * (len(shape) > 1))


def a_challenge_that_is_known_beforehand(monkeypatch):
    bundle = blind.Bundle.__init__
    monkeypatch.setattr(blind.Bundle, "__init__", lambda *given: bundle(*given[:-1], bytes(16)))


@pytest.mark.parametrize(
    ("fault", "holds"),
    [
        (checking_one_element, survives_a_liar_that_alters_one_element),
        (checking_results_only, survives_a_liar_that_alters_one_element),
        (leaving_out_one_s_own_value, one_wrong_share_shows_two_aggregators_nothing),
        (an_unmasked_combination, the_check_opens_no_combination_of_the_reports),
        (a_challenge_that_is_known_beforehand, errors_fitted_to_the_last_challenge_show_nothing),
    ],
)
def test_a_property_holds_until_its_fault_is_planted(monkeypatch, fault, holds):
    assert holds()
    fault(monkeypatch)
    assert not holds()
