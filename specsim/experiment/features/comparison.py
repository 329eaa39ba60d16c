"""The protocols that are compared, and whether each can follow the plan."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, ClassVar

from pydantic import Field

from specsim.core.errors import SettingError, suggest, under
from specsim.core.units import Probability
from specsim.experiment.features.search import Search
from specsim.protocols.base import PROTOCOLS, Protocol
from specsim.protocols.encoding import LARGEST_SUM

USUAL_PROTOCOLS = "plain", "additive", "threshold"
USUAL_TARGET = 0.9


class Comparison(Search):
    method_key: ClassVar[str] = "protocols"
    method_column: ClassVar[str] = "protocol"
    analysis_keys: ClassVar[tuple[str, ...]] = (*Search.analysis_keys, "target")

    protocols: Annotated[tuple[Annotated[Protocol, PROTOCOLS], ...], Field(min_length=1)] = Field(
        default_factory=lambda: tuple(map(PROTOCOLS.build, USUAL_PROTOCOLS))
    )
    """The protocols to compare. The default is `plain`, `additive` and `threshold`."""
    target: Annotated[Probability, Field(gt=0, lt=1)] | None = None
    """The fraction of runs that must be correct, and in time, for the summary to call a protocol
    good enough. A sweep's default is 90%. With `use` it is the least throughput, and has no
    default."""

    @property
    def methods(self) -> tuple[Protocol, ...]:
        return self.protocols

    @property
    def baseline_method(self) -> Protocol | None:
        """By default the first plain protocol, and by preference one without noise."""
        if self.baseline is not None:
            return self.protocol(self.baseline)
        plain = [each for each in self.protocols if each.type == "plain"]
        return min(plain, key=lambda each: each.noise is not None, default=None)

    @cached_property
    def nodes(self) -> list[str]:
        """Those of all the protocols."""
        return list({node: 0 for protocol in self.protocols for node in protocol.nodes(self.plan)})

    def protocol(self, label: str) -> Protocol:
        by_label = {protocol.label: protocol for protocol in self.protocols}
        if label not in by_label:
            raise SettingError(f"no protocol is labelled '{label}'; {suggest(label, by_label)}")
        return by_label[label]

    def check(self) -> None:
        super().check()
        plan = self.plan
        for index, protocol in enumerate(self.protocols):
            with under("protocols", index):
                protocol.check_support(plan)
                protocol.check(plan)
            self._check_range(protocol, index)

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        for each in self.protocols:
            yield from each.notes(self.plan)
            if self.plan.choose > 1 and not each.orders_choice:
                yield (
                    f"warning: '{each.label}' does not declare `orders_choice`, so its backups are "
                    "unordered, and `chosen` may not be the best of the channels that it selects"
                )

    def _check_range(self, protocol: Protocol, index: int) -> None:
        (rounds, readings), each = self.plan.bounds, self.plan.scale
        largest = each * self.spectrum.largest * readings
        if largest > LARGEST_SUM >= largest // each * self.plan.users_per_channel:
            raise SettingError(
                f"to compare teams of all these sizes exactly, means are multiplied by {each:,}, "
                "and could then exceed 2^59; use smaller teams or a lower budget",
                "on_silent_user" if self.plan.continues else "assignment",
            )
        if largest > LARGEST_SUM:
            message = "a sum of these readings could exceed 2^59; lower them or the budget"
            raise SettingError(message, "channels")
        noise = protocol.noise.bound(self.spectrum.span) if protocol.noise else 0
        if largest + each * rounds * noise > LARGEST_SUM:
            message = "a sum with this much noise could exceed 2^59; raise it"
            raise SettingError(message, "protocols", index, "noise", "epsilon")
