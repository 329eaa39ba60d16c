"""`fusion: median` under secret sharing."""

from collections import Counter

import pytest
from scipy import stats

from specsim.crypto import PRIME
from specsim.protocols.encoding import COVER, LARGEST_SUM
from specsim.protocols.secret_sharing import SharingUser
from tests.scenarios import Recorder, outcome, outcomes

SMALL = {"type": "threshold", "aggregators": 3, "threshold": 2}
DETECTOR = {"detector": {"type": "fixed", "detection": 0.8, "false_alarm": 0.2}}


def median(team=3, **changes):
    teams = {"users_per_channel": team, "budget": 100 * team, "fusion": "median"}
    return teams | {"sensing": DETECTOR, "topology": "ideal"} | changes


@pytest.mark.parametrize("team", [1, 3, 4])
@pytest.mark.parametrize(
    "protocol",
    [
        "additive",
        SMALL | {"hide_rejections": False, "cover_traffic": False},
        SMALL | {"aggregators": 4, "tolerate_liars": 1, "noise": {"epsilon": 0.1}},
    ],
)
def test_it_decides_as_the_plain_median_does(protocol, team):
    local = {"type": "local", "noise": None if protocol == "additive" else protocol.get("noise")}
    changes = median(team, choose=2, liars=[{"node": "user-1", "reports": "inverted"}])
    secret, plain = (outcomes(each, runs=2, **changes) for each in (protocol, local))
    assert [(r.rejected, r.selected) for r in secret] == [(r.rejected, r.selected) for r in plain]


def test_a_team_has_neighbouring_labels_and_new_seats_in_every_round():
    outcomes("additive", runs=30, observer=(log := Recorder()), **median())
    labels = [sent.body.label for sent in log.of_kind("order")]
    teams = [labels[first : first + 3] for first in range(0, len(labels), 3)]
    assert all(len({label // 3 for label in team}) == 1 for team in teams)
    seatings = [tuple(label % 3 for label in team) for team in teams]
    in_next_round = Counter(zip(seatings, seatings[4:], strict=False))
    assert len(in_next_round) == 6 * 6
    assert stats.chisquare(list(in_next_round.values())).pvalue > 0.001


def lie(monkeypatch, users, element):
    """The lowest bit stays the user's pad, which it is free to choose anyway."""
    honest = SharingUser.secret.fget

    def secret(user):
        pad = honest(user) & 1 if user.pads else 0
        return element + pad if user.node.name in users else honest(user)

    monkeypatch.setattr(SharingUser, "secret", property(secret))


@pytest.mark.parametrize("element", [COVER, COVER + 8, LARGEST_SUM, PRIME - 6, 40])
@pytest.mark.parametrize(("hide", "team"), [(True, 3), (True, 4), (False, 3)])
def test_one_liar_a_team_cannot_stop_the_run_whatever_it_shares(monkeypatch, element, hide, team):
    """Detectors are perfect, so the honest sums of a team are equal, and so is their median."""
    changes = median(team, sensing={})
    expected = outcome("local", **changes)
    lie(monkeypatch, {f"user-{team * number}" for number in (1, 2, 3, 4)}, element)
    run = outcome({"type": "additive", "hide_rejections": hide}, **changes)
    assert (run.status, run.rejected) == ("ok", expected.rejected)


def test_a_team_with_no_majority_fails_the_run(monkeypatch):
    lie(monkeypatch, {"user-2", "user-3"}, COVER + 8)
    assert "corrupt value" in outcome("additive", **median()).reason
