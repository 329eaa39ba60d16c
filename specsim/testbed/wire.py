"""Messages as bytes. The payload follows from a body's declared fields, and has the body's `size`.

Each field has a *number*: its value, how many items it has, or the code of its type. A body, or an
item of a list, starts with those that have a width, filled up to a whole byte. The fields that vary
in length follow. The header holds the *facts* that the payload leaves out, once for each field: a
number without a width, and whether a field is there.
"""

import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from io import BytesIO
from itertools import chain
from math import isnan, prod
from operator import index
from types import NoneType
from typing import Any, NamedTuple, Self, get_args
from zlib import crc32

import numpy as np

from specsim.bandits.algorithms.rules import KeepTop, Rule
from specsim.protocols.fields import Bits, Field, MessageBody, UInt16, whole_bytes

MAX_FRAME = 16 << 20
LENGTH = struct.Struct(">I")
_HEADER = struct.Struct(">BQII")
_MAX_EMPTY_ITEMS = 1 << 16
_RULE_NUMBERS = (">i8", ">f8")
_BODY = Field("sized", MessageBody)

Place = tuple[str | int, ...]


class WireError(ValueError):
    """A body that cannot be encoded, or bytes that are refused."""


class Signal(IntEnum):
    MESSAGE = 1
    ACKNOWLEDGEMENT = 2
    POLL = 3
    """From the client: this selection is under way, and has reached this epoch."""
    IDLE = 4
    """This and the next two answer a poll. Their `serial` is 1 after progress since the last."""
    SENSING = 5
    OUT = 6


class Frame(NamedTuple):
    """It names no sender, since the connection's certificate does."""

    signal: int
    selection: int
    epoch: int = 0
    serial: int = 0
    content: bytes = b""

    def to_bytes(self) -> bytes:
        length = _HEADER.size + len(self.content)
        return LENGTH.pack(length) + _HEADER.pack(*self[:4]) + self.content

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """From what follows the length."""
        if len(data) < _HEADER.size or data[0] not in list(Signal):
            raise WireError("it is no frame")
        return cls._make([*_HEADER.unpack_from(data), data[_HEADER.size :]])


def type_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def encode(body: Any) -> bytes:
    """The number of facts, the facts, and the payload."""
    writer = _Writer()
    try:
        writer.row([()], [_BODY], [body])
    except (TypeError, ValueError, OverflowError) as error:
        raise WireError(f"a {type(body).__name__} cannot be sent: {error}") from error
    facts = writer.facts.values()
    content = struct.pack(f">B{len(facts)}I", len(facts), *facts) + writer.payload
    if _HEADER.size + len(content) > MAX_FRAME:
        raise WireError(f"a {type(body).__name__} is over the limit of {MAX_FRAME >> 20} MiB")
    return content


def payload_size(content: bytes) -> int:
    return len(content) - 1 - 4 * content[0]


def decode(content: bytes) -> MessageBody:
    """It makes only bodies and rules of classes that this process has already defined."""
    try:
        reader = _Reader(content)
        body: MessageBody = reader.row([()], [_BODY])[0]
    except (AttributeError, LookupError, TypeError, ValueError, struct.error) as error:
        raise WireError(f"it is no message ({error})") from error
    if reader.payload.read(1):
        raise WireError("it is no message (it goes on after its last field)")
    return body


def _code(kind: type) -> int:
    return crc32(type_name(kind).encode())


@cache
def _subclass(base: type, code: int) -> Any:
    """The last of that name, since `dataclass(slots=True)` leaves an earlier one behind."""
    kinds = [base]
    for kind in kinds:
        kinds += kind.__subclasses__()
    for kind in reversed(kinds):
        if _code(kind) == code:
            return kind
    raise WireError("its type is unknown")


@cache
def _layout(kind: Any) -> dict[str, Field]:
    hints = {"count": UInt16} if kind is KeepTop else kind.layout
    return {name: Field.of(name, hint) for name, hint in hints.items()}


def _inside(place: Place, names: Iterable[str | int]) -> list[Place]:
    return [(*place, name) for name in names]


def _number(field: Field, value: Any) -> int:
    if field.shape == "sized":
        return _code(type(value))
    if field.shape != "number":
        return len(value)
    if NoneType in get_args(field.kind):
        return 0 if value is None else index(value) + 1
    return int(value) if isinstance(value, np.bool_) else index(value)


class _Writer:
    def __init__(self) -> None:
        self.facts: dict[Place, int] = {}
        self.payload = bytearray()

    def note(self, place: Place, fact: int) -> int:
        if self.facts.setdefault(place, fact) != fact:
            raise WireError(f"the items of `{place[0]}` are not all equally long")
        return fact

    def numbers(self, numbers: Iterable[tuple[Place, int, Bits]]) -> None:
        packed = width = 0
        for place, number, bits in numbers:
            lowest = -(1 << bits.width - 1) if bits.signed else 0
            if not 0 <= number - lowest < 1 << bits.width:
                raise WireError(f"`{place[0]}` does not fit its {bits.width} bits")
            packed, width = packed << bits.width | number % (1 << bits.width), width + bits.width
        self.payload += packed.to_bytes(whole_bytes(width))

    def row(self, places: Iterable[Place], fields: Iterable[Field], values: Any) -> None:
        row = [
            (at, it, own, _number(it, own))
            for at, it, own in zip(places, fields, values, strict=True)
        ]
        self.numbers((at, n, it.bits) for at, it, _, n in row if it.bits and it.bits.unless is None)
        for place, field, value, number in row:
            if field.bits is None:
                self.note(place, number)
            elif field.bits.unless is not None and self.note(place, number != field.bits.unless):
                self.numbers([(place, number, field.bits)])
            if field.shape != "number":
                self.content(place, field, value)

    def content(self, place: Place, field: Field, value: Any) -> None:
        if field.shape == "bytes":
            self.payload += value
        elif field.item:
            places = _inside(place, range(len(field.item)))
            rows = value.items() if field.shape == "mapping" else zip(value)
            for row in [value] if field.shape == "tuple" else rows:
                self.row(places, field.item, row)
        elif isinstance(value, MessageBody) or type(value) is KeepTop:
            layout = _layout(type(value))  # type: ignore[arg-type]
            self.row(_inside(place, layout), layout.values(), [getattr(value, it) for it in layout])
        elif isinstance(value, Rule):
            self.rule(place, value)
        else:
            raise WireError(f"{type(value).__name__} is no MessageBody, so its fields are unknown")

    def rule(self, place: Place, rule: Rule) -> None:
        self.payload.append(_code(type(rule)) % 256)
        for name, value in rule:
            array = np.asarray(value)
            facts = [array.dtype.kind not in "biu", array.ndim, *array.shape]
            for at, fact in enumerate(facts):
                self.note((*place, name, at), fact)
            self.payload += array.astype(_RULE_NUMBERS[facts[0]]).tobytes()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.payload = BytesIO(content)
        (count,) = self.take(1)
        self._unread = list(struct.unpack(f">{count}I", self.take(4 * count)))[::-1]
        self._facts: dict[Place, int] = {}
        self._items_left = len(content) + _MAX_EMPTY_ITEMS

    def take(self, count: int) -> bytes:
        if count > MAX_FRAME or len(data := self.payload.read(count)) < count:
            raise WireError("it ends too early")
        return data

    def fact(self, *place: str | int) -> int:
        if place not in self._facts:
            self._facts[place] = self._unread.pop()
        return self._facts[place]

    def numbers(self, widths: Sequence[Bits]) -> Iterator[int]:
        left = sum(bits.width for bits in widths)
        packed, numbers = int.from_bytes(self.take(whole_bytes(left))), []
        for bits in widths:
            left -= bits.width
            number = (packed >> left) % (1 << bits.width)
            numbers.append(number - (bits.signed and number >> bits.width - 1 << bits.width))
        return iter(numbers)

    def row(self, places: Iterable[Place], fields: Collection[Field]) -> list[Any]:
        fixed = self.numbers([it.bits for it in fields if it.bits and it.bits.unless is None])
        values = []
        for place, field in zip(places, fields, strict=True):
            if (bits := field.bits) is None:
                number = self.fact(*place)
            elif bits.unless is None:
                number = next(fixed)
            else:
                number = next(self.numbers([bits])) if self.fact(*place) else bits.unless
            values.append(self.value(place, field, number))
        return values

    def value(self, place: Place, field: Field, number: int) -> Any:
        shape, kind, _, item = field
        if shape == "number" and NoneType in get_args(kind):
            return number - 1 if number else None
        if shape == "number":
            return bool(number) if kind is bool else number
        if shape == "bytes":
            return self.take(number)
        if shape == "sized":
            kind = _subclass(kind, number)
            if issubclass(kind, Rule) and kind is not KeepTop:
                return self.rule(place, kind)
            layout = _layout(kind)
            values = self.row(_inside(place, layout), layout.values())
            return kind(**dict(zip(layout, values, strict=True)))
        count = 1 if shape == "tuple" else number
        self._items_left -= count
        if self._items_left < 0:
            raise WireError("it has more items than bytes")
        rows = [self.row(_inside(place, range(len(item))), item) for _ in range(count)]
        if shape == "mapping":
            return dict(rows)
        return (kind if kind in (tuple, set, frozenset) else list)(chain.from_iterable(rows))

    def rule(self, place: Place, kind: type[Rule]) -> Rule:
        self.take(1)
        fields = {}
        for name in kind.model_fields:
            numbers = _RULE_NUMBERS[self.fact(*place, name, 0)]
            shape = [
                self.fact(*place, name, 2 + axis) for axis in range(self.fact(*place, name, 1))
            ]
            if 0 in shape[1:]:
                raise WireError("it has more items than bytes")
            value = np.frombuffer(self.take(8 * prod(shape)), numbers).reshape(shape).tolist()
            fields[name] = None if not shape and isnan(value) else value
        return kind.model_validate(fields, by_name=True)
