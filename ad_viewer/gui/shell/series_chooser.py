"""Asks which of a folder's scans to open: patients, their studies by date, and their series."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import patient_facts, series_caption
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.imaging.finding.opening import Candidate, by_patient, thumbnails
from ad_viewer.imaging.identity import Patient
from ad_viewer.imaging.scan import Array

_SIDE = 64  # of a thumbnail
_SOURCE = Qt.ItemDataRole.UserRole


class SeriesChooser(QDialog):
    chosen = Signal(str)

    def __init__(
        self,
        candidates: list[Candidate],
        parent: QWidget,
        hide_identity: bool = False,
        passed_over: str = "",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose a scan")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(860, 560)
        self.items: dict[str, QTreeWidgetItem] = {}  # by source
        self.tree = QTreeWidget()
        self.tree.setHeaderLabels(["Scan", "Voxels", "Size", "Note"])
        self.tree.setStyleSheet("QTreeView::item { padding: 2px 12px 2px 0; }")
        self.tree.setIconSize(QSize(_SIDE, _SIDE))
        self.tree.setFrameShape(self.tree.Shape.NoFrame)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._list(candidates, hide_identity)
        kind = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(kind.Open | kind.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.tree.itemSelectionChanged.connect(
            lambda: self.buttons.button(kind.Open).setEnabled(bool(self._source))
        )
        self.tree.doubleClicked.connect(self.accept)
        self.accepted.connect(lambda: self.chosen.emit(self._source))
        column = QVBoxLayout(self)
        self.prompt = plain_label(f"Choose one of {len(candidates):,} scans. {passed_over}")
        column.addWidget(self.prompt)
        column.addWidget(self.tree)
        column.addWidget(self.buttons)

        likely_first = sorted(candidates, key=lambda one: not one.preselected)
        self.tree.setCurrentItem(self.items[likely_first[0].source])
        self._thumbnails, self._painter = thumbnails(likely_first), Background(self)
        self._next_thumbnail()

    def ask_for(self, title: str, browse: Callable[[], object]) -> None:
        """For a scan that may also lie somewhere else."""
        self.setWindowTitle(title)
        self.prompt.setText(f"{title}.")
        elsewhere = self.buttons.addButton("Another file…", QDialogButtonBox.ButtonRole.ActionRole)
        elsewhere.clicked.connect(self.reject)
        elsewhere.clicked.connect(lambda: browse())

    def accept(self) -> None:
        if self._source:
            super().accept()

    def done(self, result: int) -> None:
        self._painter.close()
        super().done(result)

    @property
    def _source(self) -> str:
        """Empty while a patient or a study is highlighted."""
        item = self.tree.currentItem()
        return (item and item.data(0, _SOURCE)) or ""

    def _list(self, candidates: list[Candidate], hidden: bool) -> None:
        blank, root = QPixmap(_SIDE, _SIDE), self.tree.invisibleRootItem()
        blank.fill(Qt.GlobalColor.black)
        for number, listing in enumerate(by_patient(one for one in candidates if one.preview), 1):
            patient = _heading(root, _who(listing.patient, number, hidden))
            for study in listing.studies:
                parent = _heading(patient, f"Study of {study.date or 'an unknown date'}")
                for one in study.series:
                    self.items[one.source] = QTreeWidgetItem(parent, _series_cells(one, hidden))
                    self.items[one.source].setIcon(0, QIcon(blank))
        files = [one for one in candidates if not one.preview]
        parent = _heading(root, "Other files") if files and self.items else root
        for number, one in enumerate(files, start=1):  # a path may hold a name
            self.items[one.source] = QTreeWidgetItem(
                parent, [f"File {number}" if hidden else one.name]
            )
        for source, item in self.items.items():
            item.setData(0, _SOURCE, source)
        self.tree.expandAll()

    def _next_thumbnail(self) -> None:
        pictures = self._thumbnails
        self._painter.run(lambda: next(pictures, None), self._show_thumbnail, lambda _: None)

    def _show_thumbnail(self, made: tuple[Candidate, Array] | None) -> None:
        if made:
            one, grey = made
            rows, columns = grey.shape
            side = max(rows, columns)
            image = QImage(grey.data, columns, rows, columns, QImage.Format.Format_Grayscale8)
            square = QPixmap.fromImage(
                image.copy((columns - side) // 2, (rows - side) // 2, side, side)
            )
            icon = QIcon(square)
            icon.addPixmap(square, QIcon.Mode.Selected)  # or Qt would tint it
            self.items[one.source].setIcon(0, icon)
            self._next_thumbnail()


def _heading(parent: QTreeWidgetItem, text: str) -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent, [text])
    font = item.font(0)
    font.setBold(item.parent() is None)
    item.setFont(0, font)
    item.setFirstColumnSpanned(True)
    return item


def _who(patient: Patient, number: int, hidden: bool) -> str:
    if hidden:
        return f"Patient {number}"
    return ", ".join(patient_facts(patient)) or "No name or ID"


def _series_cells(one: Candidate, hidden: bool) -> list[str]:
    assert one.preview
    preview, name = one.preview, series_caption(one.study, one.patient, hidden) or "Series"
    notes = (
        preview.sequence.modality * (preview.sequence.modality != "MR"),
        "3D T1" * (preview.sequence.t1 and preview.is_volume),
        "contrast" * preview.contrast,
        "derived" * preview.sequence.derived,
        f"{preview.frames} frames" * (preview.frames > 1),
    )
    folder = "" if hidden else one.name.rpartition(", Series")[0]  # tells copies apart
    spacing = " x ".join(f"{mm:.3g}" for mm in preview.spacing)
    return [
        "\n".join(filter(None, (name, folder))),
        spacing and f"{spacing} mm",
        " x ".join(map(str, preview.shape)),
        ", ".join(filter(None, notes)),
    ]
