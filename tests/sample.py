"""The sample scan and the bundled model's result for it, each made once for all tests."""

from functools import cache

import pytest

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN


@cache
def _result():
    case = Analyzer(BUNDLED_MODEL).open(str(SAMPLE_SCAN), read_scan(SAMPLE_SCAN))
    case.result(case.result().covered)
    return case.result()


@pytest.fixture(scope="session")
def sample_scan():
    return read_scan(SAMPLE_SCAN)


@pytest.fixture(scope="session")
def sample_result():
    """On the default slices, with every other level computed too."""
    return _result()
