"""Three patients from a disc, with the real worker, through a crash to their reports."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

from pypdf import PdfReader
from PySide6.QtWidgets import QFileDialog, QLineEdit

from tests.gui.driving import PATIENCE, open_tab, pick_file, press, shown_dialog
from tests.gui.reading.disc import burn
from tests.gui.reading.sitting import settle


def first_page(path):
    return " ".join(PdfReader(path).pages[0].extract_text().split())


def test_every_finding_outlives_a_crash_and_reaches_its_report(
    qtbot, make_window, scans, tmp_path, monkeypatch
):
    burn(scans, tmp_path / "disc")
    sitting = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("sitting.py")]
    ended = subprocess.run(
        [*sitting, "--basetemp", tmp_path / "scratch"],
        env=os.environ | {"SITTING": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == -signal.SIGKILL, ended.stdout
    made = pickle.loads((tmp_path / "made").read_bytes())
    assert made["ACC2"].ratings == {"mta_right": 3, "mta_left": 2, "fazekas": 1}
    assert (len(made["ACC2"].key_images), len(made["ACC2"].measurements)) == (2, 1)

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    window = make_window()
    session, pages, states = window.session, {}, {}
    for _ in range(4):
        press(window, "N")
        settle(qtbot, window)
        study = session.view.scan.study.accession
        states[study] = window.record.row.state
        if study in made:
            assert session.findings.value == made[study]
            assert open_tab(window, "Findings").impression.toPlainText() == made[study].impression
            press(window, "Ctrl+P")
            name = shown_dialog(window, QFileDialog).findChild(QLineEdit, "fileNameEdit").text()
            assert not (tmp_path / name).exists()
            pick_file(qtbot, window, tmp_path / name)
            qtbot.waitUntil((tmp_path / name).exists, timeout=PATIENCE)
            pages[study] = first_page(tmp_path / name)
    assert states == {"ACC2": "done", "ACC1": "unread", "ACC3": "draft", "ACC4": "draft"}
    assert session.analysis.result.age == 66

    for study, page in pages.items():
        assert study in page and "TEST" not in page
        assert [x for x in made if made[x].impression in page] == [study]
    assert "2023" in pages["ACC2"] and "rescan noise" in pages["ACC2"]
    assert made["ACC2"].measurements[0].text in pages["ACC2"]
