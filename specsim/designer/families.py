"""All the candidates of a question: those of its sweep, or else those that a search makes up."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import log

from specsim.bandits.algorithms import ALGORITHMS
from specsim.core.errors import InputError
from specsim.core.libraries import libraries
from specsim.core.registry import plugin_classes, plugin_of
from specsim.core.version import __version__
from specsim.core.yamlfile import dump_yaml
from specsim.designer.candidates import Candidate, Family
from specsim.designer.variants import completed, usual_protocols, variants
from specsim.experiment.config.errors import located
from specsim.experiment.config.overrides import RawExperiment
from specsim.experiment.config.resolved import standing_alone
from specsim.experiment.config.tree import ConfigNode, from_python
from specsim.experiment.experiment import study_keys
from specsim.experiment.recipe import Recipe, origins
from specsim.experiment.scenarios import Scenario, Selection
from specsim.experiment.sweep import Points
from specsim.protocols.base import Protocol

_BUDGET_STEP = 1.07


class SearchSpace:
    def __init__(self, raw: RawExperiment) -> None:
        study = study_keys(raw)
        if study.design is None:
            example = "design: {success: 95%, private_against: {aggregators: 2}, minimize: bytes}"
            raise raw.tree.error(("design",), f"this key is missing; add it, as in `{example}`")
        self.raw, self.name, self.question = raw, study.name, study.design
        self.description = study.description
        self.families: list[Family] = []
        self.invalid: Counter[str] = Counter()
        """How many combinations were skipped, by reason."""
        self.not_private: list[Protocol] = []
        self._points = Points(replace(raw, tree=raw.tree.without(["baseline"])))  # each runs alone
        if raw.axes:
            self._add_sweep()
        else:
            self._add_search()
        self._refuse_what_has_no_cost()

    def __len__(self) -> int:
        return sum(map(len, self.families))

    def recipe(self) -> Recipe:
        """The question as it was written, since a default that is filled in is not searched."""
        about = {"name": self.name, "description": self.description or None}
        asked = {"design": self.question.model_dump(mode="json")}
        written = self._points.base.plain()
        if not _is_given(self.raw.tree, "protocols"):
            del written["protocols"]
        yaml = dump_yaml(standing_alone(about | written | asked, self._points))
        versions = {"specsim": __version__, **libraries()}
        scenarios = [family[len(family) - 1].scenario for family in self.families]
        kinds = dict.fromkeys([*self._points.plugins, *plugin_classes(scenarios)])
        plugins = {kind: plugin_of(kind) for kind in kinds}
        return Recipe(yaml, self._points.checksums, versions, origins(plugins))

    def _at(self, index: int) -> Candidate:
        """The sweep point, still with all its protocols."""
        return self._candidate(index, self._points[index].scenario)

    def _candidate(self, index: int, scenario: Scenario) -> Candidate:
        swept, tree = self._points.written(index)
        channels = tree.entries["channels"].plain()
        return Candidate(scenario.as_selection("design"), self._points.checksums, channels, swept)

    def _add_sweep(self) -> None:
        errors: dict[int, InputError] = {}
        for index in range(len(self._points)):
            try:
                point = self._at(index)
            except InputError as error:
                errors[index] = error
                self._add_valid_protocols(index)
                continue
            for protocol in filter(self._is_private, point.scenario.protocols):
                with self._skipping():
                    self.families.append(Family(point.alone(protocol)))
        if len(errors) == len(self._points):
            raise errors[0]
        distinct: dict[object, Family] = {}
        for family in self.families:  # a swept key of one protocol repeats all the others
            distinct.setdefault((family[0].key, family[0].scenario.deadline), family)
        self.families = list(distinct.values())

    def _add_valid_protocols(self, index: int) -> None:
        """One protocol that cannot run at a point does not rule out the others there."""
        with self._skipping():
            _, tree = self._points.written(index)
            listed = tree.nearest(("protocols",))
            for entry in listed.value if isinstance(listed.value, list) else [listed]:
                with self._skipping():
                    alone = tree.with_entries({"protocols": listed.holding([entry])})
                    scenario = self._points.validated(index, alone.without(["audit"]))
                    candidate = self._candidate(index, scenario)
                    if self._is_private(candidate.protocol):
                        self.families.append(Family(candidate))

    def _add_search(self) -> None:
        base, privacy = self._base(), self.question.private_against
        tried = (variants(each, privacy, base.scenario) for each in self._written_protocols())
        protocols = [each for alike in tried for each in alike if self._is_private(each)]
        fixed = _is_given(self.raw.tree, "algorithm")
        for algorithm in [base.scenario.algorithm] if fixed else _usual_algorithms(base.scenario):
            for protocol in protocols:
                with self._skipping():
                    highest = base.changed(algorithm=algorithm).alone(protocol)
                    budgets = _budgets(highest.scenario)
                    lowest = bisect_left(budgets, True, key=partial(_is_enough, highest))
                    self.families.append(Family(highest, budgets[lowest:]))

    def _base(self) -> Candidate:
        """The experiment. The defaults of what the search chooses need not suit the rest of it."""
        try:
            return self._at(0)
        except InputError:
            privacy, (_, tree) = self.question.private_against, self._points.written(0)
            protocols = [completed(each, privacy) for each in self._written_protocols()]
            listed = _is_given(self.raw.tree, "protocols")
            for tried in [protocols] if listed else [[each] for each in protocols]:
                with suppress(InputError), located(tree):
                    changed = tree.with_entries({"protocols": from_python(tried)})
                    return self._candidate(0, self._points.validated(0, changed))
            raise

    def _written_protocols(self) -> list[dict[str, object]]:
        if not _is_given(self.raw.tree, "protocols"):
            return usual_protocols()
        entries = self._points.base.nearest(("protocols",)).plain()
        listed = entries if isinstance(entries, list) else []
        return [each if isinstance(each, dict) else {"type": each} for each in listed]

    def _is_private(self, protocol: Protocol) -> bool:
        if not (private := self.question.private_against.is_met_by(protocol.private_against)):
            self.not_private.append(protocol)
        return private

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        try:
            with located(replace(self.raw.tree, value=None, where="")):
                yield
        except InputError as error:
            # A candidate has one protocol, so its place in the list says nothing.
            self.invalid[str(error).removeprefix("protocols.0: ")] += 1

    def _refuse_what_has_no_cost(self) -> None:
        unmeasured = any(family[0].scenario.energy is None for family in self.families)
        if self.question.minimize == "energy" and unmeasured:
            key, example = ("design", "minimize"), "{transmit: 120mW, receive: 40mW, sense: 60mW}"
            problem = f"it needs the power that radios draw; add `energy: {example}`"
            raise self.raw.tree.nearest(key).error(key, problem)


def _is_given(tree: ConfigNode, key: str) -> bool:
    return key in tree.entries and tree.entries[key].value is not None


def _usual_algorithms(scenario: Selection) -> list[str]:
    """Accepting channels early only pays when several are wanted."""
    apart = {"accepts-and-rejects"} if scenario.plan.choose == 1 else set()
    return [name for name in ALGORITHMS.working() if name not in apart]


def _budgets(scenario: Selection) -> list[int]:
    """Round numbers in steps of about 7%, from one reading of each channel up to `budget`."""
    most = scenario.budget
    steps = int(log(most / scenario.plan.channels, _BUDGET_STEP))
    lower = (round(float(f"{most / _BUDGET_STEP**step:.3g}")) for step in range(1, steps + 1))
    return sorted({most, *lower})


def _is_enough(highest: Candidate, budget: int) -> bool:
    try:
        highest.changed(budget=budget).scenario.check()
    except InputError:
        return False
    return True
