"""What the checks share: a demand, a wait, and a window that is closed again."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from PySide6.QtCore import QEventLoop, QTimer

from ad_viewer.gui.shell.main_window import MainWindow

PATIENCE_SECONDS = 600


def require(condition: object, fault: str) -> None:
    if not condition:
        raise RuntimeError(fault)


def wait_for(condition: Callable[[], object]) -> None:
    deadline, loop = time.monotonic() + PATIENCE_SECONDS, QEventLoop()
    while not condition():
        require(time.monotonic() < deadline, f"no answer in {PATIENCE_SECONDS} s")
        QTimer.singleShot(100, loop.quit)
        loop.exec()


@contextmanager
def shown_window() -> Iterator[MainWindow]:
    with closing(MainWindow()) as window:
        window.show()
        yield window
