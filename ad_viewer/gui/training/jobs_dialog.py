"""The jobs panel: the list of jobs beside the chosen one."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QDialog, QGridLayout, QPushButton, QWidget

from ad_viewer.gui.training.job_queue import JobQueue
from ad_viewer.gui.training.job_view import JobView
from ad_viewer.gui.widgets.controls import button, plain_label
from ad_viewer.gui.widgets.forms import row_of
from ad_viewer.gui.widgets.table import TextTable
from trainer.jobs.record import Job


class JobsDialog(QDialog):
    new_job_requested = Signal()
    use_requested = Signal(str)  # a finished run's folder

    def __init__(self, parent: QWidget, queue: JobQueue) -> None:
        super().__init__(parent)
        self.setWindowTitle("Training jobs")
        self.resize(self.screen().availableSize().boundedTo(QSize(1080, 740)))
        self._queue, self._chosen = queue, ""
        self._rows: list[tuple[str, str, str]] = []
        self.table, self.view = TextTable(("Job", "State")), JobView()
        self.table.setFixedWidth(250)
        self._nothing = plain_label("No model has been trained yet.", "muted")
        self.cancel = self._action("Cancel training", lambda job: queue.cancel(job.id))
        self.resume = self._action("Resume", lambda job: queue.resume(job.id), "primary")
        self.forget = self._action("Remove from list", lambda job: queue.forget(job.id))
        self.forget.setToolTip("The job's folder and its model are kept.")
        self.folder = self._action("Open folder", lambda job: _open(Path(job.out)))
        self.report = self._action("Open report", lambda job: _open(Path(job.out) / "report.html"))
        self.use = self._action(
            "Use this model", lambda job: self.use_requested.emit(job.out), "primary"
        )
        actions = row_of(self.folder, self.report, self.forget)
        for widget in (self.cancel, button("Close", self.close), self.resume, self.use):
            actions.addWidget(widget)
        grid = QGridLayout(self)
        grid.setSpacing(12)
        grid.addWidget(self.table, 0, 0)
        grid.addWidget(self.view, 0, 1)
        grid.addWidget(self._nothing, 0, 1)
        grid.addWidget(button("Train a model…", self.new_job_requested.emit), 1, 0)
        grid.addLayout(actions, 1, 1)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter must not cancel hours of work
        queue.changed.connect(self.refresh)
        self.table.itemSelectionChanged.connect(self._follow_selection)
        self.view.tabs.currentChanged.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
        self.view.curves.member.activated.connect(self.refresh)

    @property
    def job(self) -> Job | None:
        """The chosen one; failing that, the one that runs, or the newest."""
        jobs = self._queue.jobs
        chosen = next((job for job in jobs if job.id == self._chosen), None)
        return chosen or self._queue.running or (jobs[-1] if jobs else None)

    def choose(self, job_id: str) -> None:
        self._chosen = job_id
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._queue.poll()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        job = self.job
        rows = [(each.id, each.name, each.state.capitalize()) for each in self._queue.jobs[::-1]]
        with QSignalBlocker(self.table):
            if rows != self._rows:
                self._rows = rows
                self.table.set_rows([row[1:] for row in rows])
            if job:
                self._chosen = job.id
                self.table.selectRow([row[0] for row in rows].index(job.id))
        self.view.setVisible(job is not None)
        self._nothing.setVisible(job is None)
        state = job.state if job else None
        self.cancel.setVisible(state in ("queued", "running"))
        self.resume.setVisible(state in ("cancelled", "failed"))
        self.forget.setVisible(state in ("cancelled", "failed", "finished"))
        self.folder.setVisible(job is not None and Path(job.out).is_dir())
        self.report.setVisible(state == "finished")
        self.use.setVisible(state == "finished")
        if job:
            self.view.show_job(job, self._queue.status(job))

    def _action(self, text: str, act: Callable[[Job], object], role: str = "") -> QPushButton:
        return button(text, lambda: self.job and act(self.job), role)

    def _follow_selection(self) -> None:
        if self.table.currentRow() >= 0:
            self.choose(self._rows[self.table.currentRow()][0])


def _open(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
