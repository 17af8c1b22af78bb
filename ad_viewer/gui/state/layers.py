"""Draws a slice with all that lies over it, and keeps the recent ones ready."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from ad_viewer.analysis.outlining import outline_codes
from ad_viewer.analysis.palette import SEEN_OUTLINE
from ad_viewer.analysis.sections import Part, Space, outlines, tinted, to_grey
from ad_viewer.gui.state.overlay_state import OverlayState
from ad_viewer.gui.state.view_state import ViewState
from ad_viewer.imaging.scan import Array, Grid, Plane

_TEMPLATE_OUTLINE = "#2bff88"
_KEPT = 64  # a screenful of the lightbox
_WHOLE = QRectF(0, 0, 1, 1)
_FORMATS = {
    (): QImage.Format.Format_Grayscale8,
    (3,): QImage.Format.Format_RGB888,
}


def _image(section: Array) -> QImage:
    rows = np.ascontiguousarray(section.swapaxes(0, 1))
    height, width = rows.shape[:2]
    image = QImage(rows.data, width, height, rows.strides[0], _FORMATS[rows.shape[2:]])
    # The conversion copies the pixels, into the form that Qt scales fastest.
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def _polygons(inside: Array) -> list[QPolygonF]:
    return [QPolygonF([QPointF(x, y) for x, y in line.tolist()]) for line in outlines(inside)]


class Layers:
    """Paints in section coordinates: (0, 0) to (1, 1) along the two axes of the plane."""

    def __init__(self, view: ViewState, overlay: OverlayState) -> None:
        self._view, self._overlay = view, overlay
        keep = lru_cache(_KEPT)
        self._section = keep(self._cut_section)
        self._grey = keep(self._draw_grey)
        self._heat = keep(self._cut_heat)
        self._colours = keep(self._draw_heat)
        self._template = keep(self._trace_template)
        self._codes = keep(self._draw_codes)
        overlay.labels_changed.connect(self._codes.cache_clear)
        view.space_changed.connect(self._codes.cache_clear)
        view.space_changed.connect(self._forget_all)
        view.contrast_changed.connect(self._grey.cache_clear)
        view.contrast_changed.connect(self._colours.cache_clear)
        overlay.heatmap_changed.connect(self._heat.cache_clear)
        overlay.heatmap_changed.connect(self._colours.cache_clear)
        overlay.style_changed.connect(self._colours.cache_clear)

    def _forget_all(self) -> None:
        for cache in (self._section, self._grey, self._heat, self._colours, self._template):
            cache.cache_clear()

    def fit(self, space: Space, plane: Plane, box: QRectF) -> QTransform:
        """Section coordinates -> the middle of `box`, as large as true proportions allow."""
        width, height = space.size(plane)
        scale = max(min(box.width() / width, box.height() / height), 1e-6)
        across = -scale if space.scan.is_mirrored(plane, self._view.radiological) else scale
        placed = QTransform().translate(box.center().x(), box.center().y())
        return placed.scale(across * width, -scale * height).translate(-0.5, -0.5)

    def paint(self, painter: QPainter, space: Space, plane: Plane, index: int) -> None:
        overlay = self._overlay
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if overlay.heat_shown and (heat := self._heat(space, plane, index)):
            painter.drawImage(_WHOLE, self._colours(space, plane, index))
            painter.setOpacity(0.85)
            self._stroke(painter, heat[1], SEEN_OUTLINE, Qt.PenStyle.DotLine)
            painter.setOpacity(1)
        else:
            painter.drawImage(_WHOLE, self._grey(space, plane, index))
        if overlay.labels and overlay.anatomy != "none":
            self._paint_anatomy(painter, space, plane, index)
        if overlay.template:
            self._stroke(painter, self._template(space, plane, index), _TEMPLATE_OUTLINE)
        painter.restore()

    def _paint_anatomy(self, painter: QPainter, space: Space, plane: Plane, index: int) -> None:
        """Drawn for the very pixels on show, so that outlines stay thin and smooth at any zoom."""
        placed = painter.transform()
        pixels = placed.mapRect(_WHOLE).toRect().intersected(painter.window())
        if pixels.isEmpty():
            return
        box = placed.inverted()[0].mapRect(QRectF(pixels))
        part = (round(box.x(), 6), round(box.y(), 6), round(box.width(), 6), round(box.height(), 6))
        image = self._codes(space, plane, index, pixels.width(), pixels.height(), part)
        image.setColorTable([QColor(*x).rgba() for x in self._overlay.label_colours.tolist()])
        painter.drawImage(box, image)

    @staticmethod
    def _stroke(
        painter: QPainter,
        lines: list[QPolygonF],
        colour: str,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        pen = QPen(QColor(colour), painter.device().devicePixelRatioF(), style)
        pen.setCosmetic(True)
        painter.setPen(pen)
        for line in lines:
            painter.drawPolyline(line)

    def _cut_section(self, space: Space, plane: Plane, index: int) -> Array:
        return space.section(plane, index, self._view.frame)

    def _draw_grey(self, space: Space, plane: Plane, index: int) -> QImage:
        return _image(to_grey(self._section(space, plane, index), self._view.window))

    def _cut_heat(
        self, space: Space, plane: Plane, index: int
    ) -> tuple[Array, list[QPolygonF]] | None:
        """The heat and the outline of the area seen; None where the model saw nothing."""
        if self._overlay.heatmap is None:
            return None
        heat = self._overlay.heatmap.sample(space.overlay_grid(plane, index))[..., 0]
        seen = np.isfinite(heat)
        return (heat, _polygons(seen)) if seen.any() else None

    def _draw_heat(self, space: Space, plane: Plane, index: int) -> QImage:
        overlay, heat = self._overlay, self._heat(space, plane, index)
        assert heat and overlay.heatmap
        grey = to_grey(self._section(space, plane, index), self._view.window)
        return _image(
            tinted(grey, heat[0], overlay.heatmap.tone, overlay.threshold, overlay.opacity)
        )

    def _draw_codes(
        self, space: Space, plane: Plane, index: int, columns: int, rows: int, part: Part
    ) -> QImage:
        assert self._overlay.labels
        grid = space.plane_grid(plane, index, columns, rows, part)
        codes = np.ascontiguousarray(outline_codes(self._overlay.labels, grid).T)
        return QImage(codes.data, columns, rows, columns, QImage.Format.Format_Indexed8).copy()

    def _trace_template(self, space: Space, plane: Plane, index: int) -> list[QPolygonF]:
        from ad_viewer.imaging.mni.template import sample_template

        aligned = self._view.aligned
        if aligned is None or aligned.mni_grid is None:
            return []
        grid = space.overlay_grid(plane, index)
        to_mni = aligned.mni_grid.affine @ np.linalg.inv(aligned.grid.affine)
        in_mni = Grid(grid.shape, to_mni @ grid.affine)
        # Grey and white together outline both the brain's surface and the ventricles.
        tissue = sample_template("grey", in_mni) + sample_template("white", in_mni)
        return _polygons(tissue[..., 0])
