"""What an audit will cost, told before it starts. It holds each run's whole traffic in memory."""

from specsim.audit.coalitions import coalitions_of
from specsim.audit.training import training_runs_for
from specsim.core.errors import InputError
from specsim.core.units import format_seconds
from specsim.experiment import Experiment
from specsim.experiment.scenarios import Selection
from specsim.protocols.base import Protocol

_MOST_MESSAGES = 500_000
_MOST_USER_ROUNDS = 100_000

# Rough processor seconds, for each coalition.
_A_MESSAGE = 5e-6
_A_USER_ROUND = 15e-6
_A_VIEW = 2e-3
_WORTH_A_NOTE_SECONDS = 60


def check_effort(experiment: Experiment) -> list[str]:
    """Refuse an audit that would not fit in memory, and give a note on a long one."""
    runs, rehearsals = experiment.runs.most, training_runs_for(experiment.runs.most)
    seconds = (runs + rehearsals) * sum(
        _seconds_a_run(point.scenario, protocol)
        for point in experiment.points
        if isinstance(point.scenario, Selection)
        for protocol in point.scenario.protocols
    )
    if seconds < _WORTH_A_NOTE_SECONDS:
        return []
    return [
        f"this audit takes about {format_seconds(float(f'{seconds:.1g}'))} on one core, and starts "
        f"with {rehearsals} rehearsals of each protocol; fewer `audit.coalitions` make it quicker"
    ]


def _seconds_a_run(scenario: Selection, protocol: Protocol) -> float:
    plan, coalitions = scenario.plan, len(coalitions_of(scenario, protocol))
    messages, user_rounds = protocol.messages(plan), len(plan.users) * len(plan.rounds)
    for count, most, what in (
        (user_rounds, _MOST_USER_ROUNDS, "users times rounds"),
        (messages, _MOST_MESSAGES, "messages"),
    ):
        if coalitions and count > most:
            raise InputError(
                f"a run of '{protocol.label}' has {count:,} {what}, and an audit takes at most "
                f"{most:,}; use fewer channels, or a smaller budget, which needs fewer rounds"
            )
    return coalitions * (_A_VIEW + messages * _A_MESSAGE + user_rounds * _A_USER_ROUND)
