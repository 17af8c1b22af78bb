import csv
import io
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from ad_viewer.imaging.fingerprints import (
    fingerprint_scan,
    fingerprint_sketch,
    matching_pairs,
    sketch_picture,
)
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from trainer.cohort.classes import check_class_sizes
from trainer.cohort.grouping import assign_subjects
from trainer.cohort.labelling import CohortOptions, Entry, find_cohort


def same_scan(first, second):
    same = np.zeros((len(first), len(second)), bool)
    for pairs in matching_pairs(first, second):
        same[pairs] = True
    return same


def fingerprints(*paths):
    return np.array([fingerprint_scan(prepare(read_scan(path))) for path in paths])


@pytest.fixture(scope="module")
def people(oasis):
    """The first sixty, two of whom also have a raw head."""
    paths = sorted(oasis.glob("*_MR1.nii.gz"))[:60]
    return [path.name[:9] for path in paths], fingerprints(*paths)


def test_different_people_never_match(people):
    names, prints = people
    assert np.array_equal(same_scan(prints, prints), np.eye(len(names), dtype=bool))


def test_a_raw_head_and_a_second_visit_match_their_own_slab_alone(people, oasis, scans):
    names, prints = people
    others = [
        scans / "score/OAS1_0001_MR1_raw.mgz",
        scans / "score/OAS1_0019_MR1_raw2.nii.gz",
        oasis / "OAS1_0061_MR2.nii.gz",
    ]
    found = same_scan(fingerprints(*others), prints)
    assert [np.array(names)[row].tolist() for row in found] == [[path.name[:9]] for path in others]


@pytest.mark.parametrize("name", ["slab", "head"])
def test_copies_stay_together(name, oasis, scans, tmp_path):
    slab = name == "slab"
    path = oasis / "OAS1_0002_MR1.nii.gz" if slab else scans / "score/OAS1_0179_MR1_raw1.nii.gz"
    image = nib.squeeze_image(nib.load(path))
    turned = image.as_reoriented(np.array([[2, -1], [0, 1], [1, -1]]))
    copy = nib.Nifti1Image(turned.get_fdata(dtype=np.float32) * 17.3, turned.affine)
    copy.set_sform(turned.affine, int(image.header["sform_code"]) or 1)
    nib.save(copy, tmp_path / "copy.nii")
    entries = [Entry("", "a", "CN", "s1"), Entry("", "b", "AD", "s2"), Entry("", "c", "CN")]
    prints = fingerprints(path, tmp_path / "copy.nii", oasis / "OAS1_0003_MR1.nii.gz")
    grouping = assign_subjects(entries, prints)
    assert grouping.subjects == ["s1", "s1", "c"]
    assert "a = b" in grouping.notes[0] and "more than one label" in grouping.notes[1]


def test_a_picture_is_recognised_resized_mirrored_and_compressed(shared):
    folder = shared / "oasis1/axial"
    original = Image.open(folder / "test/NonDemented/32.jpg")
    compressed = io.BytesIO()
    original.resize((128, 128)).transpose(Image.FLIP_LEFT_RIGHT).save(
        compressed, "JPEG", quality=60
    )
    stranger = Image.open(min((folder / "test/MildDemented").iterdir()))
    blank = Image.new("L", (9, 9))
    pictures = original, Image.open(compressed), stranger, blank, blank
    prints = [fingerprint_sketch(sketch_picture(np.asarray(each).T)) for each in pictures]
    pairs = np.argwhere(np.triu(same_scan(prints, prints), 1))
    assert pairs.tolist() == [[0, 1]]


def test_pixels_alone_recover_the_166_people_of_the_picture_set(shared):
    options = CohortOptions(label_map={"ModerateDemented": "MildDemented"})
    entries = find_cohort(shared / "oasis1/axial", None, options, folds=5).entries
    sketches = np.array([sketch_picture(read_scan(e.source).volume[:, :, 0]) for e in entries])
    prints = np.array([fingerprint_sketch(sketch) for sketch in sketches])
    grouping = assign_subjects(entries, prints, sketches)
    with (shared / "oasis1/axial_index.csv").open() as file:
        truth = {row["file"]: row["visit"] for row in csv.DictReader(file)}
    pairs = {(truth[e.name], found) for e, found in zip(entries, grouping.subjects, strict=True)}
    assert len(pairs) == len(set(grouping.subjects)) == len(set(truth.values())) == 166
    assert "grouped by their pixels" in grouping.notes[0]

    folders = [entry.name.split("/")[1] for entry in entries]
    (problem,) = check_class_sizes(folders, grouping.subjects, 5)
    assert "--set data.label_map.ModerateDemented=MildDemented" in problem.remedy

    named = [replace(entry, subject=truth[entry.name]) for entry in entries]
    assert assign_subjects(named, prints, sketches).subjects == [e.subject for e in named]
