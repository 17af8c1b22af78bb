"""Rulers and angles on a slice: drawn, and found under the mouse."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ad_viewer.analysis.findings import Measurement
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import draw_text

REACH = 6  # pixels: nearer than this is on a point, and no drag

Mark = tuple[int | None, Measurement, Sequence[QPointF]]  # its place among the findings, or a draft


def handle_at(marks: Sequence[Mark], pixel: QPointF) -> tuple[int, int] | None:
    """Which measurement's point is there, and which point."""
    near = [
        (QLineF(pixel, end).length(), place, number)
        for place, _, ends in marks
        for number, end in enumerate(ends)
        if place is not None
    ]
    return min(near)[1:] if near and min(near)[0] <= REACH else None


def paint_marks(painter: QPainter, marks: Sequence[Mark], room: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    scale = painter.fontMetrics().height() / 15  # a key image is drawn for print, with large text
    written: list[QRectF] = []
    for _, measurement, ends in marks:
        step = 2 if measurement.tool == "evans" else 1
        lines = [QLineF(a, b) for a, b in zip(ends[::step], ends[1::step], strict=False)]
        for colour, width in ((theme.CANVAS, 3), (theme.WARNING, 1.4)):  # legible on white too
            painter.setPen(QPen(QColor(colour), width * scale))
            painter.drawLines(lines)
            for end in ends:
                painter.drawEllipse(end, 2.2, 2.2)
        if measurement.complete:
            preset = measurement.tool in ("evans", "callosal")
            text = f"{measurement.title} {measurement.text}" if preset else measurement.text
            box = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(0, 0, 6, 2)
            box.moveBottomLeft(ends[1] + QPointF(8, -4))
            box.moveRight(min(box.right(), room.right()))
            box.moveTop(max(box.top(), room.top()))
            while any(box.intersects(other) for other in written):
                box.translate(0, box.height())
            written.append(box)
            painter.fillRect(box, QColor(0, 0, 0, 150))
            draw_text(painter, box, Qt.AlignmentFlag.AlignCenter, text, theme.WARNING)
