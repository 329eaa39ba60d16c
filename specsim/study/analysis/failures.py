"""The runs that failed or were degraded, grouped by cause."""

from collections import Counter
from collections.abc import Iterator

from specsim.simulation.outcome import Cause, SelectionRecord
from specsim.study.analysis.display import joined
from specsim.study.storage.queries import Sample
from specsim.study.storage.records import Cell, selections_in
from specsim.study.storage.store import Store

WORDS: dict[str, str] = {
    Cause.NODE_DOWN: "a node was down",
    Cause.CUT_OFF: "nodes were cut off",
    Cause.WRONG_SHARES: "nodes sent wrong shares",
    Cause.LOST_OR_SLOW: "messages were lost or slower than `patience`",
    Cause.DEADLOCK: "the protocol was deadlocked",
    Cause.GAVE_UP: "the protocol gave up",
    Cause.INTERRUPTED: "the run was interrupted",
    Cause.SILENT_USER: "a user was silent",
}


def by_cause(store: Store, cell: Cell, status: str) -> Iterator[tuple[str, int, str]]:
    """Each cause, the commonest first, with its number of runs and its commonest reason."""
    runs = Sample.of(store, cell).with_status(status)
    for cause, count in runs.tally("cause"):
        yield cause, count, runs.where(f"{runs.column('cause')} = ?", cause).commonest("reason")[0]


def of_selections(store: Store, cell: Cell) -> Counter[str]:
    """With `use`, how many of all selections failed, by cause."""
    return Counter(each.cause for each in selections(store, cell) if each.status == "failed")


def selections(store: Store, cell: Cell) -> Iterator[SelectionRecord]:
    for (stored,) in store.details(cell, "selections"):
        yield from selections_in(stored)


def describe(store: Store, cells: list[Cell], status: str) -> str:
    """The end of a sentence such as "plain failed in 3 of 9 runs"."""
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for cell in cells:
        for cause, count, reason in by_cause(store, cell, status):
            counts[cause] += count
            examples.setdefault(cause, reason)
    (commonest, _), *others = ranked = counts.most_common()
    reason = examples[commonest]
    example = f" (for example, {reason})" if counts.total() > 1 else f" ({reason})"
    example *= len({cell.point for cell in cells}) == 1  # one point's would mislead about the rest
    if not others:
        return f", because {WORDS[commonest]}{example}"
    first, *rest = (f"{count:,} because {WORDS[cause]}" for cause, count in ranked)
    return f": {joined([f'{first}{example}', *rest])}"
