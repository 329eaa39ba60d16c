"""What a selection looks for, and how it spends its readings."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_serializer,
)

from specsim.bandits.algorithms import ALGORITHMS, Algorithm, BudgetError, Problem
from specsim.bandits.algorithms.selector import AdaptiveSelector, fixed_schedule, least_budget
from specsim.core.errors import InputError, SettingError
from specsim.core.limits import MAX_BUDGET
from specsim.core.units import FRACTION, MARGIN, REWARD_UNIT, Count, PositiveSeconds
from specsim.experiment.features.teams import Teams
from specsim.protocols.context import Plan, scale_of
from specsim.spectrum.evidence import STEPS_PER_DECIBEL


def _in_units_of_reward(raw: Any, info: ValidationInfo) -> float:
    sensing = info.data.get("sensing")
    return (MARGIN if sensing and sensing.reward == "headroom" else FRACTION).parse(raw)


Tolerance = Annotated[
    float,
    Field(ge=0),
    BeforeValidator(_in_units_of_reward, json_schema_input_type=float | str),
    REWARD_UNIT,
]


class Search(Teams):
    budget: Annotated[Count, Field(le=MAX_BUDGET)]
    """Readings in all, over all users."""
    algorithm: Annotated[Algorithm, ALGORITHMS] = Field(
        default_factory=lambda: ALGORITHMS.build("successive-rejects")
    )
    """How the budget is spent. The default is `successive-rejects`."""
    choose: Count = 1
    """How many channels are wanted: a choice and its backups."""
    tolerance: Tolerance = 0.0
    """A channel is correct if it is within this of the `choose`-th best.
    It is a difference of idle fractions, or with `headroom` of decibels."""
    merge_phases: bool = True
    """Whether a phase that adds no reading is folded into the round before it."""
    patience: PositiveSeconds = 30.0
    """How long a run may make no progress before it fails."""

    @field_serializer("algorithm", mode="wrap")
    def _type_alone(self, algorithm: Algorithm, dump: SerializerFunctionWrapHandler) -> Any:
        """An algorithm without settings is written, and known to a store, by its bare name."""
        settings = dump(algorithm)
        return algorithm.type if settings.keys() == {"type"} else settings

    @property
    def readings_per_round(self) -> list[int]:
        return [int(round_.readings) for round_ in self.plan.rounds]

    @property
    def shortfall(self) -> float:
        """The `tolerance` in the units of a reading."""
        steps = STEPS_PER_DECIBEL if self.sensing.reward == "headroom" else 1
        return self.tolerance * steps

    @property
    def sensing_time(self) -> float:
        (rounds, readings), turns = self.plan.bounds, self.who_senses.most_turns
        retuning = rounds * (turns - 1) * self.sensing.retune
        return self.slot * readings * turns + retuning

    @cached_property
    def plan(self) -> Plan:
        channels, assignment = len(self.spectrum.names), self.who_senses
        algorithm, choose = self.algorithm, self.choose
        if choose >= channels:
            message = f"that leaves nothing to reject among {channels} channels"
            raise SettingError(f"{message}; give {channels - 1} or fewer", "choose")
        continues, median = self.on_silent_user == "continue", self.fusion == "median"
        scale = scale_of(assignment, continues, median)
        problem = Problem(channels, self.budget, choose, self.shortfall, scale, self.merge_phases)
        problem = problem.among(self.budget, map(len, assignment.teams))
        try:
            rounds = fixed_schedule(algorithm, problem)
        except BudgetError as error:
            message = f"too few readings for {algorithm.type} on {channels} channels"
            least = least_budget(algorithm, problem, error.least)
            raise SettingError(f"{message}; give {least} or more", "budget") from error
        except InputError as error:
            raise SettingError(str(error), "algorithm", *error.key) from error
        adaptive = None if rounds else partial(AdaptiveSelector, algorithm, problem)
        largest = max(1, self.spectrum.largest)
        return Plan(
            channels,
            assignment,
            self.budget,
            rounds,
            self.patience,
            drops_silent_users=self.on_silent_user != "fail",
            choose=choose,
            adaptive=adaptive,
            reading_range=(0, 1) if self.spectrum.binary else (-largest, largest),
            continues=continues,
            median=median,
        )

    def check(self) -> None:
        super().check()
        spectrum = self.spectrum
        if self.sensing.reward == "headroom":
            widest, advice = spectrum.largest, f"{spectrum.largest / STEPS_PER_DECIBEL:g}dB"
        elif spectrum.binary:
            widest, advice = 1, "100%, such as 0.05 or 5%"
        else:
            widest = 2 * max(1, spectrum.largest)
            advice = f"{widest:,}"
        if self.shortfall >= widest:
            message = "no channels can differ by more, so any choice would be correct"
            raise SettingError(f"{message}; give less than {advice}", "tolerance")

    def _notes_on_channels(self) -> Iterator[str]:
        yield from super()._notes_on_channels()
        means = sorted(self.spectrum.means)
        if not self.spectrum.drifts and 0 < means[-self.plan.choose] - means[0] <= self.shortfall:
            yield "warning: every channel is within `tolerance`, so any choice counts as correct"
