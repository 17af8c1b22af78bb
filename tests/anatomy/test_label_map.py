import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import apply_affine, from_matvec
from nibabel.eulerangles import euler2mat

from ad_viewer.anatomy import segmenter
from ad_viewer.anatomy.label_map import LEAD_STEPS, LabelMap
from ad_viewer.imaging.scan import Grid

RADIUS = 9.3


def ball(mm=1.5):
    """As a network would score it: the lead grows with the distance from the border."""
    affine = from_matvec(np.eye(3) * mm, [-11.2 * mm] * 3)
    depth = RADIUS - np.linalg.norm(apply_affine(affine, np.mgrid[:24, :24, :24].T).T, axis=0)
    leads = np.minimum(np.abs(depth) * 2 * LEAD_STEPS, 254)
    return LabelMap(np.where(depth > 0, 10, 0).astype(np.uint8), leads.astype(np.uint8), affine)


@pytest.mark.parametrize("mm", [1.0, 1.5])
def test_volumes_are_in_the_worlds_millilitres(mm):
    assert ball(mm).millilitres[10] == pytest.approx(4 / 3 * np.pi * RADIUS**3 / 1000, rel=0.02)


@given(st.floats(-3, 3), st.floats(-1, 1), st.sampled_from([-0.6, 0.5, 2.0]))
def test_outlines_on_any_grid_are_finer_than_the_maps_own_voxels(yaw, pitch, mm):
    count = round(26 / abs(mm))
    turn = euler2mat(yaw, pitch) * mm
    grid = Grid((count,) * 3, from_matvec(turn, -turn @ np.full(3, count / 2)))
    distance = np.linalg.norm(apply_affine(grid.affine, np.indices(grid.shape).T).T, axis=0)
    wrong = (ball().on(grid) == 10) != (distance < RADIUS)
    assert np.abs(distance[wrong] - RADIUS).max(initial=0) < 0.2


def test_nothing_is_labelled_beyond_the_map():
    assert ball().at(np.array([[0.0, 0, 0], [500, 0, 0], [-18, -18, -18]])).tolist() == [10, 0, 0]
    assert np.linalg.norm(ball().heart_of([10])) < 1.5
    assert ball().heart_of([12]) is None


def test_the_packed_scores_give_the_best_tissue_and_its_lead_as_topk_does():
    steps = np.random.default_rng(0).integers(-1000, 1001, (18, 5000))
    steps[:, :2] = -1000
    steps[3, 0] = 1000  # the widest lead, beside a tie
    index, lead = segmenter._decide(torch.tensor(steps / LEAD_STEPS, dtype=torch.float32))
    best, second = torch.tensor(steps).topk(2, dim=0).values
    assert steps[index, np.arange(5000)].tolist() == best.tolist()
    assert lead.tolist() == (best - second).clamp(max=254).tolist()
