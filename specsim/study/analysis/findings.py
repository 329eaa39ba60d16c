"""What the results say, in sentences that the terminal and the report share."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import isnan
from typing import Any

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.spectrum.evidence import STEPS_PER_DECIBEL
from specsim.study.analysis import answers, certainty, failures
from specsim.study.analysis.display import (
    as_settings,
    channel_name,
    joined,
    number,
    percent,
)
from specsim.study.analysis.outage_effects import outage_sentences
from specsim.study.analysis.statistics import mean_interval
from specsim.study.analysis.stored_study import StoredStudy
from specsim.study.analysis.wrapping import wrapped_round
from specsim.study.storage.manifest import StoredPoint
from specsim.study.storage.queries import Pairs, Sample

Rows = Sequence[dict[str, Any]]
ByLabel = Mapping[str, Rows]

_POINTS_TOLD = 3


def verdict(study: StoredStudy) -> list[str]:
    sentences = []
    if not study.complete:
        sentences.append("The study was cut short. Run the same command again to finish it.")
    if study.audit_differs:
        sentences.append("The audit covers other protocols or sweep values than these runs.")
    if study.summaries:
        sentences += _of_learning(study) if study.has_policies else _of_selection(study)
    return sentences


def _of_selection(study: StoredStudy) -> Iterator[str]:
    by_label = _by_label(study)
    everything = [row for rows in by_label.values() for row in rows]
    yield from _old_scores(study)
    yield from _choice(everything) if len(study.points) == 1 else _sweep(by_label)
    yield from _criterion(study.points)
    chosen = max(everything, key=lambda row: row["chosen_runs"])["chosen"]
    yield from certainty.sentences(study.points, chosen)
    yield from wrapped_round(
        (Sample.of(study.store, cell), study.points[cell.point].length) for cell in study.summaries
    )
    yield from (*_agreement(by_label), *_costs(by_label), *_grouped(by_label, _slowdown))
    yield from outage_sentences(study)
    for describe in (partial(_trouble, study), _confidence, _timeliness, _use):
        yield from _grouped(by_label, describe)
    yield from _precision(everything, study.until)


def _old_scores(study: StoredStudy) -> Iterator[str]:
    models = {point.scenario.channels.type for point in study.points if point.drifts is None}
    if models & {"changing", "daily"}:
        yield (
            "These runs were scored by the last model or by the day's average, and not by the "
            "channels at the time of each choice. Run the experiment again to correct that."
        )


def _by_label(study: StoredStudy) -> ByLabel:
    by_label: dict[str, list[dict[str, Any]]] = {}
    for cell, row in study.summaries.items():
        found = row | {"label": cell.label, "cell": cell, "point": study.points[cell.point]}
        by_label.setdefault(cell.label, []).append(found)
    return by_label


def _grouped(by_label: ByLabel, describe: Callable[[Rows], Iterable[str]]) -> Iterator[str]:
    """What `describe` says of each protocol. Protocols that are alike get one sentence."""
    alike: dict[str, list[str]] = {}
    for label, rows in by_label.items():
        for predicate in describe(rows):
            alike.setdefault(predicate, []).append(label)
    for predicate, labels in alike.items():
        yield f"{joined(labels)}{' each' * (len(labels) > 1)} {predicate}."


def _choice(rows: Rows) -> Iterator[str]:
    """Protocols may favour different channels; this tells of the one with the most votes."""
    point: StoredPoint = rows[0]["point"]
    first = rows[0]
    lead = max(rows, key=lambda row: row["chosen_runs"])
    best = f"{channel_name(point, first['best'])}, which {_quality(point, first['best_idle'])}"
    if not lead["chosen_runs"]:
        yield "No run chose a channel." + f" The best is {best}." * (not point.drifts)
        return
    alike = [row for row in rows if row["chosen"] == lead["chosen"]]
    fraction = percent(_total(alike, "chosen_runs") / _total(alike, "runs"))
    by = "" if len(alike) == len(rows) else f" of {joined(row['label'] for row in alike)}"
    how = "chosen" if point.scenario.choose == 1 else "chosen first"
    name = channel_name(point, lead["chosen"])
    often = f"in {fraction} of runs{by}"
    often = f" ({often})" if name == lead["chosen"] else f", {often}"
    favourite = f"The channel {how} most often is {name}{often}."
    if point.drifts:
        yield favourite
        yield "The channels change with time, so each choice is scored at the moment it is made."
        yield from _grouped({row["label"]: [row] for row in rows}, _best_when_chosen)
        return
    yield (
        f"{favourite} It {_quality(point, lead['chosen_idle'])}"
        + (
            f", and no channel is better{' in this file' if point.evidence else ''}."
            if lead["chosen_idle"] == lead["best_idle"]
            else f"; the best is {best}."
        )
    )


def _goal(rows: Rows) -> str:
    first, *others = {row["point"].scenario.choose for row in rows}
    if others:
        return "the best channels"
    return "the best channel" if first == 1 else f"the best {first} channels"


def _criterion(points: Sequence[StoredPoint]) -> Iterator[str]:
    if any(point.scenario.choose > 1 for point in points):
        yield "A run is correct only if every channel that it selects is among the best."
    if any(point.scenario.tolerance for point in points):
        yield "A channel that falls short by no more than `tolerance` counts as correct."


def _confidence(rows: Rows) -> Iterator[str]:
    if stating := [row for row in rows if "confident" in row]:
        yield (
            f"ended confident in {_span(stating, 'confident', percent)} of runs, "
            f"and took a median of {_span(stating, 'pulls_median', number)} readings"
        )
        worst = max(stating, key=lambda row: row["confident_wrong"] - (_allowed(row) or 0))
        wrong, low, high = (
            percent(worst[f"confident_wrong{end}"]) for end in ("", "_low", "_high")
        )
        where = f" at {as_settings(worst['point'].written)}" * (len(stating) > 1)
        beside = ""
        if (allowed := _allowed(worst)) is not None:
            beside = f", where a confidence of {percent(1 - allowed)} allows {percent(allowed)}"
            beside += ", so the confidence does not hold" * (worst["confident_wrong_low"] > allowed)
        yield (
            f"ended confident and wrong in {wrong} of runs{where} (95% CI {low} to {high}){beside}"
        )


def _allowed(row: Mapping[str, Any]) -> float | None:
    """The fraction of runs that may be confident and wrong. A plugin need not state it."""
    stated: float | None = row["point"].scenario.algorithm.stated_confidence
    return None if stated is None else 1 - stated


def _best_when_chosen(rows: Rows) -> Iterator[str]:
    [row] = rows
    if row["chosen_runs"]:
        yield (
            f"chose {_goal(rows)} of that moment in {percent(row['correct'])} of runs "
            f"(the best was most often {row['best']})"
        )


def _quality(point: StoredPoint, mean: float) -> str:
    if point.evidence and not point.binary:
        return f"has a mean headroom of {point.evidence.written(mean / STEPS_PER_DECIBEL)}"
    return (
        f"is idle {percent(mean)} of the time" if point.binary else f"has a mean of {number(mean)}"
    )


def _sweep(by_label: ByLabel) -> Iterator[str]:
    def accuracy(rows: Rows) -> Iterator[str]:
        """Where no value is enough, this tells how far off they are."""
        if not any(map(answers.is_enough, rows)):
            yield f"found {_goal(rows)} in {_span(rows, 'correct', percent)} of runs"

    def all_tie(row: Mapping[str, Any]) -> bool:
        return not row["point"].drifts and row["best_ties"] == len(row["point"].names)

    everything = [row for rows in by_label.values() for row in rows]
    if all(map(all_tie, everything)):
        yield "All channels tie for the best in the long run, so any choice counts as correct."
        yield from answers.winners(everything)
        return
    yield from answers.enough(everything, _goal(everything))
    yield from (f"Across the sweep, {sentence}" for sentence in _grouped(by_label, accuracy))
    yield from answers.winners(everything)
    yield from answers.choices(everything)


def _compared(by_label: ByLabel) -> Iterator[tuple[str, str, Rows]]:
    for label, rows in by_label.items():
        if paired := [row for row in rows if row["pairs"] and row["baseline"] != label]:
            yield label, paired[0]["baseline"], paired


def _agreement(by_label: ByLabel) -> Iterator[str]:
    always: dict[str, list[str]] = {}
    differing = []
    several = any(row["point"].scenario.choose > 1 for rows in by_label.values() for row in rows)
    chose = "chose the same channel" + "s" * several
    for label, baseline, rows in _compared(by_label):
        pairs = _total(rows, "pairs")
        same = sum(round(row["agreement"] * row["pairs"]) for row in rows)
        if same == pairs:
            always.setdefault(baseline, []).append(label)
        else:
            differing.append(
                f"{label} {chose} as {baseline} in {same:,} of the {pairs:,} runs "
                f"that both finished{_why_different(rows, (label, baseline))}."
            )
    for baseline, labels in always.items():
        yield f"{joined(labels)} {chose} as {baseline} in every run that finished."
    yield from differing


def _why_different(rows: Rows, labels: tuple[str, str]) -> str:
    points = [row["point"] for row in rows if row["agreement"] < 1]
    protocols = [each for point in points for each in point.scenario.protocols]
    if any(each.noise for each in protocols if each.label in labels):
        return "; noise changes the sums"
    if not all(point.timeless for point in points):
        return "; the channels change with time, and the two sense at different moments"
    return ""


def _costs(by_label: ByLabel) -> Iterator[str]:
    """The price of a protocol is measured where nothing fails."""
    for label, rows in by_label.items():
        baseline = next((row["baseline"] for row in rows if row["baseline"]), label)
        if baseline == label or not any(row["messages"] for row in rows):
            continue
        if fault_free := [row for row in rows if row.get("fault_free_pairs")]:
            yield f"Without faults, {label} {_price(fault_free, baseline, 'fault_free_')}."
        elif paired := [row for row in rows if row["pairs"]]:
            mixed = " That includes the effect of the faults, which was not measured apart."
            yield f"{label} {_price(paired, baseline)}.{mixed * ('has_faults' in rows[0])}"


def _price(rows: Rows, baseline: str, prefix: str = "") -> str:
    sent = _span(rows, prefix + "bytes_ratio", number)
    took = _span(rows, prefix + "duration_ratio", _time_ratio)
    bytes_ = "the same bytes as" if sent == "1" else f"{sent} times the bytes of"
    return f"sends {bytes_} {baseline}, and takes {_as_long(took)}"


def _time_ratio(ratio: float) -> str:
    """Three digits make 1 of 1.001, so 0.999 must not read as a gain."""
    return number(1 if abs(ratio - 1) < 0.005 else ratio)


def _as_long(ratio: str) -> str:
    return "about as long" if ratio == "1" else f"{ratio} times as long"


def _slowdown(rows: Rows) -> Iterator[str]:
    if paired := [row for row in rows if row.get("fault_pairs")]:
        took = _span(paired, "fault_duration_ratio", _time_ratio)
        runs = _total(paired, "fault_pairs")
        # Protocols that the faults did not slow share a sentence, so it has no count.
        which = "runs" if took == "1" else "1 run" if runs == 1 else f"{runs:,} runs"
        yield (
            f"took {_as_long(took)} with the faults as without, in a sample of {which} "
            "that finished both ways"
        )


def _trouble(study: StoredStudy, rows: Rows) -> Iterator[str]:
    runs = _total(rows, "runs")
    for status, verb in (("failed", "failed"), ("degraded", "ended degraded")):
        if count := _total(rows, status):
            why = failures.describe(
                study.store, [row["cell"] for row in rows if row[status]], status
            )
            yield f"{verb} in {count:,} of {runs:,} runs{why}"


def _timeliness(rows: Rows) -> Iterator[str]:
    if timed := [row for row in rows if "in_time" in row]:
        deadlines = [{"deadline": row["point"].scenario.deadline} for row in timed]
        within = _span(deadlines, "deadline", format_seconds)
        success = _span(timed, "success", percent)
        interval = ""
        if len(timed) == 1:
            low, high = (percent(timed[0][f"success_{end}"]) for end in ("low", "high"))
            interval = f" (95% CI {low} to {high})"
        yield (
            f"chose {_goal(timed)} within {within} in {success} of runs{interval}, "
            f"and decided in time, rightly or not, in {_span(timed, 'in_time', percent)}"
        )


def _use(rows: Rows) -> Iterator[str]:
    if used := [row for row in rows if "throughput" in row]:
        keys = ("throughput", "oracle_throughput", "random_throughput", "collisions")
        own, oracle, anyone, collided = (_span(used, key, percent) for key in keys)
        yield (
            f"let the client transmit successfully in {own} of slots (an oracle in {oracle}, "
            f"a random choice in {anyone}), with collisions in {collided}"
        )


def _precision(rows: Rows, until: float | None) -> Iterator[str]:
    widest = max(row["correct_high"] - row["correct_low"] for row in rows) / 2
    if until and widest > until:
        yield (
            f"The runs reached their limit with the fraction correct known to within "
            f"{widest:.2%}, and not the {until:.2%} that was asked for."
        )


def _of_learning(study: StoredStudy) -> Iterator[str]:
    """Policies are ranked within each kind of guarantee, never across them."""
    yield from _old_scores(study)
    everything = [row for rows in _by_label(study).values() for row in rows]
    points = sorted({row["cell"].point for row in everything})
    for point in points if len(points) <= _POINTS_TOLD else (points[0], points[-1]):
        yield from _leaders(study, [row for row in everything if row["cell"].point == point])
    if dependent := [row for row in everything if not row["point"].timeless]:
        blind = "Regret goes by the idle fractions, and not by the slots that a policy found idle"
        if all("throughput" in row for row in dependent):
            yield f"{blind}, so policies are judged by throughput where slots may be dependent."
        else:
            yield f"{blind}. Run the experiment again to judge the policies by their throughput."
    if any(row["guarantee"].startswith("per-step") for row in everything):
        yield "A per-step guarantee covers one slot's choice, not the whole sequence of choices."


def _leaders(study: StoredStudy, rows: Rows) -> Iterator[str]:
    values = ", ".join(f"{key}={value}" for key, value in rows[0]["point"].written.items())
    by_throughput = all(row["judged_by"] == "throughput" for row in rows)
    scopes: dict[str, list[dict[str, Any]]] = {}
    for row in sorted(rows, key=lambda row: -row["throughput"] if by_throughput else row["regret"]):
        scopes.setdefault(row["guarantee"].partition(" ")[0], []).append(row)
    for scope, (row, *others) in scopes.items():
        terms = row["guarantee"].removeprefix(scope)
        if by_throughput:
            merit = f"highest mean throughput: {row['throughput']:.1%}"
            close = [each for each in others if not _gains_throughput(study, row, each)]
        else:
            merit = f"least mean regret: {number(row['regret'])}"
            close = [each for each in others if not each["regret_low"] > row["regret_high"]]
        labels = listing((each["label"] for each in close), 3)
        yield (
            f"{f'At {values}, of' if values else 'Of'} the policies with "
            f"{'no' if scope == 'none' else scope} privacy, {row['label']}{terms} has the {merit}."
            + f" The runs do not tell it apart from {labels}."
            * bool(close)
        )


def _gains_throughput(study: StoredStudy, row: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """The policies of one run meet the same channels, so the runs are compared in pairs."""
    [gain] = Pairs.of(study.store, row["cell"], other["cell"]).differences("throughput")
    return mean_interval(*gain).low > 0


def _total(rows: Rows, key: str) -> int:
    return sum(row[key] for row in rows)


def _span(rows: Rows, key: str, written: Callable[[float], str]) -> str:
    values = [row[key] for row in rows if not isnan(row[key])] or [float("nan")]
    return " to ".join(dict.fromkeys([written(min(values)), written(max(values))]))
