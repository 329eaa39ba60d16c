"""Studies without their warnings and reports, and with the options of a `Runner`."""

from specsim import load
from specsim.study.execution import audit
from specsim.study.execution.experiment import run_experiment
from specsim.study.execution.runner import Runner


def run(experiment, *options, **named):
    loaded = load(experiment).current()
    with Runner(*options, **named) as runner:
        return run_experiment(loaded, runner)


def run_audit(experiment, *options, **named):
    with Runner(*options, **named) as runner:
        return audit.run_audit(experiment, runner)
