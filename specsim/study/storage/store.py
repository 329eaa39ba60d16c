"""`results.sqlite`. A series is the runs of one protocol or policy under one set of settings.

The stored runs of a series are always numbered from 0 without a gap, and never change. The
scores of an audit are a series too, one for each protocol and training of its attackers.
"""

import json
import os
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from specsim.core.errors import InputError
from specsim.core.version import __version__
from specsim.study.storage.records import Cell, Record

STORE_NAME = "results.sqlite"
_APPLICATION_ID = 0x53504543  # "SPEC"
_BUSY_SECONDS = 600

FORMAT = 3
"""`older_formats` reads the others. A new metric needs none, since `Store.add` adds its column."""

_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE series (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
CREATE TABLE points (point INTEGER PRIMARY KEY, description BLOB NOT NULL);
CREATE TABLE cells (point INTEGER, label TEXT, series INTEGER, runs INTEGER, baseline INTEGER);
CREATE TABLE runs (
    series INTEGER, run INTEGER, version TEXT, status TEXT, reason TEXT, chosen TEXT,
    best TEXT, correct INTEGER, regret REAL, rejected TEXT, matches_plain INTEGER,
    pulls INTEGER, rounds INTEGER, nodes INTEGER, duration_s REAL, sensing_s REAL,
    messages INTEGER, retransmissions INTEGER, bytes INTEGER, cpu_s REAL, compute_s REAL,
    liars TEXT, throughput REAL, collisions REAL, no_channel_s REAL, oracle_throughput REAL,
    oracle_collisions REAL, random_throughput REAL, random_collisions REAL,
    selections INTEGER, failed_selections INTEGER, guarantee TEXT, energy_j REAL, cause TEXT,
    selected TEXT, confident INTEGER, best_idle REAL, best_ties INTEGER, libraries TEXT,
    fault_free_duration_s REAL, fault_free_messages INTEGER, fault_free_bytes INTEGER,
    PRIMARY KEY (series, run)
);
CREATE TABLE details (
    series INTEGER, run INTEGER, rounds BLOB, rejections BLOB, costs BLOB, curve BLOB,
    scores BLOB, energy BLOB,
    PRIMARY KEY (series, run)
);
CREATE TABLE traces (series INTEGER, run INTEGER, trace BLOB, PRIMARY KEY (series, run))
"""


def address_of(path: PurePath) -> str:
    """Unlike `as_uri`, it keeps a Windows server in the path, since SQLite takes no host."""
    return "file:///" + quote(os.fsencode(path.as_posix()), safe="/:").removeprefix("/")


class Store:
    """Without a path it is a temporary file, which goes when the last reference does."""

    def __init__(self, path: Path | None = None, create: bool = False) -> None:
        self.path = path
        self._columns: dict[str, frozenset[str]] = {}
        address = f"{address_of(path.absolute())}?mode={'rwc' if create else 'rw'}" if path else ""
        with self._explained():
            self._db = sqlite3.connect(
                address,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        self.close = weakref.finalize(self, self._db.close)
        try:
            with self.transaction(writing=False):
                self._format = self._checked_format()
        except InputError:
            self.close()  # Windows cannot replace a file that is open
            raise
        if self._format < FORMAT and (create or path is None):
            self._create()

    def _checked_format(self) -> int:
        format_: int = self._value("PRAGMA user_version")
        blank = not self._value("SELECT count(*) FROM sqlite_master")
        if not blank and self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(f"{self.path} was not written by specsim")
        if format_ > FORMAT:
            raise InputError(
                f"{self.path} has format {format_}, and specsim {__version__} reads up to "
                f"{FORMAT}; upgrade specsim"
            )
        # SQLite reads what is missing from the last page as zeros, without a word.
        length = self._value("PRAGMA page_count") * self._value("PRAGMA page_size")
        if self.path and self.path.stat().st_size < length:
            raise InputError(f"{self.path} is damaged: its end is cut off")
        return format_

    def _create(self) -> None:
        """An older store gets here only if it shows no study, and its tables will do."""
        with self.transaction():
            for statement in () if self._format else _TABLES.split(";"):
                self.execute(statement)
            self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {FORMAT}")
        self._format = FORMAT

    @contextmanager
    def _explained(self) -> Iterator[None]:
        where = self.path or "the temporary store"
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise InputError(f"{where} is damaged: {error}") from error
            if code > sqlite3.SQLITE_ERROR and isinstance(error, sqlite3.OperationalError):
                raise OSError(f"{where}: {error}") from error
            raise

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writing else "BEGIN DEFERRED")
            yield

    def execute(self, statement: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._db.execute(statement, values).fetchall()

    def rows(self, query: str, *values: Any) -> Iterator[Any]:
        """One at a time, so that memory does not grow with the runs."""
        with self._explained():
            cursor = self._db.execute(query, values)
            while some := cursor.fetchmany(64):
                yield from some

    def _value(self, query: str, *values: Any) -> Any:
        found = self.execute(query, *values)
        return found[0][0] if found else None

    def fact(self, name: str) -> Any:
        query = "SELECT json FROM facts WHERE name = ?"
        return json.loads((self._format and self._value(query, name)) or "null")

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def series(self, digest: str) -> int:
        self.execute("INSERT OR IGNORE INTO series (digest) VALUES (?)", digest)
        return int(self._value("SELECT id FROM series WHERE digest = ?", digest))

    def count(self, series: int) -> int:
        return self._value("SELECT max(run) + 1 FROM runs WHERE series = ?", series) or 0

    def add(self, series: int, runs: range, records: Sequence[Record]) -> None:
        """Call it inside a transaction, so that a run is stored whole or not at all."""
        fields, details, traces = zip(*records, strict=True)
        for run, trace in zip(runs, traces, strict=True):
            if trace:
                self.add_trace(series, run, trace)
        for table, parts in (("runs", fields), ("details", details)):
            names = list(parts[0])
            for name in sorted(set(names) - self.columns(table)):
                self.execute(f"ALTER TABLE {table} ADD COLUMN {name}")
                self._columns.clear()
            columns, marks = ", ".join(["series", "run", *names]), ", ?" * len(names)
            rows = ((series, run, *part.values()) for run, part in zip(runs, parts, strict=True))
            self._db.executemany(f"INSERT INTO {table} ({columns}) VALUES (?, ?{marks})", rows)

    def columns(self, table: str) -> frozenset[str]:
        if table not in self._columns:
            found = self.execute(f"PRAGMA table_info({table})")
            self._columns[table] = frozenset(name for _, name, *_ in found)
        return self._columns[table]

    def details(self, cell: Cell, *names: str) -> Iterator[Any]:
        """Of each of the cell's runs that has the last of these, in order."""
        if names[-1] not in self.columns("details"):
            return iter(())
        runs = f"details WHERE series = ? AND run < ? AND {names[-1]} IS NOT NULL ORDER BY run"
        return self.rows(f"SELECT {', '.join(names)} FROM {runs}", cell.series, cell.runs)

    def cells(self) -> list[Cell]:
        return [Cell(*row) for row in self.rows("SELECT * FROM cells ORDER BY rowid")]

    def set_cells(self, cells: Iterable[Cell]) -> None:
        self.execute("DELETE FROM cells")
        self._db.executemany("INSERT INTO cells VALUES (?, ?, ?, ?, ?)", cells)

    def trace(self, series: int, run: int) -> bytes:
        """It is empty if the run has not been traced."""
        query = "SELECT trace FROM traces WHERE series = ? AND run = ?"
        return self._value(query, series, run) or b""

    def add_trace(self, series: int, run: int, trace: bytes) -> None:
        self.execute("INSERT INTO traces VALUES (?, ?, ?)", series, run, trace)
