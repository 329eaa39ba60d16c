"""What recordings and tables share: a file, the part of it to use, and its occupancy."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from specsim.core.errors import InputError, SettingError
from specsim.core.units import FRACTION, TIME, BaseUnit, format_seconds
from specsim.spectrum.model import CHANNEL_MODELS, ChannelModel, Spectrum
from specsim.spectrum.plans import AnyPlan
from specsim.spectrum.recordings.advice import Offer, UnclearError, preview
from specsim.spectrum.recordings.formats.source import DataFile
from specsim.spectrum.recordings.occupancy.doubts import doubts
from specsim.spectrum.recordings.occupancy.grid import OccupancyGrid
from specsim.spectrum.recordings.sheet import Sheet
from specsim.spectrum.recordings.text import Encoding

_MOST_OFFERS, _MOST_TRIALS = 6, 20


def _check_position(raw: object) -> float | str:
    if str(raw).strip().endswith("%"):
        if not 0 <= (fraction := FRACTION.exact(raw)) <= 1:
            raise InputError(f"{raw} is outside the file; use 0% to 100%")
        return f"{(fraction * 100).normalize():f}%"
    if (seconds := TIME.parse(raw)) < 0:
        raise InputError(f"{raw} is before the file begins; count from its first sweep")
    return seconds


Position = Annotated[float | str, BeforeValidator(_check_position), BaseUnit("s")]


class MeasuredModel(ChannelModel):
    file: Path
    """The measurements: text, plain or compressed with gzip, bzip2 or xz."""
    plan: AnyPlan | None = None
    """A channel plan: a bundled name, a mapping or `{file: PATH}`."""
    start: Position | None = Field(None, alias="from")
    """Where the part to use begins: a time from the first sweep, or a percentage of the file."""
    until: Position | None = None
    """Where it ends."""
    encoding: Encoding | None = None
    """The encoding of the file's text, such as utf-16 or cp1252. The default is UTF-8."""

    @abstractmethod
    def _occupancy(self) -> OccupancyGrid: ...

    def occupancy(self) -> OccupancyGrid:
        """The state of each channel in each sweep."""
        try:
            return self._occupancy()
        except UnclearError as error:
            with closing(DataFile(self.file, self.encoding)) as file:
                sheet = Sheet.of(file.rows())
            shown = preview(sheet.above[-1:] + sheet.body)
            working = islice(self._working(error.offers, {}), _MOST_OFFERS)
            raise UnclearError(f"{file.path}: {error.problem}\n{shown}", working) from error

    def _working(self, offers: list[Offer], taken: Offer) -> Iterator[Offer]:
        """The offers with which the whole file is read, and the further settings that they need."""
        fields = type(self).model_fields.items()
        own = {it.alias or name: getattr(self, name) for name, it in fields}
        own = {key: value for key, value in own.items() if value is not None}
        distinct = {tuple(offer.items()): dict(offer) for offer in offers}.values()
        for offer in islice((it for it in distinct if not it.keys() & taken.keys()), _MOST_TRIALS):
            if "threshold" in own:
                offer.pop("threshold", None)
            settings = own | {**taken, **offer}
            kind = CHANNEL_MODELS.find(str(settings["type"]))
            assert issubclass(kind, MeasuredModel)
            known = {it.alias or name for name, it in kind.model_fields.items()}
            changes = {**taken, **offer} | {key: None for key in settings if key not in known}
            try:
                kind.model_validate({k: v for k, v in settings.items() if k in known})._occupancy()
            except UnclearError as error:
                yield from self._working(error.offers, changes)
            except ValueError:  # both pydantic's errors and ours
                continue
            else:
                yield changes

    def load_headroom(self) -> Spectrum:
        return self.load(headroom=True)

    def load(self, *, headroom: bool = False) -> Spectrum:
        grid = self.occupancy()
        spectrum = grid.spectrum(headroom=headroom)
        return replace(spectrum, notes=(*spectrum.notes, *doubts(grid)))

    def part(self, sweeps: int, time_of: Callable[[int], float]) -> range:
        """The sweeps between `from` and `until`, given the seconds from the first to each."""

        def sweep(position: float | str) -> int:
            if isinstance(position, str):
                return int(FRACTION.exact(position) * sweeps)
            return bisect_left(range(sweeps), position - 1e-7, key=time_of)

        end = sweeps if self.until is None else sweep(self.until)
        part = range(sweep(self.start or 0), end)
        if not part:
            last = f"the last is {format_seconds(time_of(sweeps - 1))} after the first"
            key = "until" if self.start is None else "from"
            raise SettingError(f"no sweep lies between `from` and `until`; {last}", key)
        return part
