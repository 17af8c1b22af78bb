import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from pypdf import PdfReader

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.report import volume_wording, wording, write_report
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visit import Visit
from ad_viewer.imaging.identity import Patient
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.analysis.made_up import with_volumes
from tests.analysis.pdf import pdf_text


@pytest.fixture
def report(tmp_path):
    def text_of(*arguments, **options):
        write_report(*arguments, tmp_path / "报告 é.pdf", **options)
        return pdf_text(tmp_path / "报告 é.pdf")

    return text_of


def test_one_page_holds_the_result_its_limits_and_the_model(report, sample_result, sample_scan):
    result = with_volumes(sample_result, {"hippocampus_left": 2}, {"brainstem": "It is cut off."})
    text, manifest = report(result, sample_scan), result.manifest
    for expected in (
        wording.headline(result),
        wording.RESEARCH_ONLY,
        wording.accuracy(manifest),
        *wording.limits(manifest),
        *manifest.class_titles.values(),
        *map(wording.percent, result.probabilities.values()),
        *result.members,
        *map(volume_wording.amount, result.standings),
        "(2, small)",
        "Small for age: hippocampus (left).",
        "No volume for brainstem. It is cut off.",
        manifest.identity,
        f"Quality {result.quality.grade}",
        "Hippocampus",
        "healthy women",
    ):
        assert expected in text


def test_the_patient_is_named_only_on_request(report, sample_result, sample_scan, tmp_path):
    scan = replace(sample_scan, patient=Patient("TEST^PATIENT", "TESTID-4711"))
    result = Result(Visit("/discs/TEST_PATIENT_4711#3"), "refused", sample_result.manifest, "Why.")
    text = report(result, scan) + str(PdfReader(tmp_path / "报告 é.pdf").metadata)
    assert "PATIENT" not in text
    assert "4711" not in text
    assert "TESTID-4711" in report(result, scan, show_patient=True)


@pytest.mark.parametrize(
    "name", ["headers/single_slice_t1.nii.gz", "refuse/photo_rgb.jpg", "refuse/fmri_4d.nii.gz"]
)
def test_a_refused_scan_gets_its_reason_and_no_probability(report, sample_result, scans, name):
    result = Result(
        Visit(r"$\frac$ 扫描.nii"), "refused", sample_result.manifest, "It costs $1 or $2."
    )
    text = report(result, read_scan(scans / name))
    assert "Not scored. It costs $1 or $2." in text
    assert r"$\frac$" in text
    assert "%" not in text


def test_unknown_sides_are_never_named(report, sample_scan, tmp_path):
    path = tmp_path / "analyze.img"  # a format that does not record sides
    nib.save(nib.AnalyzeImage(sample_scan.volume[::-1], np.diag([-1, 1, 1, 1])), path)
    scan = read_scan(path)
    result = Analyzer(BUNDLED_MODEL).analyze(path, age=75, scan=scan)
    text = report(result, scan)
    assert result.status == "scored"
    assert "Left and right are unknown" in text
    assert not {"L", "R", "Left", "Right"} & set(text.replace("Left and right", "").split())


def test_many_warnings_stay_on_the_page(sample_result, sample_scan, tmp_path):
    warnings = tuple(f"Warning {number}." for number in range(25))
    visit = replace(sample_result.visit, warnings=warnings)
    result = replace(sample_result, visit=visit).select(sample_result.selection[:1])
    write_report(result, sample_scan, tmp_path / "full.pdf")
    heights = []
    PdfReader(tmp_path / "full.pdf").pages[0].extract_text(
        visitor_text=lambda text, cm, tm, *_: text.strip() and heights.append(cm[5] + tm[5])
    )
    assert min(heights) > 10
    assert "Exploratory" in pdf_text(tmp_path / "full.pdf")


def test_the_report_needs_neither_qt_nor_torch():
    module = "ad_viewer.analysis.report.document"
    code = f"import sys, {module}; print({{'PySide6', 'torch'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
