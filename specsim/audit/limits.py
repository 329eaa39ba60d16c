"""What an audit will cost in memory and time."""

from math import ceil

from specsim.audit.coalitions import coalitions_of
from specsim.audit.radio_map import sums_show_location
from specsim.audit.training import training_runs_for
from specsim.core.errors import InputError
from specsim.core.streams import Streams
from specsim.core.units import format_seconds
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol
from specsim.protocols.blind import Blind

_MAX_MESSAGES = 500_000
_MAX_USER_ROUNDS = 100_000
_MAX_TRANSMITTERS = 2_000
_MAX_BLIND_SHARES = 200_000_000

# These are rough processor times for one coalition.
_SECONDS_PER_MESSAGE = 1.5e-6
_SECONDS_PER_USER_ROUND = 8e-6
_SECONDS_PER_VIEW = 2e-3
_LONG_AUDIT_SECONDS = 60


def _most_selections(scenario: Selection) -> float:
    if not (use := scenario.use):
        return 1
    triggered = use.duration / use.reselect_gap if use.reselect_on or use.reselect_below else 0
    asked = ceil(use.duration / (use.reselect_every or use.duration)) + triggered
    return min(asked, 1 + use.duration / (sum(scenario.readings_per_round) * scenario.slot))


def check_audit_cost(experiment: Experiment) -> list[str]:
    """Refuse an audit if one run's traffic would not fit in memory, and announce a long one."""
    runs, seconds = experiment.runs.most, 0.0
    training_runs = training_runs_for(runs)
    for scenario in (point.scenario.as_selection("audit") for point in experiment.points):
        selections = runs * _most_selections(scenario) + training_runs
        seconds += selections * sum(_seconds_per_run(scenario, it) for it in scenario.protocols)
    if seconds < _LONG_AUDIT_SECONDS:
        return []
    return [
        f"this audit takes about {format_seconds(float(f'{seconds:.1g}'))} on one core, and starts "
        f"with {training_runs} training runs of each protocol; list fewer `audit.coalitions` "
        "to make it quicker"
    ]


def _seconds_per_run(scenario: Selection, protocol: Protocol) -> float:
    plan, coalitions = scenario.plan, len(coalitions_of(scenario, protocol))
    messages, user_rounds = protocol.messages(plan), plan.assignment.sensors * len(plan.rounds)
    located = sums_show_location(scenario)
    transmitters = len(scenario.scene(Streams(scenario.seed, 0)).channel_of) if located else 0
    shares = protocol.shares(plan) if isinstance(protocol, Blind) else 0
    for count, most, what in (
        (transmitters, _MAX_TRANSMITTERS, "transmitters"),
        (user_rounds, _MAX_USER_ROUNDS, "users times rounds"),
        (messages, _MAX_MESSAGES, "messages"),
        (shares, _MAX_BLIND_SHARES, "shares"),
    ):
        if coalitions and count > most:
            raise InputError(
                f"a run of '{protocol.label}' has {count:,} {what}, and an audit takes at most "
                f"{most:,}; use fewer channels, or a smaller budget, which needs fewer rounds"
            )
    return coalitions * (
        _SECONDS_PER_VIEW + messages * _SECONDS_PER_MESSAGE + user_rounds * _SECONDS_PER_USER_ROUND
    )
