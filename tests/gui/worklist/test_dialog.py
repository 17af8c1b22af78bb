import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLabel, QLineEdit, QMessageBox

from ad_viewer.clinic.cache import forget_fetched, needs_fetching
from ad_viewer.clinic.worklist.ordering import Filter, Sort
from ad_viewer.clinic.worklist.rows import Summary
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.gui.archive.centre import ArchiveCentre
from ad_viewer.gui.archive.refetch_dialog import RefetchDialog
from ad_viewer.gui.archive.remembered import remember_archive
from ad_viewer.gui.archive.search_dialog import SearchDialog
from ad_viewer.gui.state.reading.worklist_state import WorklistState
from ad_viewer.gui.worklist.dialog import WorklistDialog
from tests.clinic.orthanc import orthanc  # noqa: F401
from tests.clinic.worklist.visits import ADA, BO, FINDINGS, dicom, found, rows, sighting, study
from tests.gui.driving import PATIENCE, choose, click, double_click, press, shown_dialog
from tests.imaging.formats.hospital import images


@pytest.fixture
def state(qapp):
    made = WorklistState()
    yield made
    made.close()


@pytest.fixture
def dialog(qtbot, state):
    made = WorklistDialog(state)
    qtbot.addWidget(made)
    with qtbot.waitActive(made):
        made.show()
        made.activateWindow()
    yield made
    made.stop()


@pytest.fixture
def clinic(state, tmp_path):
    """Ada twice (1 and 3), Bo (2) and Çelik (4), who has no result."""
    visits = ("Ada", 2019, 0.4, 30), ("Bo", 2021, 0.9, 12), ("Ada", 2022, 0.6, 2), ("Çelik", 2020)
    for name, year, *result in visits:
        (place := tmp_path / f"{name}{year}").mkdir()
        state.worklist.add_unread([sighting(name, year, *result, source=str(place))])
    state.refresh()


def order(state):
    return [key.id for key in state.shown]


def finish(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.chores.busy, timeout=PATIENCE)
    with qtbot.waitActive(dialog):
        dialog.activateWindow()
    return dialog.status.text()


def type_path(qtbot, dialog, path):
    chooser = shown_dialog(dialog, QFileDialog)
    qtbot.waitUntil(chooser.isActiveWindow)
    name = chooser.findChild(QLineEdit, "fileNameEdit")
    name.setText(str(path))
    qtbot.keyClick(name, Qt.Key_Return)
    return finish(qtbot, dialog)


def reply(qtbot, dialog, text):
    box = shown_dialog(dialog, QMessageBox)
    asked = f"{box.text()} {box.informativeText()}"
    click(next(each for each in box.buttons() if text in each.text()))
    finish(qtbot, dialog)
    return asked


def all_text(dialog):
    model = dialog.table.rows
    cells = (model.index(r, c) for r in range(model.rowCount()) for c in range(model.columnCount()))
    texts = [cell.data(role) for cell in cells for role in (Qt.DisplayRole, Qt.ToolTipRole)]
    return " ".join(filter(None, texts + [x.text() for x in dialog.findChildren(QLabel)]))


def test_patients_stay_together_in_every_order(state, clinic):
    for sort, expected in {
        Sort("date"): [3, 1, 2, 4],
        Sort("date", False): [1, 3, 4, 2],
        Sort("probability"): [2, 3, 1, 4],
        Sort("probability", False): [1, 3, 2, 4],
        Sort("percentile", False): [3, 1, 2, 4],
        Sort("patient", True): [4, 2, 3, 1],
    }.items():
        state.set_sort(sort)
        assert order(state) == expected


def test_next_goes_on_from_a_visit_that_was_filtered_out_or_got_its_result(state, clinic):
    state.set_sort(Sort("probability"))
    state.set_filter(Filter(states=frozenset(["unread"])))
    assert [state.neighbour(None, step).id for step in (1, 2, -1)] == [2, 3, 4]
    state.worklist.save_findings(3, FINDINGS)
    assert [state.neighbour(id, step).id for id, step in ((3, 1), (3, -1), (2, 1))] == [1, 2, 1]
    state.worklist.save_summary(4, Summary("scored", "AD", 0.99))
    assert state.neighbour(4, 1) is state.neighbour(2, -1) is None
    state.refresh(resort=True)
    assert order(state) == [4, 2, 1]


def test_another_window_s_writing_is_noticed_but_typing_reloads_nothing(qtbot, state, clinic):
    other = Worklist()
    with qtbot.waitSignal(state.changed, timeout=PATIENCE):
        other.remove_patients([1])
    other.close()
    assert order(state) == [2, 4]
    state.worklist.set_state(2, "draft")
    state.refresh()
    with qtbot.assertNotEmitted(state.changed):
        state.worklist.save_findings(2, FINDINGS)
        state.refresh()


def test_from_the_empty_list_to_a_disc_and_its_table(qtbot, state, dialog, tmp_path):
    assert "empty" in dialog.no_rows.title.text() and not state.worklist.path.exists()
    assert dialog.minimumSizeHint().width() < 1358 and dialog.minimumSizeHint().height() < 690
    dicom(tmp_path / "disc/1", **ADA)
    dicom(tmp_path / "disc/2", **BO | study(2, "20100101"))
    press(dialog, "Return")
    assert type_path(qtbot, dialog, tmp_path / "disc") == "Added 2 visits."
    assert dialog.analyse.text() == "Analyse all (2)"
    with qtbot.waitSignal(dialog.open_requested) as asked:
        press(dialog, "Return")
    assert asked.args[0].patient.name == "Example Ada"
    press(dialog, "Ctrl+S")
    assert type_path(qtbot, dialog, tmp_path / "list") == "Exported 2 visits."
    assert "Ada" not in (tmp_path / "list.csv").read_text()
    dialog.exporting[1].trigger()
    assert type_path(qtbot, dialog, tmp_path / "named.csv") == "Exported 2 visits."
    assert "Example Ada" in (tmp_path / "named.csv").read_text()
    click(dialog.analyse)
    click(dialog.stop_button)
    qtbot.waitUntil(dialog.analyse.isEnabled, timeout=PATIENCE)
    assert dialog.status.text().startswith("Stopped")


def test_the_keys_filter_mark_and_compare(qtbot, state, clinic, dialog):
    press(dialog, "Ctrl+F")
    qtbot.keyClicks(dialog.focusWidget(), "CELIK 2020")
    assert (order(state), dialog.count.text()) == ([4], "1 of 4 visits")
    qtbot.keyClicks(dialog.focusWidget(), "%")
    click(dialog.no_rows.show_all)
    choose(dialog.arrangement.subset, 1)
    press(dialog, "Ctrl+F")
    press(dialog, "Down")
    with qtbot.waitSignal(dialog.compare_requested) as asked:
        press(dialog, "Ctrl+K")
    assert [row.study.date.year for row in asked.args] == [2019, 2022]
    press(dialog, "Ctrl+D")
    press(dialog, "Ctrl+D")
    assert (order(state), dialog.table.chosen) == ([2, 4], [2])
    assert not dialog.selected.compare.isEnabled()
    choose(dialog.arrangement.subset, 0)
    dialog.table.setFocus()
    press(dialog, "Ctrl+A")
    press(dialog, "Ctrl+U")
    assert {row.state for row in rows(state.worklist)} == {"unread"}


def test_one_visit_is_compared_with_the_nearest_that_can_be(qtbot, state, clinic, dialog, tmp_path):
    refused = sighting("Ada", 2020, source=str(tmp_path))
    state.worklist.add_unread([replace(refused, result=Summary("refused", reason="It is a T2."))])
    state.refresh()
    for chosen in (1, 3):
        dialog.table.choose([chosen])
        with qtbot.waitSignal(dialog.compare_requested) as asked:
            press(dialog, "Ctrl+K")
        assert [row.id for row in asked.args] == [1, 3]


def test_a_heading_sorts_and_the_selection_follows_its_visit(qtbot, state, clinic, dialog):
    dialog.set_current(1)
    header = dialog.table.horizontalHeader()
    for expected in ([2, 3, 1, 4], [1, 3, 2, 4]):
        click(header.viewport(), QPoint(header.sectionViewportPosition(6) + 20, 8))
        assert (dialog.table.rows.ids, dialog.table.chosen) == (expected, [1])
    assert dialog.arrangement.sort.currentText() == "Lowest probability first"
    place = dialog.table.visualRect(dialog.table.rows.index(2, 0)).center()
    with qtbot.waitSignal(dialog.open_requested) as asked:
        double_click(dialog.table.viewport(), place)
    shutil.rmtree(asked.args[0].source)
    with qtbot.assertNotEmitted(dialog.open_requested):
        press(dialog, "Return")
    assert asked.args[0].id == 2 and "Put its disc back" in dialog.status.text()


def test_joining_and_removing_ask_first(qtbot, state, clinic, dialog):
    dialog.table.choose([2, 4])
    press(dialog, "Ctrl+G")
    assert "IDs and names differ" in reply(qtbot, dialog, "One patient")
    assert len(state.worklist.visits_of(2)) == 2
    dialog.table.choose([4])
    press(dialog, "Ctrl+Shift+G")
    assert len(state.worklist.visits_of(2)) == 1
    dialog.table.choose([3])
    press(dialog, "Del")
    assert "Remove Ada for good? This erases 2 visits" in reply(qtbot, dialog, "Cancel")
    assert len(rows(state.worklist)) == 4
    press(dialog, "Del")
    with qtbot.waitSignal(dialog.removed) as gone:
        reply(qtbot, dialog, "Remove")
    assert order(state) == [2, 4] and [Path(x).is_dir() for x in gone.args[0]] == [True, True]


def test_a_hidden_identity_shows_nowhere(qtbot, clinic, dialog, tmp_path):
    secrets = "Ada", "Çelik", "-2049", tmp_path.name
    assert all(secret in all_text(dialog) for secret in secrets)
    dialog.hide_identity(True)
    press(dialog, "Del")
    shown = all_text(dialog) + reply(qtbot, dialog, "Cancel")
    assert "Remove Patient 1" in shown and not any(secret in shown for secret in secrets)


def test_a_damaged_store_is_explained(qtbot, state, dialog):
    state.worklist.path.parent.mkdir(parents=True)
    state.worklist.path.write_text("no database" * 99)
    assert state.neighbour(None, 1) is None
    assert "damaged" in dialog.no_rows.text.text() and not dialog.add_button.isEnabled()


def test_an_archive_search_is_listed_and_fetched_again_tomorrow(qtbot, orthanc, state, dialog):  # noqa: F811
    flair = {"SeriesDescription": "flair", "SeriesInstanceUID": "2.25.9", "SeriesNumber": 1}
    for tags in (ADA, ADA | flair, ADA | study(5, "20180101"), ADA | study(6, "20170101") | flair):
        orthanc.store(images(**tags))
    remember_archive(orthanc.archive)
    archive = ArchiveCentre(dialog)
    archive.gathered.connect(dialog.add)
    archive.search(ADA["PatientID"])
    search = shown_dialog(dialog, SearchDialog)
    click(search.find_button)
    qtbot.waitUntil(search.list_all.isEnabled, timeout=PATIENCE)
    with qtbot.waitSignal(archive.gathered, timeout=PATIENCE):
        click(search.list_all)
    said = finish(qtbot, dialog)
    assert "Added 2 visits" in said and "no series named as a plain T1: 1" in said
    row = found(state.worklist, state.worklist.visits_of(1)[1].source)
    state.worklist.save_findings(row.id, FINDINGS)

    forget_fetched()
    with qtbot.waitSignal(dialog.open_requested):
        press(dialog, "Return")
    assert needs_fetching(row.source)
    archive.fetch_again(row.source, row.study)
    with qtbot.waitSignal(archive.fetched, timeout=PATIENCE) as fetched:
        click(shown_dialog(dialog, RefetchDialog).fetch)
    assert state.worklist.findings(found(state.worklist, fetched.args[0]).id) == FINDINGS
    archive.close()
