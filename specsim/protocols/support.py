"""What a protocol may support: its flag, when an experiment needs it, and the refusal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from specsim.protocols.context import Plan


@dataclass(frozen=True)
class Ability:
    """The defaults are the cautious ones, so a new entry is not taken on trust anywhere."""

    flag: str
    """The attribute of a `Protocol` that declares it."""
    action: str
    """What the protocol can then do. It completes "it can" and "it cannot"."""
    remedy: str
    """How an experiment does without it."""
    needed: Callable[[Plan], bool]
    example: Mapping[str, Any]
    """Settings that need it, its own key first. The conformance suite runs them on 4 channels."""
    audited: bool = False
    """Whether the audit can score an experiment that needs it."""
    ignores_network: bool = False
    """Whether a run that uses it decides alike over every network, unless it fails."""


_UNEQUAL_TEAMS = {"user-1": ["ch1", "ch2", "ch4"], "user-2": ["ch1", "ch3"], "user-3": "ch1"}

ABILITIES = (
    Ability(
        "chooses_several",
        "choose more than one channel",
        "set choose to 1",
        lambda plan: plan.choose > 1,
        {"choose": 2},
        audited=True,
        ignores_network=True,
    ),
    Ability(
        "applies_rules",
        "follow an algorithm that decides by a rule of its own",
        "use an algorithm with a fixed schedule, such as successive-rejects",
        lambda plan: plan.adaptive is not None,
        {"algorithm": "accepts-and-rejects"},
        ignores_network=True,
    ),
    Ability(
        "follows_assignment",
        "let any user sense any channels",
        "leave out `users` and `assignment`",
        lambda plan: not plan.assignment.is_default,
        {"users": 3},
        audited=True,
        ignores_network=True,
    ),
    Ability(
        "adds_users",
        "add up the sums of several users of one channel",
        "give each channel one user, as with `users_per_channel: 1`",
        lambda plan: plan.users_per_channel > 1,
        {"users_per_channel": 3},
        audited=True,
        ignores_network=True,
    ),
    Ability(
        "weighs_teams",
        "compare channels that have unequal numbers of users",
        "give each channel the same number",
        lambda plan: len(plan.assignment.team_sizes) > 1,
        {"assignment": _UNEQUAL_TEAMS},
        audited=True,
        ignores_network=True,
    ),
    Ability(
        "takes_median",
        "take a median, for which whoever compares needs each user's own sum",
        "set fusion to mean",
        lambda plan: plan.median,
        {"fusion": "median", "users_per_channel": 3},
        audited=True,
        ignores_network=True,
    ),
    Ability(
        "drops_users",
        "decide without a silent user",
        "set on_silent_user to fail",
        lambda plan: plan.drops_silent_users,
        {"on_silent_user": "drop"},
        audited=True,
    ),
    Ability(
        "continues",
        "go on with some of a channel's users",
        "set on_silent_user to drop",
        lambda plan: plan.continues,
        {"on_silent_user": "continue"},
        audited=True,
    ),
)
"""Those that a plan can need, in the order in which they are checked."""

MEETS_LIARS = Ability(
    "meets_liars",
    "run with aggregators that do not follow the protocol",
    "remove `liars`",
    lambda plan: False,  # no role knows who lies, so the plan does not say
    {"liars": ["aggregator-1"]},
)
ADDS_IN_SECRET = Ability(
    "adds_in_secret",
    "keep each user's sum from every node while it adds up a team, as shared noise needs",
    "remove `shared`",
    lambda plan: False,  # noise is a setting of the protocol
    {"users_per_channel": 3},
)
ORDERS_CHOICE = Ability(
    "orders_choice",
    "list its chosen channels best first",
    "set choose to 1",
    lambda plan: plan.choose > 1,
    {"choose": 3},
)
"""A protocol that lacks it gets a warning, and is not refused."""

SUPPORT = (*ABILITIES, MEETS_LIARS, ADDS_IN_SECRET, ORDERS_CHOICE)


def needed_by(plan: Plan) -> list[Ability]:
    return [ability for ability in ABILITIES if ability.needed(plan)]
