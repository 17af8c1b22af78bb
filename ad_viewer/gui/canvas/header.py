"""Whose scan is on show and when it was taken, and why another one did not open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QSizePolicy

from ad_viewer.gui.state.captions import file_name, patient_caption, study_caption
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import button, plain_label, plain_tooltip, show_text

_KEPT = "The previous scan is still on show."


class ScanHeader(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.who, self.when = plain_label(role="strong"), plain_label(role="muted")
        self.failure = plain_label(role="error")
        self.dismiss = button("Dismiss", session.dismiss_failure, "link")
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 3, 8, 3)
        grid.setVerticalSpacing(0)
        for label in (self.who, self.when, self.failure):  # no name may widen the window
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.when.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        grid.addWidget(self.who, 0, 0)
        grid.addWidget(self.when, 0, 1, 1, 2)
        grid.addWidget(self.failure, 1, 0, 1, 2)
        grid.addWidget(self.dismiss, 1, 2)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        session.changed.connect(self._refresh)
        session.view.space_changed.connect(self._refresh)
        session.identity_switched.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session, scan = self._session, self._session.view.scan
        source, hidden = session.source or "", session.identity_hidden
        self.who.setText(patient_caption(scan.patient, source, hidden) if scan else "")
        self.who.setToolTip(plain_tooltip(source) if scan and not hidden else "")
        self.when.setText(study_caption(scan.study, scan.patient, hidden) if scan else "")
        other = session.view.companion
        if other and not (hidden or other.scan.study.uid):  # no header vouches for it
            self.when.setText(f"Beside it: {file_name(other.source)}")
        show_text(self.failure, session.failure and f"{session.failure} {_KEPT}")
        self.dismiss.setVisible(bool(session.failure))
