"""What a finite recording proves about the channels on the air."""

from collections.abc import Sequence

from specsim.spectrum.evidence import Evidence
from specsim.study.analysis.display import percent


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
