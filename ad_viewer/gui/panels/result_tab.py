"""The answer: one sentence, the bars behind it, and what it does not mean."""

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.analysis.report import volume_wording, wording
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.widgets.bars import MemberBars, ProbabilityBars
from ad_viewer.gui.widgets.controls import button, fill_combo, plain_label, set_role, show_text
from ad_viewer.gui.widgets.lazy_panel import Panel


class ResultTab(Panel):
    def __init__(self, session: Session) -> None:
        super().__init__(session.analysis.changed)
        self._analysis = analysis = session.analysis
        self.headline = plain_label(role="headline")
        self.reason, self.stage = plain_label(), plain_label(role="muted")
        self.warnings = plain_label(role="warning")
        self.bars, self.members = ProbabilityBars(), MemberBars()
        self.fusion = QComboBox()
        self.fusion.setAccessibleName("Fusion rule")
        self.fusion.activated.connect(lambda: analysis.set_fusion(self.fusion.currentData()))
        self.agreement = plain_label(role="muted")
        self.slices = plain_label(role="muted")
        self.reset = button("Back to the default slices", analysis.select_default)
        self.limits, self.accuracy = plain_label(), plain_label(role="muted")
        self.anatomy = plain_label()
        self._anatomy_heading = plain_label("Volumes", "heading")
        self.model = plain_label(role="small")

        rule = QHBoxLayout()
        rule.addWidget(plain_label("Members", "heading"), 1)
        rule.addWidget(plain_label("fused by", "muted", wrap=False))
        rule.addWidget(self.fusion)
        self._scores = QWidget()
        scores = QVBoxLayout(self._scores)
        scores.setContentsMargins(0, 0, 0, 0)
        scores.addWidget(self.limits)
        scores.addWidget(self.accuracy)
        scores.addSpacing(6)
        scores.addLayout(rule)
        for widget in (self.members, self.agreement, self.slices):
            scores.addWidget(widget)
        column = QVBoxLayout(self)
        column.setSpacing(8)
        for part in (
            self.headline,
            self.reason,
            self.bars,
            self.stage,
            self.warnings,
            self.reset,
            self._scores,
            self._anatomy_heading,
            self.anatomy,
        ):
            column.addWidget(part)
        column.addStretch()
        column.addWidget(self.model)

    def refresh(self) -> None:
        result = self._analysis.result
        if result is None:
            return
        manifest, scored = result.manifest, result.status == "scored"
        self.headline.setText(wording.headline(result) if scored else "Not scored")
        doubtful = result.inconclusive or manifest.card.doubt or not scored
        set_role(self.headline, "doubt" if doubtful else "headline")
        show_text(self.reason, result.reason or "")
        show_text(self.stage, wording.stage(result))
        show_text(self.warnings, "\n".join(result.warnings))
        self.bars.set_probabilities(result.probabilities, manifest.class_titles)
        self.reset.setVisible(scored and result.selection != result.default_selection)
        self.model.setText(f"Model: {manifest.name} ({manifest.identity})")
        self._scores.setVisible(scored)
        findings = volume_wording.findings(result) * (scored or bool(result.standings))
        show_text(self.anatomy, volume_wording.MEASURING if self._analysis.measuring else findings)
        self._anatomy_heading.setVisible(bool(self.anatomy.text()))
        if scored:
            rules = {rule: wording.fusion_title(rule) for rule in manifest.fusion_rules}
            rules[manifest.default_fusion] += " (default)"
            fill_combo(self.fusion, rules, result.fusion)
            self.members.set_members(result.members, wording.looks_at(manifest))
            self.agreement.setText(wording.agreement(result))
            self.slices.setText(wording.slices_used(result))
            self.limits.setText(" ".join(wording.limits(manifest)))
            self.accuracy.setText(wording.accuracy(manifest, warned=True))
