"""A study of policies, which measures their regret and throughput."""

from specsim.bandits.policies import Policy
from specsim.experiment.scenarios import Learning
from specsim.simulation.learning import learn
from specsim.study.analysis.metrics import OF_POLICIES
from specsim.study.kinds.base import StudyKind, measure
from specsim.study.storage.records import Record, pack_curve

_SECONDS_PER_RUN = 7e-4
_SECONDS_PER_CHANNEL_SLOT = 8e-9


class LearningStudy(StudyKind[Learning, Policy]):
    def run(self, scenario: Learning, method: Policy, run: int) -> Record:
        regret = learn(scenario, method, run)
        return Record(
            measure(OF_POLICIES, "outcome", regret), pack_curve(regret.slots, regret.curve)
        )

    def seconds(self, scenario: Learning, method: Policy) -> float:
        slots = scenario.horizon * len(scenario.spectrum.names)
        return _SECONDS_PER_RUN + slots * _SECONDS_PER_CHANNEL_SLOT
