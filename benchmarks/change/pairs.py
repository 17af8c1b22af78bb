"""The real pairs of scans that change is measured on."""

from functools import lru_cache
from pathlib import Path

from ad_viewer.analysis.workup import Workup, work_up
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, Scan
from trainer.segmenter.people import product_numbers

TRACED = ("0111", "0117", "0395")  # stripped, and from two sessions
RAW = ("0019", "0179")  # whole heads, from one session


def paths(shared: Path, person: str) -> tuple[Path, Path]:
    if person in TRACED:
        first, second = (f"anatomy/traced/OAS1_{person}_MR{n}.nii.gz" for n in (1, 2))
    else:
        first, second = (f"scans/score/OAS1_{person}_MR1_raw{n}.nii.gz" for n in (1, 2))
    return shared / first, shared / second


def measured(scan: Scan) -> Workup:
    workup = work_up("", scan)
    workup.measure()
    return workup


@lru_cache(maxsize=5)
def rescans_of(shared: Path, person: str) -> tuple[Workup, Workup]:
    first, second = (measured(read_scan(path)) for path in paths(shared, person))
    return first, second


def second_labels(shared: Path, person: str) -> Array:
    """The tracers' where there are any, with our own fluid round the brain."""
    second = rescans_of(shared, person)[1]
    ours = second.visit.anatomy.labels.on(second.scan.grid)
    if person not in TRACED:
        return ours
    path = shared / f"anatomy/traced/OAS1_{person}_MR2_labels.nii.gz"
    traced = product_numbers(shared / "anatomy", "traced")[read_scan(path).volume.astype(int)]
    return traced + (traced == 0) * ours * ((ours == 1) | (ours == 30) | (ours == 31))
