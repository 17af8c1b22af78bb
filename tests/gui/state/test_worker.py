"""The window with its real analysis process."""

import gc
import os
import shutil
import subprocess
import sys
import weakref

import numpy as np
import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.gui.driving import PATIENCE, answer, choose, click, open_scan, open_tab, press
from tests.processes import has_ended, wait_until


def wait_for_answer(qtbot, window):
    session = window.session
    qtbot.waitUntil(lambda: not (session.reading or session.analysis.busy), timeout=PATIENCE)


def the_worker():
    (worker,) = [child for child in psutil.Process().children() if "--worker" in child.cmdline()]
    return worker


def test_from_the_sample_to_its_explanation(qtbot, make_window, sample_result):
    window = make_window()
    click(window.welcome.sample)
    wait_for_answer(qtbot, window)
    shown = open_tab(window, "Result").bars.probabilities
    assert shown == pytest.approx(sample_result.probabilities, abs=0.01)

    press(window, "4")
    browser = window.images.features.content
    qtbot.waitUntil(lambda: bool(browser.layers), timeout=PATIENCE)
    first, picture = browser.layers, browser.image.image
    QTest.keyClick(browser.layer, Qt.Key_End)
    assert browser.image.image.shape != picture.shape
    assert f"{len(first[-1][1])} channels" in browser.caption.text()
    choose(browser.level, (browser.level.currentIndex() + 1) % browser.level.count())
    choose(browser.member, 1)
    analysis = window.session.analysis
    qtbot.waitUntil(lambda: analysis.worker.idle, timeout=PATIENCE)
    assert not np.array_equal(browser.layers[-1][1], first[-1][1])
    assert analysis.result.standings
    assert not analysis.result.missing(analysis.result.covered)  # done while nobody asked
    assert analysis.result.selection == sample_result.selection

    the_worker().kill()
    qtbot.waitUntil(window.side.retry.isVisible, timeout=PATIENCE)
    assert "stopped" in window.side.status.text()


def test_a_killed_worker_can_be_retried_and_nothing_stale_appears(qtbot, make_window, scans):
    window = make_window()
    analysis, seen = window.session.analysis, []
    analysis.changed.connect(lambda: seen.append(analysis.result and analysis.result.scan))
    open_scan(qtbot, window, SAMPLE_SCAN)
    the_worker().kill()
    qtbot.waitUntil(window.side.retry.isVisible, timeout=PATIENCE)
    assert "process" in window.side.status.text()
    click(window.side.retry)
    wait_for_answer(qtbot, window)
    assert analysis.result.status == "scored"
    assert not window.side.retry.isVisible()

    seen.clear()
    refused = scans / "refuse/t2_head.nii.gz"
    for source in (scans / "score/allineate_T1_head_2mm.nii.gz", SAMPLE_SCAN, refused):
        open_scan(qtbot, window, source)
        assert window.session.overlay.heatmap is None
        if source != refused:
            seen.clear()
    wait_for_answer(qtbot, window)
    assert set(seen) == {None, str(refused)}
    assert analysis.result.status == "refused"


def test_a_damaged_model_is_named_and_the_scan_still_shows(qtbot, make_window, tmp_path):
    shutil.copy(BUNDLED_MODEL / "manifest.json", tmp_path)
    window = make_window(tmp_path)
    window.open_scan(SAMPLE_SCAN)
    wait_for_answer(qtbot, window)
    assert "damaged" in window.side.status.text()
    assert window.session.view.scan is not None


def test_a_closed_scan_is_let_go(qtbot, scored, sample_result):
    for title in scored.side.pages.keys() - {"Change"}:
        open_tab(scored, title)
    press(scored, "3")
    session = scored.session
    held = [weakref.ref(x) for x in (session.view.scan, session.overlay.heatmap)]
    open_scan(qtbot, scored, SAMPLE_SCAN)
    answer(scored, sample_result)
    gc.collect()
    assert [reference() for reference in held] == [None, None]


_WINDOW = """
import sys
from ad_viewer.runtime.files import SAMPLE_SCAN
from ad_viewer.gui.shell.app import make_app
from ad_viewer.gui.shell.main_window import MainWindow

app, window = make_app(), MainWindow()
analysis = window.session.analysis
analysis.changed.connect(lambda: analysis.busy or print("torch" in sys.modules, flush=True))
window.open_scan(SAMPLE_SCAN)
window.show()
app.exec()
"""


def test_the_window_needs_no_torch_and_its_worker_dies_with_it():
    with subprocess.Popen([sys.executable, "-c", _WINDOW], stdout=subprocess.PIPE) as window:
        try:
            assert window.stdout.readline().strip() == b"False"
            (worker,) = psutil.Process(window.pid).children()
        finally:
            window.kill()
    wait_until(lambda: has_ended(worker.pid))


def test_qt_classes_are_built_before_any_thread_can_race_for_them():
    code = """
import sys
import ad_viewer.gui.shell.app
from ad_viewer.gui.shell.preload import load_qt, preload

def built():
    modules = [module for name, module in sys.modules.items() if name.startswith("PySide6.Qt")]
    return {x for m in modules for x, kind in vars(m).items() if x[0] == "Q" and type(kind) is meta}

meta = type(sys.modules["PySide6.QtCore"].QObject)
load_qt()
before = built()
preload()
assert "QDial" in before and built() == before, built() - before
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYSIDE")}
    assert subprocess.run([sys.executable, "-c", code], env=clean).returncode == 0
