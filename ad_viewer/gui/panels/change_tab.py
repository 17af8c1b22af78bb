"""Each structure's change since the earlier visit."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.analysis.visits import change_wording as words
from ad_viewer.analysis.visits.change import Change
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import button, plain_label, plain_tooltip, set_role, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel
from ad_viewer.gui.widgets.percentile_chart import PercentileChart
from ad_viewer.gui.widgets.table import TextTable


def _explanation(change: Change, key: str) -> str:
    row = change.volumes[key]
    rates = (("Normal ageing", row.usual_per_year), ("Alzheimer's", row.disease_per_year))
    known = "; ".join(f"{what} {words.signed_percent(x)} a year" for what, x in rates if x)
    verdict = words.verdict(change, key).text.lower()
    return f"{words.row_title(row)}: {verdict}. {known}{'.' * bool(known)}"


def _notes(change: Change) -> str:
    missing = ", ".join(key.replace("_", " ") for key in change.withheld)
    return " ".join([*change.notes, *([f"Not compared: {missing}."] if missing else [])])


class ChangeTab(Panel):
    def __init__(self, session: Session, record: Record) -> None:
        comparison, overlay = session.comparison, session.overlay
        super().__init__(comparison.changed, session.analysis.changed, record.changed)
        self._session, self._record = session, record
        self.keys: list[str] = []
        self.notice, self.notes = plain_label(), plain_label(role="warning")
        self.years = QDoubleSpinBox(decimals=2, maximum=60, singleStep=0.5, suffix=" years")
        self.years.setSpecialValueText("unknown")
        self.years.setAccessibleName("Time between the visits")
        self.years.valueChanged.connect(lambda years: comparison.set_years(years or None))
        self._undated = QWidget()
        self.table = TextTable(("Structure", "Change", "A year", "Noise"))
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.table.setToolTip(plain_tooltip(words.LEGEND))
        self.table.cellClicked.connect(self._choose)
        self.table.currentCellChanged.connect(self._choose)
        self.caption, self.chart = plain_label(), PercentileChart()
        self.loss = QCheckBox("Map of loss")
        self.loss.clicked.connect(overlay.show_loss)
        overlay.style_changed.connect(lambda: self.loss.setChecked(overlay.loss_shown))
        self.beside = button("Side by side", comparison.show)
        self.dismiss = button("Close", comparison.close, "link")

        undated = QHBoxLayout(self._undated)
        undated.setContentsMargins(0, 0, 0, 0)
        undated.addWidget(plain_label("Time between the visits", "muted"), 1)
        undated.addWidget(self.years)
        foot = QHBoxLayout()
        foot.addWidget(self.beside)
        foot.addWidget(self.loss)
        foot.addStretch()
        foot.addWidget(self.dismiss)
        column = QVBoxLayout(self)
        column.setSpacing(4)
        for widget in (self.notice, self._undated, self.notes):
            column.addWidget(widget)
        column.addWidget(self.table, 1000)
        column.addWidget(self.caption)
        column.addWidget(self.chart)
        column.addLayout(foot)
        column.addStretch(1)

    def refresh(self) -> None:
        comparison = self._session.comparison
        change, failure = comparison.change, comparison.failure
        waiting = f"Not compared. {failure}" if failure else "Registering the two visits…"
        self.notice.setText(words.interval_text(change) if change else waiting)
        set_role(self.notice, "doubt" if failure else "")
        show_text(self.notes, _notes(change) if change else "")
        reasons = dict.fromkeys(change.withheld.values()) if change else ()
        self.notes.setToolTip(plain_tooltip(" ".join(reasons)) if reasons else "")
        self._undated.setVisible(change is not None and not comparison.dated)
        for widget in (self.table, self.caption, self.chart, self.loss, self.beside):
            widget.setVisible(change is not None)
        self.loss.setChecked(self._session.overlay.loss_shown)
        if change is None:
            self.keys = []
            return
        if (change.years or 0) != self.years.value():
            with QSignalBlocker(self.years):
                self.years.setValue(change.years or 0)
        self.keys = list(change.volumes)
        chosen = self._session.overlay.structure
        first = next((key for key in self.keys if key.startswith("hippocampus")), None)
        current = self.keys.index(key) if (key := chosen if chosen in self.keys else first) else 0
        with QSignalBlocker(self.table):
            self._fill(change)
            self.table.setCurrentCell(current, 0)
        if self.keys:
            self._explain(self.keys[current])

    def _fill(self, change: Change) -> None:
        rows = [
            (
                words.row_title(row),
                words.signed_percent(row.percent),
                words.signed_percent(change.per_year(key)),
                words.noise_text(row),
            )
            for key, row in change.volumes.items()
        ]
        self.table.set_rows(rows)
        self.table.setColumnHidden(2, not change.has_rates)
        for row, key in enumerate(self.keys):
            verdict = words.verdict(change, key)
            quiet = theme.MUTED if verdict.kind == "noise" else theme.TEXT
            colour = theme.ATROPHY if verdict.marked else quiet
            self.table.mark_row(row, colour, _explanation(change, key), bold=verdict.marked)

    def _choose(self, row: int) -> None:
        if row >= 0:
            self._explain(self.keys[row])
            if standing := self._session.analysis.standing(self.keys[row]):
                self._session.go_to_structure(standing)

    def _explain(self, key: str) -> None:
        change, result = self._session.comparison.change, self._session.analysis.result
        assert change
        self.caption.setText(_explanation(change, key))
        standing = self._session.analysis.standing(key)
        self.chart.setVisible(standing is not None)
        if standing and result:
            self.chart.show_standing(standing, result.age, self._record.trajectory(key))
