"""Bundles unlike the bundled one. Their networks are untrained: only their shape matters here."""

from dataclasses import replace

import pytest
import torch
from ad_viewer.imaging.measures import Measure
from PySide6.QtWidgets import QLabel
from safetensors.torch import save_file

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.report import write_report
from ad_viewer.analysis.requests import Open
from ad_viewer.imaging.fingerprints import FINGERPRINT_BYTES
from ad_viewer.models.backbones import Features
from ad_viewer.models.fusion import REQUIRED_RULES
from ad_viewer.models.manifest import (
    FINGERPRINTS,
    MANIFEST,
    WEIGHTS,
    Manifest,
    MemberSpec,
    checksum,
)
from ad_viewer.models.member import Member
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.pdf import pdf_text
from tests.gui.driving import answer, choose, open_scan, open_tab, press


def untrained_bundle(folder, classes, slicing):
    torch.manual_seed(0)
    spec = MemberSpec(name="tiny", backbones=("resnet18",), stride=8)
    views = [view["name"] for view in slicing["views"]]
    member = Member(spec, Features(spec, pretrained=False), views, len(classes))
    save_file(
        {f"tiny.{k}": v.contiguous() for k, v in member.state_dict().items()}, folder / WEIGHTS
    )
    nobody = torch.zeros((1, FINGERPRINT_BYTES), dtype=torch.uint8)
    save_file({"fingerprints": nobody}, folder / FINGERPRINTS)
    fusion = {
        "ordered": False,
        "members": [{"scale": 30, "bias": [0] * len(classes)}],
        "rules": dict.fromkeys(REQUIRED_RULES, {"kind": "average", "weights": [1]}),  # noqa: RUF024
        "default": "mean",
    }
    manifest = Manifest(
        name="<i>Other</i>",
        classes=classes,
        slicing=slicing,
        members=[spec],
        fusion=fusion,
        checksums={name: checksum(folder / name) for name in (WEIGHTS, FINGERPRINTS)},
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    return folder


FIVE = ("Typical", "A rather long name for one of the classes", "<b>C</b>", "$D$", "E & F")
MOSAIC = {"name": "m", "plane": "axial", "span": (-10, 20), "step": 4, "layout": "mosaic"}
SAGITTAL = {"name": "s", "plane": "sagittal", "span": (-28, -28), "pixels": 64}


@pytest.mark.parametrize(("classes", "view"), [(FIVE, MOSAIC), (("a", "b"), SAGITTAL)])
def test_other_classes_planes_and_layouts(qtbot, scored, asked, tmp_path, classes, view):
    model = untrained_bundle(tmp_path, classes, {"views": [view]})
    scored.training.model_chosen.emit(str(model))
    before = [request for request in asked if isinstance(request, Open)][-2]
    assert asked[-1] == Open(model, str(SAMPLE_SCAN), before.reading)  # the same Visit
    assert scored.session.overlay.heatmap is None
    result = Analyzer(model).analyze(SAMPLE_SCAN)
    answer(scored, result)

    views = scored.images.planes.views
    assert max(views, key=lambda plane: views[plane].height()) == view["plane"]
    scored.images.focus()
    press(scored, "O")  # a mosaic cannot be split, and one level is all that the other has
    assert scored.session.view.plane == view["plane"]
    assert scored.session.analysis.result.selection == result.selection
    choose(scored.images.heat.classes, len(classes) - 1)
    assert scored.session.overlay.class_name == classes[-1]
    for title in scored.side.pages:
        open_tab(scored, title).grab()
    assert "no age norms" in open_tab(scored, "Anatomy").reference.text()
    assert tuple(open_tab(scored, "Result").bars.probabilities) == classes
    assert scored.minimumSizeHint().width() <= 1366

    write_report(result, scored.session.view.scan, tmp_path / "report.pdf")
    assert classes[-1] in pdf_text(tmp_path / "report.pdf")


def test_a_model_of_pictures(qtbot, window, scans, tmp_path):
    model = untrained_bundle(tmp_path, ("a", "b"), {"views": [{"name": "p"}], "pictures": True})
    picture = scans / "headers/slice_r16.jpg"
    open_scan(qtbot, window, picture)
    result = Analyzer(model).analyze(picture)
    answer(window, result)
    assert open_tab(window, "Result").bars.probabilities == result.probabilities
    assert [window.side.tabs.isTabEnabled(n) for n in range(5)] == [True] + [False] * 4
    view = window.images.planes.views["axial"]
    with_heat = view.grab().toImage()
    press(window, "H")
    assert view.grab().toImage() != with_heat
    write_report(result, window.session.view.scan, tmp_path / "report.pdf")
    assert "Hippocampus" not in pdf_text(tmp_path / "report.pdf")


@pytest.mark.parametrize("count", [1, 5])
def test_any_number_of_measures_is_shown(scored, sample_result, tmp_path, monkeypatch, count):
    measures = [Measure(f"part{n}", "left", f"Structure {n}", "mL") for n in range(count)]
    monkeypatch.setattr("ad_viewer.models.norms.MEASURES", measures)
    visit = replace(sample_result.visit, anatomy={measure.key: 3.5 for measure in measures})
    result = replace(sample_result, visit=visit)
    answer(scored, result)
    labels = open_tab(scored, "Anatomy").findChildren(QLabel)
    write_report(result, scored.session.view.scan, tmp_path / "report.pdf")
    shown, printed = [x.text() for x in labels if x.isVisible()], pdf_text(tmp_path / "report.pdf")
    assert shown.count("Left 3.5 mL") == printed.count("Left 3.5 mL") == count
    assert all(measure.title in shown and measure.title in printed for measure in measures)
