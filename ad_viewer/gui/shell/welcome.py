"""The page without a scan: the sample, recent files, and why the last file did not open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHBoxLayout, QLabel, QVBoxLayout

from ad_viewer.gui.shell.recent import Recent, menu_text
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import button, plain_label, plain_tooltip
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.runtime.files import RESOURCES

ICON = RESOURCES / "icon.png"
_SHOWN_RECENT = 5


class Welcome(Panel):
    def __init__(self, session: Session, recent: Recent, run: Callable[[str], object]) -> None:
        """`run` carries out a command by its name."""
        super().__init__(session.changed)
        self._session, self._recent = session, recent
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICON)).pixmap(104, 104))
        self.sample = button("Try the sample scan", partial(run, "sample"), "primary")
        self.open_file = button("Open a scan…", partial(run, "open"))
        self.open_folder = button("Open a DICOM folder…", partial(run, "open_folder"))
        choices = QHBoxLayout()
        choices.addStretch()
        for choice in (self.sample, self.open_file, self.open_folder):
            choice.setMinimumSize(180, 40)
            choices.addWidget(choice)
        choices.addStretch()
        self.message = plain_label(role="error")
        self._recent_heading = plain_label("Recent", "heading")
        self.recent_links = [
            button("", partial(self._open_recent, row), "link") for row in range(_SHOWN_RECENT)
        ]

        column = QVBoxLayout(self)
        column.setContentsMargins(80, 10, 80, 10)
        column.addStretch(3)
        self._add(column, logo, plain_label("AD Viewer", "title"))
        purpose = "Browse a brain MRI, and see what an ensemble of networks makes of it."
        self._add(column, plain_label(purpose))
        column.addSpacing(20)
        column.addLayout(choices)
        formats = "or drop a file or folder here: NIfTI, DICOM, MGZ, Analyze, PNG or JPEG"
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
        error, name = self._session.read_error, Path(self._session.source or "").name
        self.message.setText(f"{name} cannot be opened. {error}\n" if error else "")
        sources = self._recent.sources
        self._recent_heading.setVisible(bool(sources))
        for row, link in enumerate(self.recent_links):
            link.setVisible(row < len(sources))
            if row < len(sources):
                link.setText(menu_text(sources[row]))
                link.setToolTip(plain_tooltip(sources[row]))
