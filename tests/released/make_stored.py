"""Writes `stored/`: what a user of 0.1.0 may have on disk, all made from the sample scan.

It runs on that release's code (commit 33dcb10), never on today's:

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/make_stored.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from unittest.mock import patch

import nibabel as nib
import numpy as np
from ad_viewer.files import SAMPLE_SCAN
from ad_viewer.gui.training.job import Job
from PIL import Image
from relocation import BATCH_SCANS, NEUTRAL_ROOT, STORED, relocate, set_times
from scipy import ndimage
from trainer.dataset import slicing_for
from trainer.plan import tile_margin
from trainer.recipe import load_recipe

import ad_viewer
from ad_viewer.analysis.exports import to_json
from trainer import commands, loop
from trainer.cohort import find_cohort

RESNET = '{backbones=["resnet18"], stride=4, pretrained=false, head="ordinal"}'
MOBILENET = '{backbones=["mobilenetv2_100"], stride=8, pretrained=false}'
BUNDLE = (f"members=[{RESNET}, {MOBILENET}]", "folds=2", "fusion.use_age=true")
RUN = (f"members=[{MOBILENET}]", "folds=2", "training.head_epochs=2", "training.tune_epochs=2")


def write_heads(folder):
    """Bent copies at 2 mm, which pass for different people. Class AD has dark hippocampi."""
    folder.mkdir()
    image, rows = nib.load(SAMPLE_SCAN), ["scan,label,age"]
    head, affine = image.get_fdata(dtype=np.float32), image.slicer[::2, ::2, ::2].affine
    voxels = np.indices(head[::2, ::2, ::2].shape)
    x, y, z = np.moveaxis(nib.affines.apply_affine(affine, np.moveaxis(voxels, 0, -1)), -1, 0)
    hippocampi = np.hypot(np.hypot(abs(x) - 30, (y + 24) / 2), z + 12) < 6
    for index in range(12):
        noise = np.random.default_rng(index).standard_normal(voxels.shape)
        bend = ndimage.gaussian_filter(noise, (0, 6, 6, 6), mode="wrap")
        values = ndimage.map_coordinates(head, 2 * voxels + 2.2 * bend / bend.std(), order=1)
        values[hippocampi] *= 0.3 if index % 2 else 1
        nib.save(nib.Nifti1Image(values, affine), folder / f"{index}.nii")
        rows.append(f"{index}.nii,{'AD' if index % 2 else 'CN'},{64 + index}")
    (folder / "labels.csv").write_text("\n".join(rows))


def write_pictures(folder):
    head = nib.as_closest_canonical(nib.load(SAMPLE_SCAN)).get_fdata()
    for plane, axis in (("coronal", 1), ("axial", 2)):
        (folder / plane).mkdir(parents=True)
        for index in (np.linspace(0.25, 0.75, 6) * head.shape[axis]).astype(int):
            grey = (255 * head.take(index, axis) / head.max()).astype(np.uint8)
            picture = Image.fromarray(grey.T[::-1]).resize((48, 48))
            picture.save(folder / plane / f"{plane}{index}.png")
    set_times(folder)


def make_bundle(root, scratch):
    write_heads(scratch / "heads")
    assert commands.train(scratch / "heads", scratch / "trained", None, "quick", BUNDLE) == 0
    shutil.copytree(scratch / "trained/model", root / "bundle")
    result = ad_viewer.analyze(SAMPLE_SCAN, root / "bundle", age=70)
    heat = float(np.nansum(result.heatmap("AD").values))
    return {"record": to_json(result) | {"scan": None}, "heat": heat}


def make_run(root, scratch):
    """Stopped after one fold, while the next was tuning its backbone."""
    data, overrides = root / "pictures", (*RUN, "slicing.views=[{name='v', pixels=48}]")
    write_pictures(data)
    assert commands.train(data, scratch / "whole", None, "quick", overrides) == 0
    save, saved = loop.Loop._save, []

    def save_then_stop(*arguments):
        saved.append(save(*arguments))
        if len(saved) == 7:
            raise KeyboardInterrupt

    with (
        patch.object(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0),
        patch.object(loop.Loop, "_save", save_then_stop),
    ):
        try:
            commands.train(data, root / "run", None, "quick", overrides)
        except KeyboardInterrupt:
            assert list(root.glob("run/work/fits/*.checkpoint"))
    arguments = ["--train", "--data", str(data), "--recipe", "quick", "--out", str(root / "run")]
    arguments += [word for change in overrides for word in ("--set", change)]
    job = Job("1700000000000000000", "Planes", arguments, str(root / "run"), since=1.7e9)
    job.enter("cancelled")
    job.log.write_text("Preparing scans\nRunning the backbones\nTraining\n")

    recipe = load_recipe("quick", overrides)
    entries = find_cohort(data, None, recipe.data, recipe.folds, []).entries
    slicing = slicing_for(recipe.slicing, entries).model_dump(mode="json")
    first = min(data.glob("axial/*"))
    return {
        "entries": [asdict(entry) | {"source": None, "row": None} for entry in entries],
        "cache_settings": [slicing, tile_margin(recipe.augment), ad_viewer.__version__],
        "finished": ad_viewer.analyze(first, scratch / "whole/model").members,
    }


def make_batch(root):
    """A scored, a refused and a failed scan."""
    head, picture, empty = (root / "scans" / name for name in BATCH_SCANS)
    head.parent.mkdir()
    shutil.copy(SAMPLE_SCAN, head)
    shutil.copy(min(root.glob("pictures/axial/*")), picture)
    empty.touch()
    set_times(head.parent)
    options = ["--model", root / "bundle", "--out", root / "batch", "--heatmaps", "--report"]
    command = [sys.executable, "-P", "-m", "ad_viewer", "--analyze", head, picture, empty]
    assert subprocess.run([*command, *options]).returncode == 1
    head.unlink()


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        (root := scratch / "root").mkdir()
        os.environ.update(AD_VIEWER_PRECISION="fp32", XDG_STATE_HOME=str(root / "state"))
        facts = make_bundle(root, scratch) | make_run(root, scratch)
        make_batch(root)
        (root / "facts.json").write_text(json.dumps(facts, indent=1))
        relocate(root, root, NEUTRAL_ROOT)
        shutil.rmtree(STORED, ignore_errors=True)
        shutil.copytree(root, STORED)


if __name__ == "__main__":
    main()
