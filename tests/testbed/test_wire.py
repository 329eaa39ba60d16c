"""Bodies as bytes: as long as the simulator says, and the same when they come back."""

import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Annotated
from zlib import crc32

import pytest

from specsim import Observer, load
from specsim.bandits.algorithms.rules import Decision, Rule
from specsim.protocols.fields import Bits, Flag, Int64, MessageBody, UInt8, UInt16
from specsim.protocols.messages import Lineup, Order, Orders, Present, Share, Sum
from specsim.simulation import simulate
from specsim.testbed.wire import MAX_FRAME, WireError, decode, encode, payload_size, type_name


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
        ("threshold", {"algorithm": "accepts-and-rejects"}),
        ("threshold", {"algorithm": "successive-elimination"}),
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
        content = encode(body)
        assert payload_size(content) == body.size, body
        assert len(content) - body.size <= 1 + 4 * 6, body
        assert (type(decode(content)), plain(decode(content))) == (type(body), plain(body))


def test_a_payload_is_the_fields_in_order_with_the_highest_byte_first():
    assert encode(Sum(1, 0x0203, -2))[5:] == bytes.fromhex("0001 0203 fffffffffffffffe")


class Weighted(Rule):
    weights: tuple[float, ...]
    least: int
    most: int | None = None

    def decide(self, sums, wanted):
        return Decision()


@dataclass
class Mixed(MessageBody):
    few: Annotated[int, Bits(3, signed=True)]
    rows: list[Annotated[Sequence[UInt16], Bits(8)]]
    pairs: Sequence[tuple[UInt8, Flag]]
    named: Mapping[UInt8, bytes]
    pair: tuple[Int64, Flag]
    rule: Rule


def mixed(draw):
    some, length = range(draw.randrange(4)), draw.randrange(3)
    return Mixed(
        draw.randrange(-4, 4),
        [[draw.getrandbits(16) for _ in range(draw.randrange(3))] for _ in some],
        [(draw.getrandbits(8), draw.random() < 0.5) for _ in some],
        {key: draw.randbytes(length) for key in some},
        (draw.randrange(-(2**63), 2**63), True),
        Weighted(weights=[draw.random() for _ in some], least=draw.getrandbits(62)),
    )


def test_nested_fields_and_a_plugins_rule_come_back():
    for seed in range(100):
        body = mixed(random.Random(seed))
        assert (payload_size(encode(body)), decode(encode(body))) == (body.size, body)


def test_damaged_bytes_are_refused_or_are_a_body_and_never_crash():
    draw, refused = random.Random(0), 0
    for body in [mixed(draw), Orders(0, 1, {2: Order(0, 1, 5, False, True, 3)})] * 500:
        content = bytearray(encode(body))
        with pytest.raises(WireError):
            decode(bytes(content[: draw.randrange(len(content))]))
        content[draw.randrange(len(content))] = draw.getrandbits(8)
        refused += 1
        with suppress(WireError):
            assert isinstance(decode(bytes(content)), MessageBody)
            refused -= 1
    assert 100 < refused < 900


def test_the_code_of_a_type_without_fields_is_refused():
    code = crc32(type_name(MessageBody).encode())
    with pytest.raises(WireError, match="no message"):
        decode(bytes([1]) + code.to_bytes(4))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (Present(2**16), "`round` does not fit its 16 bits"),
        (Share(0, 0, 1, -1), "`value` does not fit"),
        (Sum(0, 0, 0.5), "integer"),
        (Lineup(0, Weighted(weights=(), least=0), 1, [b"a", b"ab"]), "not all equally long"),
        (Lineup(0, Weighted(weights=(), least=0), 1, [bytes(MAX_FRAME)]), "limit of 16 MiB"),
        ("text", "no MessageBody"),
    ],
    ids=range(6),
)
def test_what_does_not_fit_is_not_sent(body, message):
    with pytest.raises(WireError, match=message):
        encode(body)
