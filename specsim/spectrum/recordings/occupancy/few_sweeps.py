"""The posterior of each idle fraction in a short file, where correlations are in doubt too.

A channel is a hidden Markov chain, which keeps its state with some correlation, and is otherwise
drawn afresh. Its readings may flicker, as those of a signal near the threshold do. A few sweeps of
one channel cannot tell these apart, so the channels of a file inform one another's priors.
Everything but the idle fraction is summed out on a grid.
"""

from functools import cache, lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from specsim.core.streams import Floats

_POINTS = np.sin(np.linspace(0, np.pi / 2, 49)) ** 2  # closer together near 0 and 1
_EDGES, _CLEAR = _POINTS[::2], _POINTS[1::2]
"""The fractions of time for which the hidden chain is idle, and the cells around them."""
_LAWS = [(n * mean, n * (1 - mean)) for n in (0.3, 2, 5, 12) for mean in (0.1, 0.3, 0.5, 0.7, 0.9)]
"""The Beta laws from which a file's fractions may come."""
_CORRELATIONS = 0, 0.4, 0.75, 0.9, 0.96, 0.98, 0.993
_FLICKERS = list(product((0, 0.08, 0.2, 0.36), repeat=2))
"""The chances of a miss and of a false alarm. Flicker far from these passes for quick change."""
# The prior weights of the above, which were chosen on families like the benchmark's fixed ones.
_CORRELATION_WEIGHTS = 40, 3, 3, 4, 4, 4, 4
_FLICKER_WEIGHTS = 30, *[1] * 15
_OWN = 0.06  # the chance that a channel differs, where the others share a correlation or flicker
_CONSTANT = 0.005  # under any law, the chance of a channel that is always busy, or always idle
_BLOCK = 5  # sweeps whose matrices are multiplied beforehand
_POOLED = 32  # all channels inform the priors, but with the weight of at most so many
_AT_ONCE = 8  # chains; more would not fit the processor's cache
_PARTS_KEPT = 128

_GRID = np.array(
    [(*flicker, r, clear) for flicker in _FLICKERS for r in _CORRELATIONS for clear in _CLEAR]
).T
_MISS, _ALARM, _CORRELATION, _HIDDEN = _GRID
_STEADY = np.array([1 - _HIDDEN, _HIDDEN])
_READS_IDLE = np.array([_MISS, 1 - _ALARM])


def posterior(states: NDArray[np.integer]) -> tuple[Floats, Floats]:
    """The parameters of each channel's Beta law. `states` is by sweep, receiver and channel."""
    sweeps, receivers, channels = states.shape
    moments = _moments(states.reshape(sweeps, -1), channels).reshape(2, receivers, channels)
    # Receivers may hear different things, so each has a chain of its own. They count as one in
    # all: their errors are taken to move together, so standard deviations are averaged.
    measured = (states >= 0).sum(axis=0).clip(1e-9)
    mean, deviation = (moments * measured).sum(axis=1) / measured.sum(axis=0)
    worth = mean * (1 - mean) / deviation**2 - 1
    return mean * worth, (1 - mean) * worth


def _moments(chains: NDArray[np.integer], channels: int) -> Floats:
    """The mean and the standard deviation of the idle fraction of each column."""
    from scipy.special import betainc

    laws = np.diff([betainc(*law, _EDGES) for law in _LAWS])
    laws[:, [0, -1]] += _CONSTANT
    bands, prior = map(np.kron, _bands(_FLICKER_WEIGHTS), _bands(_CORRELATION_WEIGHTS))

    histories, same, counts = np.unique(chains, axis=1, return_inverse=True, return_counts=True)
    firsts = range(0, len(counts), _AT_ONCE)

    @lru_cache(_PARTS_KEPT)  # each is needed twice, but all would fill the memory
    def likelihood(first: int) -> Floats:
        return _likelihood(histories[:, first : first + _AT_ONCE])

    logs = np.zeros((len(bands), len(laws)))
    for first in firsts:
        evidence = bands @ (likelihood(first) @ laws.T)
        logs += np.tensordot(counts[first : first + _AT_ONCE], np.log(evidence), 1)
    logs *= min(channels, _POOLED) / counts.sum()
    weights = np.exp(logs - logs.max()) * prior[:, None]
    weights /= weights.sum()

    idle = (_STEADY * _READS_IDLE).sum(axis=0).reshape(-1, len(_CLEAR))
    moments = []
    for first in firsts:
        total, mean, square = (bands @ (likelihood(first) * idle**n @ laws.T) for n in range(3))
        # Doubt about the band moves all channels together, so the variance leaves it out.
        given_band = np.array([mean / total, square / total - (mean / total) ** 2])
        moments.append(np.tensordot(given_band, weights))
    mean, variance = np.hstack(moments)[:, same.ravel()]
    return np.array([mean, np.sqrt(variance)])


def _bands(weights: tuple[int, ...]) -> tuple[Floats, Floats]:
    """A channel's prior in each kind of band, and that kind's weight.

    There is a band for each value that the channels may share, and one where they share none.
    """
    prior = np.array(weights) / sum(weights)
    shared = (1 - _OWN) * np.eye(len(prior)) + _OWN * prior
    return np.vstack([shared, prior]), np.append(prior, 0.75)


def _likelihood(chains: NDArray[np.integer]) -> Floats:
    """By column, flicker with correlation, and hidden fraction."""
    symbols = np.pad(chains + 1, [(0, -len(chains) % _BLOCK), (0, 0)])
    forward = _STEADY
    for block in symbols.reshape(-1, _BLOCK, chains.shape[1]):
        matrices = _block_matrices()[np.ravel_multi_index(tuple(block), [3] * _BLOCK)]
        forward = np.einsum("...ig,...ijg->...jg", forward, matrices)
    return np.asarray(forward.sum(axis=1).clip(1e-300).reshape(chains.shape[1], -1, len(_CLEAR)))


@cache
def _block_matrices() -> Floats:
    """By the block's readings (a gap, busy or idle), the state before and after, and the grid."""
    move = _CORRELATION * np.eye(2)[..., None] + (1 - _CORRELATION) * _STEADY
    reading = np.array([np.ones_like(_READS_IDLE), 1 - _READS_IDLE, _READS_IDLE])
    matrices = one = move * reading[:, None]
    for _ in range(_BLOCK - 1):
        matrices = np.einsum("aijg,bjkg->abikg", matrices, one).reshape(-1, *move.shape)
    return np.asarray(matrices)
