import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import ad_viewer.gui  # noqa: F401 - as in the app, it must come before PySide
from ad_viewer.runtime.tuning import tune_process

tune_process()  # as the command does, or sums would round otherwise here than in its workers
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        if os.environ.get("CI"):
            pytest.fail("CI needs the real MRI in ../shared")
        pytest.skip("needs the real MRI in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def scans(shared):
    return shared / "scans"


@pytest.fixture(scope="session")
def oasis(shared, request):
    """One NIfTI a visit with labels.csv, assembled once and kept in pytest's cache."""
    folder = request.config.cache.mkdir("oasis1")
    if not (folder / "labels.csv").exists():  # written last
        subprocess.run([sys.executable, shared / "oasis1/make_volumes.py", folder], check=True)
    return folder
