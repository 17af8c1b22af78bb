"""The right of the window: the state of the analysis, and the result's tabs."""

from functools import partial

from PySide6.QtCore import QRegularExpression, Qt, QTimer
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QProgressBar,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ad_viewer.analysis.report.wording import GRADES
from ad_viewer.gui.panels.findings_tab import FindingsTab
from ad_viewer.gui.panels.quality_tab import GRADE_ROLES, QualityTab
from ad_viewer.gui.panels.result_tab import ResultTab
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import (
    button,
    fill_combo,
    plain_label,
    set_role,
    show_text,
)
from ad_viewer.gui.widgets.lazy_panel import Deferred

_YEARS = r"(1[01]\d|[1-9]\d?)([.,]\d?)?"
_NEXT_DIGIT_MS = 700
_SEXES = {"": "Sex", "F": "F", "M": "M"}


# These are imported when first shown, since their charts would slow the launch.
def _anatomy_tab(session: Session, record: Record) -> QWidget:
    from ad_viewer.gui.panels.anatomy_tab import AnatomyTab

    return AnatomyTab(session, record)


def _change_tab(session: Session, record: Record) -> QWidget:
    from ad_viewer.gui.panels.change_tab import ChangeTab

    return ChangeTab(session, record)


def _evidence_tab(session: Session) -> QWidget:
    from ad_viewer.gui.panels.evidence_tab import EvidenceTab

    return EvidenceTab(session)


class SidePanel(QWidget):
    def __init__(self, session: Session, record: Record) -> None:
        super().__init__()
        self._session = session
        analysis = session.analysis
        self.grade = plain_label(wrap=False)
        self.age = QLineEdit(placeholderText="years")
        self.age.setAccessibleName("Age")
        self.age.setFixedWidth(52)
        self.age.setValidator(QRegularExpressionValidator(QRegularExpression(_YEARS), self))
        self._typing = QTimer(self, singleShot=True, interval=_NEXT_DIGIT_MS)
        self._typing.timeout.connect(self._take_age)
        self.age.textEdited.connect(self._age_edited)
        self.age.editingFinished.connect(self._finish_typing)
        self.sex = QComboBox()
        self.sex.setAccessibleName("Sex")
        self.sex.setToolTip("The sex chooses the norms for the volumes")
        self.sex.activated.connect(lambda: analysis.set_sex(self.sex.currentData()))
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(3)
        self.status = plain_label()
        self.retry = button("Try again", analysis.retry, "primary")
        self.tabs = QTabWidget(usesScrollButtons=False)
        self.pages = {
            "Result": Deferred(partial(ResultTab, session)),
            "Anatomy": Deferred(partial(_anatomy_tab, session, record)),
            "Change": Deferred(partial(_change_tab, session, record)),
            "Findings": Deferred(partial(FindingsTab, session, record)),
            "Evidence": Deferred(partial(_evidence_tab, session)),
            "Quality": Deferred(partial(QualityTab, session)),
        }
        for title, page in self.pages.items():
            scroller = QScrollArea(widgetResizable=True)
            scroller.setFrameShape(QFrame.Shape.NoFrame)
            scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroller.setWidget(page)
            self.tabs.addTab(scroller, title)

        top = QHBoxLayout()
        top.addWidget(self.grade)
        top.addStretch()
        top.addWidget(plain_label("Age", "muted", wrap=False))
        top.addWidget(self.age)
        top.addWidget(self.sex)
        head = QVBoxLayout()
        head.setContentsMargins(9, 6, 9, 0)
        head.setSpacing(4)
        head.addLayout(top)
        for widget in (self.progress, self.status, self.retry):
            head.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(head)
        column.addWidget(self.tabs, 1000)
        column.addStretch(1)
        self.setMinimumWidth(self.tabs.tabBar().sizeHint().width() + 10)
        session.leaving.connect(self._typing.stop)  # it was typed for that scan
        session.leaving.connect(partial(self.show_tab, "Result"))  # the next starts with its answer
        session.comparison.changed.connect(self._refresh)
        session.comparison.shown.connect(partial(self.show_tab, "Change"))
        session.opened.connect(self._refresh)
        session.changed.connect(self._refresh)
        analysis.changed.connect(self._refresh)
        self._refresh()

    def show_tab(self, title: str) -> QWidget | None:
        """Returns its content, which exists once it has been in sight."""
        self.tabs.setCurrentIndex(list(self.pages).index(title))
        return self.pages[title].content

    def _refresh(self) -> None:
        session, analysis = self._session, self._session.analysis
        result, scan = analysis.result, session.view.scan
        quality = result.quality if result else None
        show_text(self.grade, f"Quality {quality.grade}" if quality else "")
        if quality:
            set_role(self.grade, GRADE_ROLES[quality.grade])
            self.grade.setToolTip(GRADES[quality.grade].capitalize())
        self._show_age(analysis.age(scan.patient.age if scan else None))
        fill_combo(self.sex, _SEXES, analysis.sex(scan.patient.sex if scan else ""))

        working = session.reading or analysis.busy or analysis.measuring
        self.progress.setMaximum(0 if working else 1)
        waiting = "" if result or not scan else "\n".join(["Analysing…", *scan.warnings])
        if session.reading:
            waiting = "Opening another scan…" if scan else "Opening…"
        show_text(self.status, analysis.error or waiting)
        set_role(self.status, "error" if analysis.error else "muted")
        self.retry.setVisible(bool(analysis.error))
        aligned = result is not None and result.to_mni is not None
        usable = {
            "Anatomy": aligned and result and not result.visit.refusal,
            "Change": session.comparison.active,
            "Evidence": aligned and analysis.scored,
            "Quality": quality,
        }
        for place, title in enumerate(self.pages):
            if not usable.get(title, True) and self.tabs.currentIndex() == place:
                self.show_tab("Result")
            self.tabs.setTabEnabled(place, bool(usable.get(title, True)))
        self.tabs.setTabVisible(list(self.pages).index("Change"), session.comparison.active)
        self.pages["Result"].setVisible(result is not None)
        self.tabs.setVisible(scan is not None)  # findings need no result

    @property
    def _typed_age(self) -> float | None:
        return float(text.replace(",", ".")) if (text := self.age.text()) else None

    def _age_edited(self, text: str) -> None:
        """The 7 of 75 is no child's age, and must not flash a refusal."""
        if text.isdigit() and int(text) <= 11:
            self._typing.start()
        else:
            self._take_age()

    def _finish_typing(self) -> None:
        if self._typing.isActive():  # an age that nobody edited keeps the file's decimals
            self._take_age()

    def _take_age(self) -> None:
        self._typing.stop()
        self._session.analysis.set_age(self._typed_age)

    def _show_age(self, age: float | None) -> None:
        if self._typed_age != age and not self._typing.isActive():
            self.age.setText("" if age is None else str(int(age)))
