"""Which runs outlasted their data. The network's time counts, so only the runs themselves tell."""

from collections.abc import Iterable, Iterator

from specsim.core.units import format_seconds
from specsim.study.storage.queries import Sample


def wrapped_round(samples: Iterable[tuple[Sample, float | None]]) -> Iterator[str]:
    """Each sample comes with the seconds after which its channels repeat, if they do."""
    finished = wrapped = 0
    longest = []
    for sample, length in samples:
        runs = sample.finished()
        finished += (count := runs.count())
        if length and (late := count - runs.within(length).count()):
            wrapped += late
            longest.append((runs.select("max(duration_s)")[0], length))
    if longest:
        took, recorded = map(format_seconds, max(longest))
        yield (
            f"{wrapped:,} of {finished:,} finished runs outlasted the data and wrapped round to "
            f"read it again, so the results describe this file only. The longest took {took}, and "
            f"the data lasts {recorded}."
        )
