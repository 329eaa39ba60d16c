"""Message bodies that declare how wide their fields are. Their size follows from that.

A field is a number with `Bits`, `bytes`, a sequence or mapping of such things, or anything with a
`size` of its own, such as a rule or another body. The items of one field are all equally long.

The size is that of the payload. What a receiver needs in order to take it apart belongs to the
header, with the type of the message: one length for each `bytes` and for each list that has no
count in the payload, and whether a field was left out.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    get_args,
    get_origin,
    get_type_hints,
)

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

Shape = Literal["number", "bytes", "sized", "list", "mapping", "tuple"]


class Field(NamedTuple):
    """What an annotation says. A `tuple` is one of fixed length."""

    shape: Shape
    kind: Any
    bits: Bits | None = None
    item: Sequence["Field"] = ()
    """The parts of a tuple, or of each item of a list or a mapping."""

    @classmethod
    def of(cls, name: str, hint: Any) -> "Field":
        kind, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        bits = next((mark for mark in marks if isinstance(mark, Bits)), None)
        container, parts = get_origin(kind), get_args(kind)
        if kind is bytes or hasattr(kind, "size"):
            return cls("bytes" if kind is bytes else "sized", kind, bits)
        if container and issubclass(container, Collection):
            item = [cls.of(name, part) for part in parts if part is not ...]
            if container is tuple and ... not in parts:
                return cls("tuple", container, bits, item)
            return cls(
                "mapping" if issubclass(container, Mapping) else "list", container, bits, item
            )
        if bits is None:
            raise TypeError(
                f"the field `{name}` has no width; give its numbers a type "
                "such as UInt16, or Annotated[int, Bits(24)]"
            )
        return cls("number", kind, bits)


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
            size = _bytes({f"self.{name}": Field.of(name, it) for name, it in cls.layout.items()})
            # As `dataclass` does, it compiles what would be written by hand, since a loop over
            # the fields of every message would slow a run down.
            compiled = int(size) if size.isdecimal() else property(eval(f"lambda self: {size}"))
            cls.size = compiled  # type: ignore[assignment]


def _bytes(fields: Mapping[str, Field]) -> str:
    """An expression for the bytes of these fields, each of which is keyed by its own."""
    fixed, varying = 0, []
    for value, field in fields.items():
        if field.shape != "number":
            varying.append(_content(value, field))
        if (bits := field.bits) and bits.unless is None:
            fixed += bits.width
        elif bits:
            number = value if field.shape == "number" else f"len({value})"
            varying.append(f"{whole_bytes(bits.width)} * ({number} != {bits.unless})")
    return " + ".join([str(whole_bytes(fixed)), *varying])


def _content(value: str, field: Field) -> str:
    """An expression for the bytes of what is not a number."""
    if not field.item:
        return f"len({value})" if field.shape == "bytes" else f"{value}.size"
    if field.shape == "list":
        each, items = _bytes({"item": field.item[0]}), value
    else:
        each = _bytes({f"item[{place}]": part for place, part in enumerate(field.item)})
        items = f"{value}.items()" if field.shape == "mapping" else f"[{value}]"
    return f"{each} * len({items})" if each.isdecimal() else f"sum([{each} for item in {items}])"


def whole_bytes(bits: int) -> int:
    return -(-bits // 8)
