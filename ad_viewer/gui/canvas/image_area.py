"""The left of the window: the images in the chosen layout, with their strips."""

from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from ad_viewer.gui.canvas.header import ScanHeader
from ad_viewer.gui.canvas.lightbox import Lightbox
from ad_viewer.gui.canvas.planes import Planes
from ad_viewer.gui.canvas.strips import FrameBar, HeatBar, Legend, NoticeBar
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.lazy_panel import Deferred


class Images(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.header = ScanHeader(session)
        self.planes = Planes(session)
        self.lightbox = Deferred(self._build_lightbox)
        self.features = Deferred(self._build_features)
        self.stack = QStackedWidget()
        for page in (self.planes, self.lightbox, self.features):
            self.stack.addWidget(page)
        self.notice, self.frames = NoticeBar(session), FrameBar(session)
        self.heat, self.legend = HeatBar(session), Legend(session)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.header)
        column.addWidget(self.stack, 1)
        for strip in (self.notice, self.frames, self.heat, self.legend):
            column.addWidget(strip)
        session.view.options_changed.connect(self._arrange)
        session.analysis.changed.connect(self._arrange)
        self._arrange()

    def _build_lightbox(self) -> QWidget:
        lightbox = Lightbox(self._session)
        lightbox.tiles.addActions(self.planes.actions())  # the keys that move through slices
        return lightbox

    def _build_features(self) -> QWidget:
        from ad_viewer.gui.canvas.feature_maps import FeatureBrowser

        return FeatureBrowser(self._session)

    def _arrange(self) -> None:
        view, scored = self._session.view, self._session.analysis.scored is not None
        if view.layout == "features" and not scored:
            view.set_options(layout="planes")
        pages = {"lightbox": self.lightbox, "features": self.features}
        page = pages.get(view.layout, self.planes)
        moved = page is not self.stack.currentWidget()
        self.stack.setCurrentWidget(page)
        if moved:
            self.focus()
        self.heat.setVisible(scored and page is not self.features)
        coloured = scored or self._session.analysis.labels is not None
        self.legend.setVisible(coloured and page is not self.features)

    def focus(self) -> None:
        """Hand the keys to the images."""
        page = self.stack.currentWidget()
        if page is self.planes:
            page = self.planes.views[self._session.view.plane]
        if page:
            page.setFocus()

    def zoom(self, factor: float) -> None:
        self.planes.views[self._session.view.plane].zoom_by(factor)
