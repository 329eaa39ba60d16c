"""Which protocols a scheduled outage held up, and which kept going, read from their rounds."""

from collections.abc import Iterator
from statistics import median

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.network.faults.settings import Outage
from specsim.network.names import matching
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.storage.records import Cell, costs_in, rounds_in

_SAMPLE = 100
_MAX_OUTAGES = 3


def outage_sentences(study: StoredStudy) -> Iterator[str]:
    if len(study.points) > 1:
        return
    outages = study.points[0].scenario.outages
    scheduled = [
        each for each in outages if each.node and not each.mtbf and each.availability is None
    ]
    for outage in scheduled[:_MAX_OUTAGES]:
        effects = [each for cell in study.summaries if (each := _effect(study, cell, outage))]
        if effects and outage.count is None:
            until = "on" if outage.until is None else f"to {format_seconds(outage.until)}"
            when = f"from {format_seconds(outage.start)} {until}"
            yield f"With {listing(_patterns(outage))} down {when}, {'; '.join(effects)}."


def _patterns(outage: Outage) -> list[str]:
    return [outage.node] if isinstance(outage.node, str) else list(outage.node or ())


def _effect(study: StoredStudy, cell: Cell, outage: Outage) -> str:
    """What happened in nine of ten of the first runs, if that was one thing."""
    point, start, end = study.points[0], outage.start, outage.end
    stalls, carried_on, sample = [], 0, min(cell.runs, _SAMPLE)
    stored = study.store.details(cell._replace(runs=sample), "rounds", "rejections", "costs")
    for index, (times, gone, costs) in enumerate(stored):
        if not index and not matching([cost.node for cost in costs_in(costs)], _patterns(outage)):
            return ""
        rounds = [round_[:2] for round_ in rounds_in(times, gone, point.names)]
        if any(start <= began and ended < end for began, ended in rounds):
            carried_on += 1
            continue
        for (began, ended), readings in zip(rounds, point.readings, strict=False):
            wait = ended - began - readings * point.slot
            if began < end <= ended and wait > (end - start) / 2:
                stalls.append(wait)
    if carried_on >= 0.9 * sample and study.summaries[cell]["ok"] >= 0.9 * cell.runs:
        return f"{cell.label} kept going"
    if len(stalls) >= 0.9 * sample:
        return f"{cell.label} stalled for about {format_seconds(median(stalls))}"
    return ""
