import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog
from sklearn.metrics import confusion_matrix, roc_auc_score

from ad_viewer.gui.batch import BatchDialog
from ad_viewer.models.fusion import decide
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.commands import read_rows

LEFT = Qt.MouseButton.LeftButton
CLASSES = ("CN", "MCI", "AD")
LONG = 300_000
LABELS = {"s0": "CN", "s1": "CN", "s2": "AD", "<b>s3": "AD"}


@pytest.fixture
def dialog(qtbot):
    qtbot.addWidget(made := BatchDialog(BUNDLED_MODEL))
    made.show()
    return made


def column(dialog, heading):
    rows = dialog.rows
    return [rows.index(n, rows.headings.index(heading)).data() for n in range(rows.rowCount())]


def finish(qtbot, dialog, button):
    with qtbot.waitSignal(dialog.runner.ended, timeout=LONG):
        qtbot.mouseClick(button, LEFT)


def show_tab(qtbot, dialog, page):
    bar = dialog.tabs.tabBar()
    qtbot.mouseClick(bar, LEFT, pos=bar.tabRect(dialog.tabs.indexOf(page)).center())


def double_click(qtbot, view, row):
    where = view.visualRect(view.model().index(row, 0)).center()
    qtbot.mouseClick(view.viewport(), LEFT, pos=where)
    qtbot.mouseDClick(view.viewport(), LEFT, pos=where)


def test_a_labelled_folder_from_start_to_export(qtbot, dialog, scans, tmp_path, monkeypatch):
    for name, scan in zip(LABELS, sorted(scans.glob("ixi/*.gz")), strict=False):
        shutil.copy(scan, tmp_path / f"{name}.nii.gz")
    (tmp_path / "z.nii").write_text("no scan")
    rows = [f"{name},{label.lower()},70" for name, label in LABELS.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["scan,label,age", *rows]))
    qtbot.keyClicks(dialog.form.folder.line, str(tmp_path))
    qtbot.keyClicks(dialog.form.labels.line, str(tmp_path / "labels.csv"))
    qtbot.keyClick(dialog.form.outputs["heatmap"], Qt.Key.Key_Space)

    # A pause before anything runs holds every scan back; a cancel ends the run.
    with qtbot.waitSignal(dialog.runner.planned, timeout=LONG):
        qtbot.mouseClick(dialog.start, LEFT)
        qtbot.mouseClick(dialog.pause, LEFT)
    assert dialog.status.text().startswith("Paused. 0 of 5")
    assert "leaves out 1 scan" in dialog.remarks.text()
    finish(qtbot, dialog, dialog.cancel)
    assert (dialog.start.text(), dialog.rows.rowCount()) == ("Resume", 0)

    # A pause midway lets the scan under way finish.
    with qtbot.waitSignal(dialog.runner.progressed, timeout=LONG):
        qtbot.mouseClick(dialog.start, LEFT)
    qtbot.mouseClick(dialog.pause, LEFT)
    with qtbot.waitSignal(dialog.runner.progressed, timeout=LONG):
        qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert dialog.isVisible()
    assert dialog.status.text().startswith("Paused")
    with qtbot.waitSignal(dialog.runner.finished, timeout=LONG) as finished:
        finish(qtbot, dialog, dialog.pause)
    assert dialog.status.text() == "Finished. 5 of 5: 4 scored, 0 refused, 1 failed."
    assert len(list(tmp_path.glob("ad-viewer-results/heatmaps/*.gz"))) == 4

    scored = [record for record in dialog.rows.records if record["status"] == "scored"]
    truth = [LABELS[Path(record["scan"]).name.removesuffix(".nii.gz")] for record in scored]
    normal = [record["probabilities"]["CN"] for record in scored]
    assert {record["age"] for record in scored} == {70}
    auc = roc_auc_score([label == "CN" for label in truth], normal)
    metrics = finished.args[0].evaluation.metrics
    assert metrics["rules"][f"{metrics['default_rule']} with age"]["auc"]["value"] == pytest.approx(
        auc
    )
    called = read_rows(tmp_path / "ad-viewer-results/evaluation/predictions.csv")
    chances = np.array([[float(row[f"p_{name}"]) for name in CLASSES] for row in called])
    labels = [CLASSES.index(row["label"]) for row in called]
    counts = confusion_matrix(labels, decide(chances, ordered=True), labels=range(3))
    table = dialog.accuracy.confusion
    assert [
        [int(table.item(r, c + 1).text()) for c in range(3)] for r in range(3)
    ] == counts.tolist()

    header = dialog.table.horizontalHeader()
    where = header.rect().center()
    where.setX(header.sectionViewportPosition(dialog.rows.headings.index("Label") + 1) + 20)
    dialog.table.selectRow(0)
    for order in (sorted(normal), sorted(normal, reverse=True)):
        qtbot.mouseClick(header.viewport(), LEFT, pos=where)
        assert [dialog.rows.record(n)["probabilities"]["CN"] for n in range(4)] == order
    assert dialog.table.selectedIndexes()[0].data() == "<b>s3.nii.gz"
    qtbot.keyClicks(dialog.search, "S2")
    assert column(dialog, "Scan") == ["s2.nii.gz"]
    for view in (dialog.table, dialog.sheet):
        show_tab(qtbot, dialog, view)
        with qtbot.waitSignal(dialog.open_requested) as opened:
            double_click(qtbot, view, 0)
        assert opened.args[:2] == [str(tmp_path / "s2.nii.gz"), str(BUNDLED_MODEL)]
    assert Path(dialog.rows.record(0)["alignment"]).is_file()
    dialog.search.clear()
    qtbot.keyClicks(dialog.subset, "F")
    assert column(dialog, "Status") == ["failed"]
    dialog.table.selectRow(0)
    assert dialog.detail.text() == dialog.rows.record(0)["reason"]
    assert dialog.table.isColumnHidden(dialog.rows.headings.index("Patient"))

    show_tab(qtbot, dialog, dialog.distribution)
    bars = dialog.distribution.plot.getPlotItem().items
    assert [bar.opts["height"].sum() for bar in bars] == [2, 2]

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "table"), ""))
    for each, kind in ((dialog.export_csv, "csv"), (dialog.export_xlsx, "xlsx")):
        qtbot.mouseClick(each, LEFT)
        qtbot.waitUntil(lambda kind=kind: dialog.status.text().endswith(f"{kind}."), timeout=LONG)
    assert read_rows(tmp_path / "table.csv") == read_rows(
        tmp_path / "ad-viewer-results/results.csv"
    )
    assert len(list(openpyxl.load_workbook(tmp_path / "table.xlsx")["Results"].rows)) == 6

    # A new dialog remembers the choices, and finds everything done.
    qtbot.addWidget(again := BatchDialog(BUNDLED_MODEL))
    finish(qtbot, again, again.start)
    assert [record["reused"] for record in again.rows.records] == [True] * 4 + [False]


def test_bad_choices_are_named(qtbot, dialog, tmp_path):
    qtbot.mouseClick(dialog.start, LEFT)
    assert "Choose the folder" in dialog.status.text()
    dialog.form.folder.line.setText(str(tmp_path))
    finish(qtbot, dialog, dialog.start)
    assert "No scans" in dialog.status.text()
    dialog.form.model.line.setText(str(tmp_path))
    finish(qtbot, dialog, dialog.start)
    assert "not a model bundle" in dialog.status.text()
    assert dialog.start.isEnabled()


def test_closing_stops_the_batch(qtbot, dialog, scans, tmp_path):
    dialog.form.folder.line.setText(str(scans / "ixi"))
    dialog.form.out.line.setText(str(tmp_path))
    qtbot.mouseClick(dialog.start, LEFT)
    qtbot.waitUntil((tmp_path / "results.csv").exists, timeout=LONG)
    with qtbot.waitSignal(dialog.runner.ended, timeout=LONG):
        dialog.close()
    assert len(read_rows(tmp_path / "results.csv")) < 16
