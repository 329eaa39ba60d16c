"""What a search found, in sentences."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from specsim.core.errors import listing
from specsim.core.units import format_seconds
from specsim.designer.candidates import Candidate
from specsim.designer.families import SearchSpace
from specsim.designer.result import Judgement
from specsim.designer.search import WORTH_SAVING, Finding, Search
from specsim.designer.table import judged
from specsim.designer.trials import COST_COLUMNS, Trials
from specsim.experiment.config.question import Question
from specsim.experiment.scenarios import Selection
from specsim.network.names import matches
from specsim.spectrum.models.periodic import Periodic
from specsim.study.analysis import failures
from specsim.study.analysis.caveats import wrapped_round
from specsim.study.analysis.choice import chance_on_the_air
from specsim.study.analysis.display import joined
from specsim.study.analysis.metrics import OF_PROTOCOLS

_MOST_SENTENCES = 5
_MOST_REASONS = 3
_ROUNDING = 1e-9
_COSTS = {
    "bytes": ("sends {}", "fewest bytes"),
    "duration": ("takes {}", "shortest duration"),
    "energy": ("spends {}", "least energy"),
    "nodes": ("has {} nodes", "fewest nodes"),
}
_TOO_NEAR = "but by too little for {:,} runs to confirm; raise `design.max_runs`."


def explain(
    space: SearchSpace, search: Search, trials: Trials, answer: Finding | None
) -> dict[str, Any]:
    """The fields of an `Answer` that are text."""
    (_, best), goal = _COSTS[space.question.minimize], _goal(space.question, answer)
    caveats: list[Iterable[str]] = []
    if answer is None:
        findings = list(_no_candidate(space))
    else:
        candidate = answer.candidate
        if answer.verdict is Judgement.WINNER:
            findings = list(_winner(search, answer, goal, best))
            caveats.append(_near_misses(search, answer))
        else:
            findings = [*_closest(space.question, answer, goal), *_limits(trials, answer)]
        caveats += [_beyond_the_file(candidate.scenario), _cautions(space.question, candidate)]
        sample = trials.sample(candidate, answer.tally.runs)
        caveats.append(wrapped_round([(sample, candidate.scenario.spectrum.length)]))
    return {
        "asked": f"Which design has the {best}, of those that are {goal}?",
        "findings": findings[:_MOST_SENTENCES],
        "caveats": list(filter(None, map(" ".join, [findings[_MOST_SENTENCES:], *caveats]))),
        "effort": " ".join(_effort(space, search, trials)),
    }


def _percent(fraction: float) -> str:
    """With digits enough to tell 94.96% from 95%."""
    return f"{100 * fraction:.{4 if fraction < 0.99 else 5}g}%"


def _goal(question: Question, found: Finding | None) -> str:
    deadline, privacy = found and found.candidate.scenario.deadline, str(question.private_against)
    within = f" within {format_seconds(deadline)}" if deadline else ""
    goal = f"correct{within} in {_percent(question.success)} of runs"
    return f"{goal}, and private against {privacy}" if privacy else goal


def _costs(found: Finding) -> str:
    said = []
    for name, column in COST_COLUMNS.items():
        if (cost := found.tally.costs.get(column)) and cost.value >= 0:
            said.append(_COSTS[name][0].format(OF_PROTOCOLS[column].unit.write(cost.value)))
    return f"On average it {joined(said)}."


def _winner(search: Search, found: Finding, goal: str, best: str) -> Iterator[str]:
    yield f"The winner is {found.candidate}."
    yield f"Of the designs found to be {goal}, it has the {best}."
    yield _costs(found)
    hits, runs = found.tally.successes, found.tally.runs
    yield (
        f"It succeeded in {hits:,} of {runs:,} fresh runs, so its success is at least "
        f"{_percent(search.attempt.lower_limit(hits, runs))}, with a confidence of 97.5%."
    )


def _near_misses(search: Search, winner: Finding) -> Iterator[str]:
    """The margin that a confirmation needs can cost far more than what is not worth saving."""
    costs = [
        each.cost.value
        for each in search.findings.values()
        if judged(each, search, winner)[0] is Judgement.UNCONFIRMED
        and each.expected / each.tally.runs >= search.question.success
    ]
    cost, advice = winner.cost.value, _TOO_NEAR.format(search.question.most_runs)
    if (least := min(costs, default=cost)) < (1 - WORTH_SAVING) * cost:
        saving = 1 - least / cost
        yield f"Designs that cost up to {saving:.0%} less may meet the target too, {advice}"


def _closest(question: Question, found: Finding, goal: str) -> Iterator[str]:
    success = found.tally.success
    yield f"No design was found to be {goal}."
    yield (
        f"The closest is {found.candidate}, which succeeded in {success.value:.1%} of "
        f"{found.tally.runs:,} fresh runs (95% CI {success.low:.1%} to {success.high:.1%})."
    )
    yield _costs(found)
    if success.high >= question.success:
        yield f"It may meet the target, {_TOO_NEAR.format(question.most_runs)}"


def _limits(trials: Trials, found: Finding) -> Iterator[str]:
    """The commonest kind of miss comes first."""
    tally, scenario = found.tally, found.candidate.scenario
    degraded = trials.sample(found.candidate, tally.runs).with_status("degraded").count()
    cells = [trials.cell(found.candidate, tally.runs)]
    misses = [
        (tally.failed, "failed", "failed"),
        (tally.wrong, "chose wrongly", None),
        (tally.late, "was late", None),
    ]
    misses = [*sorted(misses, reverse=True), (degraded, "was degraded", "degraded")]
    for count, words, status in misses:
        if count:
            why = failures.describe(trials.store, cells, status) if status else ""
            yield f"It {words} in {count / tally.runs:.1%} of runs{why}."
    yield from _single_points_of_failure(found.candidate)
    if tally.wrong > max(tally.failed, degraded, tally.runs - tally.successes - tally.wrong):
        yield _against_wrong_choices(scenario)


def _against_wrong_choices(scenario: Selection) -> str:
    """More readings mend only the errors of chance."""
    biases = {
        "some nodes lie": scenario.liars,
        "the best channel changes over time": scenario.spectrum.drifts,
        "a user may not hear a transmitter from its place": scenario.sensing.detector.needs_space,
        "the detectors make a worse channel look as good or better": _detectors_misrank(scenario),
        "the users do not use all the table's receivers alike": any(
            len(team) % scenario.spectrum.receivers for team in scenario.plan.teams
        ),
        "the slots may keep in step with the period": isinstance(scenario.channels, Periodic),
    }
    if causes := [cause for cause, applies in biases.items() if applies]:
        return f"More readings may not help, since {joined(causes)}."
    surer = " and the algorithm's `confidence`" if scenario.algorithm.states_confidence else ""
    longer = ", and `deadline` to leave time for it" if scenario.deadline else ""
    return f"More readings would help: raise `budget`{surer}{longer}, or allow a `tolerance`."


def _detectors_misrank(scenario: Selection) -> bool:
    """Whether a wrong channel could be chosen even after endless readings."""
    assignment = scenario.who_senses
    means, place = scenario.spectrum.means, -scenario.plan.choose
    if scenario.sensing.detector.needs_space or not scenario.spectrum.binary:
        return False
    detection, false_alarm = scenario.sensing.rates(scenario.spectrum, assignment)
    idle = means[assignment.channel_of]
    reads_idle = idle * (1 - false_alarm) + (1 - idle) * (1 - detection)
    fuse = np.median if scenario.plan.median else np.mean
    looks = np.array([fuse(reads_idle[team]) for team in assignment.sensors_of])
    wrong = means < np.sort(means)[place] - scenario.shortfall - _ROUNDING
    return bool((looks[wrong] >= np.sort(looks)[place] - _ROUNDING).any())


def _single_points_of_failure(candidate: Candidate) -> Iterator[str]:
    """No choice of protocol makes up for the client, or for the one user of the best channel."""
    scenario, spectrum = candidate.scenario, candidate.scenario.spectrum
    needed = {"client": "The client"}
    best = int(spectrum.means.argmax())
    rivals = (spectrum.means >= spectrum.means[best] - scenario.shortfall).sum() - 1
    user, *team_mates = scenario.plan.teams[best]
    if not (team_mates or rivals or spectrum.drifts):
        needed[user] = f"The only radio of the best channel ({user}, on {spectrum.names[best]})"
    for outage in scenario.outages:
        lasting = not outage.start and outage.until is None and outage.count is None
        for node, subject in needed.items():
            if lasting and outage.fraction_up < 1 and matches(node, outage.node or ()):
                yield f"{subject} is down {_percent(1 - outage.fraction_up)} of the time."


def _beyond_the_file(scenario: Selection) -> Iterator[str]:
    spectrum = scenario.spectrum
    if spectrum.evidence:
        yield "Success means finding the best channel of this file, which may be the best by luck."
        means, best = spectrum.means.tolist(), int(spectrum.means.argmax())
        yield chance_on_the_air(
            spectrum.evidence, spectrum.names, means, best, binary=spectrum.binary
        )


def _cautions(question: Question, candidate: Candidate) -> Iterator[str]:
    protocol, privacy = candidate.protocol, str(question.private_against)
    if privacy and not (protocol.private_against and protocol.private_against.nodes):
        hidden = getattr(protocol, "hide_rejections", False)
        ranking = "" if hidden else ", and the client or server learns how they rank"
        yield (
            f"Whoever compares the sums still sees them{ranking}; "
            "to rule that out, ask for `private_against: {nodes: ...}`."
        )
    if privacy and not getattr(protocol, "cover_traffic", True):
        yield (
            "With `cover_traffic: false` the sums stay private, but one aggregator or an "
            "eavesdropper sees which channels are rejected, and so nearly the choice."
        )
    if privacy and protocol.noise:
        yield "Its `noise` hides single readings, not sums, and counts for nothing here."
    if candidate.scenario.use:
        yield "Its success and costs are those of the first selection, and not of all of `use`."
    if candidate.unmatched:
        names = listing(f"'{name}'" for name in dict.fromkeys(candidate.unmatched))
        yield f"None of its nodes matches {names}, so what is said of those is left out."


def _no_candidate(space: SearchSpace) -> Iterator[str]:
    privacy = space.question.private_against
    if space.invalid:
        yield "No candidate that is private enough can run with these settings."
    else:
        yield f"No candidate is private against {privacy}."
    if declared := [each for each in space.not_private if each.private_against]:
        key = "nodes" if privacy.nodes else "aggregators"
        closest = max(declared, key=lambda each: getattr(each.private_against, key))
        most = getattr(closest.private_against, key)
        yield f"Of the others, the closest is {closest.label}, with `{key}: {most}`."
    if privacy.nodes and not space.invalid:
        yield "Of the built-in protocols, only `blind` keeps the sums from every node."


def _effort(space: SearchSpace, search: Search, trials: Trials) -> Iterator[str]:
    if space.families:
        tried = f"{len(search.findings):,} of {len(space):,} candidates"
        yield f"The search tried {tried}, in {trials.runner.runs:,} runs."
        if space.question.minimize != "nodes":
            yield f"It does not pursue savings of less than {WORTH_SAVING:.0%}."
    if space.raw.axes:
        yield "With a `sweep`, it varies only what is swept, and not m, N or the budget by itself."
    if refuted := sum(each.verdict is Judgement.UNCONFIRMED for each in search.findings.values()):
        yield f"{refuted} looked good enough at first, and did not pass on fresh runs."
    if space.not_private:
        labels = listing(dict.fromkeys(each.label for each in space.not_private))
        yield f"Skipped as not private enough: {len(space.not_private):,} ({labels})."
    if any(each.noise for each in space.not_private):
        yield "`noise` does not count towards that, since it hides single readings and not sums."
    if space.invalid:
        reasons = space.invalid.most_common(_MOST_REASONS)
        yield f"Skipped as invalid: {space.invalid.total():,}."
        yield from (f"The reason for {count:,}: {reason.rstrip('.')}." for reason, count in reasons)
