"""Messages as bytes. The payload follows from a body's declared fields, and has the body's `size`.

A body, or an item of a list, starts with its numbers and counts, filled up to a whole byte. The
fields that vary in length follow. The header holds the *facts* that the payload leaves out: each
type, each length without a count, and whether a field is there. They are given once for each field.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache
from io import BytesIO
from math import isnan, prod
from operator import index
from types import NoneType
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin
from zlib import crc32

import numpy as np

from specsim.bandits.algorithms.rules import KeepTop, Rule
from specsim.protocols.fields import Bits, MessageBody, UInt16

MAX_FRAME = 16 << 20
LENGTH = struct.Struct(">I")
_HEADER = struct.Struct(">BQII")
_MAX_EMPTY_ITEMS = 1 << 16
_RULE_NUMBERS = (">i8", ">f8")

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
        writer.content((), body, MessageBody)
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
        body: MessageBody = reader.content((), MessageBody, 0)
    except (LookupError, TypeError, ValueError, struct.error) as error:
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
def _parsed(hint: Any) -> tuple[Any, Bits | None, bool]:
    """A field's type, its width, and whether it is a number."""
    kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    container = get_origin(kind)
    varies = kind is bytes or hasattr(kind, "size") or hasattr(container, "__len__")
    return kind, next((mark for mark in marks if isinstance(mark, Bits)), None), not varies


def _is_row(kind: Any) -> bool:
    return get_origin(kind) is tuple and ... not in get_args(kind)


def _columns(kind: Any) -> tuple[Any, ...]:
    """The types in each item of a container."""
    is_pairs = issubclass(get_origin(kind), Mapping)
    return get_args(kind) if is_pairs or _is_row(kind) else get_args(kind)[:1]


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
        self.payload += packed.to_bytes(-(-width // 8))

    def row(self, at: Place, names: Iterable[str | int], values: Any, hints: Iterable[Any]) -> None:
        fields = []
        for name, value, hint in zip(names, values, hints, strict=True):
            kind, bits, is_number = _parsed(hint)
            number = len(value) if bits and not is_number else 0
            if is_number:
                may_be_none = NoneType in get_args(kind)
                number = 0 if value is None and may_be_none else _whole(value) + may_be_none
            fields.append(((*at, name), value, kind, bits, is_number, number))
        self.numbers((place, n, b) for place, _, _, b, _, n in fields if b and b.unless is None)
        for place, value, kind, bits, is_number, number in fields:
            if bits and bits.unless is not None:
                if self.note((*place, "given"), number != bits.unless):
                    self.numbers([(place, number, bits)])
            elif not (bits or hasattr(kind, "size") or _is_row(kind)):
                self.note((*place, "length"), len(value))
            if not is_number:
                self.content(place, value, kind)

    def content(self, place: Place, value: Any, kind: Any) -> None:
        if kind is bytes:
            self.payload += value
        elif isinstance(value, MessageBody):
            self.note(place, _code(type(value)))
            layout = value.layout
            self.row(place, layout, [getattr(value, name) for name in layout], layout.values())
        elif isinstance(value, Rule):
            self.rule(place, value)
        elif hasattr(kind, "size") or not get_origin(kind):
            raise WireError(f"{type(value).__name__} is no MessageBody, so its fields are unknown")
        else:
            columns = _columns(kind)
            rows = [value] if _is_row(kind) else value.items() if columns[1:] else zip(value)
            for row in rows:
                self.row(place, range(len(columns)), row, columns)

    def rule(self, place: Place, rule: Rule) -> None:
        code = self.note(place, _code(type(rule)))
        if type(rule) is KeepTop:
            self.row(place, ["count"], [rule.count], [UInt16])
            return
        self.payload.append(code % 256)
        for name, value in rule:
            array = np.asarray(value)
            for axis, length in enumerate(
                [array.dtype.kind not in "biu", array.ndim, *array.shape]
            ):
                self.note((*place, name, axis), length)
            self.payload += array.astype(_RULE_NUMBERS[self.facts[*place, name, 0]]).tobytes()


def _whole(value: Any) -> int:
    return int(value) if isinstance(value, np.bool_) else index(value)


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
        packed, numbers = int.from_bytes(self.take(-(-left // 8))), []
        for bits in widths:
            left -= bits.width
            number = (packed >> left) % (1 << bits.width)
            numbers.append(number - (bits.signed and number >> bits.width - 1 << bits.width))
        return iter(numbers)

    def row(self, at: Place, names: Iterable[str | int], hints: Iterable[Any]) -> list[Any]:
        fields, values = list(map(_parsed, hints)), []
        fixed = self.numbers([bits for _, bits, _ in fields if bits and bits.unless is None])
        for name, (kind, bits, is_number) in zip(names, fields, strict=True):
            if bits is None:
                own_length = hasattr(kind, "size") or _is_row(kind)
                number = 1 if own_length else self.fact(*at, name, "length")
            elif bits.unless is None:
                number = next(fixed)
            else:
                number = (
                    next(self.numbers([bits])) if self.fact(*at, name, "given") else bits.unless
                )
            if not is_number:
                values.append(self.content((*at, name), kind, number))
            elif NoneType in get_args(kind):
                values.append(number - 1 if number else None)
            else:
                values.append(bool(number) if kind is bool else number)
        return values

    def content(self, place: Place, kind: Any, count: int) -> Any:
        if kind is bytes:
            return self.take(count)
        if hasattr(kind, "size") or kind is MessageBody:
            kind = _subclass(kind, self.fact(*place))
            if issubclass(kind, Rule):
                return self.rule(place, kind)
            values = self.row(place, kind.layout, kind.layout.values())
            return kind(**dict(zip(kind.layout, values, strict=True)))
        self._items_left -= count
        if self._items_left < 0:
            raise WireError("it has more items than bytes")
        columns, container = _columns(kind), get_origin(kind)
        rows = [self.row(place, range(len(columns)), columns) for _ in range(count)]
        if _is_row(kind):
            return tuple(rows[0])
        if columns[1:]:
            return dict(rows)
        return (container if container in (tuple, set, frozenset) else list)(it for (it,) in rows)

    def rule(self, place: Place, kind: type[Rule]) -> Rule:
        if kind is KeepTop:
            return KeepTop(count=self.row(place, ["count"], [UInt16])[0])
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
