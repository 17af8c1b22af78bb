"""The Help menu's windows."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTextEdit, QVBoxLayout, QWidget

from ad_viewer import __version__
from ad_viewer.analysis.report import wording
from ad_viewer.gui.shell.commands import COMMANDS, GESTURES
from ad_viewer.gui.widgets.controls import plain_label
from ad_viewer.gui.widgets.table import TextTable
from ad_viewer.runtime.files import BUNDLED_MODEL


def _open(parent: QWidget, title: str, size: tuple[int, int], *content: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    column = QVBoxLayout(dialog)
    column.setSpacing(10)
    for widget in (*content, buttons):
        column.addWidget(widget)
    dialog.resize(*size)
    dialog.show()


def show_shortcuts(parent: QWidget) -> None:
    rows = list(GESTURES.items())
    for command in COMMANDS.values():
        keys = [
            QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
            for key in command.keys
        ]
        if keys:
            rows.append((command.text.rstrip("…"), " or ".join(keys)))
    table = TextTable(("To", "Use"))
    table.set_rows(rows)
    _open(parent, "Keys and mouse", (560, 640), table)


def show_model_card(parent: QWidget, model: Path) -> None:
    from ad_viewer.gui.widgets.model_card import ModelCard

    page = ModelCard()
    page.show_bundle(model)
    _open(parent, "Model card", (820, 640), page)


def _model_facts(model: Path) -> str:
    from ad_viewer.models.manifest import BundleError, read_manifest

    try:
        manifest = read_manifest(model)
    except BundleError as error:
        return str(error)
    facts = [
        f"{manifest.name} ({manifest.identity})",
        " ".join([wording.accuracy(manifest), *wording.limits(manifest)]),
        manifest.card.terms,
        manifest.card.acknowledgement,
    ]
    return "\n\n".join(filter(None, facts))


def show_about(parent: QWidget, model: Path) -> None:
    # The bundled model's terms hold for whoever has the app, whichever model is in use.
    about_model = QTextEdit(readOnly=True)
    models = dict.fromkeys((model, BUNDLED_MODEL))
    about_model.setPlainText("\n\nBundled: ".join(map(_model_facts, models)))
    licence = (
        "The code is under the MIT licence. The window uses Qt and PySide6, under the LGPL 3. "
        "The template (ICBM 2009a) and the sample scan (Colin27) come from the McConnell Brain "
        "Imaging Centre, McGill University."
    )
    _open(
        parent,
        "About AD Viewer",
        (620, 480),
        plain_label(f"AD Viewer {__version__}", "title"),
        plain_label(wording.RESEARCH_ONLY, "warning"),
        plain_label(licence, "muted"),
        plain_label("Model", "heading"),
        about_model,
    )
