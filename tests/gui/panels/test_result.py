"""The controls round a result. Expected values come from the Result, whatever the model says."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QMessageBox

from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.report.wording import headline
from ad_viewer.analysis.requests import Compute
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visit import Visit
from ad_viewer.imaging.identity import Patient
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.pdf import pdf_text
from tests.gui.driving import (
    answer,
    choose,
    click,
    click_menu,
    click_tool,
    drag,
    hot_pixels,
    open_scan,
    open_tab,
    pick_file,
    pixels,
    press,
    shown_dialog,
    tick,
    wheel,
)


def selection(window):
    return window.session.analysis.result.selection


@pytest.fixture
def left_blob(monkeypatch):
    """Whatever is asked for, heat in a box on the patient's left, and none on the right."""
    values = np.zeros((120, 60, 40), np.float32)
    values[10:40] = np.linspace(0.3, 1, 30)[:, None, None]
    corner = nib.affines.from_matvec(np.eye(3), (30, 70, 40))
    monkeypatch.setattr(
        Result, "heatmap", lambda result, *_: Heatmap(values, result.grid.affine @ corner, True)
    )


def test_a_result_appears_on_the_models_slices_and_fits_a_small_screen(scored, sample_result):
    state, tab = scored.session.view, open_tab(scored, "Result")
    assert state.is_aligned
    assert scored.session.analysis.is_selected(state.plane, state.index(state.plane))
    assert tab.headline.text() == headline(sample_result)
    assert tab.bars.probabilities == sample_result.probabilities
    assert tab.members.members == sample_result.members
    assert "not detected" in tab.limits.text()
    assert scored.status.reminder.isVisible()
    assert "MNI" in scored.status.readout.text()
    assert scored.minimumSizeHint().width() <= 1366
    assert scored.minimumSizeHint().height() <= 680
    marks = scored.images.planes.sliders["coronal"].marks
    assert {i for i, on in marks.items() if on} == {x.index for x in sample_result.selection}


def test_a_result_does_not_move_a_view_that_the_user_has_moved(qtbot, window, sample_result):
    open_scan(qtbot, window, SAMPLE_SCAN)
    wheel(window.images.planes.views["axial"], 5)
    state = window.session.view
    cursor = state.cursor.copy()
    answer(window, sample_result)
    assert not state.is_aligned
    click_tool(window, "aligned")
    assert state.is_aligned
    assert (state.cursor == cursor).all()
    press(window, "G")
    assert window.session.analysis.is_selected(state.plane, state.index(state.plane))


def test_fusion_rules(scored, sample_result):
    tab = open_tab(scored, "Result")
    for row, rule in enumerate(sample_result.manifest.fusion_rules):
        choose(tab.fusion, row)
        expected = replace(sample_result, fusion=rule)
        assert tab.bars.probabilities == expected.probabilities
        shown = scored.session.overlay.heatmap.values
        np.testing.assert_array_equal(shown, expected.heatmap().values)


def test_an_inconclusive_result_says_so(qtbot, window, sample_result, monkeypatch):
    monkeypatch.setattr(Result, "inconclusive", True)
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, sample_result)
    assert open_tab(window, "Result").headline.text().startswith("Inconclusive")


def test_the_heatmap_follows_class_and_member(scored, sample_result):
    bar, manifest = scored.images.heat, sample_result.manifest
    for row, name in enumerate(manifest.classes):
        choose(bar.classes, row)
        for place, member in enumerate([None, *(spec.name for spec in manifest.members)]):
            choose(bar.members, place)
            expected = sample_result.heatmap(name, member).values
            np.testing.assert_array_equal(scored.session.overlay.heatmap.values, expected)


def test_left_heat_is_drawn_on_the_side_marked_left(left_blob, scored):
    view = scored.images.planes.views["coronal"]
    for keys in ("M", "F", "M", "F"):  # both spaces in both conventions
        press(scored, keys)
        columns = np.nonzero(hot_pixels(view))[1]
        assert len(columns) > 1000
        assert view.letters[int(columns.mean() > view.width() / 2)] == "L"
    assert not scored.status.readout.text().startswith("Right")


def test_opacity_threshold_and_hiding(left_blob, scored):
    view, bar = scored.images.planes.views["coronal"], scored.images.heat
    area = hot_pixels(view).sum()
    bar.threshold.setFocus()
    for _ in range(3):
        QTest.keyClick(bar.threshold, Qt.Key_PageUp)
    assert 0 < hot_pixels(view).sum() < 0.7 * area
    QTest.keyClick(bar.opacity, Qt.Key_Home)
    assert not hot_pixels(view).any()
    outlined = pixels(view)
    tick(bar.shown)
    assert (pixels(view) != outlined).any()  # the outline of the area seen goes too
    press(scored, "H")
    assert bar.shown.isChecked()
    assert (pixels(view) == outlined).all()


def test_no_evidence_is_said_and_not_coloured(qtbot, window, sample_result):
    flat = [
        replace(e, cams={m: 0 * cam for m, cam in e.cams.items()}) for e in sample_result.evidence
    ]
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, replace(sample_result, evidence=tuple(flat)))
    assert window.images.legend.empty_note.startswith("No evidence")
    assert not hot_pixels(window.images.planes.views["coronal"]).any()


def test_one_slice_is_labelled_exploratory(scored, sample_result):
    index = scored.session.view.index("coronal")
    click(open_tab(scored, "Slices").current)
    assert [level.index for level in selection(scored)] == [index]
    tab = open_tab(scored, "Result")
    assert "Exploratory" in tab.warnings.text()
    assert tab.bars.probabilities == sample_result.select(selection(scored)).probabilities
    scored.images.focus()
    press(scored, "Space")
    assert "at least one" in scored.images.notice.text.text()
    click(tab.reset)
    assert selection(scored) == sample_result.default_selection
    assert "Exploratory" not in tab.warnings.text()


def test_an_untrained_level_offers_the_nearest(scored, sample_result):
    wheel(scored.images.planes.views["coronal"], -60)
    press(scored, "O")
    notice = scored.images.notice
    nearest = min(level for level in sample_result.covered if level.plane == "coronal")
    assert "not trained" in notice.text.text()
    assert str(nearest) in notice.text.text()
    assert selection(scored) == sample_result.selection
    click(notice.use)
    assert selection(scored) == (nearest,)
    assert scored.session.view.index("coronal") == nearest.index
    assert not notice.isVisible()

    wheel(scored.images.planes.views["coronal"], 120)
    press(scored, "O")
    click(notice.add)
    assert len(selection(scored)) == 2
    press(scored, "S")
    press(scored, "O")
    assert "sagittal" in notice.text.text()
    click(notice.dismiss)
    assert not notice.isVisible()


def test_range_entropy_and_default(scored, sample_result):
    tab = open_tab(scored, "Slices")
    middle = tab.range.height() // 2
    drag(tab.range, QPoint(6, middle), QPoint(tab.range.width() // 2, middle))
    assert 1 < len(selection(scored)) < len(tab.levels)
    assert list(selection(scored)) == tab.levels[-len(selection(scored)) :]
    tab.count.selectAll()
    QTest.keyClicks(tab.count, "3")
    click(tab.entropy)
    assert set(selection(scored)) == set(sample_result.highest_entropy(3))
    press(scored, "D")
    assert selection(scored) == sample_result.default_selection
    click(tab.entropy)
    click(tab.default)
    assert selection(scored) == sample_result.default_selection


def test_the_plot_jumps_to_the_clicked_slice(scored):
    tab = open_tab(scored, "Slices")
    for row in range(tab.plane.count()):
        choose(tab.plane, row)
        level = tab.levels[2]
        where = tab.plot.mapFromScene(tab.plot.getViewBox().mapViewToScene(QPointF(level.mm, 0.5)))
        click(tab.plot.viewport(), where)
        assert scored.session.view.plane == level.plane == tab.plane.currentData()
        assert scored.session.view.index(level.plane) == level.index


def test_only_a_deliberate_click_in_the_lightbox_changes_the_score(scored, sample_result):
    press(scored, "3")
    lightbox, first = scored.images.lightbox.content, sample_result.selection[0]
    tiles, deliberate = lightbox.tiles, {"modifier": Qt.ControlModifier}
    click(tiles, tiles.tile(first.index).center())
    assert scored.session.view.index(first.plane) == first.index
    assert selection(scored) == sample_result.selection
    click(tiles, tiles.tile(first.index).center(), **deliberate)
    assert selection(scored) == sample_result.selection[1:]
    click(tiles, tiles.tile(first.index).center(), **deliberate)
    assert selection(scored) == sample_result.selection
    tick(lightbox.model_only)
    click(tiles, tiles.tile(first.index - 1).center(), **deliberate)
    assert "not trained" in scored.images.notice.text.text()


def test_it_opens_on_disease_and_evidence_for_normal_is_cool(qtbot, window, sample_result):
    def cams(item):
        """Disease on the patient's left, normal on the right."""
        mirrored = item.tile.patches[0].mirror
        strengths = 1000 * np.array([mirrored, not mirrored, not mirrored])[:, None, None]
        return {m: np.ones_like(c) * strengths * cropped(item) for m, c in item.cams.items()}

    def cropped(item):
        return item.tile.patches[0].size[0] < 80

    evidence = tuple(replace(item, cams=cams(item)) for item in sample_result.evidence)
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, replace(sample_result, evidence=evidence))
    assert window.session.analysis.result.label == "CN"
    view = window.images.planes.views["coronal"]
    assert view.letters[int(np.nonzero(hot_pixels(view))[1].mean() > view.width() / 2)] == "L"
    assert sample_result.to_mni[0] @ [*window.session.view.cursor, 1] < 0
    choose(window.images.heat.classes, 0)
    shown = pixels(view)
    assert not hot_pixels(view).any()
    assert (shown[..., 2] > shown[..., 0] + 40).sum() > 3000


def test_a_childs_age_takes_the_score_away_until_it_is_corrected(qtbot, scored, sample_result):
    tab, analysis, statuses = open_tab(scored, "Result"), scored.session.analysis, set()
    analysis.changed.connect(lambda: statuses.add(analysis.result.status))
    QTest.keyClicks(scored.side.age, "75")
    assert statuses == {"scored"}
    scored.side.age.selectAll()
    QTest.keyClicks(scored.side.age, "9")
    qtbot.waitUntil(lambda: "under 18" in tab.reason.text())
    assert not (tab.bars.probabilities or tab.members.isVisible() or scored.session.overlay.heatmap)
    assert not scored.commands["save_heatmap"].isEnabled()
    QTest.keyClicks(scored.side.age, "0")
    assert tab.bars.probabilities == replace(sample_result, age=90).probabilities
    assert scored.session.overlay.heatmap


def test_levels_not_yet_computed_are_asked_for(qtbot, window, asked, sample_result):
    first, other = sample_result.covered[:2]
    evidence = tuple(item for item in sample_result.evidence if first in item.tile.levels)
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, replace(sample_result, evidence=evidence, selection=(first,)))
    window.session.go_to_level(other)
    press(window, "O")
    assert asked[-1] == Compute((other,))
    assert window.session.analysis.busy
    assert selection(window) == (first,)
    answer(window, sample_result)
    assert selection(window) == (other,)
    assert not window.session.analysis.busy


def test_a_region_leads_to_its_hottest_spot(left_blob, scored):
    tab = open_tab(scored, "Regions")
    row = [region.name for region in tab.regions].index("Hippocampus")
    assert tab.table.item(row, 2).text().startswith("0.0")
    click(tab.table.viewport(), tab.table.visualItemRect(tab.table.item(row, 1)).center())
    assert scored.status.readout.text().startswith("Left ")
    assert np.linalg.norm(scored.session.view.cursor - tab.regions[row].spots["Left"]) < 1


def test_the_template_outline(scored):
    view = scored.images.planes.views["axial"]
    before = pixels(view)
    tick(open_tab(scored, "Quality").outline)
    assert (pixels(view) != before).any(axis=2).sum() > 300
    press(scored, "T")
    assert (pixels(view) == before).all()


def test_a_refused_scan_shows_its_reason_and_no_numbers(qtbot, window, sample_result):
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, Result(Visit("x"), "refused", sample_result.manifest, "It is <b>not</b> a T1."))
    tab = open_tab(window, "Result")
    assert tab.reason.text() == "It is <b>not</b> a T1."
    assert tab.reason.textFormat() == Qt.PlainText
    assert not tab.bars.probabilities
    assert not window.images.heat.isVisible()
    assert not window.commands["save_heatmap"].isEnabled()


def test_outputs(qtbot, window, sample_result, sample_scan, monkeypatch, tmp_path):
    named = replace(sample_scan, patient=Patient("TEST^PATIENT", "TESTID-4711"))
    monkeypatch.setattr("ad_viewer.imaging.finding.opening.read_scan", lambda _: named)
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, sample_result)

    click_tool(window, "report")
    pick_file(qtbot, window, tmp_path / "plain")
    assert "TESTID" not in pdf_text(tmp_path / "plain.pdf")
    click_menu(window, "name_patient")
    click_tool(window, "report")
    pick_file(qtbot, window, tmp_path / "named.pdf")
    assert "TESTID-4711" in pdf_text(tmp_path / "named.pdf")

    press(window, "Ctrl+Shift+S")
    pick_file(qtbot, window, tmp_path / "picture")
    assert QImage(str(tmp_path / "picture.png")).size() == window.size()

    press(window, "Ctrl+E")
    pick_file(qtbot, window, tmp_path / "heat")
    saved = nib.load(tmp_path / "heat.nii.gz")
    expected = np.nan_to_num(sample_result.heatmap().sample(sample_scan.stored))
    np.testing.assert_allclose(saved.get_fdata(), expected, atol=1e-6)

    open_scan(qtbot, window, SAMPLE_SCAN)
    assert not window.commands["name_patient"].isChecked()


def test_a_heatmap_never_replaces_its_scan(qtbot, window, sample_result, tmp_path):
    path = tmp_path / "scan.nii.gz"
    path.write_bytes(SAMPLE_SCAN.read_bytes())
    open_scan(qtbot, window, path)
    answer(window, sample_result)
    press(window, "Ctrl+E")
    shown_dialog(window, QFileDialog).setOption(QFileDialog.DontConfirmOverwrite)
    pick_file(qtbot, window, path)
    assert "scan itself" in shown_dialog(window, QMessageBox).text()
    assert path.read_bytes() == SAMPLE_SCAN.read_bytes()
