"""A digest changes with whatever a class uses, and with nothing else."""

import pytest

from specsim.core.code import code_of

CELL = """
import enum, functools, math, re, threading, typing
from dataclasses import dataclass
import numpy as np
from specsim.plugins import Detector, Settings

RATE = 0.11
TABLE = np.array([0.12, 1])
NAMES = {"a", "b", "c13"}
PATTERN = re.compile("x14")
LOCK = threading.Lock()
UNUSED = 0.99

def helper(default=0.15, *, keyword=0.16):
    return [math.sin(RATE) for _ in TABLE] and helper

@functools.cache
def cached(): return 0.17

def make(held):
    return lambda: held

closure, bound = make(0.18), functools.partial(max, 0.19)

@dataclass
class Part:
    size: float = 0.21
    def grow(self): return 0.22

class Pair(typing.NamedTuple):
    left: float = 0.23

class Mode(enum.Enum):
    FAST = 0.24

part, vectorised = Part(0.25), np.vectorize(lambda x: x * 0.26)

class Inner(Settings):
    def twice(self): return 0.27

class Base(Detector):
    limit: typing.ClassVar[float] = 0.28
    _private: float = 0.29
    @property
    def one(self): return 0.31
    @functools.cached_property
    def two(self): return 0.32
    @staticmethod
    def three(): return 0.33

class Mine(Base):
    inner: list[Inner] | None = None
    def rates(self, users):
        super().rates, NAMES, PATTERN, LOCK
        return helper, cached, closure, bound, part, Pair, Mode, vectorised, 0.34
"""


def defined(cell):
    exec(cell, names := {"__name__": "__main__"})
    return names["Mine"]


def digest(cell):
    return code_of(defined(cell), ()).digest


@pytest.fixture(scope="module")
def unedited():
    return digest(CELL)


@pytest.mark.parametrize("number", [n for n in range(11, 35) if n % 10])
def test_each_edit_changes_it(number, unedited):
    assert CELL.count(str(number)) == 1
    assert digest(CELL.replace(str(number), "77")) != unedited


def test_another_library_function_changes_it(unedited):
    assert digest(CELL.replace("math.sin", "math.cos")) != unedited


def test_comments_and_unused_values_leave_it_alone(unedited):
    assert digest("# a remark\n\n" + CELL.replace("0.99", "5")) == unedited


def test_using_the_class_leaves_it_alone(unedited):
    mine = defined(CELL)
    used = mine(inner=[{}])
    assert (used.two, used.rates(1)[1]()) == (0.32, 0.17)
    assert code_of(mine, ()).digest == unedited


def test_what_cannot_be_compared_never_counts_as_the_same():
    cell = CELL.replace("threading.Lock()", "(n for n in range(3))")
    assert digest(cell) != digest(cell)
    assert code_of(defined(cell), ()).unreadable == ("generator",)
