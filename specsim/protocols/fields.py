"""Message bodies that declare how wide their fields are. Their size follows from that.

A field is a number with `Bits`, `bytes`, a sequence or mapping of such things, or anything with a
`size` of its own, such as a rule or another body. The items of one field are all equally long.

The size is that of the payload. What a receiver needs in order to take it apart belongs to the
header, with the type of the message: one length for each `bytes` and for each list that has no
count in the payload, and whether a field was left out.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple, get_args, get_origin, get_type_hints

from specsim.crypto.field import ELEMENT_BYTES


@dataclass(frozen=True)
class Bits:
    """The width of a number. On a list or on `bytes`, it is that of a count in front of them."""

    width: int
    signed: bool = False
    unless: int | None = None
    """The field is left out when the number, or the count, has this value."""


Flag = Annotated[bool, Bits(8)]
UInt8 = Annotated[int, Bits(8)]
UInt16 = Annotated[int, Bits(16)]
UInt32 = Annotated[int, Bits(32)]
Int64 = Annotated[int, Bits(64, signed=True)]
Element = Annotated[int, Bits(8 * ELEMENT_BYTES)]


class MessageBody:
    """The base of a dataclass whose annotations give the widths of its fields."""

    __slots__ = ()

    size: ClassVar[int]
    """The bytes of the fields. Each field that varies in length starts at a whole byte."""
    layout: ClassVar[Mapping[str, Any]]
    """The annotation of each field, in order."""

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True).items()
        cls.layout = {name: hint for name, hint in hints if get_origin(hint) is not ClassVar}
        if "size" not in vars(cls):
            size = _bytes([_Value(name, f"self.{name}", hint) for name, hint in cls.layout.items()])
            # As `dataclass` does, it compiles what would be written by hand, since a loop over
            # the fields of every message would slow a run down.
            compiled = int(size) if size.isdecimal() else property(eval(f"lambda self: {size}"))
            cls.size = compiled  # type: ignore[assignment]


class _Value(NamedTuple):
    field: str
    code: str
    """An expression for a field, or for a part of it."""
    hint: Any


def _bytes(values: Iterable[_Value]) -> str:
    """An expression for the bytes of these values."""
    fixed, varying = 0, []
    for field, value, hint in values:
        kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        bits = next((mark for mark in marks if isinstance(mark, Bits)), None)
        if content := _content(field, value, kind):
            varying.append(content)
        elif bits is None:
            raise TypeError(
                f"the field `{field}` has no width; give its numbers a type "
                "such as UInt16, or Annotated[int, Bits(24)]"
            )
        if bits and bits.unless is None:
            fixed += bits.width
        elif bits:
            number = f"len({value})" if content else value
            varying.append(f"{_whole_bytes(bits.width)} * ({number} != {bits.unless})")
    return " + ".join([str(_whole_bytes(fixed)), *varying])


def _content(field: str, value: str, kind: Any) -> str | None:
    """An expression for the bytes of what is not a number."""
    if kind is bytes:
        return f"len({value})"
    if hasattr(kind, "size"):
        return f"{value}.size"
    container = get_origin(kind)
    if container is None or not issubclass(container, Collection):
        return None
    parts = get_args(kind)
    row = [_Value(field, f"item[{place}]", part) for place, part in enumerate(parts)]
    if issubclass(container, Mapping):
        each, items = _bytes(row), f"{value}.items()"
    elif container is tuple and ... not in parts:
        each, items = _bytes(row), f"[{value}]"
    else:
        each, items = _bytes([_Value(field, "item", parts[0])]), value
    if each.isdecimal():
        return f"{each} * len({items})"
    return f"sum([{each} for item in {items}])"


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8)
