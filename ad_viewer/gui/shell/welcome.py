"""The page without a scan: the sample, recent files, and why the last file did not open."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout

from ad_viewer.gui.shell.recent import Recent
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import button, plain_label, plain_tooltip
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.runtime.files import RESOURCES

ICON = RESOURCES / "icon.png"
_SHOWN_RECENT = 5


class Welcome(Panel):
    def __init__(self, session: Session, recent: Recent, run: Callable[[str], object]) -> None:
        """`run` carries out a command by its name."""
        super().__init__(session.changed, session.identity_switched)
        self._session, self._recent = session, recent
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICON)).pixmap(104, 104))
        self.sample = button("Try the sample scan", partial(run, "sample"), "primary")
        self.open_file = button("Open a scan…", partial(run, "open"))
        self.open_folder = button("Open a DICOM folder…", partial(run, "open_folder"))
        self.search = button("Search the archive…", partial(run, "search"))
        self.worklist = button("Worklist…", partial(run, "worklist"))
        choices = QHBoxLayout()
        choices.addStretch()
        for choice in (self.sample, self.open_file, self.open_folder, self.search, self.worklist):
            choice.setMinimumSize(150, 40)
            choices.addWidget(choice)
        choices.addStretch()
        self.message = plain_label(role="error")
        self._recent_heading = plain_label("Recent", "heading")
        self.recent_links = [
            button("", partial(self._open_recent, row), "link") for row in range(_SHOWN_RECENT)
        ]

        column = QVBoxLayout(self)
        column.setContentsMargins(20, 10, 20, 10)
        column.addStretch(3)
        self._add(column, logo, plain_label("AD Viewer", "title"))
        purpose = "Browse a brain MRI, and see what an ensemble of networks makes of it."
        self._add(column, plain_label(purpose))
        column.addSpacing(20)
        column.addLayout(choices)
        formats = "or drop a file, folder or zip here: DICOM, NIfTI, MGZ, NRRD, MHA, PNG or JPEG"
        self._add(column, plain_label(formats, "muted"))
        column.addSpacing(14)
        self._add(column, self.message, self._recent_heading)
        for link in self.recent_links:
            column.addWidget(link, alignment=Qt.AlignmentFlag.AlignHCenter)
        column.addStretch(4)
        self.setFocusProxy(self.sample)

    @staticmethod
    def _add(column: QVBoxLayout, *labels: QLabel) -> None:
        for label in labels:
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            column.addWidget(label)

    def _open_recent(self, row: int) -> None:
        self._session.open(self._recent.sources[row])

    def refresh(self) -> None:
        failure, hidden = self._session.failure, self._session.identity_hidden
        self.message.setText(failure and f"{failure}\n")
        recent = list(self._recent.titles(hidden).items())
        self._recent_heading.setVisible(bool(recent))
        for row, link in enumerate(self.recent_links):
            link.setVisible(row < len(recent))
            source, title = recent[row] if row < len(recent) else ("", "")
            link.setText(title)
            link.setToolTip("" if hidden else plain_tooltip(source))
