import json

import pytest

from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.runtime.files import SAMPLE_SCAN
from ad_viewer.runtime.precision import PRECISION_VARIABLE
from tests.released.relocation import STORED, restore


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A copy of the stored files, computed on in single precision as they were made."""
    monkeypatch.setenv(PRECISION_VARIABLE, "fp32")
    yield restore(tmp_path.resolve() / "study", SAMPLE_SCAN)
    warm_analyzer.cache_clear()


@pytest.fixture(scope="session")
def facts():
    """What 0.1.0 itself made of them."""
    return json.loads((STORED / "facts.json").read_bytes())
