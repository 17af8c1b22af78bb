"""Redraws the window's pictures in docs/images from the sample scan and the bundled model.

    python docs/make_screenshots.py

It needs no display. The picture of the report needs poppler's pdftoppm.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import nibabel as nib
import numpy as np
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget
from scipy import ndimage

from ad_viewer.analysis.drawing.sections import Space, transformed
from ad_viewer.analysis.report import write_report
from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.gui.widgets import theme
from ad_viewer.imaging.scan import Array, Scan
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


def draw_viewer(window: MainWindow) -> None:
    session = window.session
    analysis, view = session.analysis, session.view
    window.open_scan(SAMPLE_SCAN)
    wait(lambda: not session.reading and analysis.worker.idle)
    if not analysis.scored:
        raise SystemExit(f"The sample was not scored. {analysis.error}")
    picture(window).save(str(IMAGES / "viewer.png"))

    view.set_options(layout="features")
    wait(lambda: analysis.worker.idle)
    picture(window).save(str(IMAGES / "features.png"))

    view.set_options(layout="lightbox")
    window.side.show_tab("Evidence")
    analysis.select(analysis.selection[2:])
    picture(window).save(str(IMAGES / "lightbox.png"))

    analysis.select_default()
    QTest.keyClicks(window.side.age, EXAMPLE_AGE)
    window.images.focus()
    panels = []
    for title in ("Anatomy", "Evidence", "Quality"):
        window.side.show_tab(title)
        panels.append(picture(window.side))
    side_by_side(panels).save(str(IMAGES / "tabs.png"))

    window.side.show_tab("Anatomy")
    view.set_options(layout="planes")
    session.overlay.show_heat(False)
    session.go_to_structure(analysis.standing("hippocampus_left"))
    picture(window).save(str(IMAGES / "anatomy.png"))


def write_shrunken(scan: Scan, centre: Array, path: Path) -> None:
    """The sample with about a tenth of its volume lost round that point."""
    voxels = np.indices(scan.grid.shape, np.float32)
    away = voxels - Space.acquired(scan).to_voxel(centre).astype("f")[:, None, None, None]
    voxels += 0.06 * away * np.exp(-np.square(away).sum(axis=0) / (2 * 16**2))
    shrunken = ndimage.map_coordinates(scan.volume.astype("f"), voxels)
    nib.save(nib.Nifti1Image(shrunken, scan.affine), path)


def draw_reading(window: MainWindow, scratch: Path) -> None:
    """The crosshair is in the sample's left hippocampus. The findings are made up."""
    session, commands, later = window.session, window.commands, scratch / "simulated loss.nii.gz"
    view, findings, comparison = session.view, session.findings, session.comparison
    write_shrunken(view.scan, view.cursor, later)
    session.open(str(later), earlier=str(SAMPLE_SCAN))
    wait(lambda: not (session.reading or comparison.busy) and session.analysis.worker.idle)
    if not comparison.change:
        raise SystemExit(f"The visits were not compared. {comparison.failure}")
    session.analysis.set_age(float(EXAMPLE_AGE))
    comparison.set_years(2)
    session.go_to_structure(session.analysis.standing("hippocampus_left"))
    session.overlay.show_anatomy("none")
    session.overlay.show_loss(True)
    picture(window).save(str(IMAGES / "compare.png"))

    view.set_options(layout="planes")
    for scale in ("mta_right", "mta_left", "gca"):
        findings.rate(scale, 0)
    findings.write("An example: no visible atrophy, but the left hippocampus has shrunk.")
    window.side.show_tab("Findings")
    commands["evans"].trigger()
    for x, y in ((-17, 20), (17, 20), (-70, -25), (70, -25)):  # MNI millimetres
        voxel = transformed(np.linalg.inv(view.aligned.mni_grid.affine), np.array([x, y, 14]))
        voxel[2] = view.index("axial")
        session.drawing.set_point("axial", tuple(view.aligned.to_world(voxel).tolist()))
    commands["key_image"].trigger()
    window.status.clearMessage()
    picture(window).save(str(IMAGES / "findings.png"))

    pdf, reading = scratch / "report.pdf", {"findings": findings.value, "change": comparison.change}
    write_report(session.analysis.result, view.scan, pdf, **reading)
    subprocess.run(["pdftoppm", "-r", "100", "-png", pdf, scratch / "page"], check=True)
    pages = [QImage(str(page)) for page in sorted(scratch.glob("page-*.png"))]
    side_by_side(pages).save(str(IMAGES / "report.png"))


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
            draw_viewer(window)
            draw_reading(window, Path(scratch))
        finally:
            window.close()


if __name__ == "__main__":
    main()
