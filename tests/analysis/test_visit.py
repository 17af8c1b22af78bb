"""The Visit, and the worker that holds it."""

import pickle
import shutil
from copy import copy
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from ad_viewer.analysis import requests, workup
from ad_viewer.analysis.analyzer import Case, warm_analyzer
from ad_viewer.analysis.requests import Ahead, Compute, Measure, Open, Prepare, answer
from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.gate.verdict import Refusal
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.models.manifest import MANIFEST, read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.imaging.simulate import reduced

VOLUMES = Slicing(views=(View(name="view"),))
PICTURES = Slicing(views=(View(name="view"),), pictures=True)


@pytest.fixture(scope="module")
def head(sample_scan):
    facts = {"patient": Patient("TEST^PATIENT", age=70), "study": Study(uid="1.2.3")}
    return replace(reduced(sample_scan, 2), **facts)


@pytest.fixture(scope="module")
def worked_up(head):
    return work_up("TEST_PATIENT.nii", head)


@pytest.fixture
def picture(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (40, 60), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "slice.png")
    return read_scan(tmp_path / "slice.png")


def test_a_visit_is_small_plain_data_that_names_nobody_in_a_log(worked_up, head):
    packed = pickle.dumps(worked_up.visit)
    visit = pickle.loads(packed)
    assert len(packed) < 5000
    assert (visit.patient, visit.study) == (head.patient, head.study)
    assert (visit.refusal, visit.to_mni.shape) == (None, (4, 4))
    assert visit.quality.grade in "AB"
    assert "PATIENT" not in repr(visit)


def test_anatomy_can_follow_the_probabilities(worked_up):
    case = Case(warm_analyzer(BUNDLED_MODEL, read_manifest(BUNDLED_MODEL).identity), worked_up)
    before = case.result()
    assert (before.visit.anatomy, before.standings) == (None, ())
    visit = worked_up.measure()
    after = case.result()
    assert after.visit is visit is worked_up.measure()
    assert after.standings
    assert after.probabilities == before.probabilities


def test_only_the_answer_to_measure_carries_the_label_map(worked_up, monkeypatch):
    monkeypatch.setattr(requests, "_workups", {(worked_up.visit.source, 1): worked_up})
    monkeypatch.setattr(requests, "_case", None)
    first = answer(Open(BUNDLED_MODEL, worked_up.visit.source, 1))
    assert answer(Measure()).anatomy.labels is not None
    again = answer(Compute(first.selection))
    assert first.visit.anatomy is again.visit.anatomy is None


def test_a_failure_to_measure_is_said_and_costs_no_probability(worked_up, monkeypatch):
    broken = copy(worked_up)
    broken.visit = replace(broken.visit, anatomy=None)
    monkeypatch.setattr(broken, "measure", Mock(side_effect=MemoryError("no room")))
    case = Case(warm_analyzer(BUNDLED_MODEL, read_manifest(BUNDLED_MODEL).identity), broken)
    case.measure()
    result = case.result()
    assert result.probabilities
    assert not result.standings
    assert "The volumes could not be measured (MemoryError: no room)." in result.warnings


def test_a_refusal_belongs_to_the_visit(head):
    refused = work_up("cut", replace(head, unscorable="A slice is missing."))
    assert refused.visit.refusal == "A slice is missing."
    assert refused.measure().anatomy.labels is None
    with pytest.raises(Refusal, match="A slice is missing"):
        refused.slices(VOLUMES)


def test_a_model_judges_only_its_own_kind_of_input(worked_up, picture):
    flat = work_up("slice.png", picture)
    assert (flat.visit.refusal, flat.visit.to_mni, flat.measure().anatomy.labels) == (None,) * 3
    assert flat.visit.fingerprint.shape == worked_up.visit.fingerprint.shape
    assert flat.slices(PICTURES).grid.shape == (60, 40, 1)
    with pytest.raises(Refusal, match="This is a picture"):
        flat.slices(VOLUMES)
    with pytest.raises(Refusal, match="cannot judge a volume"):
        worked_up.slices(PICTURES)


def test_the_worker_aligns_each_reading_once_and_holds_the_next(worked_up, tmp_path, monkeypatch):
    aligned = []
    monkeypatch.setattr(requests, "read_scan", lambda _, **__: worked_up.scan)
    monkeypatch.setattr(workup, "prepare", lambda scan: aligned.append(scan) or worked_up.prepared)
    other = shutil.copytree(BUNDLED_MODEL, tmp_path / "other")
    renamed = read_manifest(other).model_copy(update={"name": "Other"})
    (other / MANIFEST).write_text(renamed.model_dump_json())

    first = answer(Open(other, "earlier", 1))
    switched = answer(Open(BUNDLED_MODEL, "earlier", 1))
    assert switched.visit.to_mni is first.visit.to_mni
    assert first.manifest.name == "Other" != switched.manifest.name
    following = Open(BUNDLED_MODEL, "later", 2)
    assert answer(Ahead(following)).outcome.standings
    level = first.selection[:1]
    assert answer(Compute(level)).scan == "earlier"
    assert answer(following).scan == answer(Compute(level)).scan == "later"
    assert len(aligned) == 2

    anew = Open(BUNDLED_MODEL, "earlier", 3)  # the file may be another by now
    answer(Prepare(anew))
    assert answer(Compute(level)).scan == "later" and len(aligned) == 3
    assert answer(anew).scan == "earlier"
    assert len(aligned) == 3
    answer(Open(BUNDLED_MODEL, None, 4))
    assert answer(Compute(level)) is None
