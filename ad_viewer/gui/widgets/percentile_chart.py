"""One volume against the curves of healthy adults."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ad_viewer.analysis.palette import ABNORMAL
from ad_viewer.anatomy.standings import CHART_PERCENTILES, Standing
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.charts import still_plot

_BANDS = ((5, 95, "#232b36"), (25, 75, "#36455a"))


class PercentileChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = still_plot()
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.plot.getAxis("left").setLabel("mL")
        self.plot.getAxis("bottom").setLabel("Age")
        self._curves = {p: pg.PlotCurveItem() for p in CHART_PERCENTILES}
        for low, high, shade in _BANDS:
            self.plot.addItem(pg.FillBetweenItem(self._curves[low], self._curves[high], shade))
        self._curves[50].setPen(theme.MUTED)
        self._names = {p: pg.TextItem(str(p), theme.MUTED, anchor=(0, 0.5)) for p in (5, 50, 95)}
        self.point = pg.ScatterPlotItem(size=10, pen=theme.TEXT)
        self.line = pg.InfiniteLine(angle=0, pen=pg.mkPen(theme.TEXT, style=Qt.PenStyle.DashLine))
        for item in (self._curves[50], *self._names.values(), self.line, self.point):
            self.plot.addItem(item)
        font = self.font()
        font.setPointSize(8)
        for name in self._names.values():
            name.setFont(font)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot)
        self.setFixedHeight(165)

    def show_standing(self, standing: Standing, age: float | None) -> None:
        """Without a percentile the volume is a line across all ages; without a norm, no chart."""
        self.plot.setVisible(standing.reference is not None)
        if standing.reference is None or standing.value is None:
            return
        ages, values = standing.reference.curves()
        for percentile, curve in self._curves.items():
            curve.setData(ages, values[percentile])
        for percentile, name in self._names.items():
            name.setPos(ages[-1], values[percentile][-1])
        at = [] if standing.percentile is None else [age]
        colour = ABNORMAL if standing.abnormal else theme.TEXT
        self.point.setData(at, [standing.value] * len(at), brush=colour)
        self.line.setValue(standing.value)
        self.line.setVisible(not at)
        low, high = min(values[5].min(), standing.value), max(values[95].max(), standing.value)
        self.plot.setXRange(ages[0], ages[-1] + 7, padding=0.01)
        self.plot.setYRange(low, high, padding=0.1)
