"""Small audits for tests: six channels, and 3 of 4 aggregators."""

from types import SimpleNamespace

from pytest import approx  # noqa: PT013

import specsim
from specsim.audit.attacks.attacker import READERS
from specsim.audit.recorded_run import RecordedRun, public_parameters
from specsim.audit.scoring import Score
from specsim.audit.training import TrainedAttackers, train_attackers
from specsim.core.streams import Streams
from specsim.protocols.base import PROTOCOLS

APART = [0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
TIED = [1.0] * 6
CHANCE = approx(1 / 6)
ALL_BUT_THE_LAST = approx(4 / 5)

TOLD = {"hide_rejections": False}
SMALL = {"aggregators": 4, "threshold": 3}
THRESHOLD = {"type": "threshold", **SMALL}
PACKED = {"type": "packed", **SMALL}


def scenario(idle=APART, **settings):
    channels = {"type": "bernoulli", "idle": idle}
    written = {"seed": 3, "budget": 200, "channels": channels, **settings}
    return specsim.load(written).points[0].scenario


def aggregators(count):
    return "+".join(f"aggregator-{number}" for number in range(1, count + 1))


def record(protocol, run=0, **settings):
    setting, protocol = scenario(**settings), PROTOCOLS.build(protocol)
    return RecordedRun.alone(
        setting, public_parameters(setting, protocol), Streams(setting.seed, run)
    )


class Audit:
    """Attackers that are trained once, and can then be scored on any channels."""

    def __init__(self, protocol, *coalitions, training_runs=24, readers=READERS, **settings):
        self.protocol, self.settings = PROTOCOLS.build(protocol), settings
        members = [tuple(coalition.split("+")) for coalition in coalitions]
        self.trained = train_attackers(
            scenario(**settings), self.protocol, members, training_runs, readers
        )

    def on(self, idle=APART, runs=4):
        """The fractions of each coalition."""
        setting = scenario(idle, **self.settings)
        attackers = TrainedAttackers(setting, self.protocol, self.trained.attackers)
        scores = [attackers.audit(run).scores for run in range(runs)]
        return {
            "+".join(members): SimpleNamespace(
                **Score.total(s[members] for s in scores).fractions()
            )
            for members in self.trained.attackers
        }


def assert_blind(found):
    assert (found.sums_seen, found.sums_linked, found.totals_seen) == (0, 0, 0)
    assert (found.names_choice, found.order_recovered) == (CHANCE, 0)


def assert_every_sum_linked(found):
    assert (found.sums_seen, found.sums_linked) == (1, 1)
