"""A scenario in which one user learns while transmitting, and the measure is regret."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, field_validator

from specsim.bandits.policies import POLICIES, Policy
from specsim.core.limits import MAX_BUDGET
from specsim.core.units import Count
from specsim.experiment.scenario import Scenario


class Learning(Scenario):
    """Policies that each pick one channel in every slot. It needs no network."""

    method_key: ClassVar[str] = "policies"
    method_column: ClassVar[str] = "policy"

    horizon: Annotated[Count, Field(le=MAX_BUDGET)]
    """The number of slots in a run."""
    policies: Annotated[tuple[Annotated[Policy, POLICIES], ...], Field(min_length=1)]
    """The policies to compare."""

    @field_validator("policies")
    @classmethod
    def _tell_namesakes_apart(cls, policies: tuple[Policy, ...]) -> tuple[Policy, ...]:
        unlabelled = {policy.label for policy in policies if policy.label == policy.type}
        telling = {
            label: _differing_keys([policy for policy in policies if policy.label == label])
            for label in unlabelled
        }
        return tuple(_labelled_by(telling.get(policy.label, []), policy) for policy in policies)

    @property
    def methods(self) -> tuple[Policy, ...]:
        return self.policies

    @property
    def sensing_time(self) -> float:
        return self.horizon * self.slot

    def notes(self) -> list[str]:
        notes = super().notes()
        for policy in self.policies:
            start = policy.start_phase(len(self.spectrum.means), self.horizon)
            if start >= self.horizon:
                length = f"{start:,}" if start < 10**15 else f"{start:.3g}"
                notes.append(
                    f"warning: the horizon of {self.horizon:,} slots ends inside the start phase "
                    f"of '{policy.label}' ({length} slots), so it never uses what it learns; "
                    "raise `horizon`"
                )
        return notes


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
