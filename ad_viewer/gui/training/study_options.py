"""The study's design, on the settings page: how folds are made, and what volumes add."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from ad_viewer.gui.widgets.controls import fill_combo
from ad_viewer.gui.widgets.forms import Chooser, row_of
from trainer.jobs.command import override
from trainer.recipes.schema import ALL_VOLUMES, Recipe

SPLITS = {
    "auto": "Folds from the table's split column, or else at random",
    "random": "Folds at random",
    "site": "Leave one site out",
}


class StudyOptions(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.split = Chooser("Folds")
        fill_combo(self.split, SPLITS, "auto")
        self.compare = QCheckBox("Compare with measured volumes alone")
        self.fuse = QCheckBox("Add measured volumes to the fusion")
        self._recipe: Recipe | None = None
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row_of(self.split))
        self.split.currentIndexChanged.connect(self.changed)
        for box in (self.compare, self.fuse):
            column.addWidget(box)
            box.toggled.connect(self.changed)

    def follow(self, recipe: Recipe) -> None:
        """Show a new recipe's own values, but for those that the user has changed."""
        edited = self._changes()
        self._recipe = recipe
        with QSignalBlocker(self):
            if "split" not in edited:
                self.split.setCurrentIndex(self.split.findData(recipe.split))
            if "baselines" not in edited:
                self.compare.setChecked(ALL_VOLUMES in recipe.baselines)
            if "fusion.volumes" not in edited:
                self.fuse.setChecked(bool(recipe.fusion.volumes))

    @property
    def overrides(self) -> list[str]:
        return [override(*change) for change in self._changes().items()]

    def _changes(self) -> dict[str, object]:
        changes: dict[str, object] = {}
        if not (recipe := self._recipe):
            return changes
        if self.split.currentData() != recipe.split:
            changes["split"] = self.split.currentData()
        if self.compare.isChecked() != (ALL_VOLUMES in recipe.baselines):
            others = [name for name in recipe.baselines if name != ALL_VOLUMES]
            changes["baselines"] = others + [ALL_VOLUMES] * self.compare.isChecked()
        if self.fuse.isChecked() != bool(recipe.fusion.volumes):
            changes["fusion.volumes"] = [ALL_VOLUMES] * self.fuse.isChecked()
        return changes
