"""The longest stall of the worklist's window with 10,000 visits. Prints one JSON object.

    xvfb-run -a python -m benchmarks.speed.worklist [--visits 10000] [--cpu]

Each step is timed from the user's action until the window is painted, five times over, and the
slowest counts. Opening starts from a new connection and a new window, with its modules imported and
another window on show. The last step is the longest wait after a keystroke while as many visits
again are being added. On a busy machine, --cpu counts only the time that the window's thread ran.
"""

import argparse
import datetime
import gc
import json
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QPushButton

from ad_viewer.analysis.findings import Findings
from ad_viewer.clinic.worklist.ordering import Sort
from ad_viewer.clinic.worklist.rows import Sighting, Summary
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.worklist.dialog import WorklistDialog
from ad_viewer.imaging.identity import Patient, Study

REPEATS = 5


def made_up_visits(count: int) -> list[Sighting]:
    """Two visits a patient on average, each with a result of 40 volumes."""
    chance, found = random.Random(0), []
    for number in range(count):
        person = random.Random(chance.randrange(count * 6 // 10))
        name = " ".join("".join(person.choices("aeioulmnrst", k=7)).title() for _ in range(2))
        born = datetime.date(1930, 1, 1) + datetime.timedelta(person.randrange(10_000))
        date = datetime.date(2015, 1, 1) + datetime.timedelta(chance.randrange(3650))
        volumes = {f"structure_{n}_left": round(10 * chance.random(), 3) for n in range(40)}
        found.append(
            Sighting(
                f"/scans/{number}",
                Patient(name, f"H{person.randrange(10**7)}", date.year - born.year, "F", born),
                Study(date, f"2.25.{number}", f"A{number}", f"2.25.{number}.1", 4, "t1_mprage"),
                Summary("scored", "CN", chance.random(), "Model", chance.randint(1, 99), volumes),
            )
        )
    return found


def measure(folder: Path, count: int, clock: Callable[[], float]) -> dict[str, int]:
    store = Worklist(folder / "worklist.sqlite")
    store.add_unread(made_up_visits(count))
    store.close()
    stalls: dict[str, float] = defaultdict(float)

    def step(name: str, act: Callable[..., object], *arguments: object) -> None:
        start = clock()
        act(*arguments)
        for _ in range(2):  # the second paints what the first laid out
            QApplication.processEvents()
        stalls[name] = max(stalls[name], clock() - start)

    def open_list() -> None:
        nonlocal state, dialog
        state = WorklistState(None, store.path)
        dialog = WorklistDialog(state)
        dialog.show()

    def type_on() -> None:
        state.worklist.save_findings(1, Findings(impression=str(time.monotonic())))

    def go_on() -> None:
        row = state.neighbour(dialog.table.rows.current, 1)
        state.worklist.set_state(row.id, "done")
        dialog.set_current(row.id)

    state = dialog = None
    for repeat in range(REPEATS):
        if repeat:
            dialog.close()
            state.close()
            state = dialog = None
        gc.collect()  # the made-up visits, and the last list: the app has neither
        step("open", open_list)
        for by in ("probability", "percentile", "patient", "date"):
            step("sort", state.set_sort, Sort(by))
        for text in ("a", "al", "al 2019", ""):
            step("filter", dialog.arrangement.search.setText, text)
        for subset in (2, 0):
            step("filter", dialog.arrangement.subset.setCurrentIndex, subset)
        step("scroll", dialog.table.scrollToBottom)
        step("next", go_on)
        step("select_all", dialog.table.selectAll)
        step("keystroke", type_on)
    dialog.table.clearSelection()
    (scans := folder / "scans").mkdir()
    for number in range(count):
        (scans / f"{number}.nii").touch()
    dialog.add([str(scans)])
    while dialog.chores.busy:
        step("keystroke_while_adding", type_on)
        time.sleep(0.02)
    assert len(state.ordered) == 2 * count
    dialog.stop()
    state.close()
    return {f"{name}_ms": round(1000 * seconds) for name, seconds in stalls.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--visits", type=int, default=10_000)
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        _app = make_app()
        main_window = QPushButton("Stands in for the main window, which has loaded the fonts")
        main_window.show()
        QApplication.processEvents()
        gc.freeze()  # as the app does with what it has imported
        clock = time.thread_time if arguments.cpu else time.perf_counter
        print(json.dumps(measure(Path(folder), arguments.visits, clock)))


if __name__ == "__main__":
    main()
