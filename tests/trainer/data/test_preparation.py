"""Two scans of equal size and time that swap names must never pass for each other."""

import json

import numpy as np
import pytest

from ad_viewer.cli.main import main
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.released.relocation import restore, set_times
from trainer import run
from trainer.data import preparation
from trainer.data.preparation import TileRequest, prepare_sample, read_tiles


@pytest.fixture
def twins(tmp_path):
    """A small cohort's root, and two of its pictures padded to one size."""
    root = restore(tmp_path / "study", SAMPLE_SCAN)
    pair = [min(root.glob(f"pictures/{plane}/*")) for plane in ("axial", "coronal")]
    for file in pair:
        file.write_bytes(file.read_bytes().ljust(5000, b"\0"))
    set_times(root / "pictures")
    return root, pair


def swap(first, second):
    spare = first.rename(first.with_suffix(".spare"))
    second.rename(first)
    spare.rename(second)


def test_cached_tiles_follow_the_content(twins, tmp_path, monkeypatch):
    slicing = Slicing(views=(View(name="view"),), pictures=True)

    def tiles(file):
        sample = prepare_sample(TileRequest(str(file), slicing, 0, tmp_path / "cache"))
        return np.array(read_tiles(tmp_path / "cache", sample.key, "view"))

    first, second = twins[1]
    expected = [tiles(second), tiles(first)]
    assert not np.array_equal(*expected)
    swap(first, second)
    np.testing.assert_array_equal([tiles(first), tiles(second)], expected)
    monkeypatch.setattr(preparation, "read_scan", None)  # an unchanged scan is not read again
    np.testing.assert_array_equal(tiles(first), expected[0])


def test_a_run_does_not_resume_on_swapped_scans(twins, monkeypatch, capsys):
    root, pair = twins
    [job] = root.glob("state/ad-viewer/jobs/*.json")
    arguments = [*json.loads(job.read_bytes())["arguments"], "--out", str(root / "new")]

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "recipe_toml", interrupt)  # just after the folder became the run's
    assert [main(arguments), main(arguments)] == [130, 130]
    swap(*pair)
    assert main(arguments) == 1
    assert "another run (other scan contents)" in capsys.readouterr().err
