from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import zscore

from trainer.fit.guides import guide_logs, side_targets, tile_targets
from trainer.jobs.stages import RunError
from trainer.recipes.loading import RecipeError, load_recipe
from trainer.recipes.schema import Guide

GUIDE = Guide(left=["l"], right=["r"], weights=[-1], per="head")


def test_a_guide_is_the_standardised_log_share_by_the_training_scans_alone():
    table = np.random.default_rng(0).uniform(2, 4, (9, 3))
    rows = [dict(zip(("l", "r", "head"), map(str, row), strict=True)) for row in table]
    rows[8]["l"] = ""
    cohort, entries = (
        SimpleNamespace(columns=tuple(rows[0])),
        [SimpleNamespace(row=r) for r in rows],
    )
    found = side_targets(guide_logs(cohort, entries, GUIDE), GUIDE, np.arange(6))
    np.testing.assert_allclose(found[:6], -zscore(np.log(table[:6, :2] / table[:6, 2:])))
    assert np.isnan(found[8]).tolist() == [True, False]
    with pytest.raises(RunError, match="column icv"):
        guide_logs(cohort, entries, GUIDE.model_copy(update={"per": "icv"}))


def test_each_tile_is_guided_by_its_own_side():
    slicing = load_recipe("bundled").slicing
    views = {view.name: view for view in slicing.views}
    sides = np.array([1.0, 3.0])
    assert tile_targets(sides, slicing, views["hippocampal-body"], 4).tolist() == [1, 3, 1, 3]
    assert tile_targets(sides, slicing, views["slice-body"], 2).tolist() == [2, 2]


def test_a_member_must_see_every_level():
    with pytest.raises(RecipeError, match="has no view of"):
        load_recipe("default", ["members=[{backbones=['resnet18'], views=['amygdala']}]"])
