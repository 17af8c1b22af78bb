"""The cohort's distribution, and its ROC curves and confusion where labels are given."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QHBoxLayout, QScrollArea, QVBoxLayout, QWidget

from ad_viewer.analysis.batch.job import Evaluation
from ad_viewer.analysis.drawing.palette import class_colour
from ad_viewer.analysis.exports import Record
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.charts import still_plot
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.models.manifest import Manifest
from trainer.evaluate.metrics import shown

EDGES = np.linspace(0, 1, 21)


def _unit_plot(up: str, legend_offset: tuple[int, int]) -> pg.PlotWidget:
    """Runs from 0 to 1 across. pyqtgraph reads labels as markup, so escape class names."""
    plot = still_plot()
    plot.addLegend(offset=legend_offset, labelTextColor=theme.TEXT)
    plot.getPlotItem().setContentsMargins(6, 12, 16, 6)
    plot.getAxis("bottom").setTickSpacing(0.1, 0.1)
    plot.setLabel("left", up)
    plot.setXRange(0, 1, padding=0.02)
    return plot


class Distribution(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = _unit_plot("Scans", (10, 4))
        QVBoxLayout(self).addWidget(self.plot)

    def show_records(self, records: Sequence[Record], manifest: Manifest) -> None:
        """A histogram of the first class's probability, stacked by label, or else by result."""
        first, titles = manifest.classes[0], manifest.class_titles
        labelled = any(record["true_label"] for record in records)
        groups = defaultdict(list)
        for record in records:
            if record["probabilities"]:
                name = record["true_label" if labelled else "label"]
                groups[name if name in titles else ""].append(record["probabilities"][first])
        self.plot.clear()
        aged = ", allowing for age" if any(record.get("age_used") for record in records) else ""
        self.plot.setLabel("bottom", escape(f"Probability of {titles[first]}{aged}"))
        floor = np.zeros(len(EDGES) - 1)
        for index, name in enumerate([*titles, ""]):
            if name in groups:
                counts = np.histogram(groups[name], EDGES)[0]
                title = f"{'Labelled' if labelled else 'Most like'} {titles.get(name)}"
                bars = pg.BarGraphItem(
                    x0=EDGES[:-1],
                    x1=EDGES[1:],
                    y0=floor,
                    height=counts,
                    brush=class_colour(index) if name else theme.DISABLED,
                    pen=theme.BACKGROUND,
                    name=escape(f"{title if name else 'Other or no label'}: {counts.sum()}"),
                )
                self.plot.addItem(bars)
                floor = floor + counts
        top = max(4, int(floor.max() * 1.35) + 1)  # room for the legend
        self.plot.getAxis("left").setTicks([[(n, str(n)) for n in range(0, top + 1, -(-top // 8))]])
        self.plot.setYRange(0, top, padding=0)


class Accuracy(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.roc = _unit_plot("Sensitivity", (-10, -10))
        self.roc.setLabel("bottom", "1 \N{MINUS SIGN} specificity")
        self.roc.setYRange(0, 1, padding=0.01)
        self.confusion = TextTable([])
        self.summary = plain_label()
        self.summary.setMargin(6)
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.confusion.setSelectionMode(TextTable.SelectionMode.NoSelection)
        self.confusion.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        for header in (self.confusion.horizontalHeader(), self.confusion.verticalHeader()):
            header.setSectionResizeMode(header.ResizeMode.Stretch)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        scroller = QScrollArea(widgetResizable=True)  # the list of those left out may be long
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(self.summary)
        side = QVBoxLayout()
        side.addWidget(self.confusion, 2)
        side.addWidget(scroller, 3)
        layout = QHBoxLayout(self)
        layout.addWidget(self.roc, 2)
        layout.addLayout(side, 3)
        self.wait()

    def wait(self) -> None:
        self.show_evaluation(
            Evaluation("With a label table, ROC curves and confusion appear when the batch ends.")
        )

    def show_evaluation(self, evaluation: Evaluation) -> None:
        self.summary.setText(evaluation.summary)
        metrics = evaluation.metrics
        self.roc.setVisible(metrics is not None)
        self.confusion.setVisible(metrics is not None)
        if metrics is None:
            return
        classes = metrics["classes"]
        self.roc.clear()
        self.roc.plot([0, 1], [0, 1], pen=pg.mkPen(theme.DISABLED, style=Qt.PenStyle.DotLine))
        for index, name in enumerate(classes):
            if name in metrics["roc"]:
                title = escape(f"{name}: AUC {shown(metrics['by_class'][name]['auc'])}")
                pen = pg.mkPen(class_colour(index), width=2)
                self.roc.plot(*metrics["roc"][name], pen=pen, name=title)
        self.confusion.setColumnCount(len(classes) + 1)
        self.confusion.setHorizontalHeaderLabels(["Subjects", *(f"Most like {c}" for c in classes)])
        counts = metrics["confusion"]
        self.confusion.set_rows(
            [[f"Labelled {c}", *map(str, row)] for c, row in zip(classes, counts, strict=True)]
        )
        for row, numbers in enumerate(counts):
            for column, count in enumerate(numbers, start=1):
                shade = QColor(theme.ACCENT)
                shade.setAlphaF(0.6 * count / max(sum(numbers), 1))
                if cell := self.confusion.item(row, column):
                    cell.setBackground(shade)
                    cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
