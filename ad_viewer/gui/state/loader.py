"""Reads what the user picked, off the window's thread."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from ad_viewer.clinic.worklist.recognising import content_key
from ad_viewer.gui.state.background import Background
from ad_viewer.imaging.finding.discovery import is_dicom, search
from ad_viewer.imaging.finding.opening import Candidate, read_or_list
from ad_viewer.imaging.scan import Scan


@dataclass(frozen=True, eq=False)
class Loaded:
    source: str = field(repr=False)  # of the scan itself, where a folder was picked
    scan: Scan
    from_dicom: bool


@dataclass(frozen=True)
class Choice:
    """What was picked holds several scans."""

    candidates: list[Candidate]
    passed_over: str = ""  # what else the search met


def _read(source: str) -> Loaded | Choice:
    found = read_or_list(source, findings := search([source]))
    if isinstance(found, list):
        return Choice(found, findings.account)
    content_key(found[1])  # the worklist asks for it next, on the window's thread
    return Loaded(*found, is_dicom(found[0]))


class Loader(Background):
    """Only the newest call is answered."""

    choice_needed = Signal(object)

    def __init__(
        self, parent: QObject, done: Callable[[Loaded], object], failed: Callable[[str], object]
    ) -> None:
        """`failed` gets the cause, or nothing where the user has to choose first."""
        super().__init__(parent)
        self._done, self._failed = done, failed

    def load(self, source: str) -> None:
        self.abandon()  # a search of a huge folder must not hold up the next scan
        self.run(
            lambda: _read(source), self._take, lambda error: self._failed(str(error) or repr(error))
        )

    def _take(self, outcome: Loaded | Choice) -> None:
        if isinstance(outcome, Choice):
            self._failed("")
            self.choice_needed.emit(outcome)
        else:
            self._done(outcome)
