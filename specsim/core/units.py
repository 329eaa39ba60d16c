"""Quantities as people write them (`20ms`, `1.5 Mbit/s`, `1%`), held in base units."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from specsim.core.errors import InputError

_QUANTITY = re.compile(r"([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*([^\d\s.,].*)?")


def starts_with_number(value: object) -> bool:
    """Whether it is text such as `20ms` or `-.5`, as opposed to a name."""
    return isinstance(value, str) and value.lstrip("+-.")[:1].isdigit()


@dataclass(frozen=True, eq=False)
class Dimension:
    """A kind of quantity. `units` gives each unit's size in base units; case does not matter.

    `Annotated[float, dimension]` is a field that takes such a quantity, and with `int` a whole one.
    """

    noun: str
    example: str
    units: Mapping[str, str]

    def exact(self, raw: object) -> Decimal:
        readable = isinstance(raw, str | float | int) or hasattr(raw, "__float__")
        match = _QUANTITY.fullmatch(str(raw).strip()) if readable else None
        if match is None or (match[2] and not self.units):
            raise InputError(f"{raw!r} is not {self.noun}; write it like {self.example}")
        number, unit = match.groups("")
        sizes = (size for name, size in self.units.items() if name.lower() == unit.lower())
        size = next(sizes, None) if unit else "1"
        # Case is free, except that a capital B in a rate means bytes to many.
        if size is None or unit.endswith(("Bps", "B/s")):
            raise InputError(f"'{unit}' is not a unit of {self.noun}; use {', '.join(self.units)}")
        value = Decimal(number.replace("_", "")) * Decimal(size)
        if math.isinf(value):
            raise InputError(f"{raw} is too large; write it like {self.example}")
        return value

    def parse(self, raw: object) -> float:
        return float(self.exact(raw))

    def parse_whole(self, raw: object) -> int:
        value = self.exact(raw)
        if value != value.to_integral_value():
            raise InputError(f"{raw!r} is not a whole number; round it")
        return int(value)

    def __get_pydantic_core_schema__(self, held: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        parse = self.parse_whole if held is int else self.parse
        return core_schema.no_info_before_validator_function(parse, handler(held))

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return {"type": ["number", "string"]}


TIME = Dimension(
    "a time",
    "20ms",
    {"ns": "1e-9", "us": "1e-6", "µs": "1e-6", "μs": "1e-6", "ms": "1e-3", "s": "1"}
    | {"sec": "1", "min": "60", "h": "3600", "d": "86400"},
)
FREQUENCY = Dimension(
    "a frequency", "200kHz", {"Hz": "1", "kHz": "1e3", "MHz": "1e6", "GHz": "1e9"}
)
RATE = Dimension(
    "a data rate",
    "1.5Mbit/s",
    {"bit/s": "1", "kbit/s": "1e3", "Mbit/s": "1e6", "Gbit/s": "1e9"}
    | {"b/s": "1", "kb/s": "1e3", "Mb/s": "1e6", "Gb/s": "1e9"}
    | {"bps": "1", "kbps": "1e3", "Mbps": "1e6", "Gbps": "1e9"},
)
LEVEL = Dimension("a power level", "-70dB", {"dB": "1", "dBm": "1"})
MARGIN = Dimension("a difference of levels", "0.5dB", {"dB": "1"})
POWER = Dimension(
    "a power", "120mW", {"uW": "1e-6", "µW": "1e-6", "μW": "1e-6", "mW": "1e-3", "W": "1"}
)
FRACTION = Dimension("a fraction", "0.01 or 1%", {"%": "0.01"})
SIZE = Dimension("a size", "1500B", {"B": "1", "bytes": "1", "kB": "1e3", "MB": "1e6"})
LENGTH = Dimension("a distance", "500m", {"m": "1", "km": "1e3"})
NUMBER = Dimension("a number", "2000 or 1e5", {})

_DECIMAL = (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1))
_MULTIPLES = {
    "s": (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6)),
    "W": (("W", 1), ("mW", 1e-3), ("µW", 1e-6)),
    **{unit: [(name + unit, size) for name, size in _DECIMAL] for unit in ("Hz", "bit/s", "B")},
}


@dataclass(frozen=True)
class BaseUnit:
    """Marks a setting's type with the unit that its value is held in. A fraction has `%`."""

    symbol: str = ""

    def written(self, value: object) -> str:
        """A value with this unit. It is not rounded, so that different values stay different."""
        if isinstance(value, bool) or not isinstance(value, int | float):
            return str(value)
        if self.symbol == "%":
            return f"{100 * value:.10g}%"
        if not self.symbol:
            return f"{value:.10g}" if isinstance(value, float) else str(value)
        for name, size in _MULTIPLES.get(self.symbol, ()):
            # Minutes and hours are for whole numbers of them.
            if abs(value) >= size and (name not in ("h", "min") or not value % size):
                return f"{value / size:.10g} {name}"
        return f"{value:.10g} {self.symbol}"


REWARD_UNIT = BaseUnit("reward")
"""Stands for the unit of what users sense, which other settings decide."""

# Times and rates are bounded so that no simulated time overflows.
Seconds = Annotated[float, Field(ge=0, le=1e12), TIME, BaseUnit("s")]
PositiveSeconds = Annotated[float, Field(gt=0, le=1e12), TIME, BaseUnit("s")]
Hertz = Annotated[float, Field(ge=0), FREQUENCY, BaseUnit("Hz")]
BitRate = Annotated[float, Field(ge=1e-3), RATE, BaseUnit("bit/s")]
Decibels = Annotated[float, LEVEL, BaseUnit("dB")]
Watts = Annotated[float, Field(ge=0, le=1e9), POWER, BaseUnit("W")]
Probability = Annotated[float, Field(ge=0, le=1), FRACTION, BaseUnit("%")]
Metres = Annotated[float, Field(ge=0), LENGTH, BaseUnit("m")]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9), LENGTH, BaseUnit("m")]
Number = Annotated[float, NUMBER]
Bytes = Annotated[int, Field(ge=0), SIZE, BaseUnit("B")]
Whole = Annotated[int, Field(ge=0), NUMBER]
Count = Annotated[int, Field(ge=1), NUMBER]


def format_seconds(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    for unit, size, start in (("h", 3600, 7200), ("min", 60, 600), ("s", 1, 1), ("ms", 1e-3, 1e-3)):
        if abs(seconds) >= start * 0.9995:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return f"{seconds * 1e6:.3g} µs" if seconds else "0 s"
