"""Time to the next slice, with and without a training job running. Prints one JSON object.

    xvfb-run -a python -m benchmarks.speed.scroll_during_training COHORT [--seconds 20]

COHORT is a folder that `ad-viewer --train --data` accepts, large enough to keep a job busy. A step
is due every 25 ms, as when a wheel turns, and is timed from when it was due until it is painted,
so waiting for the processor counts. The jobs panel is open throughout. Run it on a quiet machine.
"""

import argparse
import itertools
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from trainer.jobs.command import Choices, Method

STEP_SECONDS = 0.025


def wait_until(done: Callable[[], object]) -> None:
    while not done():
        QApplication.processEvents()
        time.sleep(0.02)


def scroll(window: MainWindow, seconds: float) -> dict[str, float]:
    view = window.session.view
    count = view.space.count(view.plane)
    sweep = range(count // 5, count - count // 5)
    times, end = [], time.perf_counter() + seconds
    due = time.perf_counter()
    for index in itertools.cycle([*sweep, *sweep[::-1]]):
        time.sleep(max(due - time.perf_counter(), 0))
        view.go_to_slice(view.plane, index)
        QApplication.processEvents()
        now = time.perf_counter()
        times.append(1000 * (now - due))
        due = max(due + STEP_SECONDS, now)
        if now > end:
            break
    median, high, worst = np.percentile(times, [50, 95, 100]).round(1).tolist()
    return {"steps": len(times), "median_ms": median, "p95_ms": high, "worst_ms": worst}


def measure(cohort: Path, seconds: float, scratch: Path) -> dict[str, object]:
    make_app()
    window = MainWindow()
    window.show()
    window.open_scan(SAMPLE_SCAN)
    analysis = window.session.analysis
    wait_until(lambda: analysis.scored and analysis.worker.idle and not window.chores.busy)
    centre = window.training
    centre.show_jobs()
    centre.jobs.move(window.geometry().topRight())
    found: dict[str, object] = {"idle": scroll(window, seconds)}
    method = Method("default", BUNDLED_MODEL)
    choices = Choices("Benchmark", cohort.absolute(), None, method, (), scratch / "run")
    job_id = centre.queue.add(choices.name, choices.arguments, choices.out)

    def in_stage(stage: str) -> bool:
        if not (job := centre.queue.running):
            raise SystemExit(f"The job ended too soon. {centre.queue.jobs[0].reason}")
        return centre.queue.status(job).stage.startswith(stage)

    try:
        for stage in ("Running the backbones", "Training"):
            wait_until(lambda stage=stage: in_stage(stage) or in_stage("Training"))
            found[stage] = scroll(window, seconds)
        in_stage("")
    finally:
        centre.queue.cancel(job_id)
        window.close()
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohort", type=Path)
    parser.add_argument("--seconds", type=float, default=20, help="of scrolling in each state")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "STATE"):  # leave the user's own jobs alone
            os.environ[f"XDG_{kind}_HOME"] = scratch
        print(json.dumps(measure(arguments.cohort, arguments.seconds, Path(scratch)), indent=2))
