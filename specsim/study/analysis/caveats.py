"""The warnings that stand above a study's answer, because they change what it is worth."""

from collections.abc import Iterable, Iterator

from specsim.core.units import format_seconds
from specsim.study.analysis.display import number, percent
from specsim.study.analysis.grid import Grid, Row, selects_again
from specsim.study.analysis.phrases import which
from specsim.study.storage.queries import Sample

_DRIFTING = ("changing", "daily")
_FAR_FEWER = 1 / 3
_MANY_BARS = 0.1  # a lone channel is then barred for a tenth of the time


def warnings(grid: Grid) -> Iterator[str]:
    study, rows = grid.study, grid.rows
    if not study.complete:
        yield "The study was cut short. Run the same command again to finish it."
    if study.audit_differs:
        yield "The audit covers other protocols or sweep values than these runs."
    if not rows:
        return
    if any(it.drifts is None and it.scenario.channels.type in _DRIFTING for it in study.points):
        yield (
            "These runs were scored by the last model or by the day's average, and not by the "
            "channels at the time of each choice. Run the experiment again to correct that."
        )
    if study.has_policies:
        if any(not row["point"].timeless and "throughput" not in row for row in rows):
            yield "Slots depend on one another. Run the experiment again to judge by throughput."
        return
    if any(selects_again(row) and "correct_selections" not in row for row in rows):
        yield "Only the first selection of each run was scored. Run the experiment again for all."
    yield from wrapped_round((Sample.of(study.store, r["cell"]), r["point"].length) for r in rows)
    point = min(study.points, key=lambda point: point.effective_fraction or 1)
    all_tie = len(point.best) == len(point.names)  # more readings could then tell nothing
    if (fraction := point.effective_fraction) and fraction <= _FAR_FEWER and not all_tie:
        budget, where = point.scenario.budget, " at the worst point" * (len(study.points) > 1)
        yield (
            f"Successive readings are so correlated that{where} the budget of {budget:,} is worth "
            f"about {number(float(f'{budget * fraction:.2g}'))} independent readings."
        )
    sentence, is_broken = confident_and_wrong(grid)
    if is_broken:
        yield f"{sentence}, so the confidence does not hold."
    yield from _false_alarm_trap(grid)
    widest, name = max(map(_precision, rows))
    if study.until and widest > study.until:
        yield (
            f"The runs ended with `{name}` known to within {widest:.2%}, and not the "
            f"{study.until:.2%} that was asked for."
        )


def _precision(row: Row) -> tuple[float, str]:
    """The half-width that `runs.until` watches, and its column."""
    name = "throughput" if "throughput_high" in row else "correct"
    return (row[f"{name}_high"] - row[f"{name}_low"]) / 2, name


def wrapped_round(samples: Iterable[tuple[Sample, float | None]]) -> Iterator[str]:
    """Each sample comes with the seconds after which its channels repeat, if they do.

    The network's time counts, so only the runs themselves tell whether they outlasted their data.
    """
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


def _false_alarm_trap(grid: Grid) -> Iterator[str]:
    """False alarms are calls that hold a channel for `non_occupancy`, as in Erlang's loss model."""
    trapped = [
        row
        for row in grid.rows
        if "all_barred" in row
        and row["point"].scenario.false_bars >= _MANY_BARS
        and (row["all_barred"] >= 0.01 or row["throughput"] < 0.5)
    ]
    if trapped:
        worst = max(trapped, key=lambda row: (row["all_barred"], -row["throughput"]))
        barred = f"every channel was barred for {percent(worst['all_barred'])} of the time, and "
        yield (
            f"False alarms bar channels for the whole of `non_occupancy`{grid.where(trapped)}, "
            f"which is the Erlang B trap: {'at worst, ' * (len(trapped) > 1)}"
            f"{barred * (worst['all_barred'] >= 0.01)}the throughput was "
            f"{percent(worst['throughput'])}. Raise `use.confirm`."
        )


def confident_and_wrong(grid: Grid) -> tuple[str, bool]:
    """How often that happened at worst, and whether it is shown to break the stated confidence."""

    def soundness(row: Row) -> tuple[bool, float]:
        allowed = 1 - (row["point"].scenario.algorithm.stated_confidence or 0)
        return row["confident_wrong_low"] <= allowed, allowed - row["confident_wrong"]

    if not (row := min((it for it in grid.rows if "confident" in it), key=soundness, default=None)):
        return "", False
    wrong, low, high = (percent(row[f"confident_wrong{end}"]) for end in ("", "_low", "_high"))
    worst = which(grid, [row], grid.rows) * bool(row["confident_wrong"])
    sentence = (
        f"{'Up to ' * bool(worst)}{wrong} of runs ended confident and wrong "
        f"({f'{worst}; ' * bool(worst)}95% CI {low} to {high})"
    )
    if stated := row["point"].scenario.algorithm.stated_confidence:  # a plugin need not state it
        sentence += f", where a confidence of {percent(stated)} allows {percent(1 - stated)}"
    return sentence, not soundness(row)[0]
