"""What came of `use`, over the whole time and beside a client that hops and never selects."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from specsim.core.units import format_seconds
from specsim.study.analysis import failures
from specsim.study.analysis.choice import all_tie
from specsim.study.analysis.display import number, percent, size, span
from specsim.study.analysis.grid import Grid, Rows, sent
from specsim.study.analysis.phrases import extremes, gaps
from specsim.study.analysis.statistics import mean_interval
from specsim.study.storage.queries import Sample


def _span(rows: Rows, column: str) -> str:
    return span((row[column] for row in rows), percent)


def sentences(grid: Grid) -> Iterator[str]:
    rows = [row for row in grid.rows if "throughput" in row]
    if not rows:
        return
    hopping = [row for row in rows if "hopping_throughput" in row]  # older results have none
    beside = hopping and (
        f"; a hopping client, which never selects, gets {_span(hopping, 'hopping_throughput')} and "
        f"collides in {_span(hopping, 'hopping_collisions')}"
    )
    yield (
        f"The client gets through in {extremes(grid, rows, itemgetter('throughput'), percent)} of "
        f"slots and collides in {_span(rows, 'collisions')}{beside or ''}."
    )
    samples = ((row, Sample.of(grid.study.store, row["cell"])) for row in hopping)
    gains = [
        {**row, "gain": mean_interval(*runs.moments("(throughput - hopping_throughput)")[0])}
        for row, runs in samples
    ]
    if hopping:
        none = "Run for run, selecting is not shown to differ from hopping in throughput."
        yield gaps(grid, gains, "the hopping client", "throughput") or none


def of_all_selections(grid: Grid) -> Iterator[str]:
    rows = [row for row in grid.rows if "correct_selections" in row]
    if not rows:
        return
    cost = f", which send {span(map(sent, rows), size)} in all" * any(map(sent, rows))
    who = "Each network" if any(row["point"].scenario.networks > 1 for row in rows) else "A run"
    yield (
        f"{who} makes {span((row['selections'] for row in rows), number)} selections{cost}; "
        f"{_span(rows, 'correct_selections')} of them are correct"
        f"{' (all channels tie)' * all_tie(grid)}{_failed(grid, rows)}."
    )


def _failed(grid: Grid, rows: Rows) -> str:
    causes = Counter[str]()
    for row in filter(itemgetter("failed_selections"), rows):
        causes += failures.of_selections(grid.study.store, row["cell"])
    if not causes:
        return ""
    often = extremes(grid, rows, lambda row: row["failed_selections"] / row["selections"], percent)
    [(cause, _)] = causes.most_common(1)
    return f", and {often} fail, {'mostly ' * (len(causes) > 1)}because {failures.WORDS[cause]}"


def of_neighbours(grid: Grid) -> Iterator[str]:
    """The primary users and the rival networks."""
    if rows := [row for row in grid.rows if "vacate_mean_s" in row]:
        late = [row["late_vacates"] for row in rows if "late_vacates" in row]
        often = f"{span(late, number)} times a run" if any(late) else "in no run"
        yield (
            "A primary user that returns is disturbed for "
            f"{span((row['vacate_mean_s'] for row in rows), format_seconds)} on average"
            f"{f', and for longer than `move_time` {often}' * bool(late)}."
        )
    if rows := [row for row in grid.rows if row["point"].scenario.networks > 1]:
        yield (
            f"The networks lose {extremes(grid, rows, itemgetter('clashes'), percent)} of slots to "
            f"clashes, and their fairness is {span((row['fairness'] for row in rows), number)}."
        )
