"""An unexpected error gives a dialog and a log entry, and the window stays open."""

import sys
import threading
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from ad_viewer.gui.widgets.controls import show_error

TITLE = "Unexpected error"


def report_crashes() -> None:
    """Take over the errors that nothing catches, on any thread."""
    sys.excepthook = _report
    threading.excepthook = lambda crash: _report(
        crash.exc_type, crash.exc_value or crash.exc_type(), crash.exc_traceback
    )


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    from ad_viewer.runtime.crashes import log_crash

    sys.__excepthook__(kind, error, trace)
    app = QApplication.instance()
    if not issubclass(kind, Exception):  # Ctrl+C in the terminal
        QApplication.closeAllWindows()
        return
    text = (
        f"AD Viewer met an error that it did not expect ({kind.__name__}: {error}).\n\n"
        f"Your scans are untouched. Restart it if it misbehaves.\n\n{log_crash(error)}"
    )
    if app:
        QTimer.singleShot(0, app, lambda: _show(text))  # on the window's thread


def _show(text: str) -> None:
    windows = [window for window in QApplication.topLevelWidgets() if window.isVisible()]
    # An error in a paint event comes again at every frame: one dialog is enough.
    if windows and not any(isinstance(w, QMessageBox) and w.objectName() == TITLE for w in windows):
        show_error(QApplication.activeWindow() or windows[0], TITLE, text).setObjectName(TITLE)
