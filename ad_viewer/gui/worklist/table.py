"""The table of visits. It reads from the store only the rows that are in sight."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from operator import attrgetter, ne
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    Qt,
)
from PySide6.QtGui import QColor, QFont
from PySide6.QtWidgets import QTableView

from ad_viewer.analysis.report.wording import percent
from ad_viewer.anatomy.standings import ABNORMAL_SHARE
from ad_viewer.clinic.worklist.ordering import Sort, SortBy
from ad_viewer.clinic.worklist.recognising import title_of
from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.gui.state.captions import one_line
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.widgets import theme
from ad_viewer.gui.widgets.controls import plain_tooltip
from ad_viewer.gui.widgets.table import ROOT, Eliding, Index, show_as_rows

Role = Qt.ItemDataRole
Select = QItemSelectionModel.SelectionFlag
_STATE_COLOURS = {"unread": theme.TEXT, "draft": theme.WARNING, "done": theme.GOOD}
_OPEN = "\N{BLACK RIGHT-POINTING SMALL TRIANGLE} "
_BANDS = QColor(theme.PANEL), QColor(theme.BACKGROUND)
_ROLES = frozenset(
    role.value for role in (Role.DisplayRole, Role.ToolTipRole, Role.ForegroundRole, Role.FontRole)
)


def name_of(row: Listed) -> str:
    return one_line(title_of(row.patient, row.source))


def answer_of(row: Listed) -> str:
    if not (result := row.result):
        return "Not analysed"
    if result.label is None:
        return f"Not scored. {result.reason}"
    lead = "Inconclusive" if result.inconclusive else f"Most like {result.label}"
    return " ".join([f"{lead}.", *result.warnings]) if result.warnings else lead


def _probability(row: Listed) -> str:
    return (
        percent(row.result.probability) if row.result and row.result.probability is not None else ""
    )


def _percentile(row: Listed) -> str:
    if not row.result or row.result.percentile is None:
        return "needs the age" if row.result and row.result.volumes and row.age is None else ""
    return f"{row.result.percentile}{', low' if _is_low(row) else ''}"


def _is_low(row: Listed) -> bool:
    return bool(row.result and (row.result.percentile or 100) < ABNORMAL_SHARE)


def _answer_colour(row: Listed) -> str:
    if not row.result:
        return theme.MUTED
    return {"refused": theme.WARNING, "failed": theme.ERROR}.get(row.result.status, theme.TEXT)


def _percentile_colour(row: Listed) -> str:
    if _is_low(row):
        return theme.ATROPHY
    return theme.TEXT if row.result and row.result.percentile else theme.MUTED


@dataclass(frozen=True)
class Column:
    heading: str
    widest: str
    text: Callable[[Listed], str]
    colour: Callable[[Listed], str] = lambda row: theme.TEXT
    sort: Sort | None = None  # on a first click
    explanation: str = ""


COLUMNS = (
    Column("Patient", "m" * 19, name_of, sort=Sort("patient", False)),
    Column("ID", "0" * 13, lambda row: one_line(row.patient.id)),
    Column("Study date", "0000-00-00", lambda row: str(row.study.date or ""), sort=Sort("date")),
    Column("Age", "000", lambda row: "" if row.age is None else str(int(row.age))),
    Column("Sex", "M", lambda row: row.sex),
    Column("State", "Unread", lambda row: row.state.title(), lambda row: _STATE_COLOURS[row.state]),
    Column(
        "Model's probability\nof disease",
        "",
        _probability,
        sort=Sort("probability"),
        explanation="The model's probability for all its classes but the normal one",
    ),
    Column(
        "Hippocampal\npercentile",
        "needs the age",
        _percentile,
        _percentile_colour,
        Sort("percentile", False),
        "Of the side that stands lower among healthy adults of this age",
    ),
    Column("The model's answer", "", answer_of, _answer_colour),
)
_NAME, _ID = 0, 1
_COLUMN_OF: dict[SortBy, int] = {x.sort.by: n for n, x in enumerate(COLUMNS) if x.sort}


class VisitsModel(QAbstractTableModel):
    def __init__(self, state: WorklistState, parent: QTableView) -> None:
        super().__init__(parent)
        self.hidden = False
        self.current: int | None = None
        self.ids: list[int] = []
        self.visit = lru_cache(512)(state.row)
        self._state = state
        self._groups: list[int] = []  # for each row, how often the patient changes above it
        self._numbers: dict[str, int] = {}
        self._bold = QFont(parent.font())
        self._bold.setBold(True)

    def reload(self) -> None:
        self.visit.cache_clear()
        shown = self._state.shown
        patients = list(map(attrgetter("patient_key"), shown))
        self._groups = list(accumulate(map(ne, patients, patients[1:]), initial=0))
        self._numbers = {}
        if (ids := list(map(attrgetter("id"), shown))) != self.ids:
            self.beginResetModel()
            self.ids = ids
            self.endResetModel()

    def name(self, row: Listed) -> str:
        """While the identity is hidden, a number that stays the patient's."""
        if not self.hidden:
            return name_of(row)
        if not self._numbers:
            self._numbers = {x.patient_key: x.id for x in sorted(self._state.ordered, reverse=True)}
        return f"Patient {self._numbers.get(row.patient_key, row.id)}"

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.ids)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role not in _ROLES or orientation != Qt.Orientation.Horizontal:
            return None
        column = COLUMNS[section]
        if role == Role.ToolTipRole:
            return column.explanation or None
        return column.heading if role == Role.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        place = index.row()
        if role == Role.BackgroundRole:
            return _BANDS[self._groups[place] % 2]
        if role not in _ROLES or (row := self.visit(self.ids[place])) is None:
            return None
        column, is_name = COLUMNS[index.column()], index.column() == _NAME
        follows = place > 0 and self._groups[place - 1] == self._groups[place]
        if role == Role.FontRole:
            return self._bold if row.id == self.current else None
        if role == Role.ForegroundRole:
            return QColor(theme.MUTED if follows and index.column() <= _ID else column.colour(row))
        if self.hidden and index.column() == _ID:
            return None
        text = self.name(row) if is_name else column.text(row)
        if role == Role.ToolTipRole:
            return plain_tooltip(text) if text else None
        if not is_name:
            return text
        return f"{'    ' * follows}{_OPEN * (row.id == self.current)}{text}"


class VisitsTable(QTableView):
    def __init__(self, state: WorklistState) -> None:
        super().__init__()
        self._state = state
        self.rows = VisitsModel(state, self)
        self.setModel(self.rows)
        self.setAccessibleName("Visits")
        show_as_rows(self)
        # Paths differ at either end.
        self.setItemDelegateForColumn(_NAME, Eliding(self, Qt.TextElideMode.ElideMiddle))
        header = self.horizontalHeader()
        # With the table's, it would ask of every selected row whether a whole column is selected.
        header.setSelectionModel(QItemSelectionModel(self.rows, header))
        header.setStretchLastSection(True)
        header.setSortIndicatorShown(True)
        header.sectionClicked.connect(self._sort_by)
        width = self.fontMetrics().horizontalAdvance
        for number, column in enumerate(COLUMNS[:-1]):
            texts = column.widest, *column.heading.splitlines()
            self.setColumnWidth(number, max(map(width, texts)) + (36 if column.sort else 20))

    @property
    def chosen(self) -> list[int]:
        """The selected visits' ids. From the ranges: Qt's list of rows is slow for thousands."""
        selection = self.selectionModel().selection()
        ranges = sorted((x.top(), x.bottom()) for x in map(selection.at, range(selection.count())))
        ids = (id for top, bottom in ranges for id in self.rows.ids[top : bottom + 1])
        return list(dict.fromkeys(ids))

    def reload(self) -> None:
        """The selection follows its visits."""
        before, chosen, top = self.rows.ids, self.chosen, self.verticalScrollBar().value()
        self.rows.reload()
        if self.rows.ids is not before:
            self.choose(chosen)
            self.verticalScrollBar().setValue(top)
        self.setColumnHidden(_ID, self.rows.hidden)
        self._show_sort()
        self.viewport().update()

    def choose(self, ids: list[int]) -> None:
        wanted, selection, last = set(ids), QItemSelection(), len(COLUMNS) - 1
        places = [place for place, id in enumerate(self.rows.ids) if id in wanted]
        for _, run in groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
            span = [place for _, place in run]
            selection.select(self.rows.index(span[0], 0), self.rows.index(span[-1], last))
        if places:
            self.selectionModel().setCurrentIndex(self.rows.index(places[0], 0), Select.NoUpdate)
        self.selectionModel().select(selection, Select.ClearAndSelect)

    def _sort_by(self, section: int) -> None:
        now = self._state.sort
        if sort := COLUMNS[section].sort:
            self._state.set_sort(Sort(now.by, not now.descending) if sort.by == now.by else sort)
            self.scrollToTop()
        self._show_sort()

    def _show_sort(self) -> None:
        sort, order = self._state.sort, Qt.SortOrder
        direction = order.DescendingOrder if sort.descending else order.AscendingOrder
        self.horizontalHeader().setSortIndicator(_COLUMN_OF[sort.by], direction)
