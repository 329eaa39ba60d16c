"""The table of candidates, with the reason why each lost."""

from collections.abc import Iterable
from math import inf, isnan, nan

from specsim.designer.result import RUNS_AGAINST_LUCK, Judgement, Row
from specsim.designer.search import Finding
from specsim.designer.trials import COST_COLUMNS
from specsim.designer.variants import describe
from specsim.experiment.config.question import Question
from specsim.study.analysis.display import as_settings

_SEARCHED_KEYS = ("threshold", "aggregators", "comparators", "secrets_per_block", "tolerate_liars")
_REASONS = {
    Judgement.ALIKE: "errs just as one that missed the target",
    Judgement.UNCONFIRMED: "did not pass on fresh runs",
}
_INACCURATE = (Judgement.MISSES, Judgement.TOO_NEAR, Judgement.ALIKE)


def candidate_rows(findings: Iterable[Finding], best: Finding, question: Question) -> list[Row]:
    """The cheapest comes first."""
    cost, rows, findings = COST_COLUMNS[question.minimize], [], list(findings)
    too_low: dict[str, int] = {}
    for each in findings:
        if each.verdict in _INACCURATE and _faults(each)[0][1] == "wrong":
            name = _name(each)
            too_low[name] = max(too_low.get(name, 0), each.candidate.scenario.budget)
    enough = min(question.success, best.tally.success.value)
    for each in findings:
        row = _row(each)
        if each is not best and row["runs"] < RUNS_AGAINST_LUCK and row["success_high"] >= enough:
            row["success"] = nan
        reason = _reason(each, best, question, too_low.get(row["design"], 0))
        rows.append(row | {"reason": "" if each is best else reason})
    return sorted(rows, key=lambda row: inf if isnan(row[cost]) else row[cost])


def _name(found: Finding) -> str:
    """Candidates of one name differ only in their budgets."""
    candidate = found.candidate
    algorithm = candidate.swept.get("algorithm", candidate.scenario.algorithm.type)
    swept = candidate.other_swept
    return ", ".join(filter(None, [describe(candidate.protocol), algorithm, as_settings(swept)]))


def _row(found: Finding) -> Row:
    candidate, tally, local, verdict = found
    scenario, protocol = candidate.scenario, candidate.protocol
    aggregators, nodes = protocol.private_against or (None, None)
    row: Row = {**candidate.swept, "protocol": protocol.label, "type": protocol.type}
    row |= {key: getattr(protocol, key, None) for key in _SEARCHED_KEYS}
    row |= {"algorithm": row.get("algorithm", scenario.algorithm.type), "budget": scenario.budget}
    row |= {"private_against_aggregators": aggregators, "private_against_nodes": nodes}
    row |= {"verdict": str(verdict), "reason": "", "seed": scenario.seed, "runs": tally.runs}
    row |= {"wrong": tally.wrong, "late": tally.late, "failed": tally.failed}
    for name, estimate in {"success": tally.success, **tally.costs}.items():
        ends = [name] if name == "nodes" else [name, f"{name}_low", f"{name}_high"]
        row |= zip(ends, estimate, strict=False)
    row["local_runs"], row["local_correct"] = (local.runs, local.accuracy) if local else (0, nan)
    return row | {"design": _name(found)}


def _faults(found: Finding) -> list[tuple[float, str, int]]:
    """The rate and the name of each, and the runs that show it. The commonest comes first."""
    tally, local = found.tally, found.local
    accuracy = local if local and local.runs > tally.runs else tally
    faults = [
        (accuracy.wrong / accuracy.runs, "wrong", accuracy.runs),
        (tally.late / tally.runs, "late", tally.runs),
        (tally.failed / tally.runs, "failed", tally.runs),
    ]
    return sorted(faults, reverse=True)


def _reason(found: Finding, best: Finding, question: Question, too_low: int) -> str:
    """`too_low` is the highest budget with which the same design was wrong too often."""
    seen = [f"{it} in {rate:.1%} of {runs:,} runs" for rate, it, runs in _faults(found) if rate]
    measured = f": {', '.join(seen)}" if seen else ""
    if found.verdict is Judgement.MISSES:
        return f"misses the target{measured}"
    if found.verdict is Judgement.TOO_NEAR:
        return f"too near the target to confirm{measured}"
    if found.verdict is Judgement.DEARER:
        own, least = (it.tally.costs[COST_COLUMNS[question.minimize]].value for it in (found, best))
        if abs(own - least) <= 0.005 * least:
            return "costs the same"
        if own < least:
            return f"saves only {1 - own / least:.0%}, so was not pursued"
        return f"costs {own / least - 1:,.0%} more" if least else "costs more"
    if found.verdict is Judgement.UNDECIDED and found.candidate.scenario.budget < too_low:
        return f"even a budget of {too_low:,} was not enough"
    return _REASONS.get(found.verdict, f"not pursued after {found.tally.runs:,} runs")
