import threading
import time

import psutil
import pytest

from ad_viewer.gui.theme import apply_theme


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture(autouse=True)
def user_folders(tmp_path_factory, monkeypatch):
    """Fresh settings, data and state folders, also for the processes that a test starts."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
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
