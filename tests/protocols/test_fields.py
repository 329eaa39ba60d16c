"""A body's size follows from its fields, and they say enough to encode it and to decode it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, get_args, get_origin

import pytest

from specsim import Observer, load
from specsim.bandits.algorithms.rules import Rule, keep_top
from specsim.protocols.fields import Bits, Flag, MessageBody, UInt8, UInt16
from specsim.protocols.messages import Notice, Order, Share, Verdict
from specsim.simulation import simulate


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


class Wire:
    """A codec that knows only the layouts. Its header has at most one entry for each annotation."""

    def __init__(self):
        self.bits, self.header = "", {}

    def put(self, number, width, signed=False):
        assert -(signed << width - 1) <= number < 1 << width - signed
        self.bits += f"{number % (1 << width):0{width}b}"

    def take(self, width, signed=False):
        number, self.bits = int(self.bits[:width], 2), self.bits[width:]
        return number - (signed and number >> width - 1) * (1 << width)

    def note(self, path, fact):
        assert self.header.setdefault(path, fact) == fact, f"the items of {path} are not alike"

    def write(self, value, hint, path=()):
        kind, bits = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        parts = (UInt8,) if kind is bytes else get_args(kind)
        if isinstance(value, MessageBody):
            self.note(path, type(value))
            for name, inner in value.layout.items():
                self.write(getattr(value, name), inner, (*path, name))
        elif isinstance(value, Rule):
            self.put(value.count, 16)
        elif kind == int | None:
            self.put(0 if value is None else value + 1, bits.width)
        else:
            number = value if kind in (int, bool) else len(value)
            if bits is None or number == bits.unless:
                self.note(path, number)
            else:
                self.put(number, bits.width, bits.signed)
            for item in value if parts else ():
                self.write(item, parts[0], (*path, 0))
                if len(parts) == 2:
                    self.write(value[item], parts[1], (*path, 1))

    def read(self, hint, path=()):
        kind, bits = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        parts = (UInt8,) if kind is bytes else get_args(kind)
        if isinstance(known := self.header.get(path), type):
            return known(*[self.read(inner, (*path, name)) for name, inner in known.layout.items()])
        if kind is Rule:
            return keep_top(self.take(16))
        number = self.take(bits.width, bits.signed) if known is None else known
        if kind == int | None:
            return number - 1 if number else None
        if not parts:
            return kind(number)
        rows = [
            [self.read(part, (*path, i)) for i, part in enumerate(parts)] for _ in range(number)
        ]
        if len(parts) == 2:
            return dict(rows)
        return (bytes if kind is bytes else list)(item for (item,) in rows)


class Bodies(Observer):
    def __init__(self):
        self.seen = []

    def on_message(self, transmission):
        if not transmission.acknowledgement:
            self.seen.append(transmission.body)


def plain(body):
    return {name: list(it) if isinstance(it, tuple) else it for name, it in asdict(body).items()}


SHARING = {"aggregators": 4, "threshold": 2}


@pytest.mark.parametrize(
    ("protocol", "changes"),
    [
        ("plain", {"channels": {"type": "uniform", "mean": [-5, -1, 0, 3], "spread": 2}}),
        ("additive", {"users_per_channel": 2, "on_silent_user": "drop"}),
        ({"type": "threshold", "tolerate_liars": 1, **SHARING}, {"liars": ["aggregator-1"]}),
        ({"type": "packed", **SHARING}, {"users": 2}),
        ({"type": "blind", **SHARING}, {"users": 2}),
        ({"type": "paillier", "key_bits": 128}, {}),
        ("centralized", {}),
        ("ring", {}),
    ],
)
def test_every_message_of_a_run_fits_its_size_exactly_and_comes_back(protocol, changes):
    channels = {"type": "bernoulli", "idle": [0.5, 0.9, 0.6, 0.2]}
    bodies = Bodies()
    for choose in (1, 2):
        settings = {"budget": 60, "channels": channels, "protocols": [protocol], "choose": choose}
        scenario = load(settings | changes).points[0].scenario
        assert simulate(scenario, scenario.protocols[0], 0, bodies).status == "ok"
    assert bodies.seen
    for body in bodies.seen:
        wire = Wire()
        wire.write(body, type(body))
        assert len(wire.bits) == 8 * body.size, body
        assert len(wire.header) <= 5, body
        assert (plain(wire.read(type(body))), wire.bits) == (plain(body), "")
