"""How fast and how small the window is. Prints one JSON object.

    xvfb-run -a -s "-screen 0 1366x768x24 -noreset" python -m benchmarks.speed.window [SCAN]

Times include painting. Run it on a quiet machine.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import psutil

import ad_viewer.gui  # noqa: F401 - as in the app, it must come before PySide

# isort: split
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.runtime.files import SAMPLE_SCAN

# The real command line, told to report its first paint of a scan and leave.
LAUNCH = """
import os, sys
from ad_viewer.cli.main import main
from ad_viewer.gui.canvas.slice_view import SliceView

paint = SliceView.paintEvent
def paint_and_report(view, event):
    paint(view, event)
    if view.letters:
        print(flush=True)
        os._exit(0)
SliceView.paintEvent = paint_and_report
main(sys.argv[1:])
"""


def launch_seconds(scan: Path) -> float:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", LAUNCH, scan], stdout=subprocess.PIPE) as window:
        if not window.stdout.readline():
            raise SystemExit("The window showed no image.")
        return time.perf_counter() - start


def longest_stall_ms(done: Callable[[], bool]) -> float:
    """Run the event loop until `done`; the longest that it kept a 2 ms timer waiting."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=2), [time.perf_counter()]

    def tick() -> None:
        ticks.append(time.perf_counter())
        if done():
            loop.quit()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return round(1000 * np.diff(ticks).max(), 1)


def analyse(window: MainWindow, scan: Path, every_level: bool = True) -> dict[str, float]:
    session, start = window.session, time.perf_counter()
    QTimer.singleShot(0, partial(window.open_scan, scan))
    stalls = [longest_stall_ms(lambda: not (session.reading or session.analysis.busy))]
    seconds = time.perf_counter() - start
    if not session.analysis.scored:
        raise SystemExit(f"{scan} was not scored. {session.analysis.error}")
    if every_level:
        stalls.append(
            longest_stall_ms(lambda: session.analysis.worker.idle and not window.chores.busy)
        )
    return {"to_result_s": round(seconds, 2), "longest_stall_ms": max(stalls)}


def timed_ms(steps: Iterable[Callable[[], object]]) -> dict[str, float]:
    times = []
    for step in steps:
        start = time.perf_counter()
        step()
        for _ in range(2):  # a new layout is painted on the second pass
            QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - start))
    return {"median": round(statistics.median(times), 1), "worst": round(max(times), 1)}


def next_slice_ms(window: MainWindow) -> dict[str, dict[str, float]]:
    """Through the scored slices, so each has a heatmap, with none of them drawn before."""
    session, view, found = window.session, window.session.view, {}
    for layout, aligned in itertools.product(("planes", "single"), (False, True)):
        view.set_options(layout=layout)
        view.set_aligned(aligned)
        indices = [index for index, on in session.level_marks(view.plane).items() if on]
        view.go_to_slice(view.plane, indices[0] - 1)
        timed_ms([view.space_changed.emit])  # empties the caches
        steps = [partial(view.go_to_slice, view.plane, index) for index in indices]
        found[f"{layout}_{'aligned' if aligned else 'acquired'}"] = timed_ms(steps)
    view.set_options(layout="planes")
    timed_ms([session.go_to_heat])
    return found


def switch_ms(window: MainWindow) -> dict[str, dict[str, float]]:
    analysis, overlay = window.session.analysis, window.session.overlay
    result = analysis.result
    default, manifest = result.default_selection, result.manifest
    switches = {
        "selection": (analysis.select, [default[:1], default[1:], result.covered, default]),
        "class": (overlay.set_class, manifest.classes),
        "member": (overlay.set_member, [*(member.name for member in manifest.members), None]),
        "fusion": (analysis.set_fusion, manifest.fusion_rules),
    }
    return {
        name: timed_ms([partial(change, value) for value in values] * 3)
        for name, (change, values) in switches.items()
    }


def first_visit_ms(window: MainWindow) -> dict[str, float]:
    """Each tab and layout is built when first shown."""
    view, titles = window.session.view, [x for x in window.side.pages if x != "Change"]
    steps = [partial(window.side.show_tab, title) for title in reversed(titles)]
    steps += [partial(view.set_options, layout=name) for name in ("features", "planes")]
    return timed_ms(steps)


def megabytes(field: str) -> dict[str, int]:
    """A line of Linux's account of each process: VmRSS is now, VmHWM the peak."""
    (worker,) = psutil.Process().children()
    found = {}
    for name, pid in (("window", os.getpid()), ("worker", worker.pid)):
        status = Path(f"/proc/{pid}/status").read_text()
        found[name] = int(status.split(f"{field}:")[1].split()[0]) // 1024
    return found


def write_half_millimetre(scan: Path, path: Path) -> None:
    image = nib.load(scan)
    voxels = np.asarray(image.dataobj).astype(np.int16).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    halved = nib.affines.from_matvec(np.eye(3) / 2, (-0.25,) * 3)
    nib.save(nib.Nifti1Image(voxels, image.affine @ halved), path)


def measure(scan: Path, count: int, scratch: Path) -> dict[str, object]:
    launches = [launch_seconds(scan) for _ in range(5)]
    found: dict[str, object] = {"launch_to_first_image_s": round(statistics.median(launches), 2)}
    make_app()
    window = MainWindow()
    window.show()
    QApplication.processEvents()
    found["window_size"] = window.size().toTuple()
    found["first_scan"] = analyse(window, scan)
    found["warm_scan"] = analyse(window, scan)
    found["next_slice_ms"] = next_slice_ms(window)
    found["switch_ms"] = switch_ms(window)
    found["first_visit_ms"] = first_visit_ms(window)
    found["peak_mb"] = megabytes("VmHWM")
    memory = {}
    for number in range(1, count + 1):
        analyse(window, scan, every_level=False)
        if number % max(count // 5, 1) == 0:
            memory[number] = megabytes("VmRSS")
    found["mb_after_scans"] = memory
    write_half_millimetre(scan, fine := scratch / "fine.nii.gz")
    found["half_millimetre"] = {**analyse(window, fine), "next_slice_ms": next_slice_ms(window)}
    window.close()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scan", nargs="?", type=Path, default=SAMPLE_SCAN, help="a 1 mm head")
    parser.add_argument("--scans", type=int, default=100, help="how many to open in turn")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "STATE"):  # leave the user's own settings alone
            os.environ[f"XDG_{kind}_HOME"] = scratch
        print(json.dumps(measure(arguments.scan, arguments.scans, Path(scratch)), indent=2))


if __name__ == "__main__":
    main()
