from itertools import permutations

import numpy as np
import pytest

from specsim.audit.attacks.attacker import READERS
from specsim.audit.attacks.inference import ClaimedSum, Claims
from specsim.audit.scoring import Score, Truth, score
from specsim.bandits.algorithms.base import Round
from specsim.core.assignment import dealt
from specsim.protocols.context import Plan
from tests.audit.rig import THRESHOLD, TIED, Audit, assert_blind

PLAN = Plan(4, dealt(4), 10, [Round(1, 2), Round(1, 1)], 30.0, False)
SUMS = {(0, 0): 0, (0, 1): 0, (0, 2): 1, (0, 3): 1, (1, 2): 1, (1, 3): 2}
TRUTH = Truth(PLAN, SUMS, [[0, 1], [2]], [3])


def scored(sums=(), staying=None, chosen=(1, 1, 1, 1), truth=TRUTH, own=()):
    staying = np.zeros((2, 4)) if staying is None else np.array(staying, float)
    claims = Claims([ClaimedSum(*claim) for claim in sums], [], staying, np.array(chosen, float))
    return score(claims, truth, own)


def test_knowing_nothing_scores_exactly_chance():
    found = scored().fractions()
    assert found.pop("names_choice") == 0.25
    assert set(found.values()) == {0}


def test_knowing_all_scores_one():
    everything = [(index, value, user) for (index, user), value in SUMS.items()]
    found = scored(everything, [[0, 0, 1, 1], [0, 0, 0, 1]], [0, 0, 0, 1])
    assert (found.named, found.sums_seen, found.sums_linked, found.rejections_known) == (1, 6, 6, 3)


def test_a_fixed_opinion_scores_chance_over_all_permutations():
    truths = [Truth(PLAN, {}, [[a, b], [c]], [d]) for a, b, c, d in permutations(range(4))]
    opinion = {"staying": [[0, 1, 1, 3], [2, 1, 0, 0]], "chosen": [0, 2, 2, 1]}
    total = Score.total(scored(truth=truth, **opinion) for truth in truths)
    assert total.named / total.decided == pytest.approx(0.25)
    assert total.rejections_known == pytest.approx(0)


@pytest.mark.parametrize(
    ("claims", "seen", "linked"),
    [
        ([(0, 0, user) for user in range(4)], 0, 0),
        ([(0, 1, None)] * 4, 0, 0),
        ([(1, value, None) for value in range(4)], 0, 0),
        ([(1, 2, 3), (1, 2, 3)], 0, 0),
        ([(1, 2, None), (1, 1, None)], 2, 0),
        ([(1, 2, 2), (1, 1, 3)], 2, -2),
        ([(0, 2, None)], -1, -1),
    ],
    ids=["constant", "nameless", "all values", "twice", "no names", "swapped", "wrong round"],
)
def test_a_wrong_claim_cancels_a_right_one(claims, seen, linked):
    found = scored(claims)
    assert (found.sums_seen, found.sums_linked) == (seen, linked)


@pytest.mark.parametrize("owner", [3, None])
def test_a_members_own_sums_earn_nothing(owner):
    found = scored([(0, 1, owner), (1, 2, owner)], own={3})
    assert (found.sums, found.sums_seen, found.sums_linked) == (4, 0, 0)


def guess_always_idle(view, known):
    known.sums[0] = dict.fromkeys(range(6), known.plan.rounds[0].readings)


def test_a_guess_that_is_right_by_luck_is_found_out_in_training():
    audit = Audit(THRESHOLD, "eavesdropper", training_runs=2, readers=[*READERS, guess_always_idle])
    assert_blind(audit.on(TIED)["eavesdropper"])
    assert "guess_always_idle gave wrong sums" in audit.trained.notes[0]
