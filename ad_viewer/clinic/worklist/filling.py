"""The slow work on a worklist: adding folders, and analysing the visits that lack a result.

Both leave the heavy part to another process, which can be stopped at any moment and keeps the
window's Python free. Each returns what happened, in words that name no file and no patient.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from ad_viewer.analysis.batch.engine import Batch, BatchRun, Control, Pace, tally
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.analysis.exports import Record
from ad_viewer.clinic.archive import Watch
from ad_viewer.clinic.worklist.database import WorklistError
from ad_viewer.clinic.worklist.gathering import gather
from ad_viewer.clinic.worklist.recognising import header_key, header_tells_visit, stamp_of
from ad_viewer.clinic.worklist.rows import Listed, Summary
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.imaging.finding.discovery import resolve
from ad_viewer.imaging.scan import UnreadableScanError
from ad_viewer.models.manifest import verify_bundle
from ad_viewer.runtime.pool import TaskFailure, open_pool
from ad_viewer.runtime.words import counted

_LONGEST_SEARCH_SECONDS = 6 * 3600
_ROWS_AT_ONCE = 25
_BETWEEN_SECONDS = 0.01  # in which the reader's own typing gets its turn


def add_paths(
    worklist: Worklist, paths: Sequence[str], is_normal: Callable[[str], bool], watch: Watch
) -> str:
    """Raises WorklistError. See `gather`."""
    with open_pool(1, None) as pool:
        add = partial(_add, worklist.path, is_normal)
        for _, outcome in pool.run(add, [paths], _LONGEST_SEARCH_SECONDS, watch.cancelled):
            if isinstance(outcome, TaskFailure):
                raise WorklistError(f"The scans cannot be added. {outcome.reason}")
            return outcome
    return "Stopped. What was added until then stays listed."


def _add(store: Path, is_normal: Callable[[str], bool], paths: Sequence[str]) -> str:
    found = gather(paths, is_normal)
    total, new = len(found.sightings), 0
    with closing(Worklist(store)) as worklist:
        for start in range(0, total, _ROWS_AT_ONCE):
            new += worklist.add_unread(found.sightings[start : start + _ROWS_AT_ONCE])
            time.sleep(_BETWEEN_SECONDS)
    known = f"; {total - new:,} listed already" if new < total else ""
    added = f"Added {counted(new, 'visit')}{known}." if total else "No scan was found to list."
    return f"{added} {found.account}".strip()


def analyse_visits(worklist: Worklist, ids: Sequence[int], model: Path, watch: Watch) -> str:
    """In this order, each at its typed age and sex. Raises BundleError or PoolError."""
    manifest = verify_bundle(model)
    normal = manifest.classes[0] if manifest.ordered else None
    waiting: dict[str, list[Listed]] = defaultdict(list)
    for row in filter(None, map(worklist.get, ids)):
        if _may_be_in_place(row):
            waiting[row.source].append(row)
    options = {
        source: ScanOptions(age=rows[-1].typed.get("age"), sex=rows[-1].typed.get("sex") or None)
        for source, rows in waiting.items()
    }
    control, pace, counts = Control(), Pace(), Counter[str]()
    control.cancelled = watch.cancelled
    run = BatchRun(Batch(list(waiting), model, manifest, own_options=options), control)
    watch.tell(f"Analysing 1 of {len(waiting):,}")
    with closing(run.records()) as records:
        for done, record in enumerate(records, 1):
            for row in waiting[record["scan"]]:
                if (now := worklist.get(row.id)) and _is_of(record, now):
                    worklist.save_summary(row.id, Summary.of(record, manifest.name, normal))
                    counts[record["status"]] += 1
            pace.tick()
            if left := len(waiting) - done:
                progress = f"Analysing {done + 1:,} of {len(waiting):,}", pace.time_left(left)
                watch.tell(", ".join(filter(None, progress)))
    if watch.cancelled.is_set():
        return f"Stopped: {tally(counts)}."
    missed = len(ids) - counts.total()
    gone = f" Moved or changed since they were listed, and not analysed: {missed:,}."
    return f"Analysed: {tally(counts)}.{gone if missed else ''}"


def _may_be_in_place(row: Listed) -> bool:
    stamp = stamp_of(row.source)
    return bool(stamp) and (stamp == row.stamp or header_tells_visit(row.patient, row.study))


def _is_of(record: Record, row: Listed) -> bool:
    """Another disc may lie at the row's path by now, or the reader have corrected the age."""
    if record["status"] == "failed":
        return _may_be_in_place(row)
    if (record["age"], record["sex"] or "") != (row.age, row.sex) or not _may_be_in_place(row):
        return False
    with suppress(OSError, UnreadableScanError):
        if isinstance(found := resolve(row.source), Path):
            return not row.study.series_uid
        header = found.headers[0]
        return header_key(header.patient, header.study) == header_key(row.patient, row.study)
    return False
