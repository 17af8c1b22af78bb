"""How a batch scales: python -m benchmarks.speed.batch

Prints, as JSON, the time a scan and the peak memory of `ad-viewer --analyze` over 50 and 500
scans, and the longest that the dialog keeps the window waiting with 10,000 rows.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel as nib
import psutil

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.batch.job import Started
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from ad_viewer.runtime.launch import self_command
from ad_viewer.runtime.pool import usable_cores

ROWS = 10_000


def run_batch(folder: Path, count: int, jobs: int, slices: str) -> tuple[dict[str, float], Any]:
    """Copies of the sample at 2 mm, each read, aligned and scored anew. Also returns a record."""
    scan = read_scan(SAMPLE_SCAN)
    coarse = Volume(scan.volume, scan.affine).reduced(2)
    (data := folder / f"{count}").mkdir()
    nib.save(nib.Nifti1Image(coarse.values.astype("int16"), coarse.affine), data / "0.nii.gz")
    for number in range(1, count):
        shutil.copy(data / "0.nii.gz", data / f"{number}.nii.gz")
    options = ["--json", "--jobs", str(jobs), "--slices", slices, "--out", str(data / "out")]
    finishes, work, own, total = [], [], 0, 0
    command = [*self_command(), "--analyze", str(data), *options]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        for line in run.stdout:
            finishes.append(time.perf_counter())
            if len(finishes) <= count - jobs:  # after that, the processes are ending
                family = [run, *run.children()]
                sizes = [each.memory_info().rss for each in family]
                work.append(sum(sum(each.cpu_times()[:2]) for each in family))
                own, total = max(own, sizes[0]), max(total, sum(sizes))
            record = json.loads(line)
    if run.returncode or len(finishes) != count:
        raise RuntimeError("Not every scan was scored.")
    figures = {
        "seconds_a_scan": round((finishes[-1] - finishes[jobs]) / (count - 1 - jobs), 3),
        "cpu_seconds_a_scan": round((work[-1] - work[jobs]) / (len(work) - 1 - jobs), 3),
        "peak_mb": round(total / 1e6),
        "of_which_the_command_mb": round(own / 1e6),
    }
    return figures, record


def table_stalls(record: dict[str, Any]) -> dict[str, int]:
    """The slowest of each action, in milliseconds, painting included."""
    from PySide6.QtCore import Qt

    from ad_viewer.gui.batch import BatchDialog
    from ad_viewer.gui.batch.runner import RECORDS_AT_ONCE
    from ad_viewer.gui.shell.app import make_app

    app, dialog = make_app(), BatchDialog(BUNDLED_MODEL)
    dialog.show()
    names = [f"sub-{number:05}/anat/T1w.nii.gz" for number in range(ROWS)]
    dialog.begin(Started(Batch(names, BUNDLED_MODEL, read_manifest(BUNDLED_MODEL)), []))
    app.processEvents()
    chance = random.Random(0).random
    records = [
        record | {"scan": name, "probabilities": {key: chance() for key in record["probabilities"]}}
        for name in names
    ]
    stalls: dict[str, int] = {}

    def timed(name: str, action: Callable[..., object], *arguments: object) -> None:
        started = time.perf_counter()
        action(*arguments)
        app.processEvents()
        stalls[name] = max(stalls.get(name, 0), round(1000 * (time.perf_counter() - started)))

    for first in range(0, ROWS, RECORDS_AT_ONCE):
        timed("rows_of_a_rerun", dialog.add, records[first : first + RECORDS_AT_ONCE])
    dialog.table.selectRow(5)
    for column in range(dialog.rows.columnCount()):
        timed("sort", dialog.table.sortByColumn, column, Qt.SortOrder.DescendingOrder)
    for text in ("s", "sub-09", ""):
        timed("filter", dialog.search.setText, text)
    for place in range(0, ROWS, 997):
        timed("scroll", dialog.table.verticalScrollBar().setValue, place)
    for tab in (1, 2, 0):
        timed("change_tab", dialog.tabs.setCurrentIndex, tab)
        timed("one_more_row", dialog.add, records[:1])
    return stalls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--jobs", type=int, default=min(usable_cores(), 4))
    parser.add_argument("--slices", default="entropy:2", help="few, to keep the run short")
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in arguments.counts:
            found, record = run_batch(Path(folder), count, arguments.jobs, arguments.slices)
            figures[f"{count}_scans"] = found
        figures[f"{ROWS}_rows_ms"] = table_stalls(record)
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
