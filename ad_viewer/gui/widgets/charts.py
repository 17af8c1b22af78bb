"""Plots in the app's look."""

import pyqtgraph as pg

from ad_viewer.gui.widgets import theme


def still_plot() -> pg.PlotWidget:
    """A plot that the mouse cannot pan or zoom out of shape."""
    plot = pg.PlotWidget(background=theme.BACKGROUND, enableMenu=False)
    plot.setMouseEnabled(False, False)
    plot.setAntialiasing(True)
    plot.hideButtons()
    plot.getPlotItem().layout.setContentsMargins(1, 7, 1, 1)  # a tick at the very top has a label
    font = plot.font()
    font.setPointSize(8)
    for side in ("left", "bottom"):
        axis = plot.getAxis(side)
        axis.setPen(theme.BORDER)
        axis.setTextPen(theme.MUTED)
        axis.setStyle(tickFont=font, maxTickLevel=0)
        axis.enableAutoSIPrefix(False)
    return plot
