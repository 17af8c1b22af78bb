"""The checks behind the quality grade, and the alignment check."""

from PySide6.QtWidgets import QCheckBox, QLabel, QVBoxLayout

from ad_viewer.analysis.captions import GRADES
from ad_viewer.gui.panel import Panel
from ad_viewer.gui.session import Session
from ad_viewer.gui.widgets import plain_label, set_role

GRADE_ROLES = {"A": "good", "B": "warning", "C": "error"}
_HOW = "The green line should follow the brain's surface. Atrophy widens the ventricles past it."


class QualityTab(Panel):
    def __init__(self, session: Session) -> None:
        overlay = session.overlay
        super().__init__(session.analysis.changed, overlay.style_changed)
        self._session = session
        self.grade = plain_label(role="headline")
        self.checks: list[QLabel] = []
        self._rows = QVBoxLayout()
        self.outline = QCheckBox("Show the template's outline")
        self.outline.clicked.connect(lambda checked: overlay.set_style(template=checked))
        column = QVBoxLayout(self)
        column.addWidget(self.grade)
        column.addLayout(self._rows)
        column.addSpacing(10)
        column.addWidget(plain_label("Alignment check", "heading"))
        column.addWidget(self.outline)
        column.addWidget(plain_label(_HOW, "muted"))
        column.addStretch()

    def refresh(self) -> None:
        result = self._session.analysis.result
        if not (result and result.quality):
            return
        grade, checks = result.quality.grade, result.quality.checks
        self.grade.setText(f"Grade {grade}: {GRADES[grade]}")
        while len(self.checks) < len(checks):
            self.checks.append(plain_label())
            self._rows.addWidget(self.checks[-1])
        for row, label in enumerate(self.checks):
            label.setVisible(row < len(checks))
        for label, check in zip(self.checks, checks, strict=False):
            label.setText(f"{check.grade}   {check.note}")
            set_role(label, "" if check.grade == "A" else GRADE_ROLES[check.grade])
        self.outline.setEnabled(self._session.view.aligned is not None)
        self.outline.setChecked(self._session.overlay.template)
