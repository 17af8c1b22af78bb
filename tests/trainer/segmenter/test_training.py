from dataclasses import replace

import numpy as np
import pytest
import torch
from nibabel.affines import from_matvec
from pytest import approx

from ad_viewer.anatomy.network import TEMPORAL_BOX
from ad_viewer.anatomy.norms import USUAL_HEAD_ML
from ad_viewer.anatomy.structures import TISSUE_INDEX
from ad_viewer.imaging.scan import Grid
from trainer.data.spoiling import spoiled
from trainer.segmenter import training
from trainer.segmenter.brains import Brain
from trainer.segmenter.norm_fitting import levelled, table_norms
from trainer.segmenter.patches import example
from trainer.segmenter.people import PROTOCOLS, RIGHT, read_people, read_rows
from trainer.segmenter.survey import measured_by_source

HIPPOCAMPUS = TISSUE_INDEX["hippocampus"]
SMALL_BOX = Grid((32, 32, 32), from_matvec(np.eye(3), (-43, -36, -30)))


def toy_brain(protocol):
    """A grey ball on either side, in white matter."""
    x, y, z = np.mgrid[-60:60:2, -60:20:2, -50:20:2]
    ball = (np.abs(x) - 27) ** 2 + (y + 20) ** 2 + (z + 14) ** 2 < 6**2
    target = np.where(ball, HIPPOCAMPUS, TISSUE_INDEX["white_matter"]) + RIGHT * (x > 0)
    images = np.where(ball, 0.6, 1).astype(np.float16)[None]
    return Brain(protocol, from_matvec(2 * np.eye(3), (-60, -60, -50)), images, np.uint8([target]))


@pytest.mark.parametrize("seed", range(8))
def test_an_examples_targets_lie_on_its_image_and_are_left_in_the_left_box(seed):
    torch.manual_seed(seed)
    image, target = example(toy_brain("shapes"), TEMPORAL_BOX)
    inside = target == HIPPOCAMPUS
    assert 400 < inside.sum() < 1800
    assert image[inside].mean() < 0.9 * image[target == TISSUE_INDEX["white_matter"]].median()


@pytest.mark.parametrize("shape", [(24, 20, 22), (1, 40, 40)])
def test_spoiling_keeps_images_finite_and_in_place(shape):
    image = torch.full(shape, 0.3)
    image[..., 8:14] = 1
    centres = []
    for seed in range(60):
        torch.manual_seed(seed)
        found = spoiled(image, 2)
        assert found.shape == shape
        assert 0 <= found.min() <= found.max() <= 1.6
        profile = (found.mean(dim=(0, 1))[2:20] - 0.6).relu()
        centres.append(float(profile @ torch.arange(2.0, 20) / profile.sum()))
    assert np.mean(centres) == approx(10.5, abs=0.2)


def test_training_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    brains = [toy_brain(name) for name in PROTOCOLS]
    course = replace(
        training.COURSES["temporal"],
        grid=lambda: SMALL_BOX,
        steps=22,
        tightening=4,
        steadying=4,
        batch=2,
    )
    losses, real = [], training._step_loss

    def recorded(*arguments, **options):
        if len(losses) == 42:
            losses.append(None)
            raise KeyboardInterrupt
        losses.append(real(*arguments, **options))
        return losses[-1]

    monkeypatch.setattr(training, "_step_loss", recorded)
    whole = training.train(course, brains, tmp_path / "whole")
    assert max(losses[-5:]) < 0.85 * min(losses[:5])  # the rate is still warming up
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(KeyboardInterrupt):
        training.train(course, brains, tmp_path / "broken")
    resumed = training.train(course, brains, tmp_path / "broken")
    assert len(losses) == 61
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_nobody_is_both_trained_on_and_held_out(shared):
    people = read_people(shared / "anatomy")
    trained, held = ({p.subject for p in people if p.held_out == x} for x in (False, True))
    assert held and trained.isdisjoint(held)
    assert all(p.held_out for p in people if p.name.endswith("MR2"))


def test_the_fitted_curves_follow_the_table_and_are_levelled_on_the_adults_given(shared):
    data = shared / "anatomy"
    ixi = [(p, measured_by_source(data, p)) for p in read_people(data) if p.protocol == "ixi"]
    curves = table_norms(data, ixi)
    rows = [row for row in read_rows(data / "centiles.csv") if row["group"] == "per_icv"]
    for key, name in (("hippocampus_left", "Hippocampus_L"), ("brain", "TotalBrain")):
        for row in (row for row in rows if row["measure"] == name):
            for percentile in (5, 50, 95):
                found = curves[key].volumes(percentile, float(row["age"]), "", USUAL_HEAD_ML)
                assert 1000 * found == approx(float(row[f"p{percentile}"]), rel=0.06)

    larger = [(p, v | {"hippocampus_left": 1.2 * v["hippocampus_left"]}) for p, v in ixi]
    before, after = (levelled(curves, x)["hippocampus_left"] for x in (ixi, larger))
    assert after.volumes(50, 70, "F", 1400) == approx(1.2 * before.volumes(50, 70, "F", 1400), 1e-4)
