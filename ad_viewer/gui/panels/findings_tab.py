"""The reader's ratings, impression, measurements and key images."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QKeySequence, QPixmap, QShortcut
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.analysis.findings import SCALES, TOOL_TITLES, KeyImage, Measurement
from ad_viewer.gui.state.reading import places
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import button, plain_label, set_role, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel

_THUMBNAIL = QSize(44, 34)
_MOST_GRADES = max(len(scale.grades) for scale in SCALES.values())


class Ratings(QWidget):
    """A row of grades for each scale, and the words of the scale in hand."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.in_hand = next(iter(SCALES))
        self.names: dict[str, QPushButton] = {}
        self.grades: dict[str, list[QPushButton]] = {}
        self.title = plain_label(role="strong")
        self.words = [plain_label() for _ in range(_MOST_GRADES)]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        grid.setColumnStretch(0, 1)
        for row, (key, scale) in enumerate(SCALES.items()):
            name = f"{scale.name} ({places.SCALE_KEYS[key]})"
            self.names[key] = button(name, partial(self.go_to, key), "link")
            self.names[key].setToolTip(f"Go to the {scale.plane} slice on which it is rated")
            grid.addWidget(self.names[key], row, 0, Qt.AlignmentFlag.AlignLeft)
            self.grades[key] = []
            for grade, words in enumerate(scale.grades):
                choice = button(str(grade), partial(self._rate, key, grade), "grade")
                choice.setCheckable(True)
                choice.setToolTip(words.capitalize())
                choice.setAccessibleName(f"{scale.title} {grade}: {words}")
                self.grades[key].append(choice)
                grid.addWidget(choice, row, 1 + grade)
        for row, label in enumerate((self.title, *self.words), len(SCALES)):
            grid.addWidget(label, row, 0, 1, -1)
        for grade in range(_MOST_GRADES):
            QShortcut(QKeySequence(f"Alt+{grade}"), self, partial(self._rate_in_hand, grade))

    def go_to(self, key: str) -> None:
        self.in_hand = key
        places.go_to_scale(self._session, SCALES[key])
        self.refresh()

    def refresh(self) -> None:
        ratings, scale = self._session.findings.value.ratings, SCALES[self.in_hand]
        for key, choices in self.grades.items():
            for grade, choice in enumerate(choices):
                choice.setChecked(ratings.get(key) == grade)
        self.title.setText(scale.title)
        for grade, label in enumerate(self.words):
            label.setText(f"{grade}  {scale.grades[grade]}" if grade < len(scale.grades) else "")
            set_role(label, "chosen" if ratings.get(scale.key) == grade else "small")

    def _rate_in_hand(self, grade: int) -> None:
        if grade < len(SCALES[self.in_hand].grades):
            self._rate(self.in_hand, grade)

    def _rate(self, key: str, grade: int) -> None:
        """The same grade again takes the rating back."""
        findings, self.in_hand = self._session.findings, key
        findings.rate(key, None if findings.value.ratings.get(key) == grade else grade)


class FindingsTab(Panel):
    def __init__(self, session: Session, record: Record) -> None:
        findings = session.findings
        super().__init__(findings.changed, record.changed, session.view.options_changed)
        self._session, self._record = session, record
        self.items: tuple[Measurement | KeyImage, ...] = ()
        self.ratings = Ratings(session)
        self.impression = QPlainTextEdit(placeholderText="Your impression, for the referrer")
        self.impression.setAccessibleName("Impression")
        self.impression.setTabChangesFocus(True)
        self.impression.textChanged.connect(lambda: findings.write(self.impression.toPlainText()))
        session.leaving.connect(self._forget_typing)
        self.remove = button("Remove", self._remove, "link")
        self.list = QListWidget()
        self.list.setIconSize(_THUMBNAIL)
        self.list.setAccessibleName("Measurements and key images")
        self.list.itemClicked.connect(self._go_to_item)
        self.list.itemActivated.connect(self._go_to_item)
        self.list.currentRowChanged.connect(lambda row: self.remove.setEnabled(row >= 0))
        delete = QShortcut(QKeySequence.StandardKey.Delete, self.list, self._remove)
        delete.setContext(Qt.ShortcutContext.WidgetShortcut)
        self.tools = {
            tool: button(title, partial(places.take_tool, session, tool))
            for tool, title in TOOL_TITLES.items()
        }
        self.saved, self.trouble = plain_label(role="small"), plain_label(role="error")
        self.done = button("Mark as done", record.toggle_done)
        self.done.setCheckable(True)

        for box, least in ((self.impression, 56), (self.list, 44)):
            box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
            box.setMinimumHeight(least)
        tools, listed, foot = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        for tool in self.tools.values():
            tool.setCheckable(True)
            tools.addWidget(tool)
        listed.addWidget(plain_label("Measurements and key images (K)", "heading", wrap=False), 1)
        listed.addWidget(self.remove)
        foot.addWidget(self.saved, 1)
        foot.addWidget(self.done)
        column = QVBoxLayout(self)
        column.setSpacing(4)
        column.addWidget(self.trouble)
        column.addWidget(self.ratings)
        column.addWidget(self.impression, 3)
        column.addLayout(listed)
        column.addWidget(self.list, 3)
        column.addLayout(tools)
        column.addLayout(foot)

    def refresh(self) -> None:
        findings, record = self._session.findings.value, self._record
        self.ratings.refresh()
        if self.impression.toPlainText() != findings.impression:
            with QSignalBlocker(self.impression):
                self.impression.setPlainText(findings.impression)
        items: tuple[Measurement | KeyImage, ...] = (*findings.measurements, *findings.key_images)
        if items != self.items:
            self.list.clear()
            for item in items:
                self.list.addItem(_row(item))
        self.items = items
        self.remove.setEnabled(self.list.currentRow() >= 0)
        for tool, choice in self.tools.items():
            choice.setChecked(tool == self._session.view.tool)
        show_text(self.trouble, record.trouble)
        self.saved.setText(record.summary)
        self.done.setChecked(record.done)
        self.done.setText("Done" if record.done else "Mark as done")

    def _forget_typing(self) -> None:
        """Undo must not bring one patient's words to the next."""
        self.impression.document().clearUndoRedoStacks()

    def _go_to_item(self) -> None:
        places.go_to_finding(self._session, self.items[self.list.currentRow()])

    def _remove(self) -> None:
        if (row := self.list.currentRow()) >= 0:
            self._session.findings.remove(self.items[row])


def _row(item: Measurement | KeyImage) -> QListWidgetItem:
    if isinstance(item, Measurement):
        return QListWidgetItem(f"{item.title} {item.text}, {item.plane}")
    picture = QPixmap()
    picture.loadFromData(item.png)
    small = picture.scaled(
        _THUMBNAIL * 2,
        Qt.AspectRatioMode.KeepAspectRatio,
        Qt.TransformationMode.SmoothTransformation,
    )
    return QListWidgetItem(QIcon(small), item.caption)
