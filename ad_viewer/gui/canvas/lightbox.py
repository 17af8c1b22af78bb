"""Many slices at once; Ctrl+click adds one to the selection or takes it out."""

import math
import time

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.analysis.drawing.sections import Space
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import draw_text, plain_label
from ad_viewer.imaging.scan import PLANES

_Align = Qt.AlignmentFlag
_TILE = 220
_PAINT_SECONDS = 0.03  # tiles that do not fit in it wait for the next pass of the event loop


class Tiles(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._view = session, session.view
        self.indices: list[int] = []
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        session.on_redraw(self.update)

    def show_slices(self, indices: list[int]) -> None:
        self.indices = indices
        self.setMinimumHeight(self._cell(len(indices) - 1).bottom() if indices else 0)

    def tile(self, index: int) -> QRect:
        return self._cell(self.indices.index(index))

    def _cell(self, place: int) -> QRect:
        # A few slices are drawn larger, to fill a view that is wider than it is tall.
        columns = min(max(self.width() // _TILE, 1), math.ceil(math.sqrt(1.4 * len(self.indices))))
        width = self.width() // max(columns, 2)
        row, column = divmod(place, max(columns, 2))
        return QRect(column * width, row * int(width * 0.83), width, int(width * 0.83))

    def _index_at(self, point: QPoint) -> int | None:
        hits = (i for place, i in enumerate(self.indices) if self._cell(place).contains(point))
        return next(hits, None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_slices(self.indices)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self._index_at(event.position().toPoint())
        if index is not None and event.button() == Qt.MouseButton.LeftButton:
            self._view.go_to_slice(self._view.plane, index)
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:  # never by a stray click
                self._session.choose_current_slice(toggle=True)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._view.set_options(layout="single")

    def paintEvent(self, event: QPaintEvent) -> None:
        space, deadline = self._view.space, time.monotonic() + _PAINT_SECONDS
        marks = self._session.level_marks(self._view.plane)
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.CANVAS))
            for place, index in enumerate(self.indices):
                cell = self._cell(place)
                if space is None or not event.region().intersects(cell):
                    continue
                if time.monotonic() > deadline:
                    self.update(cell)
                else:
                    self._paint_tile(painter, space, index, QRectF(cell), marks.get(index))

    def _paint_tile(
        self, painter: QPainter, space: Space, index: int, cell: QRectF, selected: bool | None
    ) -> None:
        view, layers, box = self._view, self._session.layers, cell.adjusted(3, 3, -3, -3)
        footer = QRectF(box)
        box.setBottom(box.bottom() - self.fontMetrics().height() - 4)
        footer.setTop(box.bottom())
        painter.setTransform(layers.fit(space, view.plane, box))
        layers.paint(painter, space, view.plane, index)
        painter.resetTransform()
        painter.fillRect(footer, QColor(theme.SELECTED if selected else theme.PANEL))
        current = index == view.index(view.plane)
        painter.setPen(QColor(theme.TEXT if current else theme.BORDER))
        painter.drawRect(box.united(footer))
        footer.adjust(6, 2, -6, 0)
        draw_text(painter, footer, _Align.AlignLeft, space.position(view.plane, index), theme.TEXT)
        if selected is not None:
            state = "✓ Scored" if selected else "Not selected"
            draw_text(painter, footer, _Align.AlignRight, state, theme.TEXT)
        box.adjust(6, 0, -6, 0)
        colour = theme.MUTED if space.scan.sides_known else theme.WARNING
        letters = space.scan.edge_letters(view.plane, view.radiological)
        for edge, letter in zip((_Align.AlignLeft, _Align.AlignRight), letters[:2], strict=True):
            draw_text(painter, box, edge | _Align.AlignVCenter, letter, colour)


class Lightbox(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, view = session, session.view
        self.plane = QComboBox()
        self.plane.addItems([plane.capitalize() for plane in PLANES])
        self.plane.activated.connect(lambda row: view.set_options(plane=PLANES[row]))
        self.model_only = QCheckBox("Only the model's levels")
        self.model_only.setChecked(True)
        self.model_only.toggled.connect(self._refresh)
        self._hint = plain_label("Ctrl+click adds a slice to the score or takes it out", "muted")
        self.tiles = Tiles(session)
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.scroller.setWidget(self.tiles)
        self.setFocusProxy(self.tiles)

        top = QHBoxLayout()
        top.setContentsMargins(8, 4, 8, 0)
        top.addWidget(self.plane)
        top.addWidget(self.model_only)
        top.addWidget(self._hint, 1)
        top.addStretch()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(top)
        column.addWidget(self.scroller, 1)
        for signal in (view.space_changed, view.options_changed, session.analysis.changed):
            signal.connect(self._refresh)
        view.cursor_moved.connect(self._reveal)
        self._refresh()

    def _refresh(self) -> None:
        view = self._session.view
        levels = sorted(self._session.level_marks(view.plane))
        self.plane.setCurrentIndex(PLANES.index(view.plane))
        self.model_only.setEnabled(bool(levels))
        self._hint.setVisible(bool(levels))
        every = list(range(view.space.count(view.plane) if view.space else 0))
        wanted = levels if levels and self.model_only.isChecked() else every
        if wanted != self.tiles.indices:
            self.tiles.show_slices(wanted)
            self.tiles.resize(self.tiles.width(), self.tiles.minimumHeight())
            self._reveal()

    def _reveal(self) -> None:
        view = self._session.view
        if (index := view.index(view.plane)) in self.tiles.indices:
            tile = self.tiles.tile(index)
            self.scroller.ensureVisible(0, tile.center().y(), 0, tile.height() // 2)
