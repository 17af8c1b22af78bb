import sys
import threading

from PySide6.QtWidgets import QMessageBox, QWidget

from ad_viewer.gui.shell.crash_dialog import report_crashes
from ad_viewer.runtime.crashes import log_file


def test_unexpected_errors_give_one_dialog_and_a_log_entry_each(qtbot, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)  # restored afterwards
    qtbot.addWidget(window := QWidget())
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    report_crashes()
    for _ in range(2):
        thread = threading.Thread(target=lambda: int("<b>Surname</b>"))
        thread.start()
        thread.join()
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)))
    [box] = window.findChildren(QMessageBox)
    assert str(log_file()) in box.text()
    assert log_file().read_text().count("ValueError") == 2
    assert "Surname" not in log_file().read_text()
    box.close()
