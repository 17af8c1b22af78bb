"""Draws a slice with all that lies over it, and keeps the recent ones ready."""

from functools import lru_cache
from itertools import starmap
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform

from ad_viewer.analysis.drawing.outlining import outline_codes
from ad_viewer.analysis.drawing.palette import SEEN_OUTLINE
from ad_viewer.analysis.drawing.sections import Part, Space, outlines, tinted, to_grey, with_loss
from ad_viewer.gui.state.beside.companion import Companion
from ad_viewer.gui.state.overlay_state import OverlayState
from ad_viewer.gui.state.view_state import ViewState
from ad_viewer.imaging.scan import Array, Grid, Plane

if TYPE_CHECKING:
    from ad_viewer.anatomy.label_map import LabelMap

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
    return [QPolygonF(list(starmap(QPointF, line.tolist()))) for line in outlines(inside)]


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
        self._loss = keep(self._draw_loss)
        self._palette = keep(lambda: [QColor(*x).rgba() for x in overlay.label_colours.tolist()])
        overlay.style_changed.connect(self._palette.cache_clear)
        overlay.standings_changed.connect(self._palette.cache_clear)
        overlay.labels_changed.connect(self._codes.cache_clear)
        view.space_changed.connect(self._codes.cache_clear)
        view.space_changed.connect(self._forget_all)
        view.contrast_changed.connect(self._grey.cache_clear)
        view.contrast_changed.connect(self._colours.cache_clear)
        overlay.heatmap_changed.connect(self._heat.cache_clear)
        overlay.heatmap_changed.connect(self._colours.cache_clear)
        overlay.style_changed.connect(self._colours.cache_clear)
        for signal in (view.space_changed, view.contrast_changed, overlay.style_changed):
            signal.connect(self._loss.cache_clear)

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
        """`space` is the scan's own or its companion's, which has no heat."""
        overlay, own = self._overlay, self._companion_in(space) is None
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if own and overlay.loss_shown:
            painter.drawImage(_WHOLE, self._loss(space, plane, index))
        elif own and overlay.heat_shown and (heat := self._heat(space, plane, index)):
            painter.drawImage(_WHOLE, self._colours(space, plane, index))
            painter.setOpacity(0.85)
            self._stroke(painter, heat[1], SEEN_OUTLINE, Qt.PenStyle.DotLine)
            painter.setOpacity(1)
        else:
            painter.drawImage(_WHOLE, self._grey(space, plane, index))
        # Percentile colours are this visit's, and would mislead on another's outlines.
        drawn = ("outlines", "fills", "percentiles") if own else ("outlines", "fills")
        if self._labels(space) and overlay.anatomy in drawn:
            self._paint_anatomy(painter, space, plane, index)
        if own and overlay.template:
            self._stroke(painter, self._template(space, plane, index), _TEMPLATE_OUTLINE)
        painter.restore()

    def _companion_in(self, space: Space) -> Companion | None:
        return None if space.scan is self._view.scan else self._view.companion

    def _labels(self, space: Space) -> "LabelMap | None":
        return (self._companion_in(space) or self._overlay).labels

    def _paint_anatomy(self, painter: QPainter, space: Space, plane: Plane, index: int) -> None:
        """Drawn for the very pixels on show, so that outlines stay thin and smooth at any zoom."""
        placed = painter.transform()
        pixels = placed.mapRect(_WHOLE).toRect().intersected(painter.window())
        if pixels.isEmpty():
            return
        box = placed.inverted()[0].mapRect(QRectF(pixels))
        part = (round(box.x(), 6), round(box.y(), 6), round(box.width(), 6), round(box.height(), 6))
        image = self._codes(space, plane, index, pixels.width(), pixels.height(), part)
        image.setColorTable(self._palette())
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
        return space.section(plane, index, 0 if self._companion_in(space) else self._view.frame)

    def _shades(self, space: Space, plane: Plane, index: int) -> Array:
        window, companion = self._view.window, self._companion_in(space)
        section = self._section(space, plane, index)
        return to_grey(section, companion.window(window) if companion else window)

    def _draw_grey(self, space: Space, plane: Plane, index: int) -> QImage:
        return _image(self._shades(space, plane, index))

    def _draw_loss(self, space: Space, plane: Plane, index: int) -> QImage:
        assert self._overlay.loss
        grid = space.overlay_grid(plane, index)
        return _image(with_loss(self._shades(space, plane, index), self._overlay.loss, grid))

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
        grey = self._shades(space, plane, index)
        return _image(
            tinted(grey, heat[0], overlay.heatmap.tone, overlay.threshold, overlay.opacity)
        )

    def _draw_codes(
        self, space: Space, plane: Plane, index: int, columns: int, rows: int, part: Part
    ) -> QImage:
        labels = self._labels(space)
        assert labels
        grid = space.plane_grid(plane, index, columns, rows, part)
        codes = np.ascontiguousarray(outline_codes(labels, grid).T)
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
