"""The libraries that runs are made with, and which versions of NumPy draw alike."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

import numpy as np

# NumPy may change its draws in any release X.Y, and never in a release X.Y.Z (NEP 19). These were
# compared with one another by `benchmarks/draws.py`. Release 2.5 draws other binomials.
_ALIKE = {"2.0", "2.1", "2.2", "2.3", "2.4"}


@cache
def libraries() -> dict[str, str]:
    others = {name: version(name) for name in ("simpy", "scipy", "numba", "networkx")}
    return {"python": platform.python_version(), "numpy": np.__version__, **others}


def as_text(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in versions.items() if name != "specsim")


def feature_release(number: str) -> str:
    """2.4 for 2.4.6."""
    return ".".join(number.split(".")[:2])


def draws_as_here(numpy: str) -> bool:
    """Whether a seed is known to give the same draws in that version of NumPy as in this one."""
    releases = {feature_release(numpy), feature_release(libraries()["numpy"])}
    return len(releases) == 1 or releases <= _ALIKE
