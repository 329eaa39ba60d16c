"""A study of policies, which measures their regret and throughput."""

from collections.abc import Sequence

from specsim.bandits.policies import Policy
from specsim.experiment.scenarios import Learning
from specsim.simulation.learning import learn
from specsim.study.analysis import display, findings, summary
from specsim.study.analysis.stored_study import StoredStudy, StudyKind
from specsim.study.storage.records import LEARNING_FIELDS, Record, pack_curve

_SECONDS_PER_RUN = 7e-4
_SECONDS_PER_CHANNEL_SLOT = 8e-9


class LearningStudy(StudyKind[Learning, Policy]):
    details = ("curve",)
    summarise = staticmethod(summary.of_learning)
    columns = staticmethod(display.learning_columns)
    findings = staticmethod(findings.of_learning)

    def run(self, scenario: Learning, method: Policy, run: int) -> Record:
        regret = learn(scenario, method, run)
        fields = {name: getattr(regret, name) for name in ("regret", "throughput", "guarantee")}
        return Record(fields, pack_curve(regret.slots, regret.curve))

    def seconds(self, scenario: Learning, method: Policy) -> float:
        slots = scenario.horizon * len(scenario.spectrum.names)
        return _SECONDS_PER_RUN + slots * _SECONDS_PER_CHANNEL_SLOT

    def fields(self, study: StoredStudy) -> Sequence[str]:
        return LEARNING_FIELDS
