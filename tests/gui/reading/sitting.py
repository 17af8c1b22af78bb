"""A reader's sitting that ends in a crash. `test_a_days_reading` runs it as a child process."""

import os
import pickle
import signal
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLineEdit

from ad_viewer.gui.shell.series_chooser import SeriesChooser
from tests.gui.driving import PATIENCE, click, drag, open_tab, press, shown_dialog


def settle(qtbot, window):
    session = window.session

    def done():
        waiting = session.reading or session.comparison.busy or session.analysis.measuring
        return session.analysis.result is not None and not waiting

    qtbot.waitUntil(done, timeout=PATIENCE)


def activate(qtbot, window):
    with qtbot.waitActive(window):
        window.activateWindow()


def write(window, impression):
    box = open_tab(window, "Findings").impression
    click(box.viewport())
    QTest.keyClicks(box, impression)
    press(window, "Esc")


def test_sitting(qtbot, make_window, monkeypatch):
    home = Path(os.environ["SITTING"])
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    window = make_window()
    session, made = window.session, {}

    click(window.welcome.worklist)
    worklist = window.rounds.dialog
    click(worklist.no_rows.adding[0])
    name = shown_dialog(worklist, QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name.setText(str(home / "disc"))
    QTest.keyClick(name, Qt.Key_Return)
    qtbot.waitUntil(lambda: len(worklist.table.rows.ids) == 4, timeout=PATIENCE)
    activate(qtbot, worklist)
    QTest.keyClick(worklist.table, Qt.Key_Return)
    activate(qtbot, window)

    # The first patient's newer visit: the change since the last one needs no asking.
    settle(qtbot, window)
    assert session.comparison.change.years == pytest.approx(2, abs=0.02)
    press(window, "5")
    assert [bool(view.companion) for view in window.images.views] == [False, True]
    press(window, "V")
    assert [bool(view.companion) for view in window.images.views] == [True, False]
    for keys in ("F5", "Alt+3", "F5", "Alt+2", "K", "Ctrl+J"):
        press(window, keys)
    qtbot.waitUntil(lambda: not window.pickers.search.busy, timeout=PATIENCE)
    QTest.keyClick(shown_dialog(window, SeriesChooser), Qt.Key_Return)
    qtbot.waitUntil(lambda: session.series.companion is not None, timeout=PATIENCE)
    activate(qtbot, window)
    for keys in ("F8", "Alt+1", "R"):
        press(window, keys)
    drag(window.images.views[1], QPoint(200, 250), QPoint(230, 270))
    write(window, "Marked atrophy of both hippocampi.")
    press(window, "Ctrl+D")
    made[session.view.scan.study.accession] = session.findings.value

    for _ in range(2):  # past that patient's older visit
        qtbot.waitUntil(lambda: session.ahead.ready, timeout=PATIENCE)
        press(window, "N")
        assert session.analysis.result.standings  # there at once, with no turn of the worker
        assert not session.findings.value
    for keys in ("F6", "Alt+0"):
        press(window, keys)
    write(window, "Normal for age.")
    made[session.view.scan.study.accession] = session.findings.value

    press(window, "N")
    qtbot.waitUntil(lambda: not session.reading, timeout=PATIENCE)
    window.side.age.selectAll()
    QTest.keyClicks(window.side.age, "66")
    box = open_tab(window, "Findings").impression
    QTest.keyClicks(box, "Cut off in mid-sen")
    made[session.view.scan.study.accession] = session.findings.value
    (home / "made").write_bytes(pickle.dumps(made))
    os.kill(os.getpid(), signal.SIGKILL)
