"""The arithmetic of `blind`: it ranks as sorting does, and a coalition's view shows no sum.

Each check of privacy is also run on planted faults, which it must catch.
"""

from collections import Counter
from functools import partial, reduce
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chisquare

from specsim.crypto import polynomials, ranking, small_field
from specsim.crypto.masks import Masks, groups
from specsim.crypto.ranking import Circuit


class Tiny(Circuit):
    """Short vectors and pads keep a view small."""

    digits, pad_length = 2, 1


def share_inputs(circuit, sums, m, n, generator):
    draw = partial(generator.integers, 0, circuit.prime)
    pads = [ranking.draw_pad(circuit, draw) for _ in sums]
    secrets = np.ravel([ranking.encode(circuit, *each) for each in zip(sums, pads, strict=True)])
    return small_field.split(secrets, m, n, circuit.prime, draw), pads


def draw_streams(circuit, users, m, n, generator):
    size = circuit.masks(users) * m
    return {group: generator.integers(circuit.prime, size=size) for group in groups(m, n)}


def play(circuit, inputs, ties, streams, up=None):
    """What the aggregators that are up send: an array for each step, and one of results."""
    xs, prime = up or range(1, len(inputs) + 1), circuit.prime
    width, prints, works = circuit.digits * circuit.base + circuit.pad_length, [], []
    for x in xs:
        masks = Masks(x, [(group, own) for group, own in streams.items() if x not in group], prime)
        reports = inputs[x - 1].reshape(-1, width)
        if circuit.checked:
            prints.append(ranking.fingerprint(circuit, reports, b"challenge", masks))
        works.append(ranking.rank(circuit, reports, ties[x - 1], masks))
    opened, sent = None, [np.array(prints)] * circuit.checked
    for _ in range(circuit.steps - circuit.checked):
        sent.append(np.array([work.send(opened) for work in works]))
        opened = small_field.combine(dict(zip(xs, sent[-1], strict=True)), prime)
    return [*sent, np.array([finish(work, opened) for work in works])]


def finish(work, opened):
    try:
        work.send(opened)
    except StopIteration as finished:
        return finished.value.ravel()
    raise AssertionError("there are more steps than the circuit says")


def share_ties(tie_order, m, n, prime, generator):
    return small_field.split(
        ranking.tie_bits(np.array(tie_order)), m, n, prime, partial(generator.integers, 0, prime)
    )


def who_stays(circuit, sums, tie_order, m, n, generator):
    """As a random quorum works it out."""
    up = (generator.permutation(n)[: 2 * m - 1] + 1).tolist()
    inputs, pads = share_inputs(circuit, sums, m, n, generator)
    ties = share_ties(tie_order, m, n, circuit.prime, generator)
    results = play(circuit, inputs, ties, draw_streams(circuit, len(sums), m, n, generator), up)[-1]
    verdicts = small_field.combine(dict(zip(up, results, strict=True)), circuit.prime)
    pack = partial(small_field.to_bytes, prime=circuit.prime)
    verdicts = list(map(pack, verdicts.reshape(len(sums), -1)))
    stay = [user for user, pad in enumerate(pads) if circuit.stays(verdicts[user], pack(pad))]
    return {user: circuit.place(verdicts[user]) if circuit.public else None for user in stay}


def by_sorting(sums, tie_order, circuit):
    active = [user for user, total in enumerate(sums) if total is not None]
    best = sorted(active, key=lambda user: (sums[user], tie_order[user]))[::-1][: circuit.keep]
    return {user: place if circuit.public else None for place, user in enumerate(best)}


@pytest.mark.parametrize("span", [0, 1, 63, 64, 4095, 4096, 10**6, 2**60])
def test_it_keeps_what_sorting_keeps_at_the_boundaries_of_digits(span):
    generator = np.random.default_rng(span)
    for _ in range(15):
        users, m = int(generator.integers(1, 10)), int(generator.integers(2, 4))
        active, lowest = int(generator.integers(2, 10)), -(span // 3)
        keep, prime = int(generator.integers(1, active + 1)), int(generator.choice([251, 65521]))
        circuit = Circuit(prime, lowest, lowest + span, active, keep, public=users % 2)
        edges = [
            circuit.base**power for power in generator.integers(circuit.digits + 1, size=2).tolist()
        ]
        near = [0, span, *(min(span, edge + step) for edge in edges for step in (-1, 0, 1))]
        sums = [lowest + near[place] for place in generator.integers(len(near), size=users)]
        for user in generator.permutation(users)[generator.integers(active + 1) :]:
            sums[user] = None
        tie_order = generator.permutation(users)
        stay = who_stays(circuit, sums, tie_order, m, 2 * m + 1, generator)
        assert stay == by_sorting(sums, tie_order, circuit), (circuit, sums)


@pytest.mark.parametrize(("users", "prime"), [(250, 251), (252, 65521)])
def test_no_place_wraps_round_the_prime(users, prime):
    assert small_field.prime_above(users) == prime
    circuit, order = Circuit(prime, 0, 1, users, 1), np.arange(users)
    assert [*who_stays(circuit, [1] * users, order, 2, 3, np.random.default_rng(0))] == [users - 1]


@pytest.mark.parametrize(
    ("span", "digits", "base"), [(1, 1, 2), (63, 1, 64), (64, 2, 9), (4095, 2, 64), (4096, 3, 17)]
)
def test_a_sum_has_the_fewest_digits_in_the_smallest_base(span, digits, base):
    circuit = Circuit(251, -5, span - 5, 20, 15)
    assert (circuit.digits, circuit.base, circuit.steps) == (digits, base, digits + 1 + 3)
    for outside in (-6, span - 4):
        with pytest.raises(ValueError, match="is not from -5 to"):
            ranking.encode(circuit, outside, np.zeros(circuit.pad_length))


@pytest.mark.parametrize(("prime", "length"), [(251, 8), (65521, 4)])
def test_a_verdict_errs_less_than_once_in_ten_to_the_nineteen(prime, length):
    assert Circuit(prime, 0, 1, 2, 1).pad_length == length
    assert prime**length > 10**19
    assert prime ** Circuit(prime, 0, 1, 9, 5, public=True).pad_length > 5 * 10**19


@pytest.mark.parametrize("prime", [5, 251, 65521])
def test_a_stream_is_uniform_and_follows_from_its_key_and_nonce(prime):
    stream = small_field.expand(b"key", b"1", 100_000, prime)
    assert chisquare(np.bincount(stream, minlength=prime)).pvalue > 1e-3
    assert (len(stream), stream.max()) == (100_000, pytest.approx(prime - 1, rel=1e-4))
    assert np.array_equal(small_field.expand(b"key", b"1", 50, prime), stream[:50])
    assert not np.array_equal(small_field.expand(b"key", b"2", 50, prime), stream[:50])


def test_drawing_ahead_skips_and_repeats_nothing_of_the_generator():
    draw, counts = small_field.draws(np.random.default_rng(0), 251), [8, 0, 2048, 1, 5000, 2047, 2]
    drawn = np.concatenate([draw(count) for count in counts])
    assert np.array_equal(drawn, np.random.default_rng(0).integers(251, size=sum(counts)))


def test_any_threshold_of_shares_gives_the_secrets():
    secrets, draw = np.arange(251), small_field.draws(np.random.default_rng(0), 251)
    shares = dict(enumerate(small_field.split(secrets, 3, 5, 251, draw), 1))
    for xs in (*combinations(shares, 2), *combinations(shares, 3)):
        rebuilt = small_field.combine({x: shares[x] for x in xs}, 251)
        assert np.array_equal(rebuilt, secrets) == (len(xs) == 3)


# Planted faults


def low_used_for_high(monkeypatch):
    take = Masks.take
    monkeypatch.setattr(Masks, "take", lambda self, shape: (take(self, shape)[0],) * 2)


def short_input_polynomials(monkeypatch):
    split = small_field.split
    monkeypatch.setattr(small_field, "split", lambda own, m, *rest: split(own, m - 1, *rest))


def short_mask_polynomials(monkeypatch):
    init = Masks.__init__

    def without_last_coefficient(self, x, streams, prime):
        cut = [(g, own * (np.arange(len(own)) % (len(g) + 1) < len(g))) for g, own in streams]
        init(self, x, cut, prime)

    monkeypatch.setattr(Masks, "__init__", without_last_coefficient)


def reused_masks(monkeypatch):
    def take(self, shape):
        return tuple(row[: np.prod(shape)].reshape(shape) for row in self._left)

    monkeypatch.setattr(Masks, "take", take)


def reused_pads(monkeypatch):
    draw, drawn = ranking.draw_pad, []

    def draw_pad(circuit, generator):
        drawn.append(draw(circuit, generator) if circuit.active == 4 else drawn[-4])
        return drawn[-1]

    monkeypatch.setattr(ranking, "draw_pad", draw_pad)


def missing_pads(monkeypatch):
    monkeypatch.setattr(ranking, "draw_pad", lambda circuit, _: np.zeros(circuit.pad_length, int))


def unblinded_test(monkeypatch):
    monkeypatch.setattr(Masks, "random", lambda self, shape: np.ones(shape, int))


def unmasked_fingerprints(monkeypatch):
    random = Masks.random
    monkeypatch.setattr(Masks, "random", lambda self, shape: random(self, shape) * (len(shape) > 1))


def missing_shares_of_zero(monkeypatch):
    monkeypatch.setattr(Masks, "zeros", lambda self, shape: np.zeros(shape, int))


# Exact distributions, modulo 5


class OneDigit(Tiny):
    digits = 1


def views_are_distributed_alike(seed):
    """The client and aggregator 1 lack one key, whose stream is enumerated, mask by mask.

    Each value that is sent must be distributed alike for both inputs, given the same earlier ones.
    """
    circuit, generator = OneDigit(5, 0, 1, 2, 1, public=True), np.random.default_rng(seed)
    ties, streams = (
        share_ties([1, 0], 2, 3, 5, generator),
        draw_streams(circuit, 2, 2, 3, generator),
    )
    own_shares = generator.integers(5, size=6)

    def shared(sums):
        secrets = np.ravel([ranking.encode(circuit, total, [0]) for total in sums])
        return (secrets + np.outer([1, 2, 3], own_shares - secrets)) % 5

    # User 0 wins both times: by its sum, and by the tie order.
    worlds = [(shared(sums), streams[1,].copy()) for sums in ([1, 0], [0, 0])]
    # The elements of the stream behind `equal`, the two places and the two results
    for column, elements in enumerate([[0, 1], [2, 3], [4, 5], [6, 11], [8, 13]]):
        views = [{}, {}]
        for (inputs, missing), seen in zip(worlds, views, strict=True):
            for values in product(range(5), repeat=2):
                missing[elements] = values
                sent = np.hstack(play(circuit, inputs, ties, streams | {(1,): missing}))
                seen[values] = sent[:, : column + 1].tobytes()
        if Counter(views[0].values()) != Counter(views[1].values()):
            return False
        common = views[0][tuple(generator.integers(5, size=2))]
        for (_, missing), seen in zip(worlds, views, strict=True):
            missing[elements] = next(values for values, view in seen.items() if view == common)
    return True


def test_inputs_with_one_winner_give_the_same_distribution_of_views():
    assert all(map(views_are_distributed_alike, range(3)))


def test_the_distributions_show_low_used_for_high(monkeypatch):
    low_used_for_high(monkeypatch)
    assert not all(map(views_are_distributed_alike, range(3)))


# The affine space that views span

PRIME = 251
HIDDEN_ROUNDS = (
    [Tiny(PRIME, 0, 3, 4, 3), Tiny(PRIME, 0, 3, 3, 2)],
    [[0, 1, 2, 3], [None, 1, 2, 3]],
    [[3, 3, 1, 0], [3, 3, 2, None]],
)
LAST_ROUND = ([Tiny(PRIME, 0, 3, 4, 1, public=True)], [[0, 1, 2, 3]], [[2, 2, 0, 3]])
CHECKED = ([Tiny(PRIME, 0, 3, 4, 1, public=True, checked=True)], *LAST_ROUND[1:])
WITH_A_BACKUP = ([Tiny(PRIME, 0, 3, 4, 2, public=True)], [[0, 1, 2, 3]], [[0, None, 1, 2]])


def view(circuits, sums_by_round, m, generator):
    """All that the client and the first m - 1 aggregators get. What they draw or hold is fixed."""
    seen, n, fixed = [], 2 * m - 1, np.random.default_rng(0)
    for circuit, sums in zip(circuits, sums_by_round, strict=True):
        inputs, _ = share_inputs(circuit, sums, m, n, generator)
        streams, coalition = draw_streams(circuit, 4, m, n, fixed), tuple(range(1, m))
        streams[coalition] = generator.integers(PRIME, size=len(streams[coalition]))
        sent = play(circuit, inputs, share_ties([2, 0, 3, 1], m, n, PRIME, fixed), streams)
        seen += [inputs[: m - 1].ravel(), *map(np.ravel, sent)]
    return np.concatenate([[1], *seen])


def remainder(row, basis):
    for column, pivot in basis:
        row = (row - row[column] * pivot) % PRIME
    return row


def lies_in_the_span(circuits, spanning, other, m):
    draw = partial(view, circuits, m=m, generator=np.random.default_rng(1))
    basis, in_a_row = [], 0
    while in_a_row < 5:  # views that add nothing
        row, in_a_row = remainder(draw(spanning), basis), in_a_row + 1
        if row.any():
            basis.append((row.argmax(), row * pow(int(row.max()), -1, PRIME) % PRIME))
            in_a_row = 0
    return not any(remainder(draw(other), basis).any() for _ in range(3))


@pytest.mark.parametrize(
    ("case", "m"),
    [(HIDDEN_ROUNDS, 2), (LAST_ROUND, 2), (LAST_ROUND, 3), (WITH_A_BACKUP, 2), (CHECKED, 2)],
)
def test_inputs_with_one_output_give_views_that_span_the_same_space(case, m):
    circuits, first, second = case
    assert lies_in_the_span(circuits, first, second, m)
    assert lies_in_the_span(circuits, second, first, m)


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        (short_input_polynomials, LAST_ROUND),
        (short_mask_polynomials, LAST_ROUND),
        (reused_masks, LAST_ROUND),
        (unblinded_test, LAST_ROUND),
        (unmasked_fingerprints, CHECKED),
        (reused_pads, HIDDEN_ROUNDS),
        (missing_pads, HIDDEN_ROUNDS),
    ],
)
def test_the_span_shows_a_planted_fault(monkeypatch, fault, case):
    fault(monkeypatch)
    assert not lies_in_the_span(*case, m=2)


# Common factors of a loser's results


def common_degree_of_a_loser_s_results():
    circuit, generator = Circuit(PRIME, 0, 9, 3, 1, public=True), np.random.default_rng(2)
    inputs, _ = share_inputs(circuit, [4, 9, 7], 3, 5, generator)
    ties = share_ties([0, 1, 2], 3, 5, PRIME, generator)
    results = play(circuit, inputs, ties, draw_streams(circuit, 3, 3, 5, generator))[-1]
    # The last round adds the loser's place to each result, and a difference takes that out.
    of_loser = np.diff(results[:, : circuit.pad_length]) % PRIME
    points = (dict(enumerate(column, 1)) for column in of_loser.T.tolist())
    found = [np.trim_zeros(polynomials.interpolate(each, PRIME), "b") for each in points]

    def gcd(left, right):
        while len(left) >= len(right) > 0:
            factor = left[-1] * pow(right[-1], -1, PRIME)
            shifted = [0] * (len(left) - len(right)) + right
            rest = [(a - factor * b) % PRIME for a, b in zip(left, shifted, strict=True)]
            left = np.trim_zeros(rest, "b")
        return gcd(right, left) if right else left

    return len(reduce(gcd, found)) - 1


def test_a_loser_s_result_polynomials_share_no_factor():
    assert common_degree_of_a_loser_s_results() == 0


def test_a_common_factor_shows_missing_shares_of_zero(monkeypatch):
    missing_shares_of_zero(monkeypatch)
    assert common_degree_of_a_loser_s_results() == 2
