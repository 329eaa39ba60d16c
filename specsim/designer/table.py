"""The table of candidates, with the reason why each lost."""

from math import inf, isnan, nan

from specsim.designer.result import RUNS_AGAINST_LUCK, Judgement, Row
from specsim.designer.search import ROUGH_RUNS, Finding, Search, at_most
from specsim.designer.trials import COST_COLUMNS
from specsim.designer.variants import SEARCHED_KEYS, describe
from specsim.study.analysis.display import as_settings


def candidate_rows(search: Search, best: Finding) -> list[Row]:
    """The cheapest comes first."""
    cost, rows = COST_COLUMNS[search.question.minimize], []
    enough = min(search.question.success, best.tally.success.value)
    for each in search.findings.values():
        rows.append(row := _row(each, *judged(each, search, best)))
        if each is not best and row["runs"] < RUNS_AGAINST_LUCK and row["success_high"] >= enough:
            row["success"] = nan
    return sorted(rows, key=lambda row: inf if isnan(row[cost]) else row[cost])


def judged(found: Finding, search: Search, best: Finding) -> tuple[Judgement, str]:
    """The verdict, and the reason for it."""
    if found.verdict:
        return found.verdict, "" if found is best else "did not pass on fresh runs"
    hits, runs, stand_in = found.expected, found.tally.runs, found.stand_in
    if stand_in and stand_in.runs >= runs and search.is_inaccurate(found):
        hits, runs = stand_in.runs - stand_in.wrong, stand_in.runs
    success = hits / runs if runs > ROUGH_RUNS else at_most(hits, runs)
    if success < search.question.success:
        return Judgement.MISSES, f"misses the target{_faults(found)}"
    if best.verdict is Judgement.WINNER and found.cost.value >= search.limit(best):
        return Judgement.PASSED_OVER, _against(found.cost.value, best.cost.value)
    if runs > ROUGH_RUNS and success < search.attempt.bar:
        return Judgement.UNCONFIRMED, f"too near the target to confirm{_faults(found)}"
    return Judgement.PASSED_OVER, f"not pursued after {found.tally.runs:,} runs"


def _faults(found: Finding) -> str:
    """The commonest comes first."""
    tally, stand_in = found.tally, found.stand_in
    accuracy = stand_in if stand_in and stand_in.runs > tally.runs else tally
    faults = [
        (accuracy.wrong / accuracy.runs, "wrong", accuracy.runs),
        (tally.late / tally.runs, "late", tally.runs),
        (tally.failed / tally.runs, "failed", tally.runs),
    ]
    seen = [f"{it} in {rate:.1%} of {runs:,} runs" for rate, it, runs in sorted(faults) if rate]
    return f": {', '.join(reversed(seen))}" if seen else ""


def _against(cost: float, least: float) -> str:
    if abs(cost - least) <= 0.005 * least:
        return "costs the same"
    if cost < least:
        return f"saves only {1 - cost / least:.0%}, so was not pursued"
    return f"costs {cost / least - 1:,.0%} more" if least else "costs more"


def _row(found: Finding, verdict: Judgement, reason: str) -> Row:
    candidate, tally = found.candidate, found.tally
    scenario, protocol = candidate.scenario, candidate.protocol
    algorithm = candidate.swept.get("algorithm", scenario.algorithm.type)
    aggregators, nodes = protocol.private_against or (None, None)
    row: Row = {**candidate.swept, "protocol": protocol.label, "type": protocol.type}
    row |= {key: getattr(protocol, key, None) for key in SEARCHED_KEYS}
    row |= {"algorithm": algorithm, "budget": scenario.budget}
    row |= {"private_against_aggregators": aggregators, "private_against_nodes": nodes}
    row |= {"verdict": str(verdict), "reason": reason, "seed": scenario.seed, "runs": tally.runs}
    row |= {"wrong": tally.wrong, "late": tally.late, "failed": tally.failed}
    for name, estimate in {"success": tally.success, **tally.costs}.items():
        ends = [name] if name == "nodes" else [name, f"{name}_low", f"{name}_high"]
        row |= zip(ends, estimate, strict=False)
    local = found.stand_in if found.stand_in and candidate.without_network() else None
    row["local_runs"], row["local_correct"] = (local.runs, local.accuracy) if local else (0, nan)
    # Candidates of one design differ only in their budgets.
    design = [describe(protocol), algorithm, as_settings(candidate.other_swept)]
    return row | {"design": ", ".join(filter(None, design))}
