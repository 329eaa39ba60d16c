"""One protocol under one set of settings, and the same at a rising series of budgets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

from specsim.core.settings import Settings
from specsim.designer.variants import describe
from specsim.experiment.scenarios import Selection
from specsim.experiment.sweep import Point, Points
from specsim.network.names import USER, NoMatchError, role_of
from specsim.protocols.base import Protocol
from specsim.protocols.support import needed_by

# With these, a network can make a run fail or be late, but cannot make its choice better. Any other
# setting, and so any new one, must have its default for `local` to stand in for a protocol.
SAME_WITHOUT_NETWORK = frozenset(
    {"seed", "channels", "budget", "algorithm", "choose", "tolerance", "merge_phases", "protocols"}
    | {"users", "users_per_channel", "assignment", "fusion"}
    | {"sensing.slot", "sensing.detector", "sensing.reward", "sensing.retune"}
    | {"space.area", "space.positions", "space.transmitters"}
    | {"space.path_loss", "space.shadowing", "space.noise"}
    | {"topology", "outages", "patience", "cpu", "energy", "use", "deadline", "audit", "target"}
)


@dataclass(frozen=True, eq=False)
class Candidate:
    scenario: Selection
    """It has one protocol."""
    points: Points
    index: int
    """That of its sweep point among `points`."""
    swept: Mapping[str, str]
    """The values of its sweep point, as they were written."""
    unmatched: tuple[str, ...] = ()
    """The experiment's names and patterns that were left out, since it has no such node."""

    @property
    def protocol(self) -> Protocol:
        return self.scenario.protocols[0]

    @property
    def settings(self) -> dict[str, Any]:
        return {key: getattr(self.scenario, key) for key in Selection.model_fields}

    @property
    def sensing(self) -> object:
        """Equal for candidates that take the same readings, whatever protocol compares them."""
        scenario = self.scenario
        return scenario.algorithm.type, scenario.budget, self.protocol.noise, *self.swept.values()

    @cached_property
    def point(self) -> Point:
        points = self.points
        points.note_plugins(self.scenario)
        return Point(dict(self.swept), self.scenario, (), points.checksums, points.plugins)

    @cached_property
    def key(self) -> str:
        """Equal keys mean equal runs."""
        return self.point.key(self.protocol)

    def changed(self, **settings: Any) -> "Candidate":
        """A copy with other top-level settings, which shares the loaded channels."""
        scenario = Selection.model_validate(self.settings | settings)
        scenario.reuse_spectrum(self.scenario)
        return replace(self, scenario=scenario)

    def alone(self, protocol: Protocol) -> "Candidate":
        """This protocol by itself, without the faults, links and places of nodes that it lacks."""
        roles = {USER, *map(role_of, protocol.nodes(self.scenario.plan))}
        liars = [each for each in self.scenario.liars if each.role in roles]
        absent = (each.node for each in self.scenario.liars if each.role not in roles)
        candidate = self.changed(protocols=[protocol], liars=liars, audit=None)
        candidate = replace(candidate, unmatched=tuple(chain.from_iterable(absent)))
        while True:
            try:
                candidate.scenario.check()
            except NoMatchError as error:
                candidate = candidate._without(error)
            else:
                return candidate

    def _without(self, error: NoMatchError) -> "Candidate":
        section = str(error.key[0])
        settings = self.scenario.model_dump(mode="json", include={section}, exclude_none=True)
        entries, place = settings[section], error.key[1]
        if section == "topology":
            entries, place = entries[place], error.key[2]
        lists = [each for each in _lists_in(entries[place]) if error.pattern in each]
        for patterns in lists:
            patterns.remove(error.pattern)
        if not (lists and all(lists)):
            del entries[place]
        return replace(self.changed(**settings), unmatched=(*self.unmatched, error.pattern))

    def without_network(self) -> "Candidate | None":
        """The same selection by `local`, if no network could make it succeed more often.

        That takes slots that are independent and alike, so that it does not matter when they are
        read, and a protocol that either fails or decides as the plain algorithm does.
        """
        scenario, protocol = self.scenario, self.protocol
        if (
            not (scenario.spectrum.iid and protocol.networked)
            or protocol.differs_from_plain
            or _has_other_settings(scenario)
            or not all(each.ignores_network for each in needed_by(scenario.plan))
        ):
            return None
        local = {"type": "local", "noise": protocol.noise}
        return self.changed(protocols=[local], outages=(), cpu=None, use=None)

    @property
    def other_swept(self) -> dict[str, str]:
        """The swept values that its protocol, algorithm and budget do not already show."""
        shown = {"budget", "algorithm", "protocols"}
        return {key: text for key, text in self.swept.items() if key not in shown}

    def __str__(self) -> str:
        scenario = self.scenario
        at = ", ".join(f"{key}={value}" for key, value in self.other_swept.items())
        spending = f"{scenario.algorithm.type} and a budget of {scenario.budget:,}"
        described = f"{describe(self.protocol)} with {spending}"
        return f"{described}, at {at}" if at else described


def _has_other_settings(settings: Settings, prefix: str = "") -> bool:
    """Whether any differs from its default, other than those of `SAME_WITHOUT_NETWORK`."""
    for name, field in type(settings).model_fields.items():
        key, value = prefix + name, getattr(settings, name)
        if key in SAME_WITHOUT_NETWORK or value == field.get_default(call_default_factory=True):
            continue
        if key not in ("sensing", "space") or _has_other_settings(value, f"{key}."):
            return True
    return False


def _lists_in(data: Any) -> Iterator[list[Any]]:
    if isinstance(data, list):
        yield data
    if isinstance(data, list | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _lists_in(item)


class Family:
    """Candidates that differ only in their budgets, lowest first. They are built when asked for."""

    def __init__(self, highest: Candidate, budgets: Sequence[int] = ()) -> None:
        self.highest = highest
        self.budgets = budgets or [highest.scenario.budget]
        self._built = {len(self) - 1: highest}

    def __len__(self) -> int:
        return len(self.budgets)

    def __contains__(self, candidate: Candidate) -> bool:
        return candidate in self._built.values()

    def __getitem__(self, index: int) -> Candidate:
        if index not in self._built:
            self._built[index] = self.highest.changed(budget=self.budgets[index])
        return self._built[index]
