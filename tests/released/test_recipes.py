"""The built-in recipes have changed since 0.1.0, whose unfinished runs must still resume."""

import json

import pytest

from trainer.jobs.run_folder import digest, settings_dump
from trainer.recipes.loading import load_recipe
from trainer.recipes.resuming import recipe_for_run

OVERRIDES = ["folds=3"]
# What 0.1.0 wrote into run.json for each recipe, with those overrides.
BEGUN = {
    "bundled": "88739d741b0ef3eb1227e59a",
    "crop-averaging": "09b9bf92ae8813d3b55c2d5d",
    "default": "5e8032d91ec2cde0a483c7d2",
    "feature-fusion": "3aed1ea2355fae5f1e204f45",
    "few-shot": "2e4573d3084b51185ca982c7",
    "hybrid-stacking": "5184dabb520f760d3632ecc7",
    "mosaic-boosting": "51c29d2641f854bd6e80397b",
    "quick": "d405b44dcb735287cbb60731",
}


@pytest.mark.parametrize("name", BEGUN)
def test_a_run_goes_on_with_the_recipe_that_it_began_with(name, tmp_path):
    assert recipe_for_run(tmp_path, name, OVERRIDES, None) == load_recipe(name, OVERRIDES)
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, "recipe": BEGUN[name]}))
    assert digest(settings_dump(recipe_for_run(tmp_path, name, OVERRIDES, None))) == BEGUN[name]
    assert recipe_for_run(tmp_path, name, ["folds=4"], None) == load_recipe(name, ["folds=4"])


def test_an_override_may_name_a_member_that_only_the_former_recipe_had(tmp_path):
    (tmp_path / "run.json").write_text(
        json.dumps({"format": 1, "recipe": "251f4cc4fcfdf8a76f49d8ab"})
    )
    stand_in = 'members.legacy_xception.backbones=["mobilenetv3_large_100.ra_in1k"]'
    recipe = recipe_for_run(tmp_path, "mosaic-boosting", [stand_in], None)
    assert recipe.members[2].backbones == ("mobilenetv3_large_100.ra_in1k",)
