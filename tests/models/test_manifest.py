import json
import shutil
import subprocess
import sys

import pytest

from ad_viewer.models.manifest import FORMAT, MANIFEST, WEIGHTS, BundleError, verify_bundle
from ad_viewer.runtime.files import BUNDLED_MODEL


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(BUNDLED_MODEL, tmp_path / "model")


def edit(bundle, change):
    fields = json.loads((bundle / MANIFEST).read_text())
    change(fields)
    (bundle / MANIFEST).write_text(json.dumps(fields))


def test_the_bundled_model_is_whole_small_and_names_nobody():
    manifest = verify_bundle(BUNDLED_MODEL)
    assert manifest.classes == ("CN", "MCI", "AD")
    assert len(manifest.members) == 3
    assert sum(file.stat().st_size for file in BUNDLED_MODEL.iterdir()) < 64e6
    assert not any(b"OAS1_" in file.read_bytes() for file in BUNDLED_MODEL.iterdir())
    assert "Marcus" in manifest.card.acknowledgement


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: m.update(format=FORMAT + 1), "newer"),
        (lambda m: m["fusion"]["rules"].pop("vote"), "vote is missing"),
        (lambda m: m["members"].pop(), "do not fit"),
        (lambda m: m["classes"].pop(), "do not fit"),
        (lambda m: m["checksums"].update({"../secret": "0"}), "checksums"),
    ],
)
def test_a_wrong_manifest_is_refused_with_the_reason(bundle, change, reason):
    edit(bundle, change)
    with pytest.raises(BundleError, match=reason):
        verify_bundle(bundle)


def test_truncated_weights_are_refused(bundle):
    (bundle / WEIGHTS).write_bytes((bundle / WEIGHTS).read_bytes()[:-10])
    with pytest.raises(BundleError, match="checksum"):
        verify_bundle(bundle)


def test_a_training_folder_points_to_its_bundle(bundle):
    with pytest.raises(BundleError, match="Did you mean"):
        verify_bundle(bundle.parent)


def test_plain_data_imports_without_torch():
    modules = (
        "trainer.recipes.loading, trainer.recipes.cost, trainer.events, ad_viewer.analysis.result"
    )
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
