"""What the client gains, and whom it disturbs, by transmitting in every slot on its choice."""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np

from specsim.experiment.scenarios import Selection
from specsim.simulation.outcome import Usage, UsageSeries
from specsim.spectrum.model import Activity, middles

_BINS = 200
_CELLS_PER_BLOCK = 1 << 20


def measure_usage(
    scenario: Selection,
    activity: Activity,
    switches: Sequence[tuple[float, str]],
    down_and_up: Sequence[float],
    selections: int,
    failures: int,
) -> Usage:
    """`down_and_up` has the times at which the client goes down and comes back, in turn."""
    assert scenario.use is not None
    slot, names = scenario.slot, scenario.spectrum.names
    slots = round(scenario.use.duration / slot)
    bins = min(_BINS, slots)
    switch_times = np.array([time for time, _ in switches])
    choices = np.array([-1, *(names.index(name) for _, name in switches)])
    sizes, sent, through, oracle, anyone = np.zeros((5, bins))
    for period in _periods(slots, (scenario.use.reselect_every or scenario.use.duration) / slot):
        idle_by_bin = np.zeros((bins, len(names)))
        step = max(1, _CELLS_PER_BLOCK // len(names))
        for block in (period[done : done + step] for done in range(0, len(period), step)):
            idle = activity.table(block.start * slot, slot, len(block))
            times = middles(block.start * slot, slot, len(block))
            chosen = choices[np.searchsorted(switch_times, times)]
            sending = (chosen >= 0) & (np.searchsorted(down_and_up, times) % 2 == 0)
            in_bin = np.arange(block.start, block.stop) * bins // slots
            sizes += np.bincount(in_bin, minlength=bins)
            sent += np.bincount(in_bin, sending, bins)
            through += np.bincount(in_bin, sending * idle[np.arange(len(block)), chosen], bins)
            touched, firsts = np.unique(in_bin, return_index=True)
            idle_by_bin[touched] += np.add.reduceat(idle, firsts, dtype=np.int64)
        oracle += idle_by_bin[:, idle_by_bin.sum(0).argmax()]
        anyone += idle_by_bin.mean(1)
    edges = np.concatenate([[0], np.cumsum(sizes)]) * slot
    series = UsageSeries(
        edges_s=edges,
        throughput=through / sizes,
        collisions=(sent - through) / sizes,
        oracle_throughput=oracle / sizes,
        random_throughput=anyone / sizes,
        switches=tuple(switches),
    )
    return Usage(
        throughput=float(through.sum() / slots),
        collisions=float((sent - through).sum() / slots),
        no_channel_s=float((slots - sent.sum()) * slot),
        oracle_throughput=float(oracle.sum() / slots),
        oracle_collisions=float(1 - oracle.sum() / slots),
        random_throughput=float(anyone.sum() / slots),
        random_collisions=float(1 - anyone.sum() / slots),
        selections=selections,
        failed_selections=failures,
        series=series,
    )


def _periods(slots: int, length: float) -> Iterator[range]:
    """The slots from each scheduled selection to the next."""
    for index in range(ceil(slots / length)):
        yield range(round(index * length), min(slots, round((index + 1) * length)))
