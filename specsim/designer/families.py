"""All the candidates of a question: those of its sweep, or else those that a search makes up."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import log

from pydantic import ValidationError

from specsim.bandits.algorithms import ALGORITHMS
from specsim.core.errors import InputError
from specsim.core.libraries import libraries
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
from specsim.experiment.scenarios import Selection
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
        self.invalid: Counter[str] = Counter()
        """How many combinations were skipped, by reason."""
        self.not_private: list[Protocol] = []
        # Each protocol runs alone, so there is no other for these keys to name.
        self._points = Points(replace(raw, tree=raw.tree.without(["baseline", "audit"])))
        self._lists_protocols = "protocols" in raw.tree.given()
        self.families = self._swept() if raw.axes else list(self._searched())
        unmeasured = any(family.highest.scenario.energy is None for family in self.families)
        if self.question.minimize == "energy" and unmeasured:
            key, example = ("design", "minimize"), "{transmit: 120mW, receive: 40mW, sense: 60mW}"
            problem = f"it needs the power that radios draw; add `energy: {example}`"
            raise raw.tree.nearest(key).error(key, problem)

    def __len__(self) -> int:
        return sum(map(len, self.families))

    def recipe(self) -> Recipe:
        """The question as it was written, since a default that is filled in is not searched."""
        about = {"name": self.name, "description": self.description or None}
        asked = {"design": self.question.model_dump(mode="json")}
        written = self._points.base.without([] if self._lists_protocols else ["protocols"])
        yaml = dump_yaml(standing_alone(about | written.plain() | asked, self._points))
        for family in self.families:
            self._points.note_plugins(family.highest.scenario)
        versions = {"specsim": __version__, **libraries()}
        return Recipe(yaml, self._points.checksums, versions, origins(self._points.plugins))

    def _at(self, index: int, protocols: list[ConfigNode] | None = None) -> Candidate:
        """The sweep point, with all its own protocols or else with these."""
        swept, tree = self._points.written(index)
        if protocols is None:
            scenario = self._points[index].scenario
        else:
            changed = tree.with_entries({"protocols": tree.holding(protocols)})
            scenario = self._points.validated(index, changed)
        return Candidate(scenario.as_selection("design"), self._points, index, swept)

    def _swept(self) -> list[Family]:
        candidates, errors = list[Candidate](), []
        for index in range(len(self._points)):
            try:
                point = self._at(index)
            except InputError as error:
                errors.append(error)
                candidates += self._valid_alone(index)
                continue
            for protocol in filter(self._is_private, point.scenario.protocols):
                with self._skipping():
                    candidates.append(point.alone(protocol))
        if len(errors) == len(self._points):
            raise errors[0]
        distinct: dict[object, Candidate] = {}
        for each in candidates:  # a swept key of one protocol repeats all the others
            distinct.setdefault((each.key, each.scenario.deadline), each)
        return list(map(Family, distinct.values()))

    def _valid_alone(self, index: int) -> Iterator[Candidate]:
        """One protocol that cannot run at a point does not rule out the others there."""
        with self._skipping():
            listed = self._points.written(index)[1].nearest(("protocols",))
            for entry in listed.items or [listed]:
                with self._skipping():
                    if self._is_private((candidate := self._at(index, [entry])).protocol):
                        yield candidate

    def _searched(self) -> Iterator[Family]:
        base, privacy = self._base(), self.question.private_against
        tried = (variants(each, privacy, base.scenario) for each in self._written_protocols())
        protocols = [each for alike in tried for each in alike if self._is_private(each)]
        fixed = "algorithm" in self.raw.tree.given()
        for algorithm in [base.scenario.algorithm] if fixed else _usual_algorithms(base.scenario):
            for protocol in protocols:
                with self._skipping():
                    highest = base.changed(algorithm=algorithm).alone(protocol)
                    yield Family(highest, _budgets(highest))

    def _base(self) -> Candidate:
        """The experiment. The defaults of what the search chooses need not suit the rest of it."""
        try:
            return self._at(0)
        except InputError:
            privacy = self.question.private_against
            nodes = [from_python(completed(each, privacy)) for each in self._written_protocols()]
            for protocols in [nodes] if self._lists_protocols else [[each] for each in nodes]:
                with suppress(InputError, ValidationError):
                    return self._at(0, protocols)
            raise

    def _written_protocols(self) -> list[dict[str, object]]:
        if not self._lists_protocols:
            return usual_protocols()
        listed = self._points.base.nearest(("protocols",)).items
        return [each.plain() if each.entries else {"type": each.value} for each in listed]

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


def _usual_algorithms(scenario: Selection) -> list[str]:
    """Accepting channels early only pays when several are wanted."""
    apart = {"accepts-and-rejects"} if scenario.plan.choose == 1 else set()
    return [name for name in ALGORITHMS.working() if name not in apart]


def _budgets(highest: Candidate) -> list[int]:
    """Round numbers in steps of about 7%, from the least that it can run with up to `budget`."""

    def is_enough(budget: int) -> bool:
        try:
            highest.changed(budget=budget).scenario.check()
        except InputError:
            return False
        return True

    most = highest.scenario.budget
    steps = int(log(most / highest.scenario.plan.channels, _BUDGET_STEP))
    lower = (round(float(f"{most / _BUDGET_STEP**step:.3g}")) for step in range(1, steps + 1))
    budgets = sorted({most, *lower})
    return budgets[bisect_left(budgets, True, key=is_enough) :]
