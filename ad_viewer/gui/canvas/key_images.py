"""Turns a view into a picture for the report."""

from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtGui import QImage, QPainter

from ad_viewer.analysis.findings import KeyImage
from ad_viewer.analysis.report.wording import evidence_for
from ad_viewer.gui.canvas.slice_view import SliceView
from ad_viewer.gui.state.session import Session

_LINES = 27  # of text that would fit: the picture is printed about 5 cm high


def key_image(session: Session, shown: SliceView) -> KeyImage:
    image, font = QImage(shown.size(), QImage.Format.Format_RGB32), shown.font()
    font.setPixelSize(max(max(shown.width(), shown.height()) // _LINES, 10))
    with QPainter(image) as painter:
        painter.setFont(font)
        shown.paint(painter, for_report=True)
    png = QBuffer()
    png.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(png, "PNG")  # type: ignore[call-overload]  # the stubs want bytes, Qt a string
    view, caption = session.view, ". ".join(filter(None, _caption(session, shown)))
    x, y, z = view.cursor.tolist()
    return KeyImage(bytes(png.data().data()), caption, view.plane, (x, y, z), view.is_aligned)


def _caption(session: Session, shown: SliceView) -> tuple[str, str, str]:
    """Which scan, where, and what any colour means, since the picture has no legend."""
    view, overlay, own = session.view, session.overlay, shown.companion is None
    assert view.space
    plane = view.space.scan.plane_title(view.plane)
    place = f"{plane}, {view.space.position(view.plane, view.index(view.plane))}"
    colour = ""
    if own and overlay.loss_shown:
        colour = "Violet: tissue lost since the earlier visit"
    elif own and overlay.filled:
        colour = f"Coloured by {'structure' if overlay.anatomy == 'fills' else 'percentile'}"
    elif own and overlay.heat_shown and overlay.heatmap:
        colour = f"Colour: the model's evidence {evidence_for(overlay.heatmap)}"
    return shown.title, place if plane else "Picture", colour
