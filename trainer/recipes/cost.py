"""Rough time, disk and downloads for a recipe, before it runs. Imports without torch."""

import math
from dataclasses import dataclass
from pathlib import Path

from ad_viewer.imaging.slicing.views import View
from ad_viewer.models.manifest import read_manifest
from trainer.fit.plan import inherits, tile_margin
from trainer.recipes.schema import MemberRecipe, Recipe, Training

# By the start of a timm name: milliseconds a 224-pixel tile on two laptop cores, and megabytes.
_BACKBONES = {
    "resnet18": (12, 47),
    "resnet34": (22, 87),
    "resnet50": (28, 102),
    "resnet152": (70, 241),
    "mobilenet": (7, 22),
    "efficientnet_b0": (11, 21),
    "vgg": (75, 560),
    "densenet": (45, 81),
    "inception_resnet": (55, 224),
    "nasnet": (150, 356),
}
_OTHER_BACKBONE = (35, 100)
_SECONDS_A_SCAN = 0.6  # reading and aligning a whole head
_SECONDS_FOR_VOLUMES = 2.0  # outlining it too
_SECONDS_A_HEAD_STEP = 0.001
_HIDDEN_LAYER_COST = 3  # against a step of a head without one
_BACKWARD_COST = (0.6, 1.2)  # against a frozen pass: at the least, and more for a whole backbone
_FEATURE_BYTES = 4 * 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    disk_bytes: int
    downloads: dict[str, int]  # backbone -> bytes, for those not yet on this machine


def estimate(
    recipe: Recipe, scans: int, subjects: int, base: Path | None = None, volumes: bool = False
) -> Cost:
    """Good to about a factor of two. With `volumes`, each scan is also outlined."""
    from huggingface_hub import scan_cache_dir
    from huggingface_hub.errors import CacheNotFound

    try:
        cached = {repo.repo_id.removeprefix("timm/") for repo in scan_cache_dir().repos}
    except CacheNotFound:
        cached = set()
    manifest = read_manifest(base) if base else None
    fresh = [m for m in recipe.members if m.pretrained and not inherits(m, manifest)]
    downloads = {
        name: _cost(name)[1] * 10**6
        for member in (() if recipe.backbone_weights else fresh)
        for name in member.backbones
        if not any(name in (known, known.split(".")[0]) for known in cached)
    }
    side = 1 + 2 * tile_margin(recipe.augment)
    features = len(recipe.members) * (1 + recipe.augment.copies) * _FEATURE_BYTES
    a_scan = sum(
        _tiles(recipe, view) * (2 * (side * view.pixels) ** 2 + features)
        for view in recipe.slicing.views
    )
    weights = sum(_cost(name)[1] for member in recipe.members for name in member.backbones) * 10**6
    seconds = sum(_stage_seconds(recipe, scans, subjects).values())
    seconds += scans * _SECONDS_FOR_VOLUMES * volumes
    return Cost(seconds, round(scans * a_scan + weights), downloads)


def stage_shares(recipe: Recipe, scans: int) -> dict[str, float]:
    """Each stage's part of the whole run's time."""
    seconds = _stage_seconds(recipe, scans, scans)
    return {stage: value / sum(seconds.values()) for stage, value in seconds.items()}


def _stage_seconds(recipe: Recipe, scans: int, subjects: int) -> dict[str, float]:
    fits, candidates = recipe.folds * recipe.repeats + 1, recipe.search.candidates
    # Each candidate is fitted on all but one of the search's folds, and one of them once more.
    turns = 1 / len(candidates) + (recipe.search.folds - 1 if len(candidates) > 1 else 0)
    features = training = 0.0
    for member in recipe.members:
        tried = [recipe.settings_of(member, candidate)[1] for candidate in candidates]
        for view in member.views_in(recipe.slicing):
            tiles = scans * _tiles(recipe, view)
            copies = recipe.augment.copies if recipe.augment.active and view.default else 0
            features += tiles * (1 + copies) * _tile_seconds(member, view)
            for settings in tried:
                training += fits * turns * _fit_seconds(member, view, settings, subjects, tiles)
    return {"prepare": scans * _SECONDS_A_SCAN, "features": features, "fits": training, "end": 10}


def _fit_seconds(
    member: MemberRecipe, view: View, settings: Training, subjects: int, tiles: int
) -> float:
    draws = 0.8 * subjects * (settings.draws if view.default else 1)
    step = _SECONDS_A_HEAD_STEP * (_HIDDEN_LAYER_COST if member.hidden else 1)
    frozen = math.ceil(draws / settings.batch) * settings.head_epochs * step
    a_pass = 1 + _BACKWARD_COST[0] + _BACKWARD_COST[1] * settings.tune_share
    passes = draws * settings.bag * a_pass * (2 if settings.steady else 1)
    passes += tiles * settings.validation
    return frozen + settings.tune_epochs * passes * _tile_seconds(member, view)


def _tiles(recipe: Recipe, view: View) -> int:
    if view.layout == "mosaic":
        return 1
    levels = len(recipe.slicing.levels_of(view))
    return (min(levels, view.count) if view.pick == "entropy" else levels) * max(len(view.crops), 1)


def _tile_seconds(member: MemberRecipe, view: View) -> float:
    kept = min(1.0, math.log2(member.stride or 32) / 5)
    area = ((member.pixels or view.pixels) / 224) ** 2
    return sum(_cost(name)[0] for name in member.backbones) / 1000 * area * kept


def _cost(backbone: str) -> tuple[int, int]:
    return next((v for k, v in _BACKBONES.items() if backbone.startswith(k)), _OTHER_BACKBONE)
