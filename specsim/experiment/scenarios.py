"""The settings of one sweep point: a selection by protocols, or learning by policies."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from specsim.bandits.policies import POLICIES, Policy
from specsim.core.errors import InputError
from specsim.core.limits import MAX_BUDGET
from specsim.core.units import Count
from specsim.experiment.features.analysis import Analysis
from specsim.experiment.features.channels import Channels
from specsim.experiment.features.confidence import Confidence
from specsim.experiment.features.costs import Costs
from specsim.experiment.features.use import Operation


class Selection(Analysis, Operation, Confidence, Costs):
    """Protocols that find the most idle channel within a budget of readings."""

    def as_selection(self, action: str) -> "Selection":
        """The scenario itself, for an action such as "audit" that only protocols allow."""
        return self


class Learning(Channels):
    """Policies that each pick one channel in every slot. It needs no network."""

    method_key: ClassVar[str] = "policies"
    method_column: ClassVar[str] = "policy"

    horizon: Annotated[Count, Field(le=MAX_BUDGET)]
    """The number of slots in a run."""
    policies: Annotated[tuple[Annotated[Policy, POLICIES], ...], Field(min_length=1)]
    """The policies to compare."""

    @field_validator("policies")
    @classmethod
    def _label_those_of_one_type(cls, policies: tuple[Policy, ...]) -> tuple[Policy, ...]:
        unlabelled = {policy.label for policy in policies if policy.label == policy.type}
        differing = {
            label: _differing_keys([policy for policy in policies if policy.label == label])
            for label in unlabelled
        }
        return tuple(_labelled_by(differing.get(policy.label, []), policy) for policy in policies)

    @property
    def methods(self) -> tuple[Policy, ...]:
        return self.policies

    @property
    def sensing_time(self) -> float:
        return self.horizon * self.slot

    def as_selection(self, action: str) -> Selection:
        raise InputError(
            f"policies send no messages, so there is nothing to {action}; "
            "use an experiment that has `protocols`"
        )

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        for policy in self.policies:
            start = policy.start_phase(len(self.spectrum.means), self.horizon)
            if start >= self.horizon:
                length = f"{start:,}" if start < 10**15 else f"{start:.3g}"
                yield (
                    f"warning: the horizon of {self.horizon:,} slots ends inside the start phase "
                    f"of '{policy.label}' ({length} slots), so it never uses what it learns; "
                    "raise `horizon`"
                )


Scenario = Selection | Learning


def _differing_keys(policies: list[Policy]) -> list[str]:
    first, *others = (policy.model_dump(mode="json") for policy in policies)
    return [key for key in first if any(other.get(key) != first[key] for other in others)]


def _labelled_by(keys: list[str], policy: Policy) -> Policy:
    """The policy with those settings in its label, such as `dp-se epsilon 0_1`."""
    settings = policy.model_dump(mode="json", exclude_none=True)
    words = [f"{key} {_word(settings[key])}" for key in keys if key in settings]
    return policy.model_copy(update={"label": " ".join([policy.label, *words])})


def _word(value: Any) -> str:
    return str(value).removesuffix(".0").replace(".", "_")
