"""One job as it runs: stage, progress, time left, loss curves and log."""

import pyqtgraph as pg
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import (
    QComboBox,
    QPlainTextEdit,
    QProgressBar,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.gui.training.results import Results
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.charts import still_plot
from ad_viewer.gui.widgets.controls import fill_combo, plain_label, set_role, show_text
from ad_viewer.gui.widgets.forms import Notices, notice, row_of, scrolling
from trainer.cohort.problems import without_options
from trainer.jobs.record import Job
from trainer.jobs.status import Status, duration

_RESTING = {
    "queued": "Waiting for the job before it.",
    "cancelled": "Cancelled. Resume goes on from the last checkpoint.",
    "finished": "",
}
_SERIES = {"loss": ("Training", theme.ACCENT), "validation": ("Validation", theme.WARNING)}


class LossCurves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.member, self.plot = QComboBox(), still_plot()
        self.plot.setLabel("left", "Loss")
        self.plot.setLabel("bottom", "Epoch")
        self.plot.addLegend(offset=(-10, 10), labelTextColor=theme.TEXT)
        self.lines = {
            key: self.plot.plot(name=name, pen=pg.mkPen(colour), connect="finite")
            for key, (name, colour) in _SERIES.items()
        }
        self._hint = plain_label(role="muted", wrap=False)
        self._drawn: object = None
        column = QVBoxLayout(self)
        column.addLayout(row_of(self.member, self._hint))
        column.addWidget(self.plot)

    def show_status(self, status: Status) -> None:
        chosen = self.member.currentData()
        if self._drawn == (status, status.epochs_read, chosen):
            return
        self._drawn = status, status.epochs_read, chosen
        member = chosen if chosen in status.epochs else status.latest_member
        titles = {"": f"Latest member: {status.latest_member or 'none yet'}"}
        titles |= {name: name for name in status.epochs}
        fill_combo(self.member, titles, chosen if chosen in titles else "")
        fits = [list(fit.values()) for fit in status.epochs.get(member, {}).values()]
        for key, line in self.lines.items():
            epochs, losses = [], []
            for fit in fits:  # a gap after each fold's line
                epochs += [*range(1, len(fit) + 1), len(fit)]
                losses += [float("nan") if e[key] is None else e[key] for e in [*fit, {key: None}]]
            known = any(event[key] is not None for fit in fits for event in fit)
            line.setData(*((epochs, losses) if known else ([], [])))
        longest = max(map(len, fits), default=10)
        ticks = range(0, longest + 1, -(-longest // 10))
        self.plot.getAxis("bottom").setTicks([[(tick, str(tick)) for tick in ticks]])
        self._hint.setText(
            "One line a fold. Lower is better; rising validation loss means overfitting."
            if fits
            else "Curves appear once the scans are prepared."
        )


class JobView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.name, self.stage = plain_label(role="headline"), plain_label()
        self.bar, self.left = QProgressBar(maximum=1000), plain_label(role="muted")
        self.curves, self.results, self.problems = LossCurves(), Results(), Notices()
        self.log = QPlainTextEdit(readOnly=True)
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.tabs = QTabWidget()
        self._problems_tab, self._results_tab = scrolling(self.problems), scrolling(self.results)
        self.tabs.addTab(self._results_tab, "Results")
        self.tabs.addTab(self.curves, "Learning curves")
        self.tabs.addTab(self._problems_tab, "Problems")
        self.tabs.addTab(self.log, "Log")
        self._shown: object = None
        self._listed: object = None
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (self.name, self.stage, self.bar, self.left):
            column.addWidget(widget)
        column.addWidget(self.tabs, 1)

    def show_job(self, job: Job, status: Status) -> None:
        running = job.state == "running"
        self.name.setText(job.name)
        stage = (status.ending is None and status.stage) or "Starting"
        text = stage if running else _RESTING.get(job.state, without_options(job.reason))
        show_text(self.stage, text)
        set_role(self.stage, "error" if job.state == "failed" else "")
        self.bar.setVisible(job.state != "finished")
        self.bar.setValue(round(1000 * status.fraction))
        seconds = status.seconds_left()
        left = "Time left: " + ("working it out" if seconds is None else duration(seconds))
        show_text(self.left, left if running else "")
        self._show_problems(status)
        if self._shown != (job.id, job.state):
            self._shown = job.id, job.state
            self._choose_tab(job, status)
        if self.tabs.currentWidget() is self.curves:
            self.curves.show_status(status)
        elif self.tabs.currentWidget() is self.log:
            self._show_log(job.log_tail())

    def _choose_tab(self, job: Job, status: Status) -> None:
        finished = job.state == "finished"
        self.tabs.setTabVisible(0, finished)
        if finished:
            self.results.show_run(job.out, fine_tuned="--from" in job.arguments)
        blocked = job.state == "failed" and any(problem["fatal"] for problem in status.problems)
        tab = self._problems_tab if blocked else self.curves
        self.tabs.setCurrentWidget(self._results_tab if finished else tab)

    def _show_problems(self, status: Status) -> None:
        if self._listed == status.problems:
            return
        self._listed = list(status.problems)
        index = self.tabs.indexOf(self._problems_tab)
        self.tabs.setTabVisible(index, bool(status.problems))
        self.tabs.setTabText(index, f"Problems ({len(status.problems)})")
        self.problems.show_all(
            [
                notice(
                    p["message"], "error" if p["fatal"] else "warning", without_options(p["remedy"])
                )
                for p in sorted(status.problems, key=lambda problem: not problem["fatal"])[:200]
            ]
        )

    def _show_log(self, text: str) -> None:
        if text != self.log.toPlainText():
            bar = self.log.verticalScrollBar()
            place = None if bar.value() == bar.maximum() else bar.value()
            self.log.setPlainText(text)
            bar.setValue(bar.maximum() if place is None else place)
