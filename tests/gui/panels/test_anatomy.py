"""Outlines and volumes in the window."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from ad_viewer.analysis.report.volume_wording import MEASURING
from ad_viewer.analysis.requests import Measure
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.identity import Patient
from ad_viewer.runtime.child import TaskFailure
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.analysis.made_up import with_volumes
from tests.analysis.pdf import pdf_text
from tests.gui.driving import answer, choose, click, open_scan, open_tab, pick_file, pixels, press


@pytest.fixture
def show(qtbot, window):
    def shown(result):
        open_scan(qtbot, window, SAMPLE_SCAN)
        answer(window, result)
        return window

    return shown


def with_anatomy(result, anatomy):
    return replace(result, visit=replace(result.visit, anatomy=anatomy))


def rows(tab):
    table = tab.table
    return [[table.item(r, c).text() for c in range(3)] for r in range(table.rowCount())]


def click_row(tab, name):
    item = tab.table.item([row[0] for row in rows(tab)].index(name), 0)
    tab.table.scrollToItem(item)
    click(tab.table.viewport(), tab.table.visualItemRect(item).center())


def green(widget):
    shown = pixels(widget)
    return (shown[..., 1] > shown[..., 0] + 25) & (shown[..., 1] > shown[..., 2] + 15)


def test_the_abnormal_come_first_and_only_atrophy_is_marked(show, sample_result):
    odd = {
        "hippocampus_left": 98,
        "hippocampus_right": 2,
        "lateral_ventricle_left": 97,
        "lateral_ventricle_right": 2,
    }
    window = show(with_volumes(sample_result, odd, {"amygdala_left": "It is cut off."}))
    said = open_tab(window, "Result").anatomy.text()
    assert "Small for age: hippocampus (right). Wide for age: lateral ventricle (left)." in said
    tab = open_tab(window, "Anatomy")
    places = {name: place for name, _, place in rows(tab)}
    assert list(places.items())[:2] == [
        ("Right hippocampus", "2, small"),
        ("Left lateral ventricle", "97, wide"),
    ]
    assert (places["Left hippocampus"], places["Right lateral ventricle"]) == ("98", "2")
    assert places["Hippocampus asymmetry"] == "right smaller"
    assert "Left hippocampal occupancy" in places
    assert ["Left amygdala", "withheld", ""] in rows(tab)
    assert "amygdala (left). It is cut off." in tab.basis.text()
    assert window.minimumSizeHint().width() <= 1366


def test_a_click_goes_to_the_structure_and_charts_it(show, sample_result):
    window = show(with_volumes(sample_result, {"thalamus_left": 20}))
    tab, view = open_tab(window, "Anatomy"), window.images.planes.views["coronal"]
    view.zoom_by(12)
    for name in ("Right amygdala", "Left thalamus"):
        click_row(tab, name)
        assert window.status.readout.text().startswith(name)
        space, cursor = window.session.view.space, window.session.view.cursor
        assert view.rect().contains(view.to_pixel(space, space.to_voxel(cursor)).toPoint())
    volume = window.session.analysis.result.visit.anatomy.volumes["thalamus_left"]
    assert np.ravel(tab.chart.point.getData()) == pytest.approx([75, volume], abs=0.001)
    assert "percentile 20" in tab.caption.text()


def test_one_key_gives_outlines_then_fills_in_every_plane_and_the_lightbox(qtbot, scored):
    views = list(scored.images.planes.views.values())
    counts = []
    for _ in range(4):
        counts.append([green(view).sum() for view in views])
        press(scored, "L")
    for none, outlines, fills, again in zip(*counts, strict=True):
        assert none == again < outlines - 100 < fills - 200
    press(scored, "3")
    qtbot.waitUntil(lambda: green(scored.images.lightbox.content.tiles).sum() > 500)


def test_a_small_structure_is_coloured_on_its_own_side(show, sample_result):
    window = show(with_volumes(sample_result, {"hippocampus_left": 1}))
    click_row(open_tab(window, "Anatomy"), "Left hippocampus")
    view = window.images.planes.views["coronal"]
    window.images.focus()
    press(window, "P")
    for keys in ("M", "F", "M", "F"):  # both spaces in both conventions
        press(window, keys)
        shown = pixels(view)
        columns = np.nonzero(np.minimum(shown[..., 0], shown[..., 2]) > shown[..., 1] + 50)[1]
        assert len(columns) > 100
        assert {view.letters[int(x > view.width() / 2)] for x in columns} == {"L"}
    assert not window.images.heat.shown.isChecked()


def test_age_and_sex_outlast_a_change_of_model_but_not_of_scan(qtbot, scored, sample_result, scans):
    tab = open_tab(scored, "Anatomy")
    assert "need the age" in tab.notice.text()
    QTest.keyClicks(scored.side.age, "7x5")
    choose(scored.side.sex, 2)
    expected = {x.key: x.percentile for x in replace(sample_result, age=75, sex="M").standings}
    assert {x.key: x.percentile for x in tab.rows} == expected
    assert "healthy men" in tab.basis.text()

    analysis = scored.session.analysis
    scored.session.use_model(BUNDLED_MODEL)
    answer(scored, sample_result)
    assert (analysis.result.age, analysis.result.sex) == (75, "M")
    open_scan(qtbot, scored, scans / "score/allineate_T1_head_2mm.nii.gz")
    answer(scored, sample_result)
    assert (scored.side.age.text(), scored.side.sex.currentData()) == ("", "")
    assert (analysis.result.age, analysis.result.sex) == (None, "")


def test_age_and_sex_come_from_dicom(show, sample_result, sample_scan, monkeypatch):
    known = replace(sample_scan, patient=Patient(age=81.4, sex="F"))
    monkeypatch.setattr("ad_viewer.imaging.finding.opening.read_scan", lambda _: known)
    window = show(replace(sample_result, age=81.4, sex="F"))
    assert (window.side.age.text(), window.side.sex.currentData()) == ("81", "F")
    assert window.session.analysis.result.age == 81.4


def test_volumes_follow_the_probabilities_and_a_report_waits_for_them(
    qtbot, show, asked, sample_result, tmp_path
):
    early = with_anatomy(sample_result, None)
    window = show(early)
    tab = open_tab(window, "Result")
    assert tab.bars.probabilities == sample_result.probabilities
    assert tab.anatomy.text() == MEASURING
    press(window, "Ctrl+P")
    assert not window.findChildren(QFileDialog)
    answer(window, sample_result.visit)
    pick_file(qtbot, window, tmp_path / "report.pdf")
    assert "Whole brain" in pdf_text(tmp_path / "report.pdf")
    answer(window, early)  # as every later reply is
    assert window.session.analysis.result.standings
    assert asked.count(Measure()) == 1


def test_a_crash_while_measuring_leaves_the_probabilities(qtbot, show, sample_result, tmp_path):
    window = show(with_anatomy(sample_result, None))
    press(window, "Ctrl+P")
    answer(window, TaskFailure("The worker process crashed."))
    pick_file(qtbot, window, tmp_path / "report.pdf")
    assert "volumes have not been measured" in pdf_text(tmp_path / "report.pdf")
    assert open_tab(window, "Result").bars.probabilities == sample_result.probabilities


def test_a_slab_says_that_it_has_no_outlines(show, sample_result):
    window = show(with_anatomy(sample_result, Anatomy(note="A slab has no volumes.")))
    assert "A slab" in open_tab(window, "Anatomy").notice.text()
    assert "A slab" in open_tab(window, "Regions").note.text()
    assert window.status.readout.text().startswith("MNI")
    assert not window.commands["save_labels"].isEnabled()


def test_a_scan_that_only_the_model_refuses_has_its_volumes(show, sample_result):
    window = show(replace(sample_result, status="refused", reason="Pictures only.", selection=()))
    assert "Left hippocampus" in [row[0] for row in rows(open_tab(window, "Anatomy"))]
    assert green(window.images.planes.views["coronal"]).sum() > 100


def test_the_label_map_is_saved_on_the_scans_grid(qtbot, scored, sample_result, tmp_path):
    press(scored, "Ctrl+L")
    pick_file(qtbot, scored, tmp_path / "labels")
    saved = nib.load(tmp_path / "labels.nii.gz")
    assert saved.shape == nib.load(SAMPLE_SCAN).shape
    number = BY_KEY["thalamus_left"].number
    found = (saved.get_fdata() == number).sum() * np.prod(saved.header.get_zooms()) / 1000
    assert found == pytest.approx(sample_result.visit.anatomy.labels.millilitres[number], rel=0.05)
