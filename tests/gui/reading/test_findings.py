"""Ratings, measurements and key images, made with real keys and clicks."""

import shutil
import sqlite3

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from ad_viewer.analysis.drawing.sections import transformed
from ad_viewer.analysis.findings import SCALES, Findings, Measurement
from ad_viewer.clinic.worklist.database import default_path
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.gui.driving import (
    answer,
    click,
    click_menu,
    drag,
    open_scan,
    open_tab,
    press,
    shown_dialog,
    wheel,
)


def pixel_of(window, view, offset):
    """So many real millimetres from the crosshair, along the view's own axes."""
    space = window.session.view.space
    here = space.nearest_voxel(window.session.view.cursor)
    return view.to_pixel(space, here + np.array(offset) / space.grid.spacing).toPoint()


@pytest.mark.parametrize(
    ("key", "scale"), [("F5", "mta_right"), ("F6", "gca"), ("F7", "koedam"), ("F8", "fazekas")]
)
def test_a_scales_key_goes_to_its_plane_without_the_models_colours(scored, key, scale):
    session, scale = scored.session, SCALES[scale]
    press(scored, "3")
    press(scored, key)
    assert (session.view.plane, session.view.layout) == (scale.plane, "planes")
    at = transformed(session.analysis.result.to_mni, session.view.cursor)
    assert at == pytest.approx(scale.mni, abs=1.5)
    assert not session.overlay.heat_shown
    words = scored.side.pages["Findings"].content.ratings.words
    assert all(grade in label.text() for grade, label in zip(scale.grades, words, strict=False))
    press(scored, "Alt+2")
    assert session.findings.value.ratings == {scale.key: 2}


def test_the_second_side_follows_the_first_and_a_rating_can_be_taken_back(scored):
    for keys in ("F5", "Alt+4", "F5", "Alt+1", "F6", "Alt+4"):  # GCA ends at 3
        press(scored, keys)
    assert scored.session.findings.value.ratings == {"mta_right": 4, "mta_left": 1}
    click(open_tab(scored, "Findings").ratings.grades["mta_right"][4])
    assert scored.session.findings.value.ratings == {"mta_left": 1}


def test_typing_an_impression_sets_off_no_command(scored):
    tab, view = open_tab(scored, "Findings"), scored.session.view
    click(tab.impression.viewport())
    QTest.keyClicks(tab.impression, "No <b>mass</b>; MTA 3, R > L")
    assert scored.session.findings.value.impression == "No <b>mass</b>; MTA 3, R > L"
    assert (view.layout, view.tool, view.plane) == ("planes", None, "coronal")


def test_undo_does_not_reach_the_last_scans_impression(qtbot, scored):
    box = open_tab(scored, "Findings").impression
    QTest.keyClicks(box, "About this scan")
    box.selectAll()
    QTest.keyClick(box, Qt.Key_Delete)
    open_scan(qtbot, scored, SAMPLE_SCAN)
    QTest.keyClick(open_tab(scored, "Findings").impression, Qt.Key_Z, Qt.ControlModifier)
    assert not scored.session.findings.value


def test_several_measurements_stay_and_can_be_moved_found_and_removed(scored):
    findings, view = scored.session.findings, scored.images.planes.views["coronal"]
    press(scored, "R")
    drag(view, pixel_of(scored, view, (-20, 0, 0)), pixel_of(scored, view, (10, 0, 40)))
    press(scored, "Shift+R")
    for offset in ((30, 0, -20), (0, 0, -20), (-30, 0, 10)):
        click(view, pixel_of(scored, view, offset))
    ruler, angle = findings.value.measurements
    assert ruler.value == pytest.approx(50, abs=1)
    assert angle.value == pytest.approx(135, abs=2.5)

    press(scored, "Esc")
    drag(view, pixel_of(scored, view, (10, 0, 40)), pixel_of(scored, view, (-20, 0, 25)))
    assert findings.value.measurements[0].value == pytest.approx(25, abs=1)

    wheel(view, 3)
    press(scored, "M")
    assert not view.marks
    tab = open_tab(scored, "Findings")
    click(tab.list.viewport(), tab.list.visualItemRect(tab.list.item(1)).center())
    assert len(view.marks) == 2
    click(tab.remove)
    assert [each.tool for each in findings.value.measurements] == ["ruler"]


def test_leaving_the_slice_drops_a_half_drawn_angle(scored):
    view = scored.images.planes.views["coronal"]
    press(scored, "Shift+R")
    drag(view, QPoint(100, 100), QPoint(200, 200))
    wheel(view, 1)
    click(view, QPoint(300, 100))
    assert not scored.session.findings.value


def test_the_presets_go_to_their_slices_and_put_the_tool_down(scored):
    state, views = scored.session.view, scored.images.planes.views
    click_menu(scored, "evans")
    assert state.plane == "axial" and "frontal horns" in scored.images.hint.text.text()
    for half, back in ((60, -40), (15, 0)):
        ends = (pixel_of(scored, views["axial"], (x, back, 0)) for x in (-half, half))
        drag(views["axial"], *ends)
    click_menu(scored, "callosal")
    assert state.plane == "coronal"
    for offset in ((-20, 0, 20), (0, 0, 0), (20, 0, 20)):
        click(views["coronal"], pixel_of(scored, views["coronal"], offset))
    evans, callosal = scored.session.findings.value.measurements
    assert evans.value == pytest.approx(0.25, abs=0.01)
    assert callosal.value == pytest.approx(90, abs=3)
    assert state.tool is None


def test_an_angle_is_that_between_its_arms():
    arms = np.random.default_rng(0).normal(size=(20, 2, 3))
    for a, b in arms:
        expected = np.degrees(np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b)))
        points = tuple(a + 5), (5, 5, 5), tuple(b + 5)
        assert Measurement("angle", "axial", points).value == pytest.approx(expected)


def test_a_key_image_says_what_its_colours_mean(scored):
    press(scored, "K")
    press(scored, "H")
    press(scored, "K")
    warm, plain = scored.session.findings.value.key_images
    assert "evidence" in warm.caption and "evidence" not in plain.caption
    assert QImage.fromData(plain.png).width() > 400


def test_looking_stores_nothing_and_typing_stores_it_for_that_scan_alone(
    qtbot, scored, sample_result, tmp_path
):
    assert not default_path().exists()
    QTest.keyClicks(scored.side.age, "71")
    press(scored, "F6")
    press(scored, "Alt+1")

    other, image = tmp_path / "t1.nii.gz", nib.load(SAMPLE_SCAN)
    nib.save(nib.Nifti1Image(np.asarray(image.dataobj)[::2, ::2, ::2], image.affine), other)
    open_scan(qtbot, scored, other)
    assert not scored.session.findings.value and not scored.side.age.text()

    shutil.copy(SAMPLE_SCAN, other)  # the first scan, moved to where the second was
    open_scan(qtbot, scored, other)
    answer(scored, sample_result)
    assert scored.session.findings.value.ratings == {"gca": 1}
    assert scored.session.analysis.result.age == 71


def test_what_another_window_saved_meanwhile_is_not_overwritten(scored, sample_scan):
    other = Worklist()
    row = other.add(str(SAMPLE_SCAN), sample_scan)
    other.save_findings(row.id, Findings({"gca": 2}, "From the other window."))
    press(scored, "F7")
    press(scored, "Alt+1")
    assert other.findings(row.id) == Findings({"gca": 2, "koedam": 1}, "From the other window.")
    other.close()


def test_a_store_that_cannot_be_written_is_named_and_the_findings_stay_on_show(scored):
    default_path().parent.mkdir(parents=True)
    newer = sqlite3.connect(default_path())
    newer.execute("PRAGMA user_version = 99")
    newer.close()
    press(scored, "F6")
    tab = scored.side.pages["Findings"].content
    click(tab.ratings.grades["gca"][1])
    assert shown_dialog(scored, QMessageBox).text() == tab.trouble.text() != ""
    assert tab.saved.text() == "Not saved."
    assert tab.ratings.grades["gca"][1].isChecked()


def test_a_removed_patient_does_not_come_back(scored):
    press(scored, "F6")
    press(scored, "Alt+1")
    listing = scored.rounds.listing
    listing.worklist.remove_patients([scored.record.row.id])
    listing.refresh()
    assert scored.session.view.scan is None
    assert not listing.worklist.keys()
