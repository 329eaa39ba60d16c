"""The arms as a policy sees them: pulled one at a time, a phase at a time, or in compiled loops."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from specsim.core.compiled import inlined
from specsim.core.streams import Floats, Ints

Chances = Floats | Callable[[int, int], Floats]
"""Each arm's probability of a reward: constant, or `(first slot, count) -> slots by arms`."""

_CELLS_PER_BLOCK = 1 << 16
_CHECKPOINTS_PER_SCALE = 100


class SlotBlock(NamedTuple):
    """Consecutive slots. A compiled loop calls `pull` once for each of them."""

    first: int
    chances: Floats
    """A row for each slot, or one row for all."""
    uniforms: Floats
    """A uniform draw for each slot, which turns the pulled arm's chance into a reward."""
    choices: Ints


@inlined
def pull(block: SlotBlock, step: int, arm: int) -> int:
    """Choose `arm` in the block's slot number `step`, and return the reward."""
    block.choices[step] = arm
    row = min(step, len(block.chances) - 1)
    return 1 if block.uniforms[step] < block.chances[row, arm] else 0


def checkpoints(horizon: int) -> Ints:
    """At most 200 slot counts up to the horizon, spread well on a linear and on a log axis."""
    even = np.linspace(0, horizon, _CHECKPOINTS_PER_SCALE + 1)
    growing = np.geomspace(1, horizon, _CHECKPOINTS_PER_SCALE)
    return np.unique(np.concatenate([even, growing]).round().astype(np.int64))[1:]


class Bandit:
    """`arms` arms, numbered from 0, of which one is pulled in each slot and pays 0 or 1."""

    def __init__(
        self,
        arms: int,
        horizon: int,
        chances: Chances,
        generator: np.random.Generator,
        on_choices: Callable[[int, Ints], None] | None = None,
    ) -> None:
        """Where `chances` vary, `on_choices` hears each block's first slot and its choices."""
        self.arms = arms
        self.horizon = horizon
        self.slot = 0
        """The number of slots used so far."""
        self.pulls: Ints = np.zeros(arms, np.int64)
        self.checkpoints = checkpoints(horizon)
        self.history: list[Ints] = []
        """`pulls` as it stood at each checkpoint passed."""
        self._chances = chances
        self._generator = generator
        self._on_choices = on_choices
        self._current = SlotBlock(0, np.empty((0, arms)), np.empty(0), np.empty(0, np.int64))

    @property
    def left(self) -> int:
        """The number of slots still to use."""
        return self.horizon - self.slot

    def pull(self, arm: int) -> int:
        """Use one slot on `arm`, and return the reward."""
        self._check(arm)
        if not self.left:
            raise IndexError("no slot is left: a policy stops when `bandit.left` is 0")
        block = self._block()
        reward = pull(block, self.slot - block.first, arm)
        self.pulls[arm] += 1
        self._advance(1)
        return reward

    def pull_each(self, arms: Sequence[int] | Ints, times: int) -> Ints:
        """Pull these arms in turn, `times` over or until the horizon, and return their sums."""
        turns = np.asarray(arms)
        self._check(turns.min())
        self._check(turns.max())
        sums = np.zeros(len(turns), np.int64)
        start = self.slot
        end = min(start + len(turns) * times, self.horizon)
        while self.slot < end:
            counts, rewards = self._take_turns(turns, self.slot - start, end - self.slot)
            sums += rewards
            np.add.at(self.pulls, turns, counts)
            self._advance(int(counts.sum()))
        return sums

    def blocks(self) -> Iterator[SlotBlock]:
        """All the slots that are left, for a compiled loop to use."""
        while self.left:
            block = self._unused(self.left)
            yield block
            self.pulls += np.bincount(block.choices, minlength=self.arms)
            self._advance(len(block.choices))

    def _check(self, arm: int) -> None:
        if not 0 <= arm < self.arms:
            raise IndexError(f"there is no arm {arm}: they count from 0 to {self.arms - 1}")

    def _take_turns(self, turns: Ints, done: int, most: int) -> tuple[Ints, Ints]:
        """The pulls and rewards of each turn in the next stretch of a round-robin."""
        size = len(turns)
        if not callable(self._chances):
            laps, extra = divmod(min(most, self._until_checkpoint()), size)
            counts = laps + ((np.arange(size) - done) % size < extra)
            return counts, self._generator.binomial(counts, self._chances[turns])
        block = self._unused(most)
        steps = np.arange(len(block.uniforms))
        whose = (done + steps) % size
        block.choices[:] = turns[whose]
        paid = block.uniforms < block.chances[steps, block.choices]
        return np.bincount(whose, minlength=size), np.bincount(whose[paid], minlength=size)

    def _block(self) -> SlotBlock:
        """The block that holds the next slot. No block reaches past a checkpoint."""
        if self.slot >= self._current.first + len(self._current.uniforms):
            count = min(self._until_checkpoint(), _CELLS_PER_BLOCK)
            if callable(self._chances):
                count = min(count, max(1, _CELLS_PER_BLOCK // self.arms))
                chances = self._chances(self.slot, count)
            else:
                chances = self._chances[np.newaxis]
            uniforms = self._generator.random(count)
            # One array type for every spectrum, so that a loop is compiled once.
            chances = np.array(chances, np.float64, order="C")
            self._current = SlotBlock(self.slot, chances, uniforms, np.zeros(count, np.int64))
        return self._current

    def _unused(self, most: int) -> SlotBlock:
        first, chances, uniforms, choices = self._block()
        rest = slice(self.slot - first, self.slot - first + most)
        rows = chances[rest] if len(chances) > 1 else chances
        return SlotBlock(self.slot, rows, uniforms[rest], choices[rest])

    def _until_checkpoint(self) -> int:
        return int(self.checkpoints[len(self.history)]) - self.slot

    def _advance(self, slots: int) -> None:
        self.slot += slots
        if self._on_choices and self.slot == self._current.first + len(self._current.choices):
            self._on_choices(self._current.first, self._current.choices)
        if not self._until_checkpoint():
            self.history.append(self.pulls.copy())
