"""A folder through the command line and through the dialog. Prints JSON.

    xvfb-run -a python -m benchmarks.speed.batch SCAN...

Each way gives the time a scan, from the start to the finished table, and the peak memory of all
its processes. `stalls_ms` is the longest that the dialog keeps the window waiting with 10,000 rows.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import ad_viewer.gui  # noqa: F401 - as in the app, it must come before PySide

# isort: split
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.batch.job import Started
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.gui.batch.runner import RECORDS_AT_ONCE
from ad_viewer.gui.shell.app import make_app
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.launch import self_command
from ad_viewer.runtime.pool import usable_cores

ROWS = 10_000
JOBS = min(usable_cores(), 4)


def watch(running: Callable[[], bool], family: psutil.Process, count: int) -> dict[str, float]:
    started, peak = time.perf_counter(), 0
    while running():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [family, *family.children()]))
        QApplication.processEvents()
        time.sleep(0.05)
    return {"seconds": (time.perf_counter() - started) / count, "peak_mb": round(peak / 1e6)}


def by_command(data: Path, out: Path, count: int) -> dict[str, float]:
    command = [*self_command(), "--analyze", data, "--out", out, "--jobs", str(JOBS)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        found = watch(lambda: run.poll() is None, run, count)
    if run.returncode:
        raise SystemExit("Not every scan was scored.")
    return found


def by_dialog(data: Path, out: Path, count: int) -> tuple[dict[str, float], dict[str, Any]]:
    """Also returns one scan's record."""
    dialog = BatchDialog(BUNDLED_MODEL)
    dialog.show()
    dialog.form.folder.line.setText(str(data))
    dialog.form.out.line.setText(str(out))
    dialog.form.jobs.setValue(JOBS)
    dialog.start.click()
    found = watch(lambda: dialog.runner.running, psutil.Process(), count)
    if [record["status"] for record in dialog.rows.records] != ["scored"] * count:
        raise SystemExit("Not every scan was scored.")
    dialog.close()
    return found, dialog.rows.records[0]


def table_stalls(record: dict[str, Any]) -> dict[str, int]:
    """The slowest of each action, in milliseconds, painting included."""
    app, dialog = QApplication.instance(), BatchDialog(BUNDLED_MODEL)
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


def measure(scans: list[str], scratch: Path) -> dict[str, object]:
    make_app()
    (data := scratch / "scans").mkdir()
    for scan in scans:
        shutil.copy(scan, data)
    command = by_command(data, scratch / "first", len(scans))
    dialog, record = by_dialog(data, scratch / "second", len(scans))
    stall = max(table_stalls(record).values())
    return {"command line": command, "dialog": dialog, "stalls_ms": stall}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch  # leave the user's own settings alone
        print(json.dumps(measure(sys.argv[1:], Path(scratch)), indent=1))
