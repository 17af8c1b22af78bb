import pytest

from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.imaging.simulate import reduced


def _with_alignment(scan):
    return scan, prepare(scan)


@pytest.fixture(scope="session")
def colin():
    """The sample head at 1 mm, and its preparation."""
    return _with_alignment(read_scan(SAMPLE_SCAN))


@pytest.fixture(scope="session")
def small_colin(colin):
    return _with_alignment(reduced(colin[0], 2))


@pytest.fixture(scope="session")
def old_head(scans):
    """A defaced head of 74 with wide ventricles, at 2 mm."""
    return _with_alignment(reduced(read_scan(scans / "score/OAS1_0001_MR1_raw.mgz"), 2))


@pytest.fixture(scope="session")
def old_brain(scans):
    """The same scan, stripped by FreeSurfer."""
    return _with_alignment(reduced(read_scan(scans / "reference/OAS1_0001_MR1_brain.mgz"), 2))
