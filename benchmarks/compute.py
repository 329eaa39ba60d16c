"""Does `compute_s`, which is counted, agree with the time that the real calls take in a run?"""

from contextlib import ExitStack
from time import perf_counter
from unittest.mock import patch

import numpy as np

from specsim.bandits.algorithms import Rule
from specsim.crypto import AdditiveSharing, ShamirSharing, paillier, reed_solomon
from specsim.crypto.aes import Aes
from specsim.experiment import load
from specsim.protocols import packed, secret_sharing
from specsim.protocols.calibration import measure
from specsim.simulation import simulate

CALLS = {
    AdditiveSharing: ["split", "combine"],
    ShamirSharing: ["split", "combine"],
    Aes: ["encrypt", "decrypt"],
    paillier.PublicKey: ["encrypt", "add"],
    paillier.PrivateKey: ["decrypt"],
    packed.PackedScheme: ["_deal", "split"],
    secret_sharing.Aggregator: ["_add_up"],
    reed_solomon: ["decode"],
    Rule: ["apply"],
}


def timed(call, times):
    def wrapper(*arguments):
        start = perf_counter()
        result = call(*arguments)
        times.append(perf_counter() - start)
        return result

    return wrapper


def profile(scenario, protocol):
    """A run's counted computation, and the time of each of its calls."""
    times = []
    with ExitStack() as patches:
        for owner, names in CALLS.items():
            for name in names:
                patches.enter_context(patch.object(owner, name, timed(getattr(owner, name), times)))
        return simulate(scenario, protocol, 0).compute_s, times


def main():
    idle = []
    nothing = timed(int, idle)
    for _ in range(20_000):
        nothing()
    points = load("paper-costs", {"cpu": measure()}).points
    passes = [
        {
            each.label: profile(points[0 if each.type == "paillier" else 2].scenario, each)
            for each in points[0].scenario.protocols
            if each.type != "blind"  # it computes in a generator, which has no calls to time
        }
        for _ in range(8)
    ]
    print(f"{'protocol':12}{'counted':>12}{'timed':>12}{'ratio':>8}")
    for label in passes[0]:
        counted, times = zip(*(each[label] for each in passes), strict=True)
        # A run makes the same calls every time, so each call's fastest leaves out other programs.
        took = (np.min(times, axis=0) - np.median(idle)).sum()
        both = f"{counted[0] * 1e3:9.2f} ms{took * 1e3:9.2f} ms"
        print(f"{label:12}{both}{took / counted[0]:8.2f}")


if __name__ == "__main__":
    main()
