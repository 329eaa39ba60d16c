"""What a study's numbers are worth: on a finite recording, among ties, and under correlation."""

from collections.abc import Iterator, Sequence

from specsim.core.errors import listing
from specsim.spectrum.evidence import Evidence
from specsim.study.analysis.display import number, percent
from specsim.study.storage.manifest import StoredPoint

_FAR_FEWER = 1 / 3
_NAMED = 8


def sentences(points: Sequence[StoredPoint], chosen: str | None) -> Iterator[str]:
    """`chosen` is the channel that the runs chose most often, if they chose any."""
    yield from _beyond_the_file(points, chosen)
    if len(points) == 1 and not points[0].drifts:
        yield from _ties(points[0])
    yield from _correlation(points)


def _ties(point: StoredPoint) -> Iterator[str]:
    tied, evidence = point.best, point.evidence
    if len(tied) < 2:
        return
    yield f"{len(tied):,} channels tie for the best, and each of them counts as correct."
    if evidence and (headroom := evidence.headroom):
        named = (
            f"{point.names[channel]} ({evidence.written(headroom[channel])})"
            for channel in evidence.quietest_first(tied)
        )
        yield f"In order of headroom below the threshold, they are {listing(named, _NAMED)}."
        if point.binary:
            yield "Set `sensing.reward: headroom` to look for the quietest channel."
    elif len(tied) < len(point.names):
        yield f"They are {listing((point.names[channel] for channel in tied), _NAMED)}."


def _beyond_the_file(points: Sequence[StoredPoint], chosen: str | None) -> Iterator[str]:
    """Runs replay one file, so more runs narrow their interval and add nothing to the evidence."""
    point, evidence = points[0], points[0].evidence
    if not any(each.evidence for each in points):
        return
    meaning = "The interval of `correct` says how often a run finds the best channel of this file"
    if evidence is None or any(each.evidence != evidence for each in points):
        yield f"{meaning}. `specsim inspect` gives the chance that it is the best on the air."
        return
    channel = point.names.index(chosen) if chosen else point.best[0]
    chance = chance_on_the_air(evidence, point.names, point.means, channel, binary=point.binary)
    yield f"{chance} {meaning}, and no more."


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


def _correlation(points: Sequence[StoredPoint]) -> Iterator[str]:
    known = [(point.effective_fraction, point) for point in points if point.effective_fraction]
    if not known:
        return
    fraction, point = min(known, key=lambda pair: pair[0])
    if fraction <= _FAR_FEWER:
        budget = point.scenario.budget
        where = " at the worst point of the sweep" if len(points) > 1 else ""
        yield (
            f"Successive readings of the leading channels are so correlated that{where} the budget "
            f"of {budget:,} is worth about {number(float(f'{budget * fraction:.2g}'))} independent "
            "readings."
        )
