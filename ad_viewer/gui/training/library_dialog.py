"""Lists the models, each with its card; uses, imports, exports, removes and compares them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QHBoxLayout, QVBoxLayout, QWidget

from ad_viewer.gui.state.background import Background
from ad_viewer.gui.training.compare_dialog import CompareDialog
from ad_viewer.gui.training.parts import ask_to_save
from ad_viewer.gui.widgets.controls import button, confirm, plain_label, set_role
from ad_viewer.gui.widgets.forms import row_of
from ad_viewer.gui.widgets.model_card import ModelCard
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.models import library
from ad_viewer.models.manifest import MANIFEST, confound_words, verify_bundle
from ad_viewer.runtime.files import BUNDLED_MODEL


class LibraryDialog(QDialog):
    model_chosen = Signal(str)

    def __init__(self, parent: QWidget, chores: Background, in_use: Callable[[], Path]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model library")
        self.resize(900, 680)
        self.chores, self._in_use = chores, in_use
        self.models: list[library.Model] = []
        self.table = TextTable(("Model", "Classes", "Subjects", "AUC", ""))
        self.table.itemSelectionChanged.connect(self._show_selected)
        self.card, self.message = ModelCard(), plain_label()
        self.use_button = button("Use this model", self._use, "primary")
        self.import_button = button("Import…", self._ask_import)
        self.export_button = button("Export…", self._ask_export)
        self.remove_button = button("Remove…", self._ask_remove)
        self.compare_button = button("Compare…", self._compare)
        self.comparison = CompareDialog(self, chores)
        buttons = QHBoxLayout()
        buttons.addLayout(
            row_of(self.import_button, self.export_button, self.remove_button, self.compare_button)
        )
        buttons.addWidget(button("Close", self.close))
        buttons.addWidget(self.use_button)
        column = QVBoxLayout(self)
        column.addWidget(self.table, 1)
        column.addWidget(self.card, 3)
        column.addWidget(self.message)
        column.addLayout(buttons)

    @property
    def selected(self) -> library.Model:
        return self.models[max(self.table.currentRow(), 0)]

    def refresh(self, select: Path | None = None) -> None:
        self.models = library.list_models()
        self.table.set_rows([self._cells(model) for model in self.models])
        paths = [model.path for model in self.models]
        select = select or self._in_use()
        self.table.selectRow(paths.index(select) if select in paths else 0)

    def hideEvent(self, event: QHideEvent) -> None:
        self.message.clear()
        self.comparison.close()

    def _cells(self, model: library.Model) -> list[str]:
        marks = ["bundled"] * (model.path == BUNDLED_MODEL)
        marks += ["in use"] * (model.path == self._in_use())
        if (manifest := model.manifest) is None:
            return [model.path.name, "", "", "", "cannot be used"]
        auc = str(manifest.card.performance.get("auc", "not measured"))
        if confounds := manifest.card.confounded_by:
            auc = f"Confounded by {confound_words(confounds)}"
        return [
            manifest.name,
            ", ".join(manifest.classes),
            str(sum(manifest.card.subjects.values())),
            auc,
            ", ".join(marks),
        ]

    def _show_selected(self) -> None:
        model = self.selected
        if model.manifest:
            self.card.show_bundle(model.path)
        else:
            self.card.setPlainText(model.fault)
        self.use_button.setEnabled(model.manifest is not None)
        self.export_button.setEnabled(model.manifest is not None)
        self.remove_button.setEnabled(model.path != BUNDLED_MODEL)

    def _do(
        self, doing: str, call: Callable[[], Any], said: str, then: Callable[[Any], object]
    ) -> None:
        def done(outcome: Any) -> None:
            then(outcome)
            self._say(said, "good")

        self._say(doing, "muted")
        self.chores.run(call, done, lambda error: self._say(str(error), "error"))

    def _say(self, text: str, role: str) -> None:
        self.message.setText(text)
        set_role(self.message, role)

    def _compare(self) -> None:
        self.comparison.offer(self.models, self.selected)
        self.comparison.open()

    def _use(self) -> None:
        path = self.selected.path

        def choose(_: object) -> None:
            self.model_chosen.emit(str(path))
            self.refresh(path)

        self._do("Checking…", partial(verify_bundle, path), "The viewer now uses it.", choose)

    def import_model(self, source: str) -> None:
        self._do("Importing…", partial(library.add_model, Path(source)), "Imported.", self.refresh)

    def export_model(self, target: str) -> None:
        export = partial(library.export_model, self.selected.path, Path(target))
        said = f"Saved as {target}. The terms in its card go with it."
        self._do("Exporting…", export, said, lambda _: None)

    def _remove(self, path: Path) -> None:
        if path == self._in_use():
            self.model_chosen.emit(str(BUNDLED_MODEL))
        remove = partial(library.remove_model, path)
        self._do("Removing…", remove, "Removed.", lambda _: self.refresh())

    def _ask_import(self) -> None:
        dialog = QFileDialog(self, "Import a model", "", f"Models (*.zip {MANIFEST})")
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.fileSelected.connect(self.import_model)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _ask_export(self) -> None:
        ask_to_save(self, "Export the model", f"{self.selected.path.name}.zip", self.export_model)

    def _ask_remove(self) -> None:
        model = self.selected
        name = model.manifest.name if model.manifest else model.path.name
        text = f"Remove “{name}” from the library? Its training folder and exports are kept."
        confirm(self, text, "Remove", partial(self._remove, model.path))
