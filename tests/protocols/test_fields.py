"""A body's size follows from its fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import pytest

from specsim.bandits.algorithms.rules import keep_top
from specsim.protocols.fields import Bits, Flag, MessageBody, UInt8, UInt16
from specsim.protocols.messages import Notice, Order, Share, Verdict


def test_sizes_are_those_that_one_adds_up_by_hand():
    assert (Order.size, Share.size) == (14, 16)
    assert [Notice(0, [0, 1, 2], 3, keep_top(2), wanted).size for wanted in (1, 2)] == [12, 14]
    assert Verdict(0, [1, 2]).size == 2 + 6 + 2
    assert Verdict(0, [1, 2], [3], liars=[1], accepted=[0]).size == 2 + 6 + 4 + 1 + 4


def test_fields_may_be_nested_and_are_rounded_up_to_whole_bytes():
    @dataclass
    class Mixed(MessageBody):
        few: Annotated[int, Bits(3)]
        rows: list[Annotated[Sequence[UInt16], Bits(8)]]
        pairs: Sequence[tuple[UInt8, Flag]]
        named: dict[UInt8, bytes]

    assert Mixed(0, [[1, 2], [3, 4]], [(1, True)], {1: b"abc"}).size == 1 + 10 + 2 + 4


@pytest.mark.parametrize("kind", [int, float, str, list[int], Mapping[int, bytes]])
def test_a_field_without_a_width_is_refused_by_its_name(kind):
    with pytest.raises(TypeError, match="`value` has no width"):
        type("Loose", (MessageBody,), {"__annotations__": {"round": UInt16, "value": kind}})
