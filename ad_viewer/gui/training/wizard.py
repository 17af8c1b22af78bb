"""From a folder of scans to a training job, in four pages."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QPushButton, QStackedWidget, QVBoxLayout

from ad_viewer.gui.training.data_page import DataPage
from ad_viewer.gui.training.job_queue import JobQueue
from ad_viewer.gui.training.method_page import MethodPage
from ad_viewer.gui.training.parts import WizardPage
from ad_viewer.gui.training.review_page import ReviewPage
from ad_viewer.gui.training.settings_page import SettingsPage
from ad_viewer.gui.widgets.controls import button, fit_screen, plain_label, set_role
from ad_viewer.gui.widgets.forms import row_of

if TYPE_CHECKING:
    from ad_viewer.gui.shell.main_window import MainWindow


class Wizard(QDialog):
    start_requested = Signal(object)  # Choices

    def __init__(self, window: "MainWindow", queue: JobQueue) -> None:
        super().__init__(window)
        self.setWindowTitle("Train a model")
        fit_screen(self, 1060, 740)
        self._queue = queue
        self.data = DataPage()
        self.method = MethodPage(lambda: window.model_path)
        self.settings = SettingsPage(self.data, lambda: self.method.method, queue)
        self.review = ReviewPage(self.data, self.settings)
        self.pages: list[WizardPage] = [self.data, self.method, self.settings, self.review]
        self._stack = QStackedWidget()
        steps = QFrame()
        steps.setProperty("role", "card")
        steps.setFixedWidth(130)
        column = QVBoxLayout(steps)
        column.setContentsMargins(14, 16, 8, 8)
        column.setSpacing(14)
        self._steps = [plain_label(f"{n}  {page.title}") for n, page in enumerate(self.pages, 1)]
        for page, step in zip(self.pages, self._steps, strict=True):
            self._stack.addWidget(page)
            column.addWidget(step)
            page.changed.connect(self._enable_buttons)
        column.addStretch()
        self._title, self._intro = plain_label(role="title"), plain_label(role="muted")
        self.back = button("Back", lambda: self._go_to(self._stack.currentIndex() - 1))
        self.next = button("Next", self._go_on, "primary")
        self.next.setMinimumWidth(130)
        buttons = row_of(button("Close", self.close))
        buttons.addWidget(self.back)
        buttons.addWidget(self.next)
        self._intro.setContentsMargins(0, 0, 0, 12)
        grid = QGridLayout(self)
        grid.setHorizontalSpacing(18)
        grid.addWidget(steps, 0, 0, 4, 1)
        for row, widget in enumerate((self._title, self._intro, self._stack)):
            grid.addWidget(widget, row, 1)
        grid.addLayout(buttons, 3, 1)
        grid.setRowStretch(2, 1)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter ends the typing of a path, not the page
        self._go_to(0)
        self.data.folder.line.setFocus()

    @property
    def page(self) -> WizardPage:
        return self.pages[self._stack.currentIndex()]

    def shut_down(self) -> None:
        self.data.stop()
        self.review.stop()
        self.data.reader.close()
        self.review.checker.close()

    def _go_to(self, index: int) -> None:
        self.review.stop()
        self._stack.setCurrentIndex(index)
        self._title.setText(self.page.title)
        self._intro.setText(self.page.intro)
        for place, step in enumerate(self._steps):
            set_role(step, "headline" if place == index else "muted")
        self.page.enter()
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        start = "Add to the queue" if self._queue.running else "Start training"
        self.back.setEnabled(self.page is not self.data)
        self.next.setEnabled(self.page.complete)
        self.next.setText(start if self.page is self.review else "Next")

    def _go_on(self) -> None:
        if self.page is not self.review:
            self._go_to(self._stack.currentIndex() + 1)
            return
        self.accept()
        self.start_requested.emit(self.settings.choices)
        self._go_to(0)
