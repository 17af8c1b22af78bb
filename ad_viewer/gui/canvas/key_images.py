"""Turns the views on show into a picture for the report."""

from collections.abc import Sequence

from PySide6.QtCore import QBuffer, QIODevice, Qt
from PySide6.QtGui import QImage, QPainter

from ad_viewer.analysis.findings import KeyImage
from ad_viewer.analysis.report.wording import evidence_for
from ad_viewer.gui.canvas.slice_view import SliceView
from ad_viewer.gui.state.session import Session

_LONGEST = 1000  # pixels: enough for print, and small enough to keep many
_SMOOTHLY = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation


def key_image(session: Session, views: Sequence[SliceView]) -> KeyImage:
    view, (width, height) = session.view, (views[0].width(), views[0].height())
    assert view.space
    image = QImage(width * len(views), height, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        painter.setFont(views[0].font())
        for place, each in enumerate(views):
            painter.setViewport(place * width, 0, width, height)
            painter.setWindow(0, 0, width, height)
            painter.setClipRect(0, 0, width, height)
            each.paint(painter, for_report=True)
    if max(image.width(), image.height()) > _LONGEST:
        image = image.scaled(_LONGEST, _LONGEST, *_SMOOTHLY)
    png = QBuffer()
    png.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(png, "PNG")  # type: ignore[call-overload]  # the stubs want bytes, Qt a string
    x, y, z = view.cursor.tolist()
    return KeyImage(
        bytes(png.data().data()), _caption(session), view.plane, (x, y, z), view.is_aligned
    )


def _caption(session: Session) -> str:
    """It says what any colour means, since the picture has no legend."""
    view, overlay = session.view, session.overlay
    assert view.space
    title = view.space.scan.plane_title(view.plane)
    place = (
        f"{title}, {view.space.position(view.plane, view.index(view.plane))}"
        if title
        else "Picture"
    )
    if overlay.loss_shown:
        return f"{place}. Violet: tissue lost since the earlier visit"
    if overlay.filled:
        return f"{place}. Coloured by {'structure' if overlay.anatomy == 'fills' else 'percentile'}"
    if overlay.heat_shown and overlay.heatmap:
        return f"{place}. Colour: the model's evidence {evidence_for(overlay.heatmap)}"
    return place
