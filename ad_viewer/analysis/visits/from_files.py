"""Two files to their Change. The scans are worked up side by side: neither keeps two cores busy."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.visits.change import Change
from ad_viewer.analysis.workup import Workup, work_up
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import UnreadableScanError


def compare_files(
    sources: Sequence[str], years: float | None = None, age: float | None = None
) -> tuple[Change, Workup | None]:
    """As `compare_visits`. With the Change comes the later visit, if both could be read."""
    with ThreadPoolExecutor(2) as threads:
        opening = [threads.submit(_open, source) for source in sources]
        from ad_viewer.analysis.visits.comparing import compare_visits  # torch loads meanwhile

        visits = []
        for which, opened in zip(("earlier", "later"), opening, strict=True):
            try:
                visits.append(opened.result())
            except UnreadableScanError as error:
                reason = f"The {which} scan cannot be read. {error}"
                return Change(Visit(sources[0]), Visit(sources[1]), "failed", reason), None
            threads.submit(visits[-1].measure)  # if it fails, the comparison meets the same fault
    earlier, later = visits
    return compare_visits(earlier, later, years, age), later


def _open(source: str) -> Workup:
    return work_up(source, read_scan(source, every_frame=False))
