"""The scan and its companion side by side, in one plane, moving as one."""

from PySide6.QtWidgets import QGridLayout, QStackedWidget, QWidget

from ad_viewer.gui.canvas.planes import SliceSlider
from ad_viewer.gui.canvas.slice_view import SliceView
from ad_viewer.gui.state.session import Session
from ad_viewer.imaging.scan import PLANES


class Pair(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._view = view = session.view
        self.own = SliceView(session, view.plane)
        self.other = SliceView(session, view.plane, of_companion=True)
        self.own.link(self.other)
        self._sliders = QStackedWidget()
        for plane in PLANES:
            self._sliders.addWidget(SliceSlider(session, plane))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(2)
        grid.setVerticalSpacing(0)
        grid.addWidget(self.own, 0, 0)
        grid.addWidget(self.other, 0, 1)
        grid.addWidget(self._sliders, 1, 0, 1, 2)
        grid.setRowStretch(0, 1)
        self.setFocusProxy(self.own)
        view.options_changed.connect(self._turn)
        self._turn()

    def _turn(self) -> None:
        plane = self._view.plane
        self._sliders.setCurrentIndex(PLANES.index(plane))
        if plane != self.own.plane:
            self.own.plane = self.other.plane = plane
            self.own.reveal_crosshair()
