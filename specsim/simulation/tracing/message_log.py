"""Every transmission of a run as a row of CSV, written while the run is replayed."""

import csv
from collections.abc import Sequence
from functools import lru_cache
from typing import TextIO

from specsim.core.text import printable, spreadsheet_cell
from specsim.experiment.scenarios import Selection
from specsim.network.capture import Transmission
from specsim.protocols.base import Protocol
from specsim.simulation import Observer, Outcome, simulate

COLUMNS = ("sent_s", "ended_s", "round", "source", "target", "kind", "bytes", "attempt", "fate")


def write_message_log(scenario: Selection, protocol: Protocol, run: int, file: TextIO) -> Outcome:
    """Rows come in the order in which their fates are known. Rounds count from 1."""
    return simulate(scenario, protocol, run, _CsvWriter(file))


@lru_cache(maxsize=4096)
def _cell(text: str) -> str:
    return spreadsheet_cell(printable(text))


class _CsvWriter(Observer):
    def __init__(self, file: TextIO) -> None:
        self._write = csv.writer(file, lineterminator="\n").writerow
        self._write(COLUMNS)
        self._round = 0

    def on_round_start(self, time: float, round_index: int, active: Sequence[str]) -> None:
        self._round = round_index

    def on_message(self, transmission: Transmission) -> None:
        sent = transmission
        names = map(_cell, (sent.source, sent.target, sent.kind))
        number = getattr(sent.body, "round", self._round) + 1
        times = f"{sent.sent:.9f}", f"{sent.ended:.9f}"
        self._write((*times, number, *names, sent.size, sent.attempt, sent.fate))
