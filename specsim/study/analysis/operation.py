"""What came of `use`, over the whole time and beside a client that hops and never selects."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from specsim.core.units import format_seconds
from specsim.study.analysis import failures
from specsim.study.analysis.choice import all_tie
from specsim.study.analysis.display import number, percent, size, span
from specsim.study.analysis.estimators import means
from specsim.study.analysis.grid import Grid, Row, Rows, grouped, sent
from specsim.study.analysis.phrases import extremes, gaps
from specsim.study.storage.queries import Sample

_OVER_HOPPING = "(throughput - hopping_throughput)"


def _span(rows: Rows, column: str) -> str:
    return span((row[column] for row in rows), percent)


def sentences(grid: Grid) -> Iterator[str]:
    rows = [row for row in grid.rows if "throughput" in row]
    if not rows:
        return

    def merit(row: Row) -> tuple[float, float]:
        """A method that a swept key does not touch ties everywhere, so the others decide."""
        return row["throughput"], sum(
            it.get("throughput", 0) for it in grid.settings[row["setting"]]
        )

    best = max([row for row in rows if sent(row)] or rows, key=merit)
    along = [row for row in rows if row["method"] == best["method"]]
    shown = grid.settings[best["setting"]] if len(along) > 1 else rows
    shown = [row for row in shown if "throughput" in row]
    through = extremes(grid, shown, itemgetter("throughput"), percent)
    beside = [row for row in shown if "hopping_throughput" in row]  # older results have none
    hops = f"; a hopping client, which never selects, gets {_span(beside, 'hopping_throughput')}"
    lead = f"Throughput is highest{grid.where([best])}, where the" if len(along) > 1 else "The"
    yield (
        f"{lead} client gets through in {through} of slots and collides in "
        f"{_span(shown, 'collisions')}{hops * bool(beside)}."
    )
    if len(along) > 1:
        yield _elsewhere(grid, best, [row for row in along if row is not best])
    gains = [
        {**row, "gain": means(Sample.of(grid.study.store, row["cell"]), [_OVER_HOPPING])[0]}
        for row in rows
        if "hopping_throughput" in row
    ]
    if gains:
        none = "Run for run, selecting is not shown to differ from hopping in throughput."
        yield gaps(grid, gains, "the hopping client", "throughput") or none


def _elsewhere(grid: Grid, best: Row, others: Rows) -> str:
    """The highest estimate may owe its place to luck."""
    shown = grouped(others, lambda row: grid.gain(best, row).low > 0)
    lower, close = shown.get(True), shown.get(False)
    if not lower:
        return "The paired runs do not show that it is lower at any other point."
    worst = min(lower, key=itemgetter("throughput"))
    whose = f"Under {best['method']} it" if len(grid.methods) > 1 else "It"
    unsure = f", but is not shown to be lower{grid.where(close, named=False)}" if close else ""
    return f"{whose} falls to {percent(worst['throughput'])}{grid.where([worst], False)}{unsure}."


def of_all_selections(grid: Grid) -> Iterator[str]:
    rows = [row for row in grid.rows if "correct_selections" in row]
    if not rows:
        return
    made = span((row["selections"] for row in rows), number)
    noun, verb = ("selection", "sends") if made == "1" else ("selections", "send")
    cost = f", which {verb} {span(map(sent, rows), size)} in all" * any(map(sent, rows))
    who = "Each network" if any(row["point"].scenario.networks > 1 for row in rows) else "A run"
    # Where all channels tie, every choice is correct, which says nothing.
    correct = f"; {_span(rows, 'correct_selections')} of them are correct" * (not all_tie(grid))
    yield f"{who} makes {made} {noun}{cost}{correct}{_failed(grid, rows)}."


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
    """The rival networks, and the primary users whom a regulation protects."""
    if rows := [row for row in grid.rows if row["point"].scenario.networks > 1]:
        yield (
            f"The networks lose {extremes(grid, rows, itemgetter('clashes'), percent)} of slots to "
            f"clashes, and their fairness is {span((row['fairness'] for row in rows), number)}, "
            "where 1 means equal shares."
        )
    if rows := [row for row in grid.rows if "late_vacates" in row and "vacate_mean_s" in row]:
        late = [row["late_vacates"] for row in rows]
        often = f"late {span(late, number)} times a run" if any(late) else "never late"
        yield (
            "When a primary user returns, the client vacates in "
            f"{span((row['vacate_mean_s'] for row in rows), format_seconds)} on average, and by "
            f"the limit of `move_time` it is {often}."
        )
