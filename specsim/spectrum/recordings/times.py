"""Time stamps as seconds, and the interval between sweeps."""

import math
import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from specsim.core.errors import InputError
from specsim.core.streams import Floats
from specsim.core.units import format_seconds
from specsim.spectrum.model import DEFAULT_SLOT

DAY = 86_400
UNIX_TIMES = (1e9, 2.2e9)
_SPREADSHEET_DAYS = (40_000, 50_000)  # counted from 1900: the years 2009 to 2036
_PAUSE = 10  # intervals
_STAMP = re.compile(
    r"(.{,40}?)[ T]?(?<![\d:])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?"
    r"\s*(?:([apAP])\.?[mM]|(?:GMT|UTC)?([-+])(\d\d):?(\d\d))?"
)
_WITHOUT_COLONS = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?!\d)|(?:19|20)\d\d[01]\d[0-3]\d)[-T_ ]?"
    r"([0-2]\d)([-._]?)([0-5]\d)\3([0-5]\d)(?!\d)"
)


def with_colons(text: str) -> str:
    """A stamp such as 20240305_235900 or 05.03.2024 23.59.00, with its time written as usual."""
    found = _WITHOUT_COLONS.match(text)
    return f"{found[1]} {found[2]}:{found[4]}:{found[5]}{text[found.end() :]}" if found else text


class Clock:
    """Seconds from the dates and times of one recording. Only their differences matter."""

    def __init__(self) -> None:
        self._days: dict[str, int] = {}
        self._day_first = [False, True]
        self._last = math.nan

    def stamp(self, text: str) -> float:
        """For a clock time that has its date, if any, before it in the same text."""
        if not (found := _STAMP.match(text) or _STAMP.match(with_colons(text))):
            return math.nan
        date, hours, minutes, seconds, half, sign, zone_hours, zone_minutes = found.groups()
        if date not in self._days:
            self._days[date] = self._days_after_the_first(date)
        hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
        zone = int(sign + zone_hours) * 60 + int(sign + zone_minutes) if sign else 0
        now = (hour * 60 + int(minutes) - zone) * 60 + float((seconds or "0").replace(",", "."))
        if not date and abs(now - self._last) > DAY - 7200:  # over midnight
            self._days[date] += 1 if now < self._last else -1
        self._last = now
        return self._days[date] * DAY + now

    def stamps(self, texts: list[str]) -> Floats:
        """`stamp` for many. The standard library is several times faster at those of ISO 8601."""
        if texts and _WITHOUT_COLONS.match(texts[0]):
            texts = list(map(with_colons, texts))
        with suppress(ValueError, TypeError):  # another spelling, or some with a zone and some not
            moments = list(map(datetime.fromisoformat, texts))
            if moments and not math.isnan(first := self.stamp(texts[0])):
                return np.round([first + (it - moments[0]).total_seconds() for it in moments], 6)
        return np.round(list(map(self.stamp, texts)), 6)

    def _days_after_the_first(self, date: str) -> int:
        """01/02/2024 is read in the way that keeps the first two dates closest together."""
        if not self._days:
            return 0
        first = next(iter(self._days))
        try:
            days = {it: _day(date, it) - _day(first, it) for it in self._day_first}
        except (ValueError, OverflowError):  # such as a month in another language
            return max(self._days.values()) + 1
        nearest = min(days.values(), key=abs)
        self._day_first = [it for it in days if days[it] == nearest]
        return nearest


def _day(date: str, day_first: bool) -> int:
    from dateutil import parser

    day_first = day_first and not date.strip()[:4].isdigit()
    return parser.parse(date, default=datetime(2000, 1, 1), dayfirst=day_first).toordinal()


def run_backwards(times: Floats) -> bool:
    """Whether the newest comes first."""
    steps = np.diff(times)
    return bool((steps < 0).any() and not (steps > 0).any())


def timing(times: Floats) -> tuple[Floats, float, list[str]]:
    """The seconds from the first sweep to each, which never fall; the interval; and notes."""
    steps = np.diff(times)
    steps.round(6, out=steps)
    interval = round(mean_step(steps), 6)
    if not interval:
        assumed = format_seconds(DEFAULT_SLOT)
        note = f"The file gives no interval between sweeps, so {assumed} is assumed."
        return np.arange(len(times), dtype=np.float64) * DEFAULT_SLOT, DEFAULT_SLOT, [note]
    notes = []
    if back := np.count_nonzero(steps < 0):
        notes.append(f"Times the recorder's clock went back: {back:,}. The file's order is kept.")
    if pauses := np.count_nonzero(steps > max(_PAUSE * interval, 1)):
        longest = format_seconds(np.nanmax(steps))
        notes.append(f"Pauses in the recording: {pauses:,}, of up to {longest}. A run skips them.")
    steps[~(steps >= 0)] = interval
    elapsed = np.zeros(len(times))
    np.cumsum(steps, out=elapsed[1:])
    return elapsed.round(6, out=elapsed), interval, notes


def in_days(times: Floats, step: float = 1e-3) -> bool:
    """Whether bare numbers count a spreadsheet's days: as seconds, they would rise too slowly."""
    first, last = _SPREADSHEET_DAYS
    return first < times[0] < last and 0 < mean_step(abs(np.diff(times))) < step


def in_unix(times: Floats) -> bool:
    """Whether bare numbers are Unix times: a counter of samples or nanoseconds rises faster."""
    return UNIX_TIMES[0] < times[0] < UNIX_TIMES[1] and mean_step(abs(np.diff(times))) <= DAY


def mean_step(steps: Floats) -> float:
    """The slope of time against the number of the sweep, within the unbroken stretches.

    Coarse stamps make the median step a multiple of their tick: 1 s for sweeps 0.6 s apart.
    """
    if not (steps > 0).any():
        return 0
    if (back := np.count_nonzero(steps < 0)) > max(2, len(steps) / 4):  # no clock errs so often
        raise InputError(f"its times go back {back:,} times; sort its rows or files by time")
    usual = float(np.median(steps[steps > 0]))
    unbroken = (steps >= 0) & (steps <= 1.5 * usual + min(usual, 1))
    edges = np.flatnonzero(np.diff(unbroken, prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    # A least-squares slope is the mean step, with the weight k (n + 1 - k) on step k of n.
    k = np.arange(1.0, lengths.sum() + 1) - np.repeat(lengths.cumsum() - lengths, lengths)
    slope = float(np.average(steps[unbroken], weights=k * (np.repeat(lengths, lengths) + 1 - k)))
    median = float(np.median(steps[steps >= 0], overwrite_input=True))
    if abs(slope - median) <= 0.01 * median:
        return median
    # No more figures than the stamps can tell.
    rounded = (float(f"{slope:.{figures}g}") for figures in range(1, 7))
    return next((it for it in rounded if abs(it - slope) < usual / 2 / len(k)), slope)
