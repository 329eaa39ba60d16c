"""Times the real operations on this machine, to make a table of costs."""

import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from importlib.util import find_spec
from math import comb, inf
from pathlib import Path
from random import Random
from time import perf_counter, thread_time
from timeit import Timer
from typing import NamedTuple

import numpy as np

from specsim.core.text import printable
from specsim.crypto import AdditiveSharing, ShamirSharing, ranking, small_field
from specsim.crypto.aes import KEY_BYTES, Aes
from specsim.crypto.masks import Masks, groups
from specsim.protocols.costs import (
    BLIND_SHARES,
    BLIND_THRESHOLD,
    REFERENCE_KEY_BITS,
    REFERENCE_SHARES,
    REFERENCE_THRESHOLD,
)
from specsim.protocols.roles import lowest

PASSES = 40
_SUMS = 100
_SUM = 1234
# Seeded sharing draws for 1024 splits at once, so a batch of that many pays for one draw.
_SPLITS = 1024
# Processor time leaves out the turns of other programs, but Windows counts it too coarsely.
_CLOCK = perf_counter if sys.platform == "win32" else thread_time


class TimedCalls(NamedTuple):
    """`calls` calls of `work`, of which each does `each` operations."""

    operation: str
    work: Callable[[], object]
    calls: int
    each: int = 1


def can_time_paillier() -> bool:
    return bool(find_spec("phe") and find_spec("gmpy2"))


def measure(passes: int = PASSES) -> dict[str, float]:
    """Seconds for one operation, from its fastest batch.

    Other work on the machine only ever adds time. Operations take turns, so that a busy moment
    cannot spoil all the batches of one.
    """
    batches = [*_arithmetic(), *_aes(), *(_paillier() if can_time_paillier() else ()), *_blind()]
    fastest = dict.fromkeys((batch.operation for batch in batches), inf)
    for _ in range(passes):
        for operation, work, calls, each in batches:
            seconds = Timer(work, timer=_CLOCK).timeit(calls) / (calls * each)
            fastest[operation] = min(fastest[operation], seconds)
    return fastest


def as_yaml(costs: Mapping[str, float]) -> str:
    """A file for `cpu:`, which says where and how it was measured."""
    python = f"{platform.python_implementation()} {platform.python_version()}"
    lines = [
        f"# Measured on one core of: {printable(processor())}, {python}",
        "#",
        f"# By `specsim calibrate`: the fastest of {PASSES} batches of each operation, done by",
        "# specsim's own code with seeded randomness, as in a simulation.",
        *(f"{operation}: {_written(seconds)}" for operation, seconds in costs.items()),
    ]
    if "paillier_encrypt" not in costs:
        lines.append("# Paillier takes no time here: the extra `paillier` was not installed.")
    return "\n".join(lines) + "\n"


def processor() -> str:
    # On Linux `platform.processor` gives the architecture at most.
    described = Path("/proc/cpuinfo")
    for line in described.read_text().splitlines() if described.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _written(seconds: float) -> str:
    unit, size = ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g}{unit}"


def _arithmetic() -> Iterator[TimedCalls]:
    generator = np.random.default_rng(0)
    sums = dict(enumerate(generator.integers(_SUM, size=_SUMS).tolist()))
    tie_order = generator.permutation(_SUMS).tolist()
    additive = AdditiveSharing(2, generator=generator)
    shamir = ShamirSharing(REFERENCE_THRESHOLD, REFERENCE_SHARES, generator=generator)
    halves = dict(enumerate(additive.split(_SUM), 1))
    shares = dict(enumerate(shamir.split(_SUM)[:REFERENCE_THRESHOLD], 1))
    yield TimedCalls("compare", lambda: lowest(sums, tie_order, _SUMS - 1), 10, _SUMS)
    yield TimedCalls("add", lambda: additive.combine(halves), 500)
    yield TimedCalls("additive_split", lambda: additive.split(_SUM), _SPLITS)
    yield TimedCalls("split", lambda: shamir.split(_SUM), _SPLITS)
    yield TimedCalls("interpolate", lambda: shamir.combine(shares), 200)


def _aes() -> Iterator[TimedCalls]:
    random_bytes = Random(0).randbytes
    aes = Aes(random_bytes(KEY_BYTES), random_bytes)
    ciphertext = aes.encrypt(_SUM)
    yield TimedCalls("aes_encrypt", lambda: aes.encrypt(_SUM), 100)
    yield TimedCalls("aes_decrypt", lambda: aes.decrypt(ciphertext), 100)


def _paillier() -> Iterator[TimedCalls]:
    from specsim.crypto.paillier import PrivateKey, PublicKey

    random_bytes = Random(0).randbytes
    private = PrivateKey(REFERENCE_KEY_BITS, random_bytes)
    public = PublicKey(private.modulus, random_bytes)
    ciphertext, other = public.encrypt(_SUM), public.encrypt(_SUM)
    yield TimedCalls("paillier_encrypt", lambda: public.encrypt(_SUM), 1)
    yield TimedCalls("paillier_decrypt", lambda: private.decrypt(ciphertext), 1)
    yield TimedCalls("paillier_add", lambda: public.add(ciphertext, other), 10)


def _blind() -> Iterator[TimedCalls]:
    """The arrays are those of a round with 100 users, whose sums have two digits."""
    generator, prime, m = np.random.default_rng(0), small_field.ONE_BYTE_PRIME, BLIND_THRESHOLD
    circuit = ranking.Circuit(prime, 0, _SUM, _SUMS, _SUMS - 1)
    draw = small_field.draws(generator, prime)
    reports = np.array([ranking.encode(circuit, _SUM, ranking.draw_pad(circuit, draw))] * _SUMS)
    ties = ranking.tie_bits(generator.permutation(_SUMS))
    key, count = generator.bytes(small_field.KEY_BYTES), circuit.masks(_SUMS)
    part, step = small_field.to_bytes(reports[0], prime), small_field.to_bytes(ties, prime)

    def split() -> None:
        for secrets in (*reports, ties):
            for row in small_field.split(secrets, m, BLIND_SHARES, prime, draw):
                small_field.to_bytes(row, prime)

    def make_masks() -> Masks:
        others = groups(m, BLIND_SHARES - 1)
        streams = ((group, small_field.expand(key, b"", count * m, prime)) for group in others)
        return Masks(BLIND_SHARES, streams, prime)

    def multiply() -> int:
        work = ranking.rank(circuit, reports, ties, copy(masks))
        steps = [next(work)]
        with suppress(StopIteration):
            while True:
                steps.append(work.send(steps[-1]))
        return sum(map(len, steps)) + _SUMS * circuit.pad_length

    def combine() -> None:
        shares = {x: small_field.from_bytes(step, prime) for x in range(1, 2 * m)}
        small_field.combine(shares, prime)

    masks = make_masks()
    yield TimedCalls("blind_split", split, 1, reports.size + ties.size)
    yield TimedCalls("blind_seal", lambda: small_field.seal(part, key, b""), 200)
    yield TimedCalls("blind_mask", make_masks, 1, count * comb(BLIND_SHARES - 1, m - 1))
    yield TimedCalls("blind_multiply", multiply, 1, multiply())
    yield TimedCalls("blind_combine", combine, 10, ties.size)
