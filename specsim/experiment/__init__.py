"""From YAML to one validated, immutable Experiment."""

from specsim.experiment.config.presets import locate
from specsim.experiment.experiment import Experiment
from specsim.experiment.loader import load
from specsim.experiment.points import Point
from specsim.experiment.schema import json_schema

__all__ = ["Experiment", "Point", "json_schema", "load", "locate"]
