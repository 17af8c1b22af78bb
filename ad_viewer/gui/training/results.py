"""A finished run's verdicts, headline figures and plots."""

import json
from pathlib import Path

from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.analysis.batch.job import Evaluation
from ad_viewer.gui.widgets.cohort_plots import Accuracy
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.forms import Notices, empty, notice
from trainer.cohort.problems import without_options
from trainer.evaluate.metrics import headline_rows

_ROLES = {True: "good", False: "warning", None: "muted"}


class Results(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.verdicts, self.plots, self.notes = Notices(), Accuracy(), Notices()
        self.plots.setFixedHeight(360)
        self._tiles = QHBoxLayout()
        column = QVBoxLayout(self)
        column.addWidget(self.verdicts)
        column.addLayout(self._tiles)
        column.addWidget(self.plots)
        column.addWidget(self.notes, 1)

    def show_run(self, out: str, fine_tuned: bool) -> None:
        empty(self._tiles)
        self.plots.hide()
        self.notes.show_all([])
        try:
            metrics = json.loads((Path(out) / "metrics.json").read_bytes())
        except (OSError, ValueError) as error:
            self.verdicts.show_all([notice("The results cannot be read.", "error", str(error))])
            return
        roles = _ROLES | ({False: "error"} if metrics.get("confounded_by") else {})
        verdicts = [notice(v["text"], roles[v["good"]]) for v in metrics["verdicts"]]
        if fine_tuned and metrics["subjects"] and not metrics["starting_model"]:
            text = (
                "It cannot be compared with the starting model, which has other classes or slices."
            )
            verdicts.append(notice(text, "muted"))
        self.verdicts.show_all(verdicts)
        self.notes.show_all([notice(without_options(note), "muted") for note in metrics["notes"]])
        for title, text in headline_rows(metrics):
            self._tiles.addWidget(_tile(title, text), 1)
        if metrics["subjects"]:
            summary = (
                f"Measured on {metrics['subjects']} subjects, each by networks that never saw "
                "them. Ranges are 95% intervals. An AUC of 0.5 is guessing, and 1 is perfect."
            )
            self.plots.show_evaluation(Evaluation(summary, metrics))
            self.plots.show()


def _tile(title: str, estimate: str) -> QFrame:
    value, _, interval = estimate.partition(" ")
    tile = QFrame()
    tile.setProperty("role", "card")
    column = QVBoxLayout(tile)
    column.setSpacing(0)
    for text, role in ((value, "title"), (interval.strip("()"), "muted"), (title, "")):
        column.addWidget(plain_label(text, role))
    column.addStretch()
    return tile
