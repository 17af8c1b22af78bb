"""When the probabilities are on screen, in whichever version PYTHONPATH names. Prints JSON.

    xvfb-run -a python -m benchmarks.speed.first_answer HEAD

It runs the real command line, and opens the head again a few times in the same window.
"""

import json
import os
import runpy
import statistics
import sys
import tempfile
import time

STARTED = time.perf_counter()
REPEATS = 5


def watch(head: str) -> None:
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    (window,) = [each for each in QApplication.topLevelWidgets() if hasattr(each, "session")]
    session, times, start = window.session, [], [STARTED]

    def look() -> None:
        if session.analysis.error:
            print(session.analysis.error, flush=True)
            os._exit(1)
        if start and session.analysis.scored and not session.reading:
            window.repaint()
            times.append(time.perf_counter() - start.pop())
        elif not start and session.analysis.worker.idle and not window.chores.busy:
            if len(times) > REPEATS:
                print(json.dumps({"cold": times[0], "warm": statistics.median(times[1:])}))
                sys.stdout.flush()
                os._exit(0)
            start.append(time.perf_counter())
            window.open_scan(head)

    timer = QTimer(window, interval=5)
    timer.timeout.connect(look)
    timer.start()


def main(head: str) -> None:
    import ad_viewer.gui  # noqa: F401 - as in the app, it must come before PySide

    # isort: split
    from PySide6.QtWidgets import QApplication

    run = QApplication.exec
    QApplication.exec = lambda *_: watch(head) or run()
    runpy.run_module("ad_viewer", run_name="__main__")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "STATE"):  # leave the user's own settings alone
            os.environ[f"XDG_{kind}_HOME"] = scratch
        main(sys.argv[1])
