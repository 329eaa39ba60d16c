"""Where the confidence that an algorithm states does not hold."""

from collections.abc import Iterator

from specsim.core.errors import SettingError
from specsim.experiment.features.liars import Lying


class Confidence(Lying):
    def check(self) -> None:
        super().check()
        if not self.algorithm.states_confidence:
            return
        name = self.algorithm.type
        if not self.spectrum.binary:
            message = f"{name} needs readings of idle or busy, and these channels give rewards"
            raise SettingError(f"{message}; use another algorithm", "algorithm")
        for index, protocol in enumerate(self.protocols):
            if protocol.noise:
                message = f"noise voids the confidence of {name}; remove it, or change `algorithm`"
                raise SettingError(message, "protocols", index, "noise")

    @property
    def _void(self) -> str:
        return f"warning: the confidence of {self.algorithm.type} does not hold here, because"

    def _notes_on_channels(self) -> Iterator[str]:
        yield from super()._notes_on_channels()
        if self.algorithm.states_confidence and not self.spectrum.iid:
            yield (
                f"{self._void} it needs slots that are independent and alike; "
                "a run may be `confident` and wrong more often than stated"
            )

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if not self.algorithm.states_confidence:
            return
        if self._detectors_mislead():
            yield f"{self._void} it is about what the detectors report, and they make errors"
        if any(liar.reports for liar in self.liars):
            yield f"{self._void} it is about what the users report, and some of them lie"

    def _detectors_mislead(self) -> bool:
        """Whether their errors can change which channels count as correct."""
        if self.sensing.detector.needs_space:
            return True  # the rates differ from run to run, so those of one run prove nothing
        detection, false_alarm = self.sensing.rates(self.spectrum, self.who_senses)
        errs = detection.min() < 1 or false_alarm.max() > 0
        alike = len(set(detection)) == len(set(false_alarm)) == 1 and detection[0] > false_alarm[0]
        return bool(errs and (self.tolerance or not alike))
