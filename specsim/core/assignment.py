"""Who senses what.

A *team* is the users that sense one channel. A *sensor* is one user on one channel, and sensors are
numbered team by team. Where each user has one channel and a team's users are neighbours, as they
are by default, a sensor has the number of its user.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain, pairwise

from specsim.core.errors import SettingError, listing, suggest


@dataclass(frozen=True)
class Assignment:
    """Users and channels are numbered from 0. It is fixed for a selection, and public."""

    teams: tuple[tuple[int, ...], ...]
    """The users of each channel."""

    @cached_property
    def user_of(self) -> list[int]:
        """By sensor."""
        return list(chain.from_iterable(self.teams))

    @cached_property
    def channel_of(self) -> list[int]:
        """By sensor."""
        return [channel for channel, team in enumerate(self.teams) for _ in team]

    @cached_property
    def sensors_of(self) -> list[range]:
        """By channel."""
        return [range(*ends) for ends in pairwise(accumulate(map(len, self.teams), initial=0))]

    @cached_property
    def channels_of(self) -> list[dict[int, int]]:
        """By user: its channels in ascending order, each with its sensor."""
        found: list[dict[int, int]] = [{} for _ in range(self.users)]
        for sensor, (user, channel) in enumerate(zip(self.user_of, self.channel_of, strict=True)):
            found[user][channel] = sensor
        return found

    @cached_property
    def users(self) -> int:
        return max(self.user_of) + 1

    @property
    def sensors(self) -> int:
        return len(self.user_of)

    @cached_property
    def team_sizes(self) -> frozenset[int]:
        return frozenset(map(len, self.teams))

    @cached_property
    def largest_team(self) -> int:
        return max(self.team_sizes)

    @cached_property
    def in_turn(self) -> bool:
        """Whether any user has several channels, which it senses one after another."""
        return self.sensors > self.users

    @cached_property
    def is_default(self) -> bool:
        """Whether teams are equal, and each sensor has the number of its user."""
        return len(self.team_sizes) == 1 and self.user_of == list(range(self.sensors))

    @cached_property
    def most_turns(self) -> int:
        """How many channels the busiest user has."""
        return max(map(len, self.channels_of)) if self.in_turn else 1

    def turns(self, channels: Iterable[int]) -> list[list[int]]:
        """The sensors that read together in each turn, when these channels are to be sensed."""
        turns: list[list[int]] = [[] for _ in range(self.most_turns)]
        taken = [0] * self.users
        for channel in sorted(channels):
            for sensor in self.sensors_of[channel]:
                user = self.user_of[sensor]
                turns[taken[user]].append(sensor)
                taken[user] += 1
        return [turn for turn in turns if turn]

    def moved(self, channels: Sequence[int]) -> "Assignment":
        """The same teams, with the i-th on `channels[i]`."""
        return Assignment(tuple(team for _, team in sorted(zip(channels, self.teams, strict=True))))


@lru_cache(maxsize=64)
def dealt(channels: int, users_per_channel: int = 1, users: int | None = None) -> Assignment:
    """An even load. By default there are so many users that each has one channel."""
    each, places = users_per_channel, channels * users_per_channel
    users = users or places
    if each == 1 and users > channels:
        return Assignment(tuple(tuple(range(first, users, channels)) for first in range(channels)))
    if not each <= users <= places:
        raise SettingError(
            f"{channels} channels with {each} users each take from {each} to {places} users; "
            "change `users`, or leave out `users_per_channel`",
            "users",
        )
    teams = (range(first, first + each) for first in range(0, places, each))
    return Assignment(tuple(tuple(sorted(place % users for place in team)) for team in teams))


def users_by_name(count: int) -> dict[str, int]:
    return {f"user-{user + 1}": user for user in range(count)}


def written(channels_by_user: Mapping[str, Sequence[str]], names: Sequence[str]) -> Assignment:
    """The key `assignment`, for channels of these names. A SettingError has a key inside it."""
    users = users_by_name(len(channels_by_user))
    teams: dict[str, set[int]] = {name: set() for name in names}
    for user, channels in channels_by_user.items():
        if user not in users:
            free = next(name for name in users if name not in channels_by_user)
            raise SettingError(f"users are numbered from 1 without gaps; call it {free}", user)
        for channel in channels:
            if channel not in teams:
                message = f"there is no channel '{channel}'; {suggest(channel, names)}"
                raise SettingError(message, user)
            if users[user] in teams[channel]:
                raise SettingError(f"{channel} is given twice; remove one", user)
            teams[channel].add(users[user])
    if unsensed := [name for name, team in teams.items() if not team]:
        raise SettingError(f"no user senses {listing(unsensed)}; give every channel a user")
    return Assignment(tuple(tuple(sorted(team)) for team in teams.values()))
