"""Prints a checksum of a million draws for each of NumPy's distributions that specsim uses.

It needs only NumPy. Two versions that print the same belong together in `core/libraries.py`.
"""

from hashlib import sha256

import numpy as np

COUNT = 10**6
DISTRIBUTIONS = {
    "binomial": [(n, p) for n in (10, 300, 5000, 10**7) for p in (0.01, 0.5, 0.9)],
    "exponential": [(2,)],
    "gamma": [(0.5,), (1,), (3,)],
    "geometric": [(1e-6,), (0.1,), (0.9,)],
    "integers": [(0, 7), (0, 2**61 - 1)],
    "laplace": [(0, 1)],
    "lognormal": [(0, 1)],
    "normal": [(0, 1)],
    "pareto": [(1.5,)],
    "random": [()],
    "uniform": [(1, 3)],
    "weibull": [(0.7,)],
}


def show(name, drawn):
    print(name, sha256(np.asarray(drawn).tobytes()).hexdigest()[:16])


def generator():
    return np.random.Generator(np.random.PCG64(1))


for name, cases in DISTRIBUTIONS.items():
    show(name, [getattr(generator(), name)(*case, size=COUNT) for case in cases])
show("permutation", generator().permutation(COUNT))
show("permuted", generator().permuted(np.arange(COUNT).reshape(-1, 20), axis=1))
show("bytes", generator().bytes(COUNT))
