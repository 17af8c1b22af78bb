import base64
from types import SimpleNamespace

import numpy as np
import pytest

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.batch.task import Outcome, Traits
from ad_viewer.imaging.fingerprints import FINGERPRINT_BYTES
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.cohort.labelling import Cohort, Entry
from trainer.evaluate.judging import NothingToEvaluate, judge


def judged(trained_on=(), lacking=()):
    """Eight scans, two a person."""
    manifest, random = read_manifest(BUNDLED_MODEL), np.random.default_rng(0)
    entries = [Entry(f"{i}", f"{i}", ("CN", "AD")[i // 4], f"person{i // 2}") for i in range(8)]
    members = {member.name: dict.fromkeys(manifest.classes, 1 / 3) for member in manifest.members}
    record = {
        "fusion": "mean",
        "members_before_fusion": members,
        "age": None,
        "sex": None,
        "age_used": False,
    }
    outcomes = {
        f"{i}": Outcome(
            record | {"trained_on": i in trained_on},
            traits=Traits(
                base64.b64encode(random.bytes(FINGERPRINT_BYTES)).decode(),
                lacks=["coronal -11 mm"] * (i in lacking),
            ),
        )
        for i in range(8)
    }
    run = SimpleNamespace(batch=Batch([], BUNDLED_MODEL, manifest), outcomes=outcomes)
    return judge(Cohort(manifest.classes, entries), run, ())[0]


def test_one_training_scan_rules_out_its_subject_even_if_nobody_is_left():
    assert judged(trained_on={0}).scans == list("234567")
    with pytest.raises(NothingToEvaluate, match="4 subjects that the model was trained on"):
        judged(trained_on={0, 2, 4, 6})


def test_everyone_is_judged_on_the_same_slices():
    few = judged(lacking={1, 5})
    assert (few.scans, list(few.left_out.values())) == (list("023467"), [["1", "5"]])
    assert not any("Exploratory" in note for note in few.notes)
    most = judged(lacking=range(7))
    assert most.scans == list("0123456")
    assert any("Exploratory" in note and "coronal -11 mm" in note for note in most.notes)
