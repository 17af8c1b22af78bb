import json
import os
import shutil
import subprocess
import sys

import pytest

from ad_viewer.models.manifest import (
    FINGERPRINTS,
    FORMAT,
    MANIFEST,
    MOST_MEGABYTES,
    WEIGHTS,
    BundleError,
    read_fingerprints,
    read_manifest,
    verify_bundle,
)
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


def nested(manifest):
    for _ in range(40):
        rules = manifest["fusion"]["rules"]
        rules["stacked"] = {"kind": "blend", "parts": [rules["stacked"]]}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: m.update(classes=["CN", "AD", "AD"]), "two classes are named AD"),
        (lambda m: m["members"][1].update(name=m["members"][0]["name"]), "two members"),
        (lambda m: m.update(members=m["members"] * 1000), "3,000 members"),
        (lambda m: m["slicing"].update(views=m["slicing"]["views"] * 1000), "views, and the limit"),
        (lambda m: m["members"][0].update(hidden=[10**9]), "hidden"),
        (lambda m: m.update(name="x" * 10**6), "characters"),
        (lambda m: m["card"].update(confounded_by=["<b>"]), "confounded_by"),
        (nested, "nested"),
    ],
)
def test_an_absurd_manifest_is_refused(bundle, change, reason):
    edit(bundle, change)
    with pytest.raises(BundleError, match=reason):
        read_manifest(bundle)


def test_a_manifest_too_deep_to_parse_is_refused(bundle):
    (bundle / MANIFEST).write_text("[" * 10**6)
    with pytest.raises(BundleError, match="nested"):
        read_manifest(bundle)


@pytest.mark.parametrize("name", MOST_MEGABYTES)
def test_a_huge_file_is_refused_unread(bundle, name):
    os.truncate(bundle / name, MOST_MEGABYTES[name] * 2**20 + 1)
    with pytest.raises(BundleError, match=f"{name} has .* MB, over"):
        read_manifest(bundle)


def test_damaged_fingerprints_are_refused_even_under_their_own_checksum(bundle):
    (bundle / FINGERPRINTS).write_bytes(b"not tensors")
    with pytest.raises(BundleError, match=FINGERPRINTS):
        read_fingerprints(bundle)
