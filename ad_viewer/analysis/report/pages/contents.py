"""All that one report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ad_viewer.analysis.drawing.sections import Space, auto_window
from ad_viewer.analysis.findings import Findings
from ad_viewer.analysis.report.redaction import redacted
from ad_viewer.analysis.report.wording import scan_name
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visits.change import Change, PastVisit
from ad_viewer.imaging.identity import Patient
from ad_viewer.imaging.scan import Scan


@dataclass(frozen=True, eq=False)
class Contents:
    result: Result
    scan: Scan
    show_patient: bool = False
    findings: Findings | None = None
    change: Change | None = None
    history: Sequence[PastVisit] = ()

    @cached_property
    def _hidden(self) -> list[Patient]:
        """An earlier visit may be under an earlier name."""
        earlier = [self.change.earlier.patient] if self.change else []
        known = [self.scan.patient, self.result.visit.patient, *earlier]
        return [] if self.show_patient else list(dict.fromkeys(known))

    def discreet(self, words: str) -> str:
        """For whatever a person typed, at the scanner or here."""
        for patient in self._hidden:
            words = redacted(words, patient)
        return words

    @property
    def file_name(self) -> str:
        name = scan_name(self.result.scan)
        for patient in self._hidden:
            if (shown := scan_name(self.result.scan, patient)) != name:
                return shown
        return name

    @cached_property
    def aligned(self) -> Space | None:
        return Space.aligned(self.scan, self.result)

    @cached_property
    def window(self) -> tuple[float, float]:
        return auto_window(self.scan)
