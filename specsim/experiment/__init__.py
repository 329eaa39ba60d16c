"""From YAML to one validated, immutable Experiment."""

from specsim.experiment.config.presets import locate
from specsim.experiment.experiment import Experiment, load
from specsim.experiment.schema import json_schema
from specsim.experiment.sweep import Point

__all__ = ["Experiment", "Point", "json_schema", "load", "locate"]
