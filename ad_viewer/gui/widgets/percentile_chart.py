"""One volume against the curves of healthy adults."""

from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from ad_viewer.analysis.drawing.palette import ABNORMAL
from ad_viewer.anatomy.standings import CHART_PERCENTILES, Standing
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.charts import still_plot

_AROUND_YEARS = 8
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
        self.visits = pg.PlotDataItem(pen=theme.TEXT, symbolSize=6, symbolBrush=theme.BACKGROUND)
        self.visits.setSymbolPen(theme.TEXT)
        for item in (self._curves[50], *self._names.values(), self.line, self.visits, self.point):
            self.plot.addItem(item)
        font = self.font()
        font.setPointSize(8)
        for name in self._names.values():
            name.setFont(font)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot)
        self.setFixedHeight(165)

    def show_standing(
        self, standing: Standing, age: float | None, others: Sequence[tuple[float, float]] = ()
    ) -> None:
        """Without a percentile the volume is a line across all ages; without a norm, no chart.

        `others` are the person's other visits, as (age, millilitres).
        """
        self.plot.setVisible(standing.reference is not None)
        if standing.reference is None or standing.value is None:
            return
        ages, values = standing.reference.curves()
        path = (
            sorted([*others, (age, standing.value)])
            if others and age and standing.percentile
            else []
        )
        if path:  # a year between visits would vanish on a whole life's scale
            near = (ages > path[0][0] - _AROUND_YEARS) & (ages < path[-1][0] + _AROUND_YEARS)
            ages, values = ages[near], {p: curve[near] for p, curve in values.items()}
        self.visits.setData([x for x, _ in path], [y for _, y in path], symbol="o")
        for percentile, curve in self._curves.items():
            curve.setData(ages, values[percentile])
        for percentile, name in self._names.items():
            name.setPos(ages[-1], values[percentile][-1])
        at = [] if standing.percentile is None else [age]
        colour = ABNORMAL if standing.abnormal else theme.TEXT
        self.point.setData(at, [standing.value] * len(at), brush=colour)
        self.line.setValue(standing.value)
        self.line.setVisible(not at)
        own = [standing.value, *(y for _, y in path)]
        low, high = min(values[5].min(), *own), max(values[95].max(), *own)
        self.plot.setXRange(ages[0], ages[-1] + 0.09 * (ages[-1] - ages[0]), padding=0.01)
        self.plot.setYRange(low, high, padding=0.1)
