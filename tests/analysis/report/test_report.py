import os
import re
import subprocess
import sys
from dataclasses import replace
from datetime import date
from io import BytesIO
from itertools import combinations

import nibabel as nib
import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from pypdf import PdfReader

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.analysis.findings import SCALES, Findings, KeyImage, Measurement
from ad_viewer.analysis.report import report_name, volume_wording, wording, write_report
from ad_viewer.analysis.report.trajectory import trajectory
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.visits.change import Change, PastVisit, VolumeChange
from ad_viewer.imaging.gate import limits
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.analysis.made_up import sample_under, untrained_bundle, with_volumes
from tests.analysis.pdf import pdf_pages

PATIENT = Patient("TESTNAME Given", "TESTID-4711", birth_date=date(1949, 3, 2))
STUDY = Study(date(2024, 6, 11), "1.2", "ACC-0099", "1.3", 5, "t1 testname")


def key_image(caption="Coronal view"):
    Image.new("RGB", (60, 40), "red").save(png := BytesIO(), "PNG")
    return KeyImage(png.getvalue(), caption, "coronal", (0, 0, 0))


FINDINGS = Findings(
    dict.fromkeys(SCALES, 2) | {"fazekas": 0},
    "Mr Testname has medial temporal atrophy, worse on the left.\nNo mass.",
    (
        Measurement("evans", "axial", ((0, 0, 0), (39, 0, 0), (0, 1, 0), (130, 1, 0))),
        Measurement("angle", "axial", ((0, 0, 0),)),  # still being drawn
    ),
    (key_image(), key_image("Of TESTID-4711")),
)


@pytest.fixture
def pdf(tmp_path):
    return tmp_path / "报告 é.pdf"


@pytest.fixture
def report(pdf):
    def pages_of(*arguments, **options):
        write_report(*arguments, pdf, **options)
        return pdf_pages(pdf)

    return pages_of


@pytest.fixture
def scan(sample_scan):
    return replace(sample_scan, patient=PATIENT, study=STUDY)


@pytest.fixture
def result(sample_result):
    return with_volumes(sample_result, {"hippocampus_left": 2}, {"brainstem": "It is cut off."})


@pytest.fixture
def change(result):
    volumes = {
        x.key: VolumeChange(
            x.key, x.title, x.side, -12 if x.key == "hippocampus_left" else -0.3, 1.5, -1.4
        )
        for x in result.standings
        if x.unit == "mL" and x.value and x.atrophy_is
    }
    earlier = replace(result.visit, study=Study(date(2022, 6, 11)))
    return Change(earlier, result.visit, "compared", years=2.0, volumes=volumes)


def assert_nothing_is_cut_off_or_overlaps(pdf):
    boxes = subprocess.check_output(["pdftotext", "-bbox", pdf, "-"], text=True)
    for page in BeautifulSoup(boxes, "html.parser")("page"):
        words = [
            (*(float(word[edge]) for edge in ("xmin", "xmax", "ymin", "ymax")), word.text)
            for word in page("word")
        ]
        assert all(x > 30 and right < 565 and y > 20 and low < 825 for x, right, y, low, _ in words)
        for a, b in combinations(words, 2):  # a word's box is taller than its letters
            across, down = min(a[1], b[1]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[2], b[2])
            assert across < 0.5 or down < 3.5, (a, b)


def test_the_first_page_is_for_the_referrer(report, pdf, result, scan, change):
    first, second = report(result, scan, show_patient=True, findings=FINDINGS, change=change)
    for expected in (
        *("2024-06-11", "ACC-0099", "TESTNAME Given", "1949-03-02", "Age 75, female"),
        wording.RESEARCH_ONLY,
        "Mr Testname has medial temporal atrophy, worse on the left. No mass.",
        *(f"{SCALES[key].title} {grade} of" for key, grade in FINDINGS.ratings.items()),
        *(SCALES[key].grades[grade] for key, grade in FINDINGS.ratings.items()),
        "Evans index 0.30",
        *(volume_wording.amount(each) for each in result.standings if each.unit == "mL"),
        "2 small",
        "Small for age: hippocampus (left).",
        "No volume for brainstem. It is cut off.",
        "healthy women",
        "Faster than normal ageing: hippocampus (left).",
        "Compared with the study of 2022-06-11",
        "Hippocampus, left -12.0% ±1.5% -6.0% -1.4% Faster than normal ageing",
        "Open dots: other visits.",
        f"people with normal cognition ({wording.percent(result.probabilities['CN'])})",
        "Page 1 of 2",
    ):
        assert expected in first
    assert not re.findall(r"\b(CN|MCI|AD|CDR|AUC|MTA|GCA|OASIS|MNI|[Mm]embers?)\b", first)
    manifest = result.manifest
    for expected in (
        *("2024-06-11", "ACC-0099", "TESTNAME Given", wording.RESEARCH_ONLY, "Page 2 of 2"),
        *(wording.headline(result), wording.accuracy(manifest), *wording.limits(manifest)),
        *manifest.class_titles.values(),
        *map(wording.percent, result.probabilities.values()),
        *result.members,
        *(manifest.identity, manifest.card.terms, "CDR: Clinical Dementia Rating"),
        *(f"Quality {result.quality.grade}", "Coronal view", "amygdala (left -0.3%, right -0.3%)"),
    ):
        assert expected in second
    assert_nothing_is_cut_off_or_overlaps(pdf)


def test_the_picture_of_the_hippocampi_has_the_patients_right_on_the_left(
    report, pdf, result, scan
):
    voxels = scan.voxels.copy()
    voxels[: len(voxels) // 2] = 0  # x runs to the right, so this is the left half
    first, _ = report(result, replace(scan, voxels=voxels))
    pixels = np.asarray(PdfReader(pdf).pages[0].images[0].image.convert("L"))
    left, right = np.array_split(pixels, 2, axis=1)
    assert left.mean() > 10 * right.mean()
    assert "R L 1 cm R L" in first


def test_a_file_without_date_or_accession_says_so(report, sample_result, sample_scan):
    first, _ = report(sample_result, sample_scan)
    assert "Study date not in the file Accession number not in the file" in first
    assert "Percentiles need the age." in first
    assert "Dashed line: this scan" in first
    assert "No reader has recorded an impression." in first


def test_the_patient_is_named_only_on_request(report, pdf, result, scan):
    result = replace(result, visit=replace(result.visit, source="/discs/TESTNAME_4711#3"))
    text = " ".join(report(result, scan, findings=FINDINGS)) + str(PdfReader(pdf).metadata)
    assert not re.findall("testname|given|4711|1949", text.lower())
    assert "Mr [withheld] has medial temporal atrophy" in text
    assert "ACC-0099" in text


def test_a_confounded_model_says_so_beside_its_answer(report, result, scan):
    card = result.manifest.card.model_copy(update={"confounded_by": ("site",)})
    result = replace(result, manifest=result.manifest.model_copy(update={"card": card}))
    first, second = report(result, scan)
    assert f"allowing for age 75. {card.doubt}" in first
    assert "correctly" not in first
    assert card.doubt in second


def test_a_check_that_passed_gives_no_figure_to_misread(report, result, scan):
    quality = limits.overall([limits.grade_symmetry(0.2, "the left"), limits.grade_noise(0.15)])
    first, second = report(replace(result, visit=replace(result.visit, quality=quality)), scan)
    assert "Image check: The image's noise is 15%" in first
    assert "None is a finding. Borderline: noise." in second
    assert "Passed: signal loss." in second
    assert "mL" not in quality.checks[0].note


@pytest.mark.parametrize(
    "name", ["headers/single_slice_t1.nii.gz", "refuse/photo_rgb.jpg", "refuse/fmri_4d.nii.gz"]
)
def test_a_refused_scan_gets_its_reason_and_no_probability(report, sample_result, scans, name):
    result = Result(Visit("<i> 扫描.nii"), "refused", sample_result.manifest, "It is <b>& so.")
    [text] = report(result, read_scan(scans / name))
    assert "Not scored. It is <b>& so." in text
    assert "<i> 扫描.nii" in text
    assert "%" not in text


def test_checks_that_rest_on_a_failed_alignment_are_left_out(report, sample_result, scan):
    checks = [limits.grade_alignment(0.1, np.eye(4)), limits.grade_symmetry(60, "the left")]
    visit = Visit("t1.nii", quality=limits.overall(checks))
    [text] = report(Result(visit, "refused", sample_result.manifest, checks[0].note), scan)
    assert "Failed: alignment." in text
    assert "lesion" not in text


def test_a_child_gets_volumes_but_no_probability_or_chart(report, result, scan):
    first, _ = report(replace(result, age=12), scan)
    assert "cannot judge a child's" in first
    assert "Hippocampus" in first
    assert not re.findall("%|Bands", first)


def test_a_refused_comparison_gives_its_reason_and_no_figure(report, result, scan):
    change = Change(result.visit, result.visit, "refused", "These are two people.")
    text = " ".join(report(result, scan, change=change))
    assert "The visits were not compared. These are two people." in text
    assert "noise" not in text.split("Checks of the image")[0]


def test_unknown_sides_are_never_named(report, sample_scan, tmp_path):
    path = tmp_path / "analyze.img"  # a format that does not record sides
    nib.save(nib.AnalyzeImage(sample_scan.volume[::-1], np.diag([-1, 1, 1, 1])), path)
    scan = read_scan(path)
    result = Analyzer(BUNDLED_MODEL).analyze(path, age=75, scan=scan)
    text = " ".join(report(result, scan))
    assert result.status == "scored"
    assert "Left and right are unknown" in text
    assert not {"L", "R", "Left", "Right"} & set(text.replace("Left and right", "").split())


def test_eight_members_and_classes_of_ones_own(report, pdf, sample_result, scan, tmp_path):
    classes = ("<b>Gesund", "Лёгкое нарушение памяти", "阿尔茨海默病", "x" * 60, "FTD")
    members = [{"name": f"network_with_a_long_name_{number}"} for number in range(8)]
    view = {"name": "one", "plane": "coronal", "span": (-20, -20), "pixels": 64}
    result = sample_under(
        untrained_bundle(tmp_path, classes, {"views": [view]}, members), sample_result
    )
    pages = report(result, scan)
    assert len(pages) == 2
    assert "accuracy has not been measured" in pages[0]
    for name in (*classes, *result.members):
        assert name.replace(" ", "") in pages[1].replace(" ", "")
    assert_nothing_is_cut_off_or_overlaps(pdf)


def test_what_is_long_flows_on_and_loses_nothing(report, pdf, result, scan, change):
    plain, shaped = ([f"{word}{n}" for n in range(900)] for word in ("word", "ก"))
    captions = [f"caption{n}" for n in range(9)] + [" ".join(f"long{n}" for n in range(500))]
    warnings = tuple(f"Warning{n}" for n in range(25))
    findings = Findings(
        impression=f"{' '.join(plain)}\n{' '.join(shaped)}\n{'y' * 400}",
        key_images=(*map(key_image, captions), replace(key_image(), png=b"\x89PNG")),
    )
    result = replace(result, visit=replace(result.visit, warnings=warnings))
    scan = replace(scan, patient=Patient("N" * 300))
    pages = report(result, scan, show_patient=True, findings=findings, change=change)
    text = " ".join(pages)
    assert {*plain, *shaped, *" ".join(captions).split(), *warnings} <= set(text.split())
    assert "This key image is damaged" in text
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))
    assert_nothing_is_cut_off_or_overlaps(pdf)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_that_is_not_utf8(result, scan, tmp_path):
    name = os.fsdecode(b"t1_\xe9\xff")
    result = replace(result, visit=replace(result.visit, source=f"{name}.nii"))
    write_report(result, replace(scan, patient=Patient()), path := tmp_path / f"{name}.pdf")
    assert "t1_\ufffd\ufffd.nii" in pdf_pages(BytesIO(path.read_bytes()))[0]
    assert report_name(result).isascii()


def test_the_suggested_name_differs_for_each_study_and_names_nobody(sample_result, tmp_path):
    def name(source, study=STUDY):
        return report_name(replace(sample_result, visit=Visit(str(source), PATIENT, study)))

    file, bare = tmp_path / "t1.nii.gz", Study()
    names = [name("TESTNAME/t1.nii.gz", bare), name("other/t1.nii.gz", bare), name("disc")]
    names.append(name("disc", replace(STUDY, uid="1.9")))
    for content in (b"one scan", b"and then another"):
        file.write_bytes(content)
        names.append(name(file, bare))
    assert len(set(names)) == len(names)
    assert name("disc") == names[2]
    assert all(re.fullmatch(r"report_(2024-06-11_)?[0-9a-f]{8}\.pdf", each) for each in names)


def test_the_trajectory_agrees_with_the_measured_change(result, change):
    key = "hippocampus_left"
    now = next(each.value for each in result.standings if each.key == key)
    history = [PastVisit(73.4, {key: 9.0}, date(2022, 6, 11)), PastVisit(70, {key: 3.5})]
    first, (age, before) = trajectory(result, key, change, [*history, PastVisit(71, {})])
    assert (first, age) == ((70, 3.5), 73)
    assert 100 * (now - before) / np.mean([now, before]) == pytest.approx(-12)
    assert trajectory(result, key, replace(change, years=None), history) == [(70, 3.5), (73.4, 9)]
    assert trajectory(replace(result, age=None), key, change, history) == []


def test_the_report_needs_neither_qt_nor_torch_nor_matplotlib():
    module = "ad_viewer.analysis.report.pages.document"
    code = f"import sys, {module}; print({{'PySide6', 'torch', 'matplotlib'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_one_anonymised_date_is_not_given_as_that_of_a_study_years_before(
    report, result, scan, change
):
    first, _ = report(result, scan, change=replace(change, later=change.earlier))
    assert "has the same date as this one" in first and "2.0 years apart" in first
    assert "study of 2022-06-11" not in first
