"""The keys of an experiment that describe the study, as opposed to one of its points."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, GetJsonSchemaHandler, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from specsim.core.errors import InputError, SettingError
from specsim.core.settings import Settings
from specsim.core.text import printable
from specsim.core.units import NUMBER, Count, Probability
from specsim.experiment.config.question import Question

Figure = Literal["running-time", "table-of-costs", "error-bound", "availability", "trade-off"]

_MAX_NAME_BYTES = 200


class Runs(Settings):
    """How often each protocol runs at each sweep point. A number alone is that many runs."""

    until: Probability | None = None
    """Stop once the 95% interval of `correct`, or with `use` of `throughput`, has at most this
    half-width."""
    most: Count = Field(alias="max")
    """The most runs to make."""

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, raw: Any) -> Any:
        if isinstance(raw, dict | Runs):
            return raw
        if NUMBER.parse_whole(raw) < 1:
            raise InputError(f"{raw} is too small; use 1 or more")
        return {"max": raw}

    @model_validator(mode="after")
    def _check_until(self) -> "Runs":
        if self.until is not None and not 0 < self.until < 0.5:
            raise SettingError("this must be above 0 and below 50%; try 1%", "until")
        return self

    @classmethod
    def __get_pydantic_json_schema__(
        cls, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        number = {"type": ["integer", "string"], "minimum": 1}
        return {"anyOf": [number, handler(schema)]}


def _check_name(name: str) -> str:
    unsafe = printable(name) != name or set(name) & set("/\\\n\t") or not name.strip(". ")
    if unsafe or len(name.encode(errors="replace")) > _MAX_NAME_BYTES:
        raise InputError(
            "this names the results folder, so it must be one short line with no slash"
        )
    return name


class StudyKeys(Settings):
    """These cannot be swept."""

    name: Annotated[str, AfterValidator(_check_name)] = "experiment"
    """Names the results folder and the report. The default is the file's name."""
    description: str = ""
    """What the experiment is about. The report starts with it."""
    runs: Runs = Field(default=1, validate_default=True)
    """How often each protocol runs at each sweep point."""
    figures: tuple[Figure, ...] = ()
    """Extra figures for the report."""
    design: Question | None = None
    """A question for `specsim design`. It changes no run, and other commands pass over it."""
