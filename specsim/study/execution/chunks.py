"""What a worker does. A scenario carries its loaded channels, so it needs no file."""

from collections.abc import Sequence
from time import thread_time
from typing import NamedTuple, cast

from specsim.bandits.policies import Policy
from specsim.core.errors import InputError
from specsim.core.settings import LabelledKind
from specsim.core.version import SIMULATION_VERSION, __version__
from specsim.experiment.scenarios import Learning, Scenario, Selection
from specsim.protocols.base import Protocol
from specsim.simulation import simulate
from specsim.simulation.learning import learn
from specsim.study.storage.records import Record, of_outcome, of_regret


class Chunk(NamedTuple):
    """Consecutive runs of one series."""

    scenario: Scenario
    method: LabelledKind
    series: int
    runs: range


ChunkResult = list[tuple[int, range, list[Record]]]


def play(batch: Sequence[Chunk], simulation_version: int) -> ChunkResult:
    if simulation_version != SIMULATION_VERSION:
        raise InputError(
            f"a worker has specsim {__version__}, which simulates differently; "
            "install the same version everywhere"
        )
    return [(each.series, each.runs, [_record(each, run) for run in each.runs]) for each in batch]


def _record(piece: Chunk, run: int) -> Record:
    scenario, started = piece.scenario, thread_time()
    if isinstance(scenario, Learning):
        record = of_regret(learn(scenario, cast(Policy, piece.method), run))
    else:
        outcome = simulate(cast(Selection, scenario), cast(Protocol, piece.method), run)
        record = of_outcome(outcome, scenario.spectrum.names)
    record.fields.update(version=__version__, cpu_s=thread_time() - started)
    return record
