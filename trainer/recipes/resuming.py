"""Which recipe a run goes on with, when a built-in one has changed since it began."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from trainer.jobs.run_folder import IDENTITY, digest, settings_dump
from trainer.recipes.loading import RECIPES, Recipe, RecipeError, builtin_recipes, load_recipe

FIRST_RELEASE = RECIPES / "first_release"  # 0.1.0's text of the recipes that have changed since


def begun_with(out: Path | None) -> str | None:
    """The digest of the recipe of the run in `out`, if one has begun there."""
    with suppress(OSError, ValueError, TypeError, KeyError):  # the run names a damaged folder
        return str(json.loads((out / IDENTITY).read_bytes())["recipe"]) if out else None
    return None


def recipe_for_run(
    out: Path | None, name_or_file: str | Path | None, overrides: Sequence[str], base: Path | None
) -> Recipe:
    """As `load_recipe`, unless 0.1.0 began the run in `out` with these very arguments."""
    name, begun = str(name_or_file or "default"), begun_with(out)
    if begun and name in builtin_recipes():
        former = FIRST_RELEASE / f"{name}.toml"
        # 0.1.0 did not take an allowance for age over from the starting model.
        for first in ([], ["fusion.use_age=false"]):
            with suppress(RecipeError):
                recipe = load_recipe(
                    former if former.is_file() else name, [*first, *overrides], base
                )
                if digest(settings_dump(recipe)) == begun:
                    return recipe
    return load_recipe(name_or_file, overrides, base)
