"""What the main window knows of training. Each dialog is imported when it is first opened."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QMessageBox

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.training.job_queue import JobQueue
from ad_viewer.gui.widgets.controls import button, question, show_error
from trainer.jobs.record import Job

if TYPE_CHECKING:
    from ad_viewer.gui.shell.main_window import MainWindow
    from ad_viewer.gui.training.jobs_dialog import JobsDialog
    from ad_viewer.gui.training.library_dialog import LibraryDialog
    from ad_viewer.gui.training.wizard import Wizard
    from trainer.jobs.command import Choices


class TrainingCentre(QObject):
    model_chosen = Signal(str)

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        self.chores, self.queue = Background(self), JobQueue(self)
        self.badge = button("", self.show_jobs, "link")
        self._closed = False
        self._news = ""  # of a job that has ended, until the user looks
        window.statusBar().addPermanentWidget(self.badge)
        self.queue.changed.connect(self._show_badge)
        self.queue.ended.connect(self._job_ended)
        self.queue.poll()

    @cached_property
    def wizard(self) -> "Wizard":
        """Kept with its answers, so that a second run or a corrected one is a few clicks."""
        from ad_viewer.gui.training.wizard import Wizard

        wizard = Wizard(self._window, self.queue)
        wizard.start_requested.connect(self._start)
        wizard.data.hide_identity(self._window.session.identity_hidden)
        return wizard

    @cached_property
    def jobs(self) -> "JobsDialog":
        from ad_viewer.gui.training.jobs_dialog import JobsDialog

        dialog = JobsDialog(self._window, self.queue)
        dialog.new_job_requested.connect(self.open_wizard)
        dialog.use_requested.connect(partial(self._shelve, use=True))
        return dialog

    @cached_property
    def library(self) -> "LibraryDialog":
        from ad_viewer.gui.training.library_dialog import LibraryDialog

        dialog = LibraryDialog(self._window, self.chores, lambda: self._window.model_path)
        dialog.model_chosen.connect(self.model_chosen)
        return dialog

    def open_wizard(self) -> None:
        _raise(self.wizard)

    def show_jobs(self) -> None:
        self._news = ""
        _raise(self.jobs)
        self._show_badge()

    def open_library(self) -> None:
        self.library.refresh()
        _raise(self.library)

    def hide_identity(self, hidden: bool) -> None:
        if "wizard" in vars(self):
            self.wizard.data.hide_identity(hidden)

    def forget(self) -> None:
        """Drop the wizard with its answers. Jobs keep their own paths, which resuming needs."""
        if wizard := vars(self).pop("wizard", None):
            wizard.close()
            wizard.shut_down()
            wizard.deleteLater()

    def confirm_close(self) -> bool:
        """Ask what becomes of a running job. True lets the window close."""
        if self._closed:
            return True
        self.queue.poll()
        if job := self.queue.running:
            box = question(
                self._window,
                f"“{job.name}” is still training. It can go on after the window closes, and the "
                "next launch will find it. Jobs that wait behind it start at that launch.",
            )
            stop = box.addButton("Stop training", QMessageBox.ButtonRole.DestructiveRole)
            keep = box.addButton("Keep training", QMessageBox.ButtonRole.AcceptRole)
            answer: list[object] = []
            box.buttonClicked.connect(answer.append)
            box.exec()
            if stop in answer:
                self.queue.cancel(*(each.id for each in self.queue.jobs))
            elif keep not in answer:
                return False
        for name in {"wizard", "jobs", "library"} & vars(self).keys():
            getattr(self, name).close()
        if "wizard" in vars(self):
            self.wizard.shut_down()
        self.queue.detach()
        self.chores.close()
        self._closed = True
        return True

    def _start(self, choices: "Choices") -> None:
        try:
            job_id = self.queue.add(choices.name, choices.arguments, choices.out)
        except OSError as error:
            show_error(self._window, "Train a model", f"The job cannot be saved: {error}")
            return
        self.show_jobs()
        self.jobs.choose(job_id)

    def _job_ended(self, job: Job) -> None:
        if not ("jobs" in vars(self) and self.jobs.isVisible()):
            self._news = f"Training {job.state}"
            self._show_badge()
        if job.state == "finished":
            self._shelve(job.out)

    def _shelve(self, out: str, use: bool = False) -> None:
        """Copy a run's model to the library, where it outlasts the run's folder."""
        from ad_viewer.models.library import add_model

        def done(path: Path) -> None:
            if use:
                self.model_chosen.emit(str(path))
                self.jobs.close()
            if "library" in vars(self):
                self.library.refresh()

        self.chores.run(
            partial(add_model, Path(out)),
            done,
            lambda error: show_error(self._window, "The new model cannot be used", str(error)),
        )

    def _show_badge(self) -> None:
        job = self.queue.running
        self.badge.setText(
            f"Training: {self.queue.status(job).fraction:.0%}" if job else self._news
        )
        self.badge.setVisible(bool(self.badge.text()))


def _raise(dialog: QDialog) -> None:
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()
