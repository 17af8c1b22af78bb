"""What a person does in the training windows."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox, QPushButton

from tests.gui.driving import PATIENCE, choose, click, shown_dialog


def words(widget):
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def click_text(widget, text):
    (found,) = [b for b in widget.findChildren(QPushButton) if b.text() == text and b.isVisible()]
    click(found)


def answer_next_question(window, text):
    QTimer.singleShot(0, lambda: click_text(shown_dialog(window, QMessageBox), text))


def choose_text(combo, text):
    choose(combo, combo.findText(text))


def surveyed(qtbot, page):
    qtbot.waitUntil(lambda: page.survey is not None and not page.reader.busy, timeout=PATIENCE)
    QApplication.processEvents()  # new cards show a moment later
    return page.survey.cohort


def fill_data_page(qtbot, page, cohort):
    page.folder.line.setText(str(cohort))
    page.labels.line.setText(str(cohort / "people.csv"))
    surveyed(qtbot, page)
    choose_text(page.mapping.columns.roles["label"], "Stage")
    page.mapping.tabs.setCurrentIndex(2)
    return surveyed(qtbot, page)
