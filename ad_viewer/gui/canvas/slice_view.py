"""One plane of the scan, under the mouse."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from ad_viewer.analysis.drawing.sections import Space, plane_axes
from ad_viewer.analysis.findings import Point
from ad_viewer.gui.canvas.marks import REACH, Mark, handle_at, paint_marks
from ad_viewer.gui.state.beside.companion import Companion
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import draw_text
from ad_viewer.imaging.scan import Array, Plane

_Align = Qt.AlignmentFlag
_EDGES = (
    _Align.AlignLeft | _Align.AlignVCenter,
    _Align.AlignRight | _Align.AlignVCenter,
    _Align.AlignTop | _Align.AlignHCenter,
    _Align.AlignBottom | _Align.AlignHCenter,
)
_NOTCH = 120  # what Qt reports for one click of a wheel
_MARGIN = 18  # keeps the letters off the image
_CROSSHAIR_GAP = 14


class SliceView(QWidget):
    def __init__(self, session: Session, plane: Plane, of_companion: bool = False) -> None:
        super().__init__()
        self.plane = plane
        self.zoom = 1.0
        self.pan = QPointF()
        self._session, self._view = session, session.view
        self._of_companion = of_companion
        self._linked = [self]  # all that share its zoom and pan
        self._held: tuple[int, int] | None = None  # a measurement's point, while it is dragged
        self._pressed = self._last = QPointF()
        self._shift = False  # as the drag began: letting go of it must not move the crosshair
        self._drawing = False  # likewise: a preset puts its tool down at its last point
        self._wheel = 0
        self.setAccessibleName(f"{plane} view")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setMinimumSize(120, 100)
        session.on_redraw(self.update)
        self._view.zoom_reset.connect(self._reset_zoom)
        self._view.jumped.connect(self.reveal_crosshair)
        session.drawing.changed.connect(self.update)
        session.findings.changed.connect(self.update)
        self._view.options_changed.connect(self._show_tool)

    @property
    def letters(self) -> tuple[str, ...]:
        """Left, right, top and bottom."""
        scan = self._view.scan
        return scan.edge_letters(self.plane, self._view.radiological) if scan else ()

    @property
    def companion(self) -> Companion | None:
        """What it shows in place of the open scan."""
        return self._view.companion if self._of_companion != self._view.flickered else None

    @property
    def title(self) -> str:
        """Which of two scans this is; empty where that is in no doubt."""
        pair, other = self._view.companion, self.companion is not None
        return pair.titles[other] if pair and (other or len(self._linked) > 1) else ""

    @property
    def marks(self) -> list[Mark]:
        """The measurements on this slice."""
        space, draft = self._view.space, self._session.drawing.draft
        if space is None or not self._measurable:
            return []
        kept = enumerate(self._session.findings.value.measurements)
        return [
            (place, each, [self.to_pixel(space, space.to_voxel(np.array(p))) for p in each.points])
            for place, each in [*kept, *([(None, draft)] if draft else [])]
            if each.plane == self.plane
            and space.flat_slice(self.plane, np.array(each.points)) == self._view.index(self.plane)
        ]

    @property
    def _measurable(self) -> bool:
        """What is measured belongs to the open visit, so never on an earlier one."""
        return self.companion is None or self.companion.slices is not None

    def link(self, other: "SliceView") -> None:
        self._linked = other._linked = [self, other]

    def placement(self, space: Space) -> QTransform:
        """Section coordinates -> pixels of this widget."""
        box = QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        centre = box.center()
        box.setSize(box.size() * self.zoom)
        box.moveCenter(centre + self.pan)
        return self._session.layers.fit(space, self.plane, box)

    def to_pixel(self, space: Space, voxel: Array) -> QPointF:
        across, up, _ = plane_axes(self.plane)
        share = (voxel + 0.5) / space.grid.shape
        return self.placement(space).map(QPointF(share[across], share[up]))

    def to_voxel(self, space: Space, pixel: QPointF) -> Array:
        across, up, through = plane_axes(self.plane)
        share = self.placement(space).inverted()[0].map(pixel)
        voxel = np.zeros(3)
        voxel[[across, up]] = share.x(), share.y()
        voxel = voxel * space.grid.shape - 0.5
        voxel[through] = self._view.index(self.plane)
        return voxel

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        factor = float(np.clip(self.zoom * factor, 0.5, 20)) / self.zoom
        fixed = QPointF() if about is None else about - QRectF(self.rect()).center()
        self._view.explored = True
        self._look(self.zoom * factor, fixed + (self.pan - fixed) * factor)

    def reveal_crosshair(self) -> None:
        if (space := self._view.space) and self.zoom > 1:
            at = self.to_pixel(space, space.nearest_voxel(self._view.cursor))
            self._look(self.zoom, self.pan + QRectF(self.rect()).center() - at)

    def _reset_zoom(self) -> None:
        self._look(1.0, QPointF())

    def _look(self, zoom: float, pan: QPointF) -> None:
        for each in self._linked:
            each.zoom, each.pan = zoom, pan
            each.update()

    def _show_tool(self) -> None:
        self.setMouseTracking(self._view.tool is not None)
        if self._view.tool and self._measurable:
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.unsetCursor()

    def _point(self, space: Space, pixel: QPointF) -> Point:
        """In the scan's own world, so an aligned view still measures the real head."""
        x, y, z = space.to_world(self.to_voxel(space, pixel)).tolist()
        return x, y, z

    def _activate(self) -> None:
        if self._view.plane != self.plane:
            self._view.set_options(plane=self.plane)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._activate()
        turned = event.angleDelta().y()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(1.2 ** (turned / _NOTCH), event.position())
            return
        # A touchpad sends a notch in many small parts.
        self._wheel += turned
        if notches := int(self._wheel / _NOTCH):
            self._wheel -= notches * _NOTCH
            self._view.step(notches)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._activate()
        self._view.explored = True
        self._pressed = self._last = event.position()
        self._shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._drawing = bool(self._view.tool) and self._measurable
        space, drawing = self._view.space, self._session.drawing
        if space and event.button() == Qt.MouseButton.LeftButton and not self._shift:
            self._held = None if drawing.draft else handle_at(self.marks, self._pressed)
            if self._held:
                return
            if self._drawing:
                drawing.set_point(self.plane, self._point(space, self._pressed))
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        space, held = self._view.space, event.buttons()
        moved, self._last = event.position() - self._last, event.position()
        if space is None:
            return
        if held & Qt.MouseButton.RightButton:
            self._view.drag_contrast(moved.x() / 250, moved.y() / 400, self.companion is not None)
        elif held & Qt.MouseButton.MiddleButton or (
            held & Qt.MouseButton.LeftButton and self._shift
        ):
            self._look(self.zoom, self.pan + moved)
        elif self._held:
            self._session.findings.move_point(*self._held, self._point(space, self._last))
        elif self._drawing:
            self._session.drawing.hover(self.plane, self._point(space, self._last))
        elif held & Qt.MouseButton.LeftButton:
            self._view.move_to(self.to_voxel(space, self._last))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """A drag sets two points and a click one, so both ways of drawing work."""
        space, drawing, self._held = self._view.space, self._session.drawing, None
        dragged = QLineF(self._pressed, event.position()).length() > REACH
        left = event.button() == Qt.MouseButton.LeftButton and not self._shift
        if space and drawing.draft and self._drawing and dragged and left:
            drawing.set_point(self.plane, self._point(space, event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or self._drawing:
            self.mousePressEvent(event)
            return
        self._view.set_options(
            plane=self.plane, layout="planes" if self._view.layout == "single" else "single"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)

    def paint(self, painter: QPainter, for_report: bool = False) -> None:
        painter.fillRect(self.rect(), QColor(theme.CANVAS))
        if (space := self._view.space) is None:
            return
        index, companion = self._view.index(self.plane), self.companion
        painter.save()
        painter.setTransform(self.placement(space), combine=True)
        shown = companion.beside(space) if companion else space
        self._session.layers.paint(painter, shown, self.plane, index)
        painter.restore()
        if self._view.crosshair and not for_report:
            self._paint_crosshair(painter, space)
        paint_marks(painter, self.marks, QRectF(self.rect()))
        self._paint_labels(painter, space, index)
        self._paint_title(painter)

    def _paint_crosshair(self, painter: QPainter, space: Space) -> None:
        centre = self.to_pixel(space, space.nearest_voxel(self._view.cursor))
        x, y, gap = centre.x(), centre.y(), _CROSSHAIR_GAP
        right, bottom = self.width() - _MARGIN - 4, self.height() - _MARGIN - 4
        painter.setPen(QPen(QColor(255, 255, 255, 80), 0))
        for start, end in ((_MARGIN + 4, x - gap), (x + gap, right)):
            painter.drawLine(QLineF(start, y, max(start, end), y))
        for start, end in ((_MARGIN + 4, y - gap), (y + gap, bottom)):
            painter.drawLine(QLineF(x, start, x, max(start, end)))

    def _paint_title(self, painter: QPainter) -> None:
        """It must not be missed, so it sits on a plate."""
        if not self.title:
            return
        metrics, other = painter.fontMetrics(), self.companion is not None
        text = metrics.elidedText(self.title, Qt.TextElideMode.ElideRight, self.width() - 24)
        box = QRectF(4, 8, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
        box.translate(0, metrics.height())
        if len(self._linked) == 1:  # a small view has no room above the head
            box.moveBottom(self.height() - box.top())
        painter.fillRect(box, QColor(theme.WARNING if other else theme.CONTROL))
        painter.setPen(QColor(theme.CANVAS if other else theme.TEXT))
        painter.drawText(box, _Align.AlignCenter, text)

    def _paint_labels(self, painter: QPainter, space: Space, index: int) -> None:
        box, scan = QRectF(self.rect()).adjusted(6, 3, -6, -3), space.scan
        trusted = scan.sides_known
        for edge, letter in zip(_EDGES, self.letters, strict=True):
            draw_text(painter, box, edge, letter, theme.TEXT if trusted else theme.WARNING)
        if not (title := scan.plane_title(self.plane)):
            return
        top, bottom = _Align.AlignTop, _Align.AlignBottom
        colour = theme.ACCENT if self._view.plane == self.plane else theme.MUTED
        draw_text(painter, box, top | _Align.AlignLeft, title, colour)
        position = space.position(self.plane, index)
        draw_text(painter, box, top | _Align.AlignRight, position, theme.MUTED)
        if not trusted:
            draw_text(painter, box, bottom | _Align.AlignLeft, "Sides unknown", theme.WARNING)
        scored = self._view.is_aligned and self._session.analysis.is_selected(self.plane, index)
        if scored and not self.companion:
            draw_text(painter, box, bottom | _Align.AlignRight, "Scored slice", theme.ACCENT)
