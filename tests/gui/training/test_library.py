import json
import shutil
import zipfile

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLineEdit, QMessageBox

from ad_viewer.models import library
from ad_viewer.models.manifest import (
    FORMAT,
    MANIFEST,
    WEIGHTS,
    BundleError,
    read_manifest,
    verify_bundle,
)
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.gui.driving import PATIENCE, click, click_menu, shown_dialog
from tests.gui.training.steps import click_text
from tests.trainer.study.test_paired import STRONG, WEAK, stored_run
from trainer.study.paired import compare, table_rows


@pytest.fixture
def dialog(window):
    click_menu(window, "library")
    return window.training.library


def settle(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.chores.busy, timeout=PATIENCE)


def pick(qtbot, dialog, button, path):
    click(button)
    name = shown_dialog(dialog, QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name.setText(str(path))
    QTest.keyClick(name, Qt.Key_Return)
    settle(qtbot, dialog)


def test_export_import_use_and_remove(qtbot, window, dialog, tmp_path):
    bundled = read_manifest(BUNDLED_MODEL)
    assert bundled.name in dialog.card.toPlainText()
    assert not dialog.remove_button.isEnabled()
    pick(qtbot, dialog, dialog.export_button, tmp_path / "my model.zip")
    for _ in range(2):
        pick(qtbot, dialog, dialog.import_button, tmp_path / "my model.zip")
    assert dialog.table.rowCount() == 2
    copy = dialog.selected.path
    assert copy != BUNDLED_MODEL and verify_bundle(copy).identity == bundled.identity

    click(dialog.use_button)
    settle(qtbot, dialog)
    assert window.model_path == copy
    click(dialog.remove_button)
    click_text(shown_dialog(dialog, QMessageBox), "Remove")
    settle(qtbot, dialog)
    assert (dialog.table.rowCount(), window.model_path, copy.exists()) == (1, BUNDLED_MODEL, False)


def truncate(folder):
    with (folder / WEIGHTS).open("rb+") as file:
        file.truncate(1000)


def postdate(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT + 1}))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (truncate, "does not match its checksum"),
        (postdate, "newer"),
        (lambda folder: (folder / WEIGHTS).unlink(), "is missing"),
    ],
)
def test_a_spoilt_bundle_is_refused_with_the_reason(qtbot, window, dialog, tmp_path, spoil, reason):
    spoil(shutil.copytree(BUNDLED_MODEL, tmp_path / "model"))
    pick(qtbot, dialog, dialog.import_button, tmp_path / "model" / MANIFEST)
    assert reason in dialog.message.text()
    assert not any(library.library_folder().iterdir())

    shutil.move(tmp_path / "model", library.library_folder())
    dialog.refresh(library.library_folder() / "model")
    dialog.message.clear()
    dialog.use_button.click()
    settle(qtbot, dialog)
    assert reason in dialog.message.text() + dialog.card.toPlainText()
    assert window.model_path == BUNDLED_MODEL


def test_only_a_bundles_own_files_leave_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../stray.txt", "x")
        for name in library.BUNDLE_FILES:
            archive.write(BUNDLED_MODEL / name, f"wrapped/{name}")
    library.add_model(tmp_path / "a.zip")
    files = {path.name for path in library.library_folder().parent.rglob("*") if path.is_file()}
    assert files == set(library.BUNDLE_FILES)
    (tmp_path / "b.zip").write_bytes(b"not a zip file")
    with pytest.raises(BundleError, match="not a zip file"):
        library.add_model(tmp_path / "b.zip")
    with pytest.raises(BundleError, match="Only a model that was added"):
        library.remove_model(tmp_path)


def test_two_models_are_compared_by_the_runs_that_they_came_from(qtbot, dialog, tmp_path):
    for name, scores, confounds in ("weak", WEAK, []), ("strong", STRONG, ["site"]):
        model = shutil.copytree(BUNDLED_MODEL, tmp_path / name / "model")
        fields = json.loads((model / MANIFEST).read_bytes()) | {"name": name}
        fields["card"]["confounded_by"] = confounds
        (model / MANIFEST).write_text(json.dumps(fields))
        added = library.add_model(stored_run(tmp_path / name, scores, confounded_by=confounds))
    dialog.refresh(added)
    assert dialog.table.item(dialog.table.currentRow(), 3).text() == "Confounded by site"
    click(dialog.compare_button)
    settle(qtbot, dialog)
    comparison = dialog.comparison
    assert "The first is confounded by site" in comparison.verdict.text()
    expected = table_rows(compare(tmp_path / "strong", tmp_path / "weak"))[0]
    assert [comparison.table.item(0, column).text() for column in range(5)] == expected

    comparison.close()
    moved = (tmp_path / "strong").rename(tmp_path / "moved")
    click(dialog.compare_button)
    assert "no training folder" in comparison.verdict.text() and not comparison.table.isVisible()
    comparison.choose_folder(comparison.choosers[0], str(moved))
    settle(qtbot, dialog)
    assert comparison.table.isVisible()
