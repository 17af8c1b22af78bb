"""Bundles unlike the bundled one. Their networks are untrained: only their shape matters here."""

import numpy as np
import pytest

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.report import write_report
from ad_viewer.analysis.requests import Open
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.made_up import bundle_of_own_views, sample_under, untrained_bundle
from tests.analysis.pdf import pdf_text
from tests.gui.driving import answer, choose, open_scan, open_tab, press

FIVE = ("Typical", "A rather long name for one of the classes", "<b>C</b>", "$D$", "E & F")
MOSAIC = {"name": "m", "plane": "axial", "span": (-10, 20), "step": 4, "layout": "mosaic"}
SAGITTAL = {"name": "s", "plane": "sagittal", "span": (-28, -28), "pixels": 64}


@pytest.mark.parametrize(("classes", "view"), [(FIVE, MOSAIC), (("a", "b"), SAGITTAL)])
def test_other_classes_planes_and_layouts(scored, asked, sample_result, tmp_path, classes, view):
    model = untrained_bundle(tmp_path, classes, {"views": [view]})
    scored.training.model_chosen.emit(str(model))
    before = [request for request in asked if isinstance(request, Open)][-2]
    assert asked[-1] == Open(model, str(SAMPLE_SCAN), before.reading)  # the same Visit
    assert scored.session.overlay.heatmap is None
    result = sample_under(model, sample_result)
    answer(scored, result)

    views = scored.images.planes.views
    assert max(views, key=lambda plane: views[plane].height()) == view["plane"]
    scored.images.focus()
    press(scored, "O")  # a mosaic cannot be split, and one level is all that the other has
    assert scored.session.view.plane == view["plane"]
    assert scored.session.analysis.result.selection == result.selection
    choose(scored.images.heat.classes, len(classes) - 1)
    assert scored.session.overlay.class_name == classes[-1]
    for title in scored.side.pages.keys() - {"Change"}:
        open_tab(scored, title).grab()
    assert open_tab(scored, "Anatomy").rows
    assert tuple(open_tab(scored, "Result").bars.probabilities) == classes
    assert scored.minimumSizeHint().width() <= 1366

    write_report(result, scored.session.view.scan, tmp_path / "report.pdf")
    assert classes[-1] in pdf_text(tmp_path / "report.pdf")


def test_members_with_their_own_views_say_what_they_look_at(scored, sample_result, tmp_path):
    model = bundle_of_own_views(tmp_path)
    scored.session.use_model(model)
    result = sample_under(model, sample_result)
    answer(scored, result)
    write_report(result, scored.session.view.scan, tmp_path / "report.pdf")
    shown = " ".join(note.text() for note in open_tab(scored, "Result").members.notes)
    areas = []
    for place, member in enumerate(result.manifest.members, 1):
        assert member.looks_at in shown
        assert member.looks_at in pdf_text(tmp_path / "report.pdf")
        choose(scored.images.heat.members, place)
        areas.append(np.isfinite(scored.session.overlay.heatmap.values).sum())
    assert areas[2] > 2 * max(areas[:2])
    for title in scored.side.pages.keys() - {"Change"}:
        open_tab(scored, title).grab()


def test_a_model_of_pictures(qtbot, window, scans, tmp_path):
    model = untrained_bundle(tmp_path, ("a", "b"), {"views": [{"name": "p"}], "pictures": True})
    picture = scans / "headers/slice_r16.jpg"
    open_scan(qtbot, window, picture)
    result = Analyzer(model).analyze(picture)
    answer(window, result)
    assert open_tab(window, "Result").bars.probabilities == result.probabilities
    usable = [x for n, x in enumerate(window.side.pages) if window.side.tabs.isTabEnabled(n)]
    assert usable == ["Result", "Findings"]
    view = window.images.planes.views["axial"]
    with_heat = view.grab().toImage()
    press(window, "H")
    assert view.grab().toImage() != with_heat
    write_report(result, window.session.view.scan, tmp_path / "report.pdf")
    assert "Hippocampus" not in pdf_text(tmp_path / "report.pdf")
