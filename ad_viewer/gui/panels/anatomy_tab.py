"""The table of volumes, and the chosen one's percentile chart."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.analysis.report import volume_wording as words
from ad_viewer.anatomy.standings import Standing, missing_percentiles
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import fill_combo, plain_label, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.gui.widgets.percentile_chart import PercentileChart
from ad_viewer.gui.widgets.table import TextTable

_STYLES = {
    "none": "Nothing",
    "outlines": "Outlines",
    "fills": "Fills",
    "percentiles": "Percentile colours",
}
_FIRST_CHART = "hippocampus"


class AnatomyTab(Panel):
    def __init__(self, session: Session, record: Record) -> None:
        overlay = session.overlay
        super().__init__(session.analysis.changed, session.comparison.changed, record.changed)
        self._session, self._record = session, record
        self.rows: list[Standing] = []
        self.notice = plain_label()
        self.drawing = QComboBox()
        self.drawing.setAccessibleName("Anatomy on the images")
        self.drawing.activated.connect(lambda: overlay.show_anatomy(self.drawing.currentData()))
        overlay.style_changed.connect(self._show_style)
        self.table = TextTable(("Structure", "Volume", "Percentile"))
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.table.cellClicked.connect(self._choose)
        self.table.currentCellChanged.connect(self._choose)
        self.caption, self.chart = plain_label(), PercentileChart()
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing())  # the table stays put
        self.basis = plain_label(role="small")

        top = QHBoxLayout()
        top.addWidget(plain_label("On the images", "muted"), 1)
        top.addWidget(self.drawing)
        self._volumes = QWidget()
        volumes = QVBoxLayout(self._volumes)
        volumes.setContentsMargins(0, 0, 0, 0)
        volumes.addLayout(top)
        volumes.addWidget(self.table, 1)
        for widget in (self.caption, self.chart, self.basis):
            volumes.addWidget(widget)
        column = QVBoxLayout(self)
        column.addWidget(self.notice)
        column.addWidget(self._volumes, 1000)
        column.addStretch(1)
        if overlay.anatomy == "none":  # whoever reads a volume should see what was measured
            overlay.show_anatomy("outlines")
        self._show_style()

    def refresh(self) -> None:
        analysis = self._session.analysis
        result = analysis.result
        if result is None:
            return
        why = words.no_volumes(result) or missing_percentiles(result.age)
        show_text(self.notice, words.MEASURING if analysis.measuring else why)
        self.rows = words.listed(result)
        self._volumes.setVisible(bool(self.rows))
        if not self.rows:
            return
        keys = [standing.key for standing in self.rows]
        usual = next(key for key in keys if key.startswith(_FIRST_CHART))
        current = keys.index(self._session.overlay.structure or usual)
        scrolled = self.table.verticalScrollBar().value()
        with QSignalBlocker(self.table):
            self._fill()
            self.table.setCurrentCell(current, 0)
        self.table.verticalScrollBar().setValue(scrolled)
        self._explain(self.rows[current])
        show_text(self.basis, " ".join([words.basis(result), *words.withheld(result)]).strip())

    def _fill(self) -> None:
        self.table.set_rows([(words.name(x), words.amount(x), words.place(x)) for x in self.rows])
        for row, standing in enumerate(self.rows):
            colour = theme.ATROPHY if standing.abnormal else theme.TEXT
            colour = theme.MUTED if standing.value is None else colour
            self.table.mark_row(row, colour, words.explanation(standing))

    def _choose(self, row: int) -> None:
        if row >= 0:
            self._explain(self.rows[row])
            self._session.go_to_structure(self.rows[row])

    def _explain(self, standing: Standing) -> None:
        result = self._session.analysis.result
        self.caption.setText(words.explanation(standing))
        others = self._record.trajectory(standing.key)
        self.chart.show_standing(standing, result.age if result else None, others)

    def _show_style(self) -> None:
        fill_combo(self.drawing, _STYLES, self._session.overlay.anatomy)
