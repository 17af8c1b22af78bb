import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from ad_viewer.analysis.findings import Findings
from ad_viewer.clinic import sending
from ad_viewer.clinic.cache import cache_folder
from ad_viewer.gui.archive.remembered import remember_archive, remembered_archive
from ad_viewer.gui.archive.search_dialog import SearchDialog
from ad_viewer.gui.archive.send_dialog import SendDialog
from ad_viewer.gui.archive.setup_dialog import SetupDialog
from ad_viewer.gui.shell.series_chooser import SeriesChooser
from tests.clinic.orthanc import orthanc  # noqa: F401
from tests.dicom_heads import as_read_from, classic_head
from tests.gui.driving import PATIENCE, answer, click, click_menu, shown_dialog, wait_for_scan
from tests.imaging.formats.hospital import images


@pytest.fixture
def pacs(orthanc):  # noqa: F811
    return orthanc


def outcome(qtbot, dialog, button):
    click(button)
    qtbot.waitUntil(lambda: not dialog.watch, timeout=PATIENCE)
    return dialog.status.text()


def test_a_first_search_asks_for_the_archive_and_tests_it(qtbot, pacs, window):
    click(window.welcome.search)
    setup = shown_dialog(window, SetupDialog)
    assert "AE title" in outcome(qtbot, setup, setup.test)
    qtbot.keyClicks(setup.title, "WRONG")
    qtbot.keyClicks(setup.host, "127.0.0.1")
    setup.port.setValue(pacs.port)
    assert "refused" in outcome(qtbot, setup, setup.test)
    setup.title.setText("PACS")
    assert not setup.status.text()
    assert "answers" in outcome(qtbot, setup, setup.test)
    assert remembered_archive() is None
    click(setup.buttons.button(setup.buttons.StandardButton.Save))
    assert remembered_archive() == pacs.archive
    search = shown_dialog(window, SearchDialog)
    qtbot.keyClicks(search.since, "last week")
    assert "year, month and day" in outcome(qtbot, search, search.find_button)


def test_find_open_and_send_also_when_the_archive_dies_midway(
    qtbot, pacs, window, sample_scan, sample_result, monkeypatch
):
    head = classic_head(sample_scan)[16:26]
    pacs.store(head + images(SeriesInstanceUID="2.25.5", SeriesNumber=1, SeriesDescription="T2"))
    pacs.store(
        images(StudyDate="20180101", StudyInstanceUID="2.25.30", SeriesInstanceUID="2.25.31")
    )
    remember_archive(pacs.archive)
    click_menu(window, "search")
    search = shown_dialog(window, SearchDialog)
    qtbot.keyClicks(search.name, "test")
    outcome(qtbot, search, search.find_button)
    assert [search.studies.item(row, 4).text() for row in range(2)] == ["2020-03-14", "2018-01-01"]
    search.studies.selectRow(0)
    qtbot.waitUntil(search.open_button.isEnabled, timeout=PATIENCE)
    outcome(qtbot, search, search.open_button)
    wait_for_scan(qtbot, window)
    assert window.session.view.scan.stored.shape[2] == len(head)
    assert "TESTID-4711" in window.images.header.who.text()
    assert "2020-03-14   |   Series 4  t1_mprage_sag" in window.images.header.when.text()
    answer(window, as_read_from(sample_result, window.session.source)[0])

    click_menu(window, "earlier")
    search = shown_dialog(window, SearchDialog)
    assert search.studies.rowCount() == 0  # nothing is asked before the button is pressed
    outcome(qtbot, search, search.find_button)
    search.studies.selectRow(0)
    qtbot.waitUntil(search.earlier.isEnabled, timeout=PATIENCE)
    outcome(qtbot, search, search.earlier)
    chooser = shown_dialog(window, SeriesChooser)
    assert [item.parent().text(0) for item in chooser.items.values()] == ["Study of 2018-01-01"]
    chooser.reject()

    window.session.findings.show(Findings({"gca": 1}))
    click_menu(window, "hide_identity")
    click_menu(window, "send")
    send = shown_dialog(window, SendDialog)
    words = " ".join(label.text() for label in send.findChildren(QLabel))
    assert str(pacs.archive) in words and "TEST" not in words
    assert "your own findings" in words and "earlier visit" not in words
    assert send.focusWidget() is not send.send and not send.send.isDefault()
    images_before = pacs.modalities("2.25.1")
    assert set(images_before) == {"MR"}

    def store_or_die(link, archive, made, store=sending._store):
        if made.Modality == "OT":
            pacs.kill()
        return store(link, archive, made)

    with monkeypatch.context() as patch:
        patch.setattr(sending, "_store", store_or_die)
        told = outcome(qtbot, send, send.send)
    assert "stored measurements, outlines. Not stored: picture 1" in told and "report" in told
    assert "Nothing was sent" in outcome(qtbot, send, send.send)
    pacs.start()
    assert "stored all 8" in outcome(qtbot, send, send.send)
    assert pacs.modalities("2.25.1") == ["DOC", *images_before, *["OT"] * 5, "SEG", "SR"]
    qtbot.keyClick(send, Qt.Key.Key_Escape)

    click_menu(window, "forget")
    assert not cache_folder().exists()
