import shutil
import zipfile
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import pydicom
import pytest
from PySide6.QtCore import QAbstractTableModel, QEvent, QSettings
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from ad_viewer.analysis.batch.engine import Batch
from ad_viewer.analysis.batch.job import Started
from ad_viewer.analysis.exports import to_json
from ad_viewer.analysis.requests import Prepare
from ad_viewer.clinic.cache import cache_folder, private_place
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.gui.shell.series_chooser import SeriesChooser
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.runtime.child import TaskFailure
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.dicom_heads import as_read_from, classic_head
from tests.gui.driving import (
    answer,
    click,
    click_menu,
    drop,
    open_scan,
    pick_file,
    press,
    shown_dialog,
    wait_for_scan,
)
from tests.imaging.formats.hospital import images, write

WHO = {"PatientName": "QUILL^<b>ADA[*]", "PatientID": "778899", "PatientBirthDate": "19470502"}


@pytest.fixture
def exported(tmp_path):
    folder = tmp_path / "Quill Ada" / "ST000001" / "SE000001"
    write(images(PatientSex="F", SeriesDescription="t1 for Quill", **WHO), folder)
    return folder


def on_screen(window):
    """Every word of the window and its dialogs, with tooltips and the menu of recent scans."""
    QApplication.processEvents()
    window.recent_menu.aboutToShow.emit()
    words = [window.status.currentMessage(), *(x.text() for x in window.recent_menu.actions())]
    for widget in filter(QWidget.isVisible, [window, *window.findChildren(QWidget)]):
        words += [widget.windowTitle(), widget.toolTip()]
        if isinstance(widget, QLabel | QAbstractButton):
            words.append(widget.text())
        elif isinstance(widget, QLineEdit):
            words.append(widget.displayText())
        elif isinstance(widget, QAbstractItemView):
            words += cells(widget.model(), widget.rootIndex())
    return "\n".join(words)


def cells(model, parent):
    for row in range(model.rowCount(parent)):
        for column in range(20):
            if (index := model.index(row, column, parent)).isValid():
                yield f"{index.data()} {index.data(3)}"  # its text and its tooltip
        if not isinstance(model, QAbstractTableModel):
            yield from cells(model, model.index(row, 0, parent))


def gives_away(window):
    return [word for word in ("quill", "778899", "1947") if word in on_screen(window).lower()]


def test_the_header_and_title_say_who_and_when(qtbot, window, exported):
    open_scan(qtbot, window, exported)
    header = window.images.header
    assert header.who.text() == "QUILL <b>ADA[*], ID 778899, born 1947-05-02, F"
    assert header.when.text() == "Study of 2020-03-14   |   Series 4  t1 for Quill"
    assert window.windowHandle().title().startswith("QUILL <b>ADA[*], 2020-03-14")
    assert "Quill Ada" in on_screen(window)  # a recent scan is not just "ST000001/SE000001"
    open_scan(qtbot, window, SAMPLE_SCAN)
    assert (header.who.text(), header.when.text()) == (SAMPLE_SCAN.name, "")
    assert window.windowTitle().startswith(SAMPLE_SCAN.name)


def test_one_remembered_switch_hides_the_identity_everywhere(
    qtbot, window, make_window, exported, sample_result
):
    home = exported.parents[1]
    open_scan(qtbot, window, exported)
    open_scan(qtbot, window, home / "Quill.nii")  # it is not there
    window.commands["train"].trigger()
    window.training.wizard.data.labels.line.setText(str(home / "labels.csv"))
    window.commands["batch"].trigger()
    batch = shown_dialog(window, BatchDialog)
    batch.form.folder.line.setText(str(home))
    batch.begin(Started(Batch([str(exported)], BUNDLED_MODEL, sample_result.manifest), []))
    row = {"scan": str(exported), "patient_name": "QUILL", "patient_id": "778899", "reused": False}
    batch.add([to_json(sample_result) | row | {"series_description": "t1 for Quill"}])
    assert len(gives_away(window)) == 3
    window.commands["hide_identity"].trigger()
    assert not gives_away(window)
    assert "2020-03-14" in window.images.header.when.text() and batch.rows.rowCount() == 1
    write(images(SeriesInstanceUID="2.25.9", SeriesDescription="Quill", **WHO), home / "again")
    open_scan(qtbot, window, home)
    chooser = shown_dialog(window, SeriesChooser)
    assert not gives_away(window)
    chooser.reject()

    again = make_window()
    assert again.welcome.recent_links[0].isVisible() and not gives_away(again)
    press(again, "Ctrl+I")
    assert gives_away(again)


def test_a_failed_open_or_a_cancelled_choice_keeps_the_scan_and_its_result(
    qtbot, scored, asked, exported, tmp_path
):
    session, requests = scored.session, len(asked)
    before = session.view.scan, session.analysis.result, session.source, session.model
    (cut := tmp_path / "cut.nii.gz").write_bytes(SAMPLE_SCAN.read_bytes()[:100_000])
    session.open(str(cut), model=tmp_path)
    wait_for_scan(qtbot, scored)
    failure = scored.images.header.failure
    assert failure.isVisible() and "cut.nii.gz" in failure.text() and "truncated" in failure.text()
    (tmp_path / "other.mnc").touch()
    open_scan(qtbot, scored, tmp_path)
    assert "1 file was passed over: 1 MINC." in on_screen(scored)
    shown_dialog(scored, SeriesChooser).reject()
    assert before == (session.view.scan, session.analysis.result, session.source, session.model)
    assert {type(each) for each in asked[requests:]} == {Prepare}  # so the worker holds it too
    assert scored.commands["report"].isEnabled() and not failure.isVisible()
    open_scan(qtbot, scored, exported)
    assert session.analysis.result is None and asked[-1].source == str(exported)


def test_archives_and_discs_are_offered_and_can_be_dropped(qtbot, window, exported, tmp_path):
    press(window, "Ctrl+O")
    dialog = shown_dialog(window, QFileDialog)
    patterns = dialog.nameFilters()[0].partition("(")[2].rstrip(")").split()
    for name in ("a.zip", "a.tar.gz", "DICOMDIR", "a.nrrd", "a.mha"):
        assert any(fnmatch(name, pattern) for pattern in patterns)
    dialog.reject()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        for file in exported.iterdir():
            packed.write(file, f"DICOM/{file.name}")
    (index := exported.parent / "DICOMDIR").touch()
    for path in (tmp_path / "a.zip", index):
        drop(window, path)
        wait_for_scan(qtbot, window)
        assert window.session.source.startswith(str(path.parent)) and not window.session.failure
        assert window.session.from_dicom


def test_forget_leaves_no_path_and_no_fetched_study(qtbot, window, exported, user_folders):
    home = exported.parents[1]
    press(window, "Ctrl+Shift+O")
    shown_dialog(window, QFileDialog).setDirectory(str(exported.parent))
    pick_file(qtbot, window, exported)
    press(window, "Ctrl+Shift+S")
    pick_file(qtbot, window, home / "picture.png")
    window.commands["batch"].trigger()
    form = shown_dialog(window, BatchDialog).form
    for field in (form.folder, form.out, form.labels):
        field.line.setText(str(home))
    form.order()
    window.training.wizard.data.labels.line.setText(str(home))
    open_scan(qtbot, window, shutil.copytree(exported, private_place("study")))

    def holding():
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
        for settings in (open_settings(), QSettings(QSettings.UserScope, "QtProject")):
            settings.sync()
        files = filter(Path.is_file, (user_folders / "config").rglob("*"))
        return {file.name for file in files if "Quill" in file.read_text()}

    assert holding() == {"settings.ini", "QtProject.conf"}
    click_menu(window, "forget")
    assert not holding() and not cache_folder().exists()
    assert window.welcome.isVisible() and not gives_away(window)
    assert "Quill" not in QFileDialog().directory().path()
    window.commands["batch"].trigger()
    assert not any("Quill" in line.text() for line in window.findChildren(QLineEdit))
    assert not holding()


def test_dicom_is_saved_only_for_dicom_and_never_without_its_volumes(
    qtbot, scored, sample_scan, sample_result, tmp_path
):
    window = scored
    assert not any(window.commands[x].isEnabled() for x in ("save_dicom", "send", "earlier"))
    write(classic_head(sample_scan)[18:24], folder := tmp_path / "scan")
    result, _ = as_read_from(sample_result, folder)
    unmeasured = replace(result, visit=replace(result.visit, anatomy=None))
    open_scan(qtbot, window, folder)
    answer(window, unmeasured)
    click_menu(window, "send")
    answer(window, TaskFailure("It stopped."))
    refusal = shown_dialog(window, QMessageBox)
    assert "before the volumes" in refusal.text()
    refusal.reject()

    click(window.side.retry)
    answer(window, unmeasured)
    click_menu(window, "save_dicom")
    assert not window.findChildren(QFileDialog)
    answer(window, result.visit)
    (tmp_path / "ad-viewer-dicom").mkdir()
    pick_file(qtbot, window, tmp_path)
    written = [pydicom.dcmread(file) for file in (tmp_path / "ad-viewer-dicom-2").glob("*.dcm")]
    assert {each.Modality for each in written} == {"DOC", "OT", "SEG", "SR"}
    assert {each.StudyInstanceUID for each in written} == {"2.25.1"}
