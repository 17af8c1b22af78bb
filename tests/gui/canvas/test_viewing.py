import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QDialog, QTextEdit

from ad_viewer.gui.shell.commands import COMMANDS, GESTURES
from ad_viewer.gui.shell.series_chooser import SeriesChooser
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import PLANES
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.gui.driving import (
    MIDDLE,
    RIGHT,
    choose,
    click,
    click_menu,
    click_tool,
    double_click,
    drag,
    drop,
    open_scan,
    pick_file,
    pixels,
    press,
    shown_dialog,
    wait_for_scan,
    wheel,
)


@pytest.fixture
def viewing(qtbot, window):
    click(window.welcome.sample)
    wait_for_scan(qtbot, window)
    return window


def visible_planes(window):
    return {plane for plane, view in window.images.planes.views.items() if view.isVisible()}


def test_a_click_moves_the_crosshair_in_every_plane(viewing):
    state, planes = viewing.session.view, viewing.images.planes
    before = pixels(planes.views["axial"])
    target = np.array([60, state.index("coronal"), 120])
    coronal = planes.views["coronal"]
    click(coronal, coronal.to_pixel(state.space, target).toPoint())
    assert [state.index(plane) for plane in PLANES] == list(target)
    assert [planes.sliders[plane].value() for plane in PLANES] == list(target)
    assert (pixels(planes.views["axial"]) != before).any()
    readout = viewing.status.readout.text()
    assert f"Intensity {state.scan.volume[tuple(target)]}" in readout
    assert "Scanner -30, -17, 49 mm" in readout


def test_wheel_keys_and_slider_change_the_slice(viewing):
    state, planes = viewing.session.view, viewing.images.planes
    start = state.index("coronal")
    for keys, moved in (("Up", 1), ("Right", 2), ("Down", 1), ("PgUp", 11), ("PgDown", 1)):
        press(viewing, keys)
        assert state.index("coronal") == start + moved
    start = state.index("axial")
    wheel(planes.views["axial"], -3)
    for _ in range(4):  # a touchpad
        wheel(planes.views["axial"], 0.25)
    assert state.index("axial") == start - 2
    wheel(planes.views["axial"], 1000)
    assert state.index("axial") == state.space.count("axial") - 1
    slider = planes.sliders["sagittal"]
    drag(slider, QPoint(20, 9), QPoint(round(slider.x_of(140)), 9))
    assert abs(state.index("sagittal") - 140) <= 1


def test_zoom_keeps_the_point_under_the_mouse_and_pan_moves_it(viewing):
    space, view = viewing.session.view.space, viewing.images.planes.views["coronal"]
    point = QPoint(200, 220)
    under = view.to_voxel(space, QPointF(point))
    wheel(view, 4, Qt.ControlModifier, point)
    assert view.zoom > 2
    assert view.to_voxel(space, QPointF(point)) == pytest.approx(under)
    drag(view, point, point + QPoint(30, -20), MIDDLE)
    assert view.to_voxel(space, QPointF(230, 200)) == pytest.approx(under)
    drag(view, point, point + QPoint(10, 0), modifier=Qt.ShiftModifier)
    assert view.to_voxel(space, QPointF(240, 200)) == pytest.approx(under)
    press(viewing, "Ctrl+0")
    assert view.to_voxel(space, QPointF(point)) == pytest.approx(under)
    press(viewing, "Ctrl+=")
    assert view.zoom > 1
    press(viewing, "Ctrl+-")
    assert view.zoom == pytest.approx(1)


def test_right_drag_sets_window_and_level_and_auto_contrast_restores_them(viewing):
    state, view = viewing.session.view, viewing.images.planes.views["coronal"]
    (low, high), before = state.window, pixels(view)
    drag(view, QPoint(200, 200), QPoint(300, 200), RIGHT)
    assert np.ptp(state.window) > high - low
    assert sum(state.window) == pytest.approx(low + high)
    drag(view, QPoint(200, 200), QPoint(200, 400), RIGHT)
    assert pixels(view).mean() < before.mean()
    click_menu(viewing, "auto_contrast")
    assert (pixels(view) == before).all()


def test_the_ruler_measures_millimetres_on_thick_slices(qtbot, window, scans):
    open_scan(qtbot, window, scans / "dicom/prisma_classic_t1_sag")
    state, view = window.session.view, window.images.planes.views["coronal"]
    click_tool(window, "ruler")
    cursor, here = state.cursor, state.space.nearest_voxel(state.cursor)
    ends = [view.to_pixel(state.space, here + step).toPoint() for step in ([0, 0, 0], [5, 0, 40])]
    drag(view, *ends)
    ((_, ruler, _),) = view.marks
    length, unit = ruler.text.split()
    assert unit == "mm"
    assert float(length) == pytest.approx(np.hypot(*state.scan.grid.spacing[::2] * (5, 40)), abs=1)
    assert state.cursor is cursor
    wheel(view, 1)
    assert not view.marks  # it belongs to the slice it was drawn on


def test_layouts(viewing):
    axial = viewing.images.planes.views["axial"]
    assert visible_planes(viewing) == set(PLANES)
    double_click(axial, axial.rect().center())
    assert visible_planes(viewing) == {"axial"}
    assert axial.width() == viewing.images.width()
    for keys, plane in (("S", "sagittal"), ("C", "coronal"), ("A", "axial")):
        press(viewing, keys)
        assert visible_planes(viewing) == {plane}
    before = viewing.session.view.index("axial")
    press(viewing, "Up")
    assert viewing.session.view.index("axial") == before + 1

    click_tool(viewing, "lightbox")
    lightbox = viewing.images.lightbox.content
    choose(lightbox.plane, 1)
    assert len(lightbox.tiles.indices) == viewing.session.view.space.count("coronal")
    double_click(lightbox.tiles, lightbox.tiles.tile(109).center())
    assert visible_planes(viewing) == {"coronal"}
    assert viewing.session.view.index("coronal") == 109
    press(viewing, "1")
    assert visible_planes(viewing) == set(PLANES)


def test_layout_and_recent_files_are_remembered(qtbot, window, make_window, tmp_path):
    path = tmp_path / "R&D <b>扫描 é.nii.gz"
    path.write_bytes(SAMPLE_SCAN.read_bytes())
    press(window, "Ctrl+O")
    pick_file(qtbot, window, path)
    assert window.images.header.who.text() == path.name
    for keys in "2FX":
        press(window, keys)
    press(window, "Ctrl+Q")
    assert not window.isVisible()

    again = make_window()
    click(again.welcome.recent_links[0])
    wait_for_scan(qtbot, again)
    state = again.session.view
    assert again.session.source == str(path)
    assert (state.layout, state.radiological, state.crosshair) == ("single", False, False)
    menu = again.recent_menu
    menu.popup(again.pos())
    assert "R&&D" in menu.actions()[0].text()
    menu.close()
    click_menu(again, "forget")
    assert not make_window().welcome.recent_links[0].isVisible()


def test_a_dropped_file_opens(qtbot, window):
    drop(window, SAMPLE_SCAN)
    wait_for_scan(qtbot, window)
    assert window.session.view.scan.volume.shape == (181, 217, 181)


def test_an_unreadable_file_names_its_cause(qtbot, window, tmp_path):
    path = tmp_path / "cut.nii.gz"
    path.write_bytes(SAMPLE_SCAN.read_bytes()[:100_000])
    open_scan(qtbot, window, path)
    assert window.welcome.message.isVisible()
    assert "truncated" in window.welcome.message.text()
    assert not window.commands["report"].isEnabled()


def test_a_folder_with_several_series_asks_which(qtbot, window, asked, scans):
    click(window.welcome.open_folder)
    pick_file(qtbot, window, scans / "dicom/transfer_syntaxes")
    chooser = shown_dialog(window, SeriesChooser)
    assert len(chooser.items) == 9
    cell = list(chooser.items.values())[1]
    number = cell.text(0).split()[1]
    chooser.tree.scrollToItem(cell)
    click(chooser.tree.viewport(), chooser.tree.visualItemRect(cell).center())
    click(chooser.buttons.buttons()[0])
    wait_for_scan(qtbot, window)
    assert window.session.view.scan is not None
    assert window.session.source.endswith(f"#{number}")
    assert asked[-1].source == window.session.source


def test_the_help_lists_every_key_and_no_two_commands_share_one(window):
    press(window, "F1")
    table = shown_dialog(window, QDialog).findChild(TextTable)
    keys = [key for command in COMMANDS.values() for key in command.keys]
    assert len(set(keys)) == len(keys)
    assert table.rowCount() == len(GESTURES) + sum(bool(c.keys) for c in COMMANDS.values())


def test_about_carries_the_terms_and_acknowledgement_whatever_the_model(window, tmp_path):
    window.session.use_model(tmp_path)
    click_menu(window, "about")
    text = shown_dialog(window, QDialog).findChild(QTextEdit).toPlainText()
    card = read_manifest(BUNDLED_MODEL).card
    assert "OASIS" in card.acknowledgement
    assert card.terms
    assert card.acknowledgement in text
    assert card.terms in text


def test_the_model_card_opens(window):
    click_menu(window, "model_card")
    assert "OASIS" in shown_dialog(window, QDialog).findChild(QTextEdit).toPlainText()


def test_a_slow_read_neither_holds_up_nor_replaces_the_next_scan(qtbot, window, monkeypatch):
    started, release = threading.Event(), threading.Event()

    def read(source):
        if source != str(SAMPLE_SCAN):
            started.set()
            release.wait()
            raise OSError("too late")
        return read_scan(source)

    monkeypatch.setattr("ad_viewer.imaging.finding.opening.read_scan", read)
    window.open_scan("slow.nii")
    started.wait()
    try:
        open_scan(qtbot, window, SAMPLE_SCAN)
    finally:
        release.set()
    qtbot.wait(50)
    assert window.session.view.scan is not None
    assert not window.session.failure


@pytest.mark.parametrize("tool", ["batch", "train", "jobs", "library"])
def test_the_other_tools_open(window, tool):
    click_menu(window, tool)
    assert shown_dialog(window, QDialog)
    assert window.close()


def test_a_batch_row_opens_with_the_batchs_model(qtbot, window, asked, tmp_path):
    click_tool(window, "batch")
    shown_dialog(window, QDialog).open_requested.emit(str(SAMPLE_SCAN), str(tmp_path), None)
    wait_for_scan(qtbot, window)
    assert (asked[-1].model, asked[-1].source) == (tmp_path, str(SAMPLE_SCAN))
