"""Three linked planes, or one of them alone."""

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QSlider, QVBoxLayout, QWidget

from ad_viewer.gui.canvas.slice_view import SliceView
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.imaging.scan import PLANES, Plane

_INSET = 8
_PLACES = ((0, 0, 2), (0, 1, 1), (1, 1, 1))  # row, column and rows spanned; the large one first


class SliceSlider(QSlider):
    """Moves through a plane. The model's levels are marked, the selected ones brightly."""

    def __init__(self, session: Session, plane: Plane) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._session, self._plane = session, plane
        self.marks: dict[int, bool] = {}  # slice -> whether it is selected
        self.setFixedHeight(18)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(f"{plane} slice")
        self.setToolTip("Marks show the levels that the model can score; blue ones are selected")
        self.valueChanged.connect(lambda index: session.view.go_to_slice(plane, index))
        session.view.cursor_moved.connect(self._follow)
        session.view.space_changed.connect(self._mark)
        session.analysis.changed.connect(self._mark)
        self._mark()  # a pair's are made with a scan already on show

    def _follow(self) -> None:
        view = self._session.view
        with QSignalBlocker(self):
            self.setMaximum(view.space.count(self._plane) - 1 if view.space else 0)
            self.setValue(view.index(self._plane))
        self.update()

    def _mark(self) -> None:
        self.marks = self._session.level_marks(self._plane)
        self._follow()

    def x_of(self, index: int) -> float:
        return _INSET + (self.width() - 2 * _INSET) * index / max(self.maximum(), 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._session.view.set_options(plane=self._plane)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _INSET) / (self.width() - 2 * _INSET)
        self.setValue(round(share * self.maximum()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(theme.CANVAS))
            length = self.width() - 2 * _INSET
            painter.fillRect(QRectF(_INSET, 8, length, 2), QColor(theme.BORDER))
            width = min(max(length / max(self.maximum(), 1) - 1, 1.5), 4)
            for index, selected in self.marks.items():
                mark = QRectF(self.x_of(index) - width / 2, 5, width, 8)
                painter.fillRect(mark, QColor(theme.ACCENT if selected else theme.DISABLED))
            painter.fillRect(QRectF(self.x_of(self.value()) - 1.5, 2, 3, 14), QColor(theme.TEXT))


class Planes(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._view = session.view
        self.views = {plane: SliceView(session, plane) for plane in PLANES}
        self.sliders = {plane: SliceSlider(session, plane) for plane in PLANES}
        self._panes = {plane: QWidget(self) for plane in PLANES}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for plane in PLANES:
            pane = QVBoxLayout(self._panes[plane])
            pane.setContentsMargins(0, 0, 0, 0)
            pane.setSpacing(0)
            pane.addWidget(self.views[plane], 1)
            pane.addWidget(self.sliders[plane])
        self._view.options_changed.connect(self._arrange)
        self._arrange()

    def _arrange(self) -> None:
        view = self._view
        alone = view.layout == "single" or view.only_plane is not None
        large = view.plane if alone else view.large_plane
        had_focus = any(each.hasFocus() for each in self.views.values())
        order = sorted(PLANES, key=lambda plane: plane != large)
        for plane, (row, column, rows) in zip(order, _PLACES, strict=True):
            self._grid.removeWidget(self._panes[plane])
            self._grid.addWidget(self._panes[plane], row, column, rows, 1)
            self._panes[plane].setVisible(plane == large or not alone)
            self.sliders[plane].setVisible(view.only_plane is None)
        self._grid.setColumnStretch(0, 5)
        self._grid.setColumnStretch(1, 0 if alone else 3)
        if had_focus:  # Qt would pass it from a hidden plane to some other control
            self.views[view.plane].setFocus()
