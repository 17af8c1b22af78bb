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

from ad_viewer.analysis.sections import Space, plane_axes
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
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


def draw_text(painter: QPainter, box: QRectF, align: _Align, text: str, colour: str) -> None:
    """With a shadow, to stay legible over bright tissue."""
    for offset, pen in ((1, theme.CANVAS), (0, colour)):
        painter.setPen(QColor(pen))
        painter.drawText(box.translated(offset, offset), align, text)


class SliceView(QWidget):
    def __init__(self, session: Session, plane: Plane) -> None:
        super().__init__()
        self.plane = plane
        self.zoom = 1.0
        self.pan = QPointF()
        self._session, self._view = session, session.view
        self._ruler: tuple[Array, Array] | None = None  # its ends, in voxels
        self._last = QPointF()
        self._shift = False  # as the drag began: letting go of it must not move the crosshair
        self._wheel = 0
        self.setAccessibleName(f"{plane} view")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setMinimumSize(120, 100)
        session.on_redraw(self.update)
        self._view.zoom_reset.connect(self._reset_zoom)
        self._view.jumped.connect(self._reveal_crosshair)
        self._view.space_changed.connect(self._drop_ruler)
        self._view.options_changed.connect(self._show_tool)

    @property
    def letters(self) -> tuple[str, ...]:
        """Left, right, top and bottom."""
        scan = self._view.scan
        return scan.edge_letters(self.plane, self._view.radiological) if scan else ()

    @property
    def ruler_text(self) -> str:
        space, through = self._view.space, plane_axes(self.plane)[2]
        if not (space and self._ruler) or self._ruler[0][through] != self._view.index(self.plane):
            return ""
        # In the scan's own world, so an aligned view still measures the real head.
        start, end = space.to_world(np.array(self._ruler))
        return f"{np.linalg.norm(end - start):.1f} {space.scan.unit}"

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
        self.zoom *= factor
        self.pan = fixed + (self.pan - fixed) * factor
        self._view.explored = True
        self.update()

    def _reset_zoom(self) -> None:
        self.zoom, self.pan = 1.0, QPointF()
        self.update()

    def _reveal_crosshair(self) -> None:
        if (space := self._view.space) and self.zoom > 1:
            at = self.to_pixel(space, space.nearest_voxel(self._view.cursor))
            self.pan += QRectF(self.rect()).center() - at

    def _drop_ruler(self) -> None:
        self._ruler = None

    def _show_tool(self) -> None:
        if self._view.measuring:
            self.setCursor(Qt.CursorShape.CrossCursor)
        else:
            self.unsetCursor()
            self._drop_ruler()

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
        self._last = event.position()
        self._shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        if event.button() == Qt.MouseButton.LeftButton:
            self._drop_ruler()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        space, held = self._view.space, event.buttons()
        moved, self._last = event.position() - self._last, event.position()
        if space is None:
            return
        if held & Qt.MouseButton.RightButton:
            self._view.drag_contrast(moved.x() / 250, moved.y() / 400)
        elif held & Qt.MouseButton.MiddleButton or (
            held & Qt.MouseButton.LeftButton and self._shift
        ):
            self.pan += moved
        elif held & Qt.MouseButton.LeftButton:
            voxel = self.to_voxel(space, event.position())
            if self._view.measuring:
                self._ruler = (self._ruler[0] if self._ruler else voxel), voxel
            else:
                self._view.move_to(voxel)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            self.mousePressEvent(event)
            return
        self._view.set_options(
            plane=self.plane, layout="planes" if self._view.layout == "single" else "single"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        space = self._view.space
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            if space is None:
                return
            index = self._view.index(self.plane)
            painter.setTransform(self.placement(space))
            self._session.layers.paint(painter, space, self.plane, index)
            painter.resetTransform()
            if self._view.crosshair:
                self._paint_crosshair(painter, space)
            self._paint_ruler(painter, space)
            self._paint_labels(painter, space, index)

    def _paint_crosshair(self, painter: QPainter, space: Space) -> None:
        centre = self.to_pixel(space, space.nearest_voxel(self._view.cursor))
        x, y, gap = centre.x(), centre.y(), _CROSSHAIR_GAP
        right, bottom = self.width() - _MARGIN - 4, self.height() - _MARGIN - 4
        painter.setPen(QPen(QColor(255, 255, 255, 80), 0))
        for start, end in ((_MARGIN + 4, x - gap), (x + gap, right)):
            painter.drawLine(QLineF(start, y, max(start, end), y))
        for start, end in ((_MARGIN + 4, y - gap), (y + gap, bottom)):
            painter.drawLine(QLineF(x, start, x, max(start, end)))

    def _paint_ruler(self, painter: QPainter, space: Space) -> None:
        if not (self._ruler and (text := self.ruler_text)):
            return
        start, end = (self.to_pixel(space, voxel) for voxel in self._ruler)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(theme.WARNING), 1.5))
        painter.drawLine(start, end)
        for point in (start, end):
            painter.drawEllipse(point, 2.5, 2.5)
        box = QRectF(min(end.x() + 8, self.width() - 80), max(end.y() - 22, 0), 120, 20)
        draw_text(painter, box, _EDGES[0], text, theme.WARNING)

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
        if self._view.is_aligned and self._session.analysis.is_selected(self.plane, index):
            draw_text(painter, box, bottom | _Align.AlignRight, "Scored slice", theme.ACCENT)
