"""A member's feature maps for one slice, layer by layer."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QVBoxLayout

from ad_viewer.analysis.requests import FeatureMaps, Inspect
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import fill_combo, plain_label
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.imaging.scan import Array

_WIDER_THAN_TALL = 1.6


def channel_sheet(maps: Array) -> tuple[Array, Array]:
    """(channel, row, column) maps as one RGB picture, and the channel in each of its cells.

    Channels run from the most varied to the least, each on its own scale; -1 is an empty cell.
    """
    count, height, width = maps.shape
    order = np.argsort(-maps.std(axis=(1, 2), dtype=np.float32), kind="stable")
    maps = maps[order].astype(np.float32)
    maps -= maps.min(axis=(1, 2), keepdims=True)
    maps *= 255 / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-12)
    columns = math.ceil(math.sqrt(count * _WIDER_THAN_TALL))
    rows = math.ceil(count / columns)
    cells = np.zeros((rows * columns, height + 1, width + 1, 3), np.uint8)
    cells[:count, :height, :width] = maps[..., None]  # grey: a colour would read as evidence
    sheet = cells.reshape(rows, columns, height + 1, width + 1, 3).swapaxes(1, 2)
    channels = np.pad(order, (0, rows * columns - count), constant_values=-1)
    return sheet.reshape(rows * (height + 1), -1, 3), channels.reshape(rows, columns)


class FeatureBrowser(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session.analysis.changed, session.view.cursor_moved)
        self._session = session
        self._asked: Inspect | None = None
        self._channels = np.zeros((0, 0), int)
        self.layers: list[tuple[str, Array]] = []
        self.member, self.level = QComboBox(), QComboBox()
        self.member.activated.connect(self.refresh)
        self.level.activated.connect(self._go_to_level)
        self.layer = QSlider(Qt.Orientation.Horizontal)
        self.layer.setPageStep(1)
        self.layer.setAccessibleName("Layer")
        self.layer.valueChanged.connect(self._draw)
        self.caption = plain_label(role="muted")
        self.pointed = plain_label(role="muted", wrap=False)
        self.canvas = pg.GraphicsView(background=theme.CANVAS)
        self._box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False)
        self.image = pg.ImageItem(axisOrder="row-major")
        self._box.addItem(self.image)
        self.canvas.setCentralItem(self._box)
        self.canvas.scene().sigMouseMoved.connect(self._name_channel)
        session.analysis.features_arrived.connect(self._receive)
        session.analysis.changed.connect(self._forget_if_gone)

        top, bottom = QHBoxLayout(), QHBoxLayout()
        for widget in (self.member, self.level, plain_label("Layer", wrap=False), self.layer):
            top.addWidget(widget)
        bottom.addWidget(self.caption, 1)
        bottom.addWidget(self.pointed)
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 4, 8, 4)
        column.addLayout(top)
        column.addWidget(self.canvas, 1)
        column.addLayout(bottom)

    def refresh(self) -> None:
        result, view = self._session.analysis.scored, self._session.view
        if result is None or self._session.analysis.error:
            return
        members = {member.name: member.name for member in result.manifest.members}
        member = self.member.currentData()
        fill_combo(self.member, members, member if member in members else next(iter(members)))
        at = view.aligned.nearest_voxel(view.cursor) if view.aligned else np.zeros(3)
        level = min(
            result.selection, key=lambda x: (x.plane != view.plane, abs(x.index - at[x.axis]))
        )
        names = {row: str(one).capitalize() for row, one in enumerate(result.selection)}
        fill_combo(self.level, names, result.selection.index(level))
        self.level.setVisible(view.aligned is not None)
        if (request := Inspect(self.member.currentData(), level)) != self._asked:
            self._asked = request
            self.caption.setText("Computing…")
            self._session.analysis.worker.send(request)

    def _go_to_level(self, row: int) -> None:
        if result := self._session.analysis.scored:
            self._session.go_to_level(result.selection[row])

    def _forget_if_gone(self) -> None:
        if self._session.analysis.scored is None or self._session.analysis.error:
            self._asked, self.layers = None, []
            self.image.clear()

    def _receive(self, reply: FeatureMaps) -> None:
        if reply.request == self._asked:
            self.layers = reply.layers
            self.layer.setMaximum(len(self.layers) - 1)
            self._draw()

    def _draw(self) -> None:
        if not self.layers:
            return
        name, maps = self.layers[self.layer.value()]
        sheet, self._channels = channel_sheet(maps)
        self.image.setImage(sheet, autoLevels=False)
        self._box.autoRange(padding=0)
        count, height, width = maps.shape
        self.caption.setText(
            f"{name}, on this level's first crop: {count} channels of {width} x {height}, "
            "most varied first, each on its own scale. Wheel to zoom."
        )

    def _name_channel(self, position: QPointF) -> None:
        point, channel = self._box.mapSceneToView(position), -1
        if self.layers and self.image.boundingRect().adjusted(0, 0, -0.01, -0.01).contains(point):
            rows, columns = self._channels.shape
            row = int(point.y() / self.image.height() * rows)
            channel = self._channels[row, int(point.x() / self.image.width() * columns)]
        self.pointed.setText(f"Channel {channel}" if channel >= 0 else "")
