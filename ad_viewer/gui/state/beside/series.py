"""Another series of the same study, such as a FLAIR, beside the T1."""

from PySide6.QtCore import QObject, Signal

from ad_viewer.analysis.drawing.sections import Space, auto_window
from ad_viewer.gui.state.beside.companion import Companion
from ad_viewer.gui.state.captions import series_caption
from ad_viewer.gui.state.loader import Loaded, Loader
from ad_viewer.gui.state.view_state import ViewState


class OtherSeries(QObject):
    refused = Signal(str)  # why

    def __init__(self, view: ViewState) -> None:
        super().__init__(view)
        self._view = view
        self.loader = Loader(self, self._show, self._refuse)
        self.companion: Companion | None = None

    def close(self) -> None:
        self.loader.abandon()
        if self.companion and self._view.companion is self.companion:
            self._view.set_companion(None)
        self.companion = None

    def _refuse(self, why: str) -> None:
        if why:
            self.refused.emit(why)

    def _show(self, loaded: Loaded) -> None:
        from ad_viewer.analysis.visits.beside import acquired_plane, why_not_same_study

        scan, other = self._view.scan, loaded.scan
        assert scan
        if why := why_not_same_study(scan, other):
            return self._refuse(why)
        # The titles end up in key images, so they never name the patient.
        mine, its = (series_caption(x.study, x.patient, hidden=True) for x in (scan, other))
        self.companion = Companion(
            other,
            loaded.source,
            (f"{mine or 'The open scan'}, resliced", its or "Other series"),
            own_window=auto_window(other),
            slices=Space(scan, other.grid),
            plane=acquired_plane(other),
        )
        self._view.show_pair(self.companion)
