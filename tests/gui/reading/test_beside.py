"""An earlier visit or another series beside the open scan. The test answers for the worker."""

import datetime
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox
from scipy.spatial.transform import Rotation

from ad_viewer.analysis.requests import Aside, Compare
from ad_viewer.analysis.visits.change import Change, LossMap, VolumeChange
from ad_viewer.gui.canvas.planes import SliceSlider
from ad_viewer.gui.shell.series_chooser import SeriesChooser
from ad_viewer.imaging.identity import Study
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.child import TaskFailure
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.dicom_heads import classic_head
from tests.gui.driving import (
    PATIENCE,
    RIGHT,
    answer,
    click,
    click_tool,
    drag,
    open_scan,
    open_tab,
    pick_file,
    pixels,
    press,
    shown_dialog,
    wheel,
)
from tests.gui.reading.disc import thick_axial
from tests.imaging.formats.hospital import write

POSE = np.eye(4)
POSE[:3, :3], POSE[:3, 3] = Rotation.from_rotvec((0.1, 0.15, -0.1)).as_matrix(), (9, -14, 6)


def image_of(view):
    """Without the labels round its edges."""
    return pixels(view)[60:-60, 30:430]


@pytest.fixture
def earlier(tmp_path, sample_scan):
    """The sample, lying otherwise and on another scale of brightness."""
    path = tmp_path / "earlier.nii"
    nib.save(nib.Nifti1Image(sample_scan.volume * np.float32(7), POSE @ sample_scan.affine), path)
    return path


@pytest.fixture
def change(sample_result):
    visit, labels = sample_result.visit, sample_result.visit.anatomy.labels
    moved = replace(visit.anatomy, labels=replace(labels, affine=POSE @ labels.affine))
    row = VolumeChange("hippocampus_left", "Hippocampus", "left", -9.0, 1.5, -1.4, -4.7)
    loss = LossMap(np.where(labels.labels == 10, -9, 0).astype("f"), labels.affine)
    before = replace(visit, source="earlier", anatomy=moved)
    return Change(before, visit, "compared", None, None, {row.key: row}, POSE, loss)


@pytest.fixture
def ask(qtbot, scored, asked, earlier):
    """Picks the earlier scan, and gives the function that answers for the worker."""
    click_tool(scored, "compare")
    pick_file(qtbot, scored, earlier)
    qtbot.waitUntil(lambda: isinstance(asked[-1], Compare), timeout=PATIENCE)
    request = asked[-1]

    def reply(outcome):
        scored.session.analysis.worker.replied_aside.emit(Aside(request, outcome))
        qtbot.wait(1)

    return reply


def test_two_visits_move_as_one(scored, ask, change):
    assert scored.session.view.companion is None  # not before it is known to be the same person
    ask(change)
    press(scored, "X")
    own, other = scored.images.views
    (slider,) = [x for x in scored.images.pair.findChildren(SliceSlider) if x.isVisible()]
    assert slider.value() == scored.session.view.index("coronal") and slider.marks
    first = image_of(own)
    wheel(other, 6)
    wheel(other, 3, Qt.ControlModifier, QPoint(150, 300))
    drag(other, QPoint(200, 200), QPoint(160, 230), RIGHT)
    for key in "LAS":
        assert np.abs(image_of(own) - image_of(other)).mean() < 2
        assert np.abs(image_of(own) - first).mean() > 15
        press(scored, key)


def test_the_flicker_is_labelled_and_nothing_is_measured_on_the_earlier_scan(scored, ask, change):
    ask(change)
    other = scored.images.views[1]
    press(scored, "R")
    drag(other, QPoint(100, 200), QPoint(200, 200))
    assert not scored.session.findings.value
    press(scored, "1")
    view = scored.images.views[0]
    press(scored, "V")
    assert view.companion.titles[1] == "Earlier visit"
    assert (pixels(view) == (0xF0, 0xB8, 0x4D)).all(axis=-1).sum() > 500  # its plate
    press(scored, "R")
    assert view.companion is None


def test_the_map_colours_what_was_lost_and_nothing_else(scored, ask, change):
    ask(change)
    tab, session = open_tab(scored, "Change"), scored.session
    click(tab.table.viewport(), tab.table.visualItemRect(tab.table.item(0, 0)).center())
    session.overlay.show_anatomy("none")
    press(scored, "Shift+V")
    own, other = scored.images.views
    violet = [(x := image_of(view))[..., 2] > x[..., 1] + 40 for view in (own, other)]
    at = own.to_pixel(session.view.space, session.view.space.to_voxel(session.view.cursor))
    assert np.argwhere(violet[0]).mean(axis=0) == pytest.approx((at.y() - 60, at.x() - 30), abs=15)
    assert not violet[1].any()


@pytest.mark.parametrize("date", [None, datetime.date(1900, 1, 1)], ids=["undated", "anonymised"])
def test_visits_get_their_rates_once_the_years_are_typed(scored, ask, change, date):
    QTest.keyClicks(scored.side.age, "70")
    earlier, later = (replace(x, study=Study(date=date)) for x in (change.earlier, change.later))
    ask(replace(change, earlier=earlier, later=later, years=0 if date else None))
    tab = scored.side.pages["Change"].content
    assert tab.isVisible() and tab.table.isColumnHidden(2)
    tab.years.selectAll()
    QTest.keyClicks(tab.years, "2")
    assert [tab.table.item(0, n).text() for n in (1, 2, 3)] == ["-9.0%", "-4.5%", "±1.5%"]
    assert "faster than normal ageing" in tab.caption.text()
    ages, volumes = tab.chart.visits.getData()
    assert ages.tolist() == [68, 70] and volumes[0] > 1.08 * volumes[1]
    scored.side.age.selectAll()
    QTest.keyClicks(scored.side.age, "30")
    assert abs(scored.session.comparison.change.volumes["hippocampus_left"].usual_per_year) < 0.3


@pytest.mark.parametrize("crashed", [False, True])
def test_a_refused_pair_is_never_shown_and_the_result_stays(scored, ask, change, crashed):
    why = "The scans show two different people."
    ask(TaskFailure(why) if crashed else Change(change.earlier, change.later, "refused", why))
    assert why in scored.side.pages["Change"].content.notice.text()
    assert scored.session.view.companion is None
    assert scored.session.analysis.scored and not scored.session.analysis.error


def test_everything_fits_a_small_laptop(scored, ask, change):
    ask(change)
    press(scored, "R")
    for title in scored.side.pages:
        open_tab(scored, title)
        needed = scored.minimumSizeHint()
        assert needed.width() <= 1280 and needed.height() <= 640
        assert (
            scored.side.tabs.currentWidget().widget().minimumSizeHint().width()
            <= scored.side.width()
        )


def test_a_report_waits_for_the_change(scored, ask, change):
    press(scored, "Ctrl+P")
    assert not [each for each in scored.findChildren(QFileDialog) if each.isVisible()]
    ask(change)
    shown_dialog(scored, QFileDialog).reject()


def test_the_change_of_one_scan_never_meets_the_next(qtbot, scored, ask, change, sample_result):
    open_scan(qtbot, scored, SAMPLE_SCAN)
    answer(scored, sample_result)
    ask(change)
    assert scored.session.comparison.change is None and scored.session.view.companion is None


def test_another_model_asks_again_for_a_change_that_was_under_way(scored, ask, asked):
    request = asked[-1]
    scored.session.use_model(scored.model_path)
    assert asked[-1] == request != asked[-2]


def test_a_later_scan_picked_as_the_earlier_takes_the_lead(qtbot, window, sample_scan, tmp_path):
    first, second = (
        write(classic_head(sample_scan, np.full(3, 2), StudyDate=date, **uids), tmp_path / date)
        for date, uids in (
            ("20200314", {}),
            ("20220314", {"StudyInstanceUID": "2.25.7", "SeriesInstanceUID": "2.25.8"}),
        )
    )
    open_scan(qtbot, window, first)
    press(window, "Ctrl+K")
    qtbot.waitUntil(lambda: not window.pickers.search.busy, timeout=PATIENCE)
    shown_dialog(window, SeriesChooser).accept()
    qtbot.waitUntil(lambda: window.session.source == str(second), timeout=PATIENCE)
    assert window.session.comparison.busy


@pytest.mark.parametrize("still_there", [True, False])
def test_the_last_listed_visit_is_compared_unless_todays_disc_has_taken_its_place(
    qtbot, window, asked, sample_scan, tmp_path, still_there
):
    uids = {"StudyInstanceUID": "2.25.7", "SeriesInstanceUID": "2.25.8"}
    today = classic_head(sample_scan, StudyDate="20220314", **uids)
    disc = write(classic_head(sample_scan), tmp_path / "disc")
    for source in (disc, write(today, tmp_path / "today")):
        window.rounds.listing.worklist.add(str(source), read_scan(source))
    if not still_there:
        shutil.rmtree(disc)
        write(today, disc)
    open_scan(qtbot, window, tmp_path / "today")
    comparison = window.session.comparison
    qtbot.waitUntil(lambda: not comparison.loader.busy, timeout=PATIENCE)
    assert comparison.active == any(isinstance(each, Compare) for each in asked) == still_there


def test_a_flair_opens_on_its_own_slices_with_its_own_contrast(
    qtbot, window, sample_scan, tmp_path
):
    t1 = write(classic_head(sample_scan), tmp_path / "t1")
    write(thick_axial(sample_scan, SeriesInstanceUID="2.25.9"), tmp_path / "flair")
    stranger = {"PatientID": "TESTID-2", "SeriesInstanceUID": "2.25.6"}
    write(thick_axial(sample_scan, **stranger), tmp_path / "a stranger")
    open_scan(qtbot, window, t1)
    press(window, "Ctrl+J")
    qtbot.waitUntil(lambda: not window.pickers.search.busy, timeout=PATIENCE)
    chooser = shown_dialog(window, SeriesChooser)
    assert list(chooser.items) == [str(tmp_path / "flair")]
    chooser.accept()
    view = window.session.view
    qtbot.waitUntil(lambda: view.layout == "pair", timeout=PATIENCE)

    own, other = window.images.views
    assert view.plane == "axial" and not view.companion.beside(view.space).resampled
    height, contrast, t1_picture = view.cursor[2], view.window, pixels(own)
    drag(other, QPoint(200, 200), QPoint(260, 230), RIGHT)
    assert view.window == contrast and (pixels(own) == t1_picture).all()
    wheel(own, 1)
    height = view.cursor[2]
    wheel(own, 1)
    assert view.cursor[2] - height == pytest.approx(4, abs=0.01)
    heads = [image_of(each).max(axis=-1) > 20 for each in (own, other)]
    assert (heads[0] & heads[1]).sum() > 0.9 * (heads[0] | heads[1]).sum()

    window.commands["planes"].trigger()
    assert view.space is view.acquired


@pytest.mark.parametrize(
    ("tags", "shift", "why"),
    [
        ({"PatientID": "TESTID-2"}, 0, "another patient"),
        ({"StudyInstanceUID": "2.25.7"}, 0, "another study"),
        ({}, 70, "does not lie where"),
    ],
)
def test_a_series_from_elsewhere_is_refused(qtbot, window, sample_scan, tmp_path, tags, shift, why):
    open_scan(qtbot, window, write(classic_head(sample_scan), tmp_path / "t1"))
    moved = replace(sample_scan, affine=sample_scan.affine + shift * np.eye(4, k=3))
    window.session.series.loader.load(str(write(thick_axial(moved, **tags), tmp_path / "other")))
    qtbot.waitUntil(lambda: not window.session.series.loader.busy, timeout=PATIENCE)
    assert why in shown_dialog(window, QMessageBox).text()
    assert window.session.view.companion is None
