"""Redraws the window's pictures in docs/images from the sample scan and the bundled model.

    python docs/make_screenshots.py

It needs no display. The picture of the report needs poppler's pdftoppm.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from ad_viewer.analysis.report import write_report
from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.gui.widgets import theme
from ad_viewer.runtime.files import SAMPLE_SCAN

IMAGES = Path(__file__).resolve().parent / "images"
EXAMPLE_AGE = "70"  # the sample has none, and the percentile charts need one


def wait(condition: Callable[[], bool] = lambda: True) -> None:
    QTest.qWait(100)
    while not condition():
        QTest.qWait(50)
    QTest.qWait(600)  # the lightbox paints over several passes


def picture(widget: QWidget) -> QImage:
    wait()
    image = widget.grab().toImage()
    image.setDevicePixelRatio(1)
    return image


def side_by_side(images: list[QImage], gap: int = 6) -> QImage:
    step = images[0].width() + gap
    sheet = QImage(step * len(images) - gap, images[0].height(), QImage.Format.Format_RGB32)
    sheet.fill(QColor(theme.BORDER))
    with QPainter(sheet) as painter:
        for place, image in enumerate(images):
            painter.drawImage(place * step, 0, image)
    return sheet


def draw(window: MainWindow, scratch: Path) -> None:
    session, tabs = window.session, window.side.tabs
    analysis, view = session.analysis, session.view
    window.open_scan(SAMPLE_SCAN)
    wait(lambda: not session.reading and analysis.worker.idle)
    if not analysis.scored:
        raise SystemExit(f"The sample was not scored. {analysis.error}")
    picture(window).save(str(IMAGES / "viewer.png"))

    aged = replace(analysis.scored, age=float(EXAMPLE_AGE))
    write_report(aged, view.scan, scratch / "report.pdf")
    command = ["pdftoppm", "-r", "110", "-png", "-singlefile"]
    subprocess.run([*command, scratch / "report.pdf", IMAGES / "report"], check=True)

    view.set_options(layout="features")
    wait(lambda: analysis.worker.idle)
    picture(window).save(str(IMAGES / "features.png"))

    view.set_options(layout="lightbox")
    tabs.setCurrentIndex(1)
    analysis.select(analysis.selection[2:])
    picture(window).save(str(IMAGES / "lightbox.png"))

    analysis.select_default()
    QTest.keyClicks(window.side.age, EXAMPLE_AGE)
    window.images.focus()
    panels = []
    for place in range(2, tabs.count()):
        tabs.setCurrentIndex(place)
        panels.append(picture(window.side))
    side_by_side(panels).save(str(IMAGES / "tabs.png"))

    tabs.setCurrentIndex(list(window.side.pages).index("Anatomy"))
    view.set_options(layout="planes")
    session.overlay.show_heat(False)
    session.go_to_structure(next(x for x in aged.standings if x.key == "hippocampus_left"))
    picture(window).save(str(IMAGES / "anatomy.png"))


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="1.5")
        for kind in ("CONFIG", "DATA", "STATE"):  # nobody's own settings get into the pictures
            os.environ[f"XDG_{kind}_HOME"] = scratch
        make_app()
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        try:
            draw(window, Path(scratch))
        finally:
            window.close()


if __name__ == "__main__":
    main()
