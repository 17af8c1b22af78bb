import numpy as np
import pytest

from trainer.fit import plan as plans
from trainer.fit.inputs import CachedFeatures, LiveTiles
from trainer.recipes.loading import load_recipe

resource = pytest.importorskip("resource")
psutil = pytest.importorskip("psutil")
SCANS = 300


@pytest.fixture
def few_open_files():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 30, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_features_and_tiles_of_many_scans_keep_no_file_open(tmp_path, monkeypatch, few_open_files):
    monkeypatch.setattr(plans, "_ROWS_IN_A_CHUNK", 1)
    recipe = load_recipe("quick", ["slicing.views.0.pixels=32"])
    [view], scans = recipe.slicing.views, np.arange(SCANS)
    keys, tiles = list(map(str, scans)), {view.name: np.ones(SCANS, int)}
    plan = plans.Plan(
        recipe, recipe.slicing, ("a", "b"), tmp_path, None, keys, tiles, scans, scans % 2, []
    )
    plan.cache.mkdir()
    plan.features_path(0, view, 0).parent.mkdir(parents=True)
    for scan in scans:
        np.save(plan.features_path(0, view, scan), np.full((1, 3), scan, np.float32))
        np.save(plan.cache / f"{scan}.{view.name}.npy", np.full((1, 32, 32), scan, np.float16))
    for inputs in (CachedFeatures(plan, 0), LiveTiles(plan, lambda tiles: tiles)):
        assert inputs.features(scans, view)[:, 0].tolist() == scans.tolist()
