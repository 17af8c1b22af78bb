import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

from ad_viewer.anatomy.change import fields
from ad_viewer.anatomy.change.ageing import disease_per_year, usual_per_year
from ad_viewer.anatomy.change.matching import Judge
from ad_viewer.anatomy.change.noise import Doubt, noise_percent
from ad_viewer.anatomy.structures import STRUCTURES

GRID = fields.centred_box((3, -4, 5), (24, 28, 20), 2)
INNER = np.s_[3:-3, 3:-3, 3:-3]


def test_volume_factors_are_itks_jacobians_of_half_the_shift():
    noise = np.random.default_rng(0).standard_normal((3, *GRID.shape))
    shift = 60 * ndimage.gaussian_filter(noise, (0, 4, 4, 4), mode="wrap")
    for half, ours in zip((-0.5, 0.5), fields.volume_factors(fields.tensor(shift), 2), strict=True):
        image = sitk.GetImageFromArray((half * shift).T, isVector=True)
        image.SetSpacing((2, 2, 2))
        theirs = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(image)).T
        assert np.ptp(theirs[INNER]) > 0.3
        np.testing.assert_allclose(ours[INNER], theirs[INNER], atol=0.015)


def test_a_swelling_enlarges_its_own_voxels_alone():
    ball = fields.smoothed((fields.grid_points(GRID).norm(dim=0) < 12).float(), 1)
    before, after = fields.volume_factors(0.01 * fields.swelling(ball, GRID), 2)
    assert (100 * (after - before) - (ball - ball.mean()))[INNER].abs().max() < 0.1


def test_smoothing_is_scipys():
    values, sigmas = np.random.default_rng(0).random((2, 9, 40, 70), "f"), np.array([0.1, 0.8, 2])
    expected = ndimage.gaussian_filter(values, (0, *sigmas), truncate=3.5)
    np.testing.assert_allclose(fields.smoothed(torch.tensor(values), sigmas), expected, atol=1e-5)


def test_regridding_keeps_each_point_in_its_place():
    other = fields.centred_box((1, 0, 2), (9, 10, 11), 1.3)
    moved = fields.regridded(fields.grid_points(GRID), GRID, other)
    assert torch.allclose(moved, fields.grid_points(other), atol=1e-4)


def test_the_hippocampus_ages_as_published_and_the_young_more_slowly():
    keys = ["hippocampus_left"]
    assert usual_per_year(keys, 75, False) == usual_per_year(keys, None, False) == -1.4
    assert disease_per_year(keys) == -4.7
    assert -0.5 < usual_per_year(keys, 35, False) <= 0
    assert usual_per_year(keys, 9, False) is None


@pytest.mark.parametrize("age", [18, 40, 60, 80, 110])
def test_normal_ageing_never_goes_against_atrophy(age):
    for each in STRUCTURES:
        rate = usual_per_year([each.key], age, each.tissue.fluid)
        assert rate is None or 0 <= (rate if each.tissue.fluid else -rate) < 6


def test_every_structure_has_a_noise_that_doubts_widen():
    for tissue in {each.tissue.key for each in STRUCTURES} - {"other_fluid"}:
        plain = noise_percent(tissue, 5, [])
        assert noise_percent(tissue, 5, [Doubt("", 2)]) == pytest.approx(2 * plain)
        assert noise_percent(tissue, 5, [Doubt("", scale=1)]) == pytest.approx(np.hypot(plain, 1))


def test_the_judges_covariance_is_that_of_many_draws_of_grainy_noise():
    random = np.random.default_rng(0)

    def grainy(*count):
        values = random.standard_normal((*count, 24, 24, 24))
        return fields.tensor(
            ndimage.gaussian_filter(values, (2, 0.5, 0.5), mode="wrap", axes=(-3, -2, -1))
        )

    terms = grainy(3)
    terms[2] += terms[1]
    judge = Judge(terms, torch.ones(24, 24, 24), sharp=True)
    drawn = np.cov([judge.factors(each)[1:].numpy() for each in grainy(600)], rowvar=False)
    np.testing.assert_allclose(judge.covariance(2, grainy()), drawn, rtol=0.2)
