"""Going through a worklist and comparing two visits, in the real window. Prints one JSON object.

    xvfb-run -a python -m benchmarks.speed.reading HEAD HEAD...

The heads are visits of one person. Times include painting.
"""

import json
import os
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

from ad_viewer.clinic.worklist.rows import Sighting
from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow
from benchmarks.speed.window import analyse, longest_stall_ms, megabytes, timed_ms


def two_visits(window: MainWindow, earlier: Path) -> dict[str, object]:
    session, view, start = window.session, window.session.view, time.perf_counter()
    session.comparison.start(str(earlier))
    stall = longest_stall_ms(lambda: not session.comparison.busy)
    seconds = time.perf_counter() - start
    if not session.comparison.change:
        raise SystemExit(f"The visits were not compared. {session.comparison.failure}")
    session.overlay.show_anatomy("outlines")
    scrolling = {}
    for plane, aligned in product(("coronal", "axial"), (True, False)):
        view.set_aligned(aligned)
        view.set_options(plane=plane)
        timed_ms([view.space_changed.emit])  # empties the caches
        middle = view.space.count(plane) // 2
        steps = [partial(view.go_to_slice, plane, middle + step) for step in range(-10, 10)]
        scrolling[f"{plane}_{'aligned' if aligned else 'acquired'}"] = timed_ms(steps)
    return {"to_change_s": seconds, "longest_stall_ms": stall, "next_slice_ms": scrolling}


def next_patient_ms(window: MainWindow, count: int) -> dict[str, float]:
    """From the key to the painted scan with its probabilities and volumes, after a pause."""
    session, times = window.session, []

    def next_visit() -> None:
        window.commands["next_visit"].trigger()
        assert session.analysis.scored and session.analysis.labels

    for _ in range(count):
        longest_stall_ms(lambda: session.ahead.ready and session.analysis.worker.idle)
        times.append(timed_ms([next_visit])["worst"])
    return {"median": sorted(times)[count // 2], "worst": max(times)}


def measure(heads: list[Path]) -> dict[str, object]:
    make_app()
    window = MainWindow()
    window.show()
    listing = window.rounds.listing
    listing.worklist.add_unread([Sighting(str(head)) for head in heads])
    analyse(window, Path(listing.neighbour(None, 1).source))
    longest_stall_ms(lambda: window.session.ahead.ready)  # so its memory counts too
    found = two_visits(window, heads[-1])
    found["peak_mb"] = megabytes("VmHWM")
    found["next_patient_ms"] = next_patient_ms(window, len(heads) - 1)
    window.close()
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("CONFIG", "DATA", "STATE"):  # leave the user's own worklist alone
            os.environ[f"XDG_{kind}_HOME"] = scratch
        print(json.dumps(measure([Path(head) for head in sys.argv[1:]]), indent=2))
