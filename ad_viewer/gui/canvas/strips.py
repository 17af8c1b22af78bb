"""The strips beside the images: frames, the heatmap's controls, and notices."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QSizePolicy,
    QSlider,
    QWidget,
)

from ad_viewer.analysis.drawing.outlining import percentile_legend
from ad_viewer.analysis.drawing.palette import SEEN_OUTLINE, Tone
from ad_viewer.analysis.drawing.sections import LOSS_PERCENTS, LOSS_TONE, heat_scale
from ad_viewer.analysis.report.wording import SEEN_NOTE, evidence_for
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import button, fill_combo, plain_label


def _row(parent: QWidget, *widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout(parent)
    row.setContentsMargins(8, 4, 8, 4)
    for widget in widgets:
        row.addWidget(widget)
    return row


def _slider(name: str, most: int, on_move: Callable[[int], object]) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setAccessibleName(name)
    slider.setMaximum(most)
    slider.valueChanged.connect(on_move)
    return slider


class FrameBar(QWidget):
    """Shown for 4D scans only."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._view = session.view
        self.label = plain_label(wrap=False)
        self.label.setMinimumWidth(120)
        self.slider = _slider("Frame", 0, session.view.set_frame)
        _row(self, self.label, self.slider)
        self._view.space_changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        frames = self._view.scan.frames if self._view.scan else 1
        self.setVisible(frames > 1)
        self.label.setText(f"Frame {self._view.frame + 1} of {frames}")
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(frames - 1)
            self.slider.setValue(self._view.frame)


class NoticeBar(QFrame):
    """Says why a slice cannot be scored, and offers the nearest that can."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._analysis = session.analysis
        self.setProperty("role", "card")
        self.text = plain_label(role="warning")
        self.use = button("Score only that", partial(session.accept_offer, add=False))
        self.add = button("Add it", partial(session.accept_offer, add=True))
        self.dismiss = button("Dismiss", self._analysis.dismiss_notice, "link")
        _row(self, self.text, self.use, self.add, self.dismiss).setStretch(0, 1)
        self._analysis.notice_changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        notice, offer = self._analysis.notice, self._analysis.offer
        self.text.setText(f"{notice} The nearest level is {offer}." if offer else notice)
        self.use.setVisible(offer is not None)
        self.add.setVisible(offer is not None)
        self.setVisible(bool(notice))


class HintBar(QFrame):
    """Says what to do with the tool in hand."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._drawing = session.drawing
        self.setProperty("role", "card")
        self.text = plain_label(wrap=False)
        # Its height must not change amid a measurement: the image would move under the mouse.
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        _row(self, self.text)
        self._drawing.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        self.text.setText(self._drawing.hint)
        self.setVisible(bool(self._drawing.hint))


class Legend(QWidget):
    """What the colours on the images mean."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._analysis, self._overlay = session.analysis, session.overlay
        self.setFixedHeight(self.fontMetrics().height() + 8)
        session.on_redraw(self.update)

    @property
    def anatomy_note(self) -> str:
        """What leads the legend while fills take the place of the heat."""
        from ad_viewer.anatomy.standings import missing_percentiles

        if self._overlay.anatomy != "percentiles" or not self._analysis.result:
            return (
                "Each structure has its own colour. The status bar names the one at the crosshair."
            )
        missing = missing_percentiles(self._analysis.result.age)
        return missing or "Among healthy adults of this age:"

    @property
    def empty_note(self) -> str:
        heatmap = self._overlay.heatmap
        if heatmap is None or heatmap.has_evidence:
            return ""
        return f"No evidence {evidence_for(heatmap)} in these slices"

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.rect()).adjusted(8, 0, -8, -4)
        with QPainter(self) as painter:

            def write(text: str, colour: str = theme.MUTED) -> None:
                painter.setPen(QColor(colour))
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
                box.setLeft(box.left() + self.fontMetrics().horizontalAdvance(text) + 6)

            def swatch(width: int) -> QRectF:
                box.setLeft(box.left() + width + 6)
                return QRectF(box.left() - width - 6, box.center().y() - 5, width, 10)

            def ramp(tone: Tone, threshold: float) -> None:
                bar, scale = swatch(150), heat_scale(tone)
                painter.drawImage(bar, QImage(scale.data, 256, 1, QImage.Format.Format_RGB888))
                bar.setWidth(bar.width() * threshold)
                painter.fillRect(bar, QColor(theme.CONTROL))

            if self._overlay.loss_shown:
                faintest, fullest = LOSS_PERCENTS
                write("Tissue lost since the earlier visit: none")
                ramp(LOSS_TONE, faintest / fullest)
                write(f"{fullest}% or more.  Small spots can be noise: the table says what counts.")
                return
            if self._overlay.filled:
                write(self.anatomy_note)
                if self._overlay.anatomy == "percentiles":
                    for colour, meaning in percentile_legend().items():
                        painter.fillRect(swatch(16), QColor(colour))
                        write(f"{meaning}  ")
                    write("Uncoloured: no percentile")
                return
            heatmap = self._overlay.heatmap
            if not (heatmap and self._overlay.visible):
                return
            if self.empty_note:
                write(self.empty_note, theme.WARNING)
            else:
                write(f"Evidence {evidence_for(heatmap)}: none")
                ramp(heatmap.tone, self._overlay.threshold)
                write("strong")
            swatch(10)
            painter.setPen(QPen(QColor(SEEN_OUTLINE), 1, Qt.PenStyle.DotLine))
            painter.drawRect(swatch(16))
            write(SEEN_NOTE)


class HeatBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._analysis, self._overlay = session.analysis, session.overlay
        style = self._overlay.set_style
        self.shown = QCheckBox("Heatmap for")
        self.shown.clicked.connect(self._overlay.show_heat)
        self.classes, self.members = QComboBox(), QComboBox()
        self.classes.setAccessibleName("Heatmap class")
        self.members.setAccessibleName("Heatmap member")
        self.classes.activated.connect(lambda: self._overlay.set_class(self.classes.currentData()))
        self.members.activated.connect(lambda: self._overlay.set_member(self.members.currentData()))
        self.opacity = _slider("Opacity", 100, lambda value: style(opacity=value / 100))
        self.threshold = _slider("Threshold", 90, lambda value: style(threshold=value / 100))
        row = _row(self, self.shown, self.classes, plain_label("from", wrap=False), self.members)
        for slider in (self.opacity, self.threshold):
            slider.setMaximumWidth(160)
            row.addSpacing(10)
            row.addWidget(plain_label(slider.accessibleName(), "muted", wrap=False))
            row.addWidget(slider, 3)
        row.addStretch(1)
        self._overlay.heatmap_changed.connect(self._refresh)
        self._overlay.style_changed.connect(self._show_style)
        self._show_style()

    def _refresh(self) -> None:
        if result := self._analysis.scored:
            members = {member.name: member.name for member in result.manifest.members}
            fill_combo(self.classes, result.manifest.class_titles, self._overlay.class_name)
            fill_combo(self.members, {None: "All members", **members}, self._overlay.member)

    def _show_style(self) -> None:
        self.shown.setChecked(self._overlay.heat_shown)
        with QSignalBlocker(self.opacity), QSignalBlocker(self.threshold):
            self.opacity.setValue(round(self._overlay.opacity * 100))
            self.threshold.setValue(round(self._overlay.threshold * 100))
