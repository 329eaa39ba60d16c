"""Who senses which channel, and how the sums of a channel's users are combined."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from specsim.core.assignment import Assignment, dealt, written
from specsim.core.errors import SettingError, under
from specsim.core.limits import MAX_USERS, MAX_USERS_PER_CHANNEL
from specsim.core.units import Count
from specsim.experiment.features.channels import Channels
from specsim.network.names import Patterns


class Teams(Channels):
    users_per_channel: Annotated[Count, Field(le=MAX_USERS_PER_CHANNEL)] = 1
    """How many users sense each channel together."""
    users: Annotated[Count, Field(le=MAX_USERS)] | None = None
    """How many radios there are. They are dealt to the channels, or the channels to them."""
    assignment: Annotated[dict[str, Patterns], Field(min_length=1)] | None = None
    """The channel or channels of each user, such as `{user-1: [ch1, ch2], user-2: ch2}`."""
    fusion: Literal["mean", "median"] = "mean"
    """How the sums of a channel's users are combined."""
    on_silent_user: Literal["fail", "drop", "continue"] = "fail"
    """Whether a silent user fails the run, loses its channels, or leaves them to its teams."""

    @cached_property
    def who_senses(self) -> Assignment:
        names, each = self.spectrum.names, self.users_per_channel
        if self.assignment is None:
            key = "users" if self.users and each == 1 else "users_per_channel"
            _check_sensors(len(names) * each, key)
            assignment = dealt(len(names), each, self.users)
        elif each > 1 or self.users not in (None, len(self.assignment)):
            message = "`assignment` already says who senses what; remove one of the two"
            raise SettingError(message, "users_per_channel" if each > 1 else "users")
        else:
            key = "assignment"
            _check_sensors(sum(map(len, self.assignment.values())), key)
            with under(key):
                assignment = written(self.assignment, names)
        if assignment.largest_team > MAX_USERS_PER_CHANNEL:
            message = f"that gives a channel more than the limit of {MAX_USERS_PER_CHANNEL} users"
            raise SettingError(f"{message}; give fewer", key)
        return assignment


def _check_sensors(count: int, key: str) -> None:
    if count > MAX_USERS:
        message = f"that makes more than the limit of {MAX_USERS:,} users"
        raise SettingError(f"{message}, counting each once for each of its channels; lower it", key)
