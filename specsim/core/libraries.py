"""The software that decides what a seed gives. Runs of different versions of it never mix."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

import numpy as np

from specsim.core.version import SIMULATION_VERSION, __version__

_version = cache(version)


@cache
def libraries() -> dict[str, str]:
    others = {name: _version(name) for name in ("simpy", "scipy", "numba", "networkx")}
    return {"python": platform.python_version(), "numpy": np.__version__, **others}


def software(*optional: str) -> dict[str, str]:
    """Python's third number does not count, since the system often updates it."""
    own = {"specsim": __version__, "simulation": str(SIMULATION_VERSION)}
    python = {"python": libraries()["python"].rpartition(".")[0]}
    return own | libraries() | python | {name: _version(name) for name in optional}


def difference(there: Mapping[str, str], here: Mapping[str, str]) -> str:
    """Such as `numpy 2.4.6, and this is numpy 2.5.0`. It is empty if the versions agree."""
    for name, number in here.items():
        if there.get(name, number) != number:
            return f"{name} {there[name]}, and this is {name} {number}"
    return ""


def as_text(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in versions.items() if name != "specsim")
