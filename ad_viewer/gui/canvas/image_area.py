"""The left of the window: the images in the chosen layout, with their strips."""

from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from ad_viewer.analysis.findings import KeyImage
from ad_viewer.gui.canvas.header import ScanHeader
from ad_viewer.gui.canvas.key_images import key_image
from ad_viewer.gui.canvas.lightbox import Lightbox
from ad_viewer.gui.canvas.pair import Pair
from ad_viewer.gui.canvas.planes import Planes
from ad_viewer.gui.canvas.slice_view import SliceView
from ad_viewer.gui.canvas.strips import FrameBar, HeatBar, HintBar, Legend, NoticeBar
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.lazy_panel import Deferred


class Images(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.header = ScanHeader(session)
        self.planes = Planes(session)
        self.pair = Deferred(lambda: Pair(session))
        self.slices = QStackedWidget()  # the pages in which keys move through slices
        self.slices.addWidget(self.planes)
        self.slices.addWidget(self.pair)
        self.lightbox = Deferred(self._build_lightbox)
        self.features = Deferred(self._build_features)
        self.stack = QStackedWidget()
        for page in (self.slices, self.lightbox, self.features):
            self.stack.addWidget(page)
        self.notice, self.frames = NoticeBar(session), FrameBar(session)
        self.hint = HintBar(session)
        self.heat, self.legend = HeatBar(session), Legend(session)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.header)
        column.addWidget(self.stack, 1)
        for strip in (self.hint, self.notice, self.frames, self.heat, self.legend):
            column.addWidget(strip)
        session.view.options_changed.connect(self._arrange)
        session.analysis.changed.connect(self._arrange)
        self._arrange()

    def _build_lightbox(self) -> QWidget:
        lightbox = Lightbox(self._session)
        lightbox.tiles.addActions(self.slices.actions())  # the keys that move through slices
        return lightbox

    def _build_features(self) -> QWidget:
        from ad_viewer.gui.canvas.feature_maps import FeatureBrowser

        return FeatureBrowser(self._session)

    def _arrange(self) -> None:
        view, scored = self._session.view, self._session.analysis.scored is not None
        if view.layout == "features" and not scored:
            view.set_options(layout="planes")
        pages = {"lightbox": self.lightbox, "features": self.features}
        page = pages.get(view.layout, self.slices)
        slices = self.pair if view.layout == "pair" else self.planes
        moved = (page, slices) != (self.stack.currentWidget(), self.slices.currentWidget())
        self.stack.setCurrentWidget(page)
        self.slices.setCurrentWidget(slices)
        if moved:
            self.focus()
        self.heat.setVisible(scored and view.layout not in ("features", "pair"))
        coloured = scored or self._session.analysis.labels is not None
        self.legend.setVisible(coloured and page is not self.features)

    @property
    def views(self) -> list[SliceView]:
        """The one that keys act on, and the one beside it if there is a pair."""
        view, pair = self._session.view, self.pair.content
        if view.layout == "pair" and isinstance(pair, Pair):
            return [pair.own, pair.other]
        return [self.planes.views[view.plane]]

    def focus(self) -> None:
        """Hand the keys to the images."""
        page = self.stack.currentWidget()
        (self.views[0] if page is self.slices or page is None else page).setFocus()

    def zoom(self, factor: float) -> None:
        self.views[0].zoom_by(factor)

    def key_images(self) -> list[KeyImage]:
        return [key_image(self._session, view) for view in self.views]
