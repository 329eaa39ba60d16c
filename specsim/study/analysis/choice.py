"""Which channel to use: the one that the runs chose, its ties, and what a recording proves."""

import re
from collections.abc import Iterator, Sequence

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.spectrum.evidence import STEPS_PER_DECIBEL, Evidence
from specsim.study.analysis.display import channel_name, number, percent, span
from specsim.study.analysis.grid import Grid, Row, Rows, grouped
from specsim.study.analysis.phrases import clauses, extremes
from specsim.study.storage.manifest import StoredPoint


def goal(rows: Rows) -> str:
    """What a run must find to count as a success."""
    scenarios = [row["point"].scenario for row in rows]
    count, *others = {each.choose for each in scenarios}
    which = "channels" if others else "channel" if count == 1 else f"{count} channels"
    near = " (within `tolerance`)" * any(each.tolerance for each in scenarios)
    deadline = span((each.deadline for each in scenarios if each.deadline), format_seconds)
    return f"the best {which}{near}" + f" within {deadline}" * any("in_time" in r for r in rows)


def all_tie(grid: Grid) -> bool:
    return all(not it.drifts and len(it.best) == len(it.names) for it in grid.study.points)


def tie(grid: Grid) -> bool:
    """Whether the same channels share the first place throughout."""
    point = grid.study.points[0]
    return all_tie(grid) or (_one_spectrum(grid) and len(point.best) > 1 and not point.drifts)


def _one_spectrum(grid: Grid) -> bool:
    first, *others = ((it.names, it.means, it.evidence) for it in grid.study.points)
    return all(each == first for each in others)


def sentences(grid: Grid) -> Iterator[str]:
    """Methods may favour different channels. The one that was most consistent speaks for them."""
    leads = [max(own, key=lambda row: row["chosen_runs"]) for own in grid.settings.values()]
    lead, single = leads[0], len(grid.study.points) == 1
    point: StoredPoint = lead["point"]
    if tie(grid) and not _one_spectrum(grid):
        yield "All channels tie for the best in the long run, so any choice counts as correct."
    elif tie(grid):
        yield _tie(point)
        if single and not all_tie(grid):
            advice = "; `sensing.reward: headroom` makes runs look for the quietest" * bool(
                point.binary and point.evidence and point.evidence.headroom
            )
            yield f"Each of them counts as correct, and {_score(grid, 'one')}{advice}."
    elif not (leads := [row for row in leads if row["chosen_runs"]]):
        yield "No run chose a channel."
    elif single:
        yield _favourite(grid, lead)
    elif len(groups := grouped(leads, _judged)) > 2 and (wrong := list(filter(_misleads, leads))):
        yield f"The channel chosen most often is not the best{grid.where(wrong)}."
    else:
        yield f"The channel chosen most often is {clauses(grid, groups).removesuffix(',')}."
    if point.evidence and _one_spectrum(grid):
        chosen = lead["chosen"] and not tie(grid)
        best = point.evidence.quietest_first(point.best)[0]
        channel = point.names.index(lead["chosen"]) if chosen else best
        yield chance_on_the_air(
            point.evidence, point.names, point.means, channel, binary=point.binary
        )


def chance_on_the_air(
    evidence: Evidence, names: Sequence[str], means: Sequence[float], channel: int, *, binary: bool
) -> str:
    """A sentence on whether this channel of a recording is the best beyond the file."""
    if evidence.p_best is None:
        return "The file's one sweep cannot tell which channel is the best over time."
    alike = [other for other, mean in enumerate(means) if mean == means[channel]]
    chance = sum(evidence.p_best[other] for other in alike)
    # Draws cannot prove a certainty.
    written = "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"
    subject = names[channel] + (", or a channel that ties with it," if len(alike) > 1 else "")
    low, high = (percent(ends[channel]) for ends in (evidence.idle_low, evidence.idle_high))
    return (
        f"On the evidence of {evidence.sweeps:,} sweeps, the chance that {subject} is really the "
        f"{'most idle' if binary else 'quietest'} is {written}, and it is idle {low} to {high} of "
        "the time (95% CI)."
    )


def _score(grid: Grid, pronoun: str = "the best channel") -> str:
    found = extremes(grid, grid.rows, lambda row: row["success"], percent)
    return f"{found} of runs found {re.sub('^the best channel(?!s)', pronoun, goal(grid.rows))}"


def _tie(point: StoredPoint) -> str:
    tied, evidence = point.best, point.evidence
    count = f"All {len(tied):,}" if len(tied) == len(point.names) else f"{len(tied):,}"
    tie = f"{count} channels tie for the best, as each {_quality(point, max(point.means))}"
    if not (evidence and (headroom := evidence.headroom)):
        if len(tied) == len(point.names):
            return f"{tie}, so any choice counts as correct."
        return f"{tie}: {listing((point.names[channel] for channel in tied), 8)}."
    first, *rest = evidence.quietest_first(tied)
    others = (f"{point.names[it]} ({evidence.written(headroom[it])})" for it in rest)
    return (
        f"{tie}; the quietest is {channel_name(point, point.names[first])}, "
        f"{evidence.written(headroom[first])} below the threshold, ahead of {listing(others, 2)}."
    )


def _favourite(grid: Grid, lead: Row) -> str:
    point: StoredPoint = lead["point"]
    name, best = (channel_name(point, lead[column]) for column in ("chosen", "best"))
    if point.drifts:
        return (
            f"{name} was chosen most often, and {best} was most often the best; the channels "
            f"change, and {_score(grid)} of their moment."
        )
    best += f", which {_quality(point, lead['best_idle'])}"
    if lead["chosen_idle"] < lead["best_idle"]:
        chosen = f"{name}, which {_quality(point, lead['chosen_idle'])}, was chosen most often"
        return f"{chosen}, but the best is {best}; {_score(grid, 'it')}."
    return f"The best channel is {best}, and {_score(grid, 'it')}."


def _misleads(row: Row) -> bool:
    """With `choose` or `tolerance`, a channel below the best can be a correct choice."""
    wrong = row["chosen_idle"] < row["best_idle"] and row["chosen_runs"] <= row["wrong"]
    return bool(wrong and not row["point"].drifts)


def _judged(row: Row) -> str:
    return channel_name(row["point"], row["chosen"]) + ", which is not the best," * _misleads(row)


def _quality(point: StoredPoint, mean: float) -> str:
    if point.binary:
        return f"is idle {percent(mean)} of the time"
    if point.evidence:
        return f"has a mean headroom of {point.evidence.written(mean / STEPS_PER_DECIBEL)}"
    return f"has a mean of {number(mean)}"
