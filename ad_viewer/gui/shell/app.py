"""Starts the window."""

import signal
from pathlib import Path

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.gui.shell.welcome import ICON
from ad_viewer.gui.widgets.theme import apply_theme
from ad_viewer.runtime.files import BUNDLED_MODEL


def make_app() -> QApplication:
    running = QApplication.instance()
    app = running if isinstance(running, QApplication) else QApplication(["ad-viewer"])
    app.setApplicationName("AD Viewer")
    app.setDesktopFileName("ad-viewer")
    app.setWindowIcon(QIcon(str(ICON)))
    apply_theme(app)
    return app


def run(scan: str | None, model: Path | None) -> int:
    # Python's own handler would wait for the next event; the worker follows the window out.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = make_app()
    window = MainWindow(model or BUNDLED_MODEL)
    if scan:
        window.open_scan(scan)
    window.show()
    return app.exec()
