import shutil
import subprocess
from dataclasses import replace
from io import BytesIO

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from ad_viewer.analysis.dicom.writing import write_dicom
from ad_viewer.analysis.exports import to_json
from ad_viewer.analysis.findings import Findings
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.anatomy.volumes import Anatomy
from tests.analysis.pdf import pdf_text
from tests.dicom_heads import as_read_from, classic_head, enhanced_head, program
from tests.imaging.formats.hospital import find_scans, images, write

NAME = "Yamada^Tarou=山田^太郎"


def sloppy_head(scan):
    """Anonymised without care, in a Japanese character set."""
    made = classic_head(scan, SpecificCharacterSet=["", "ISO 2022 IR 87"], PatientName=NAME)
    for image in made:
        del image.PatientID, image.StudyID, image.StudyDate, image.FrameOfReferenceUID
        image.update({"PatientSex": "FEMALE", "StudyTime": "10:15:00", "PatientAge": "70"})
        image.update({"PatientBirthDate": "unknown", "PatientIdentityRemoved": "YES"})
    return made


def by_kind(files):
    return {file.stem.removeprefix("ad-viewer-"): pydicom.dcmread(file) for file in files}


def errors_in(file):
    done = subprocess.run([program("dciodvfy"), file], capture_output=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    assert lines  # it always names the kind of object
    return [line for line in lines if line.startswith(("Error", "Abort")) or " - Error" in line]


def groups_of(file):
    report = hd.sr.srread(file).content
    groups = (
        *report.get_image_measurement_groups(),
        *report.get_volumetric_roi_measurement_groups(),
    )
    return {group.tracking_identifier: group for group in groups}


def comments(group):
    items = group[0].ContentSequence
    return " ".join(item.value for item in items if item.name == codes.DCM.Comment)


@pytest.fixture(scope="module", params=[classic_head, enhanced_head, sloppy_head])
def written(request, sample_scan, sample_result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dicom")
    sources = request.param(sample_scan)
    source = write(sources, folder / "scan")
    if request.param is enhanced_head:
        source = shutil.make_archive(folder / "study", "zip", source)
    result, scan = as_read_from(sample_result, source)
    return sources, result, scan, write_dicom(result, scan, folder / "results")


@pytest.mark.filterwarnings("ignore::UserWarning")
class TestEachKindOfSource:
    def test_dciodvfy_finds_no_error(self, written):
        assert {file.name: errors_in(file) for file in written[-1] if errors_in(file)} == {}

    def test_four_marked_series_join_the_study_and_are_no_scans(self, written):
        [source, *_], _, _, files = written
        objects = by_kind(files).values()
        series = {made.SeriesInstanceUID: made.Modality for made in objects}
        assert sorted(series.values()) == ["DOC", "OT", "SEG", "SR"]
        for made in objects:
            assert (made.StudyInstanceUID, made.PatientName) == ("2.25.1", str(source.PatientName))
            assert made.PatientID == source.get("PatientID", "")
            assert "derived, research" in made.SeriesDescription
        assert by_kind(files)["report"].EncapsulatedDocument.startswith(b"%PDF")
        assert not any("results" in found for found in find_scans([files[0].parents[1]]))

    def test_the_segmentation_lies_on_its_source_images(self, written):
        sources, result, _, files = written
        outlines = hd.seg.segread(files[0].with_name("ad-viewer-outlines.dcm"))
        uids, first = [image.SOPInstanceUID for image in sources], sources[0]
        if "NumberOfFrames" in first:
            frames = range(1, first.NumberOfFrames + 1)
            found = outlines.get_pixels_by_source_frame(
                uids[0], frames, combine_segments=True, assert_missing_frames_are_empty=True
            )
            mappers = [hd.spatial.PixelToReferenceTransformer.for_image(first, n) for n in frames]
            pixels = first.pixel_array
        else:
            found = outlines.get_pixels_by_source_instance(
                uids, combine_segments=True, assert_missing_frames_are_empty=True
            )
            mappers = [
                hd.spatial.PixelToReferenceTransformer(
                    each.ImagePositionPatient, each.ImageOrientationPatient, each.PixelSpacing
                )
                for each in sources
            ]
            pixels = np.array([each.pixel_array for each in sources])
        indices = np.indices(found.shape[1:]).reshape(2, -1)[::-1].T
        points = np.array([mapper(indices) for mapper in mappers]) * (-1, -1, 1)
        keys = [segment.TrackingID for segment in outlines.SegmentSequence]
        numbers = np.array([0, *(BY_KEY[key].number for key in keys)])[found]
        expected = result.visit.anatomy.labels.at(points).reshape(found.shape)
        assert np.mean(numbers[expected > 0] == expected[expected > 0]) > 0.999
        white, fluid = (
            BY_KEY[f"{key}_left"].number for key in ("white_matter", "lateral_ventricle")
        )
        assert pixels[numbers == white].mean() > 2 * pixels[numbers == fluid].mean()
        assert (
            points[numbers.reshape(len(points), -1) == white][:, 0].mean() < points[..., 0].mean()
        )

    def test_the_structured_report_holds_the_numbers_of_the_json(self, written):
        _, result, _, files = written
        groups, record = groups_of(files[-1]), to_json(result)
        for key, measure in record["measures"].items():
            numbers = [
                measure[name] for name in ("value", "percentile") if measure[name] is not None
            ]
            assert [each.value for each in groups[key].get_measurements()] == numbers
        chances = [each.value / 100 for each in groups["result"].get_measurements()]
        assert chances == pytest.approx(list(record["probabilities"].values()), abs=1e-3)
        assert groups["hippocampus_left"].referenced_segment is not None


@pytest.fixture
def small(sample_result, tmp_path):
    """A result without outlines or score: the quickest to write."""
    result, scan = as_read_from(sample_result, write(images(), tmp_path / "scan"))
    visit = replace(result.visit, anatomy=Anatomy(), to_mni=None, quality=None)
    return replace(result, visit=visit, status="refused", reason="No brain.", selection=()), scan


def test_a_refused_scan_gets_its_reason_and_no_number(small, tmp_path):
    files = write_dicom(*small, tmp_path / "results")
    assert list(by_kind(files)) == ["report", "measurements"]
    assert not any(map(errors_in, files))
    assert "No brain." in comments(groups_of(files[-1])["result"])
    assert not any(each.keyword == "NumericValue" for each in pydicom.dcmread(files[-1]).iterall())


def test_the_archive_gets_the_readers_report_and_a_corrected_one_anew(small, tmp_path):
    def report(impression):
        findings = Findings({"gca": 1}, impression)
        return by_kind(write_dicom(*small, tmp_path / "results", findings=findings))["report"]

    first, again, corrected = map(report, ("No mass.", "No mass.", "A small mass."))
    assert "A small mass." in pdf_text(BytesIO(corrected.EncapsulatedDocument))
    assert first.SOPInstanceUID == again.SOPInstanceUID != corrected.SOPInstanceUID
    assert first.BurnedInAnnotation == "YES"


def test_a_source_without_uids_and_with_a_missing_slice_still_gets_valid_objects(
    sample_result, sample_scan, tmp_path
):
    head = classic_head(sample_scan)
    for image in (kept := head[18:21] + head[22:25]):
        del image.StudyInstanceUID, image.SeriesInstanceUID, image.PatientName, image.SeriesNumber
    files = write_dicom(
        *as_read_from(sample_result, write(kept, tmp_path / "scan")), tmp_path / "a"
    )
    assert not any(map(errors_in, files))
    assert len({made.StudyInstanceUID for made in by_kind(files).values()}) == 1
    places = {image.SOPInstanceUID: image.ImagePositionPatient for image in kept}
    for frame in by_kind(files)["outlines"].PerFrameFunctionalGroupsSequence:
        source = frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        assert frame.PlanePositionSequence[0].ImagePositionPatient == places[source]


def test_only_what_changed_gets_new_uids_and_a_withheld_volume_no_number(
    sample_result, sample_scan, tmp_path
):
    def uids(result, name):
        objects = by_kind(write_dicom(result, scan, tmp_path / name))
        return {
            kind: (made.SeriesInstanceUID, made.SOPInstanceUID) for kind, made in objects.items()
        }

    source = write(classic_head(sample_scan)[18:24], tmp_path / "scan")
    result, scan = as_read_from(sample_result, source)
    first = uids(result, "a")
    moved, _ = as_read_from(sample_result, source.rename(tmp_path / "moved"))
    assert uids(moved, "a") == first
    older = uids(replace(moved, age=85.0), "b")
    assert older["outlines"] == first["outlines"]
    assert all(set(older[kind]).isdisjoint(first[kind]) for kind in ("report", "measurements"))

    anatomy = moved.visit.anatomy
    anatomy = replace(anatomy, withheld=anatomy.withheld | {"hippocampus_left": "It is cut off."})
    uids(replace(moved, visit=replace(moved.visit, anatomy=anatomy)), "c")
    groups = groups_of(tmp_path / "c/ad-viewer-measurements.dcm")
    for key in ("hippocampus_left", "hippocampus_asymmetry", "hippocampal_occupancy_left"):
        assert not groups[key].get_measurements()
        assert comments(groups[key]) == "Withheld. It is cut off."


def test_it_refuses_other_formats_and_folders_that_hold_other_files(
    small, sample_result, sample_scan, tmp_path
):
    with pytest.raises(ValueError, match="read from DICOM"):
        write_dicom(sample_result, sample_scan, tmp_path / "results")
    assert not (tmp_path / "results").exists()
    before = sorted((tmp_path / "scan").iterdir())
    with pytest.raises(ValueError, match="other files"):
        write_dicom(*small, tmp_path / "scan")
    assert sorted((tmp_path / "scan").iterdir()) == before
