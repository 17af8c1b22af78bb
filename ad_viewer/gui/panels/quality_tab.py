"""The checks behind the quality grade, and the alignment check."""

from PySide6.QtWidgets import QCheckBox, QFormLayout, QVBoxLayout

from ad_viewer.analysis.report.wording import GRADES
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.lazy_panel import Panel

GRADE_ROLES = {"A": "good", "B": "warning", "C": "error"}
_HOW = "The green line should follow the brain's surface. Atrophy widens the ventricles past it."


class QualityTab(Panel):
    def __init__(self, session: Session) -> None:
        overlay = session.overlay
        super().__init__(session.analysis.changed)
        self._session = session
        self.grade = plain_label(role="headline")
        self._rows = QFormLayout(horizontalSpacing=12)
        self.outline = QCheckBox("Show the template's outline")
        self.outline.clicked.connect(lambda checked: overlay.set_style(template=checked))
        self.outline.setChecked(overlay.template)
        overlay.style_changed.connect(lambda: self.outline.setChecked(overlay.template))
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
        while self._rows.rowCount():
            self._rows.removeRow(0)
        for check in checks:
            name = plain_label(f"{check.grade}  {check.name}", GRADE_ROLES[check.grade], wrap=False)
            self._rows.addRow(name, plain_label(check.note))
        self.outline.setEnabled(self._session.view.aligned is not None)
