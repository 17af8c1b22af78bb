"""What the worklist asks before it acts. None of these blocks the window."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import confirm
from ad_viewer.runtime.words import counted

_FOLDER = "folders/worklist"
NAMED_AT_MOST = 5


def ask_folder(parent: QWidget, title: str, then: Callable[[str], object]) -> None:
    dialog = _file_dialog(parent, title, then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def ask_files(parent: QWidget, then: Callable[[list[str]], object]) -> None:
    dialog = _file_dialog(parent, "Add scans or zip files", lambda _: None)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(then)
    dialog.open()


def ask_table(parent: QWidget, then: Callable[[str], object]) -> None:
    dialog = _file_dialog(parent, "Export the visits that are shown", then)
    dialog.setNameFilter("Table (*.csv)")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("csv")
    dialog.selectFile("worklist.csv")
    dialog.open()


def confirm_removal(
    parent: QWidget, names: Sequence[str], patients: int, visits: int, then: Callable[[], object]
) -> None:
    who = ", ".join(names) if patients <= NAMED_AT_MOST else counted(patients, "patient")
    what = (
        f"This erases {counted(visits, 'visit')} from the worklist, with all ratings, impressions, "
        "measurements and key images, and any copies fetched from the archive. It cannot be "
        "undone. Your own scans and saved reports are not touched."
    )
    confirm(parent, f"Remove {who} for good?", "Remove", then, what)


def confirm_joining(parent: QWidget, rows: Sequence[Listed], then: Callable[[], object]) -> None:
    """It asks only where the scans themselves say that these are different people."""
    facts: dict[str, set[object]] = {
        "IDs": {row.patient.id for row in rows},
        "names": {row.patient.name for row in rows},
        "birth dates": {row.patient.birth_date for row in rows},
        "sexes": {row.sex for row in rows},
    }
    if differ := [name for name, values in facts.items() if len(set(filter(None, values))) > 1]:
        why = f"Their {' and '.join(differ)} differ. Their volumes would be charted together."
        confirm(parent, "Are these really one patient?", "One patient", then, why)
    else:
        then()


def _file_dialog(parent: QWidget, title: str, then: Callable[[str], object]) -> QFileDialog:
    def chosen(name: str) -> None:
        open_settings().setValue(_FOLDER, str(Path(name).parent))
        then(name)

    dialog = QFileDialog(parent, title, str(open_settings().value(_FOLDER, str(Path.home()))))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(chosen)
    return dialog
