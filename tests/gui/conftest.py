import threading
import time

import psutil
import pytest
from PySide6.QtCore import QSettings

from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.gui.state.worker_link import WarmWorker
from ad_viewer.gui.widgets.theme import apply_theme
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.gui.driving import answer, open_scan
from tests.sample import sample_result, sample_scan  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """Fresh settings, data and state folders, also for the processes that a test starts."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    # "Forget" must never reach those of whoever runs the tests.
    monkeypatch.setattr("ad_viewer.clinic.cache.user_cache_path", lambda *_, **__: home / "cache")
    QSettings.setPath(QSettings.NativeFormat, QSettings.UserScope, str(home / "config"))
    return home


def _running():
    found = {thread for thread in threading.enumerate() if not thread.daemon}
    for child in psutil.Process().children(recursive=True):
        try:
            # multiprocessing keeps one tracker for as long as the interpreter lives.
            if child.status() != psutil.STATUS_ZOMBIE and "resource_tracker" not in "".join(
                child.cmdline()
            ):
                found.add(child)
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.fixture(autouse=True)
def nothing_left_running(qapp, user_folders):
    """Fail a test that leaves a thread or a process behind once its widgets are closed."""
    before = _running()
    yield
    deadline = time.monotonic() + 20
    while (leaked := _running() - before) and time.monotonic() < deadline:
        qapp.processEvents()
        time.sleep(0.02)
    assert not leaked, f"still running: {leaked}"


@pytest.fixture
def make_window(qtbot):
    """Real windows, each with its real worker."""

    def make(*arguments):
        window = MainWindow(*arguments)
        qtbot.addWidget(window)
        window.resize(1366, 740)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    return make


@pytest.fixture
def asked(monkeypatch):
    """What windows ask of their workers, which never start: the test answers in their place."""
    requests = []
    monkeypatch.setattr(WarmWorker, "send", lambda _, request: requests.append(request))
    return requests


@pytest.fixture
def window(asked, make_window):
    return make_window()


@pytest.fixture
def scored(qtbot, window, sample_result):  # noqa: F811
    """The window with the sample scan and its real result, every level computed."""
    open_scan(qtbot, window, SAMPLE_SCAN)
    answer(window, sample_result)
    return window
