"""The one mapping page, in the wizard and in the batch dialog."""

import openpyxl
import pytest
from PySide6.QtTest import QTest

from ad_viewer.analysis.batch.job import plan
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.gui.mapping.values import LEAVE_OUT
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.gui.driving import click_menu
from tests.gui.training.steps import choose_text, click_text, surveyed, words
from trainer.jobs.command import override
from trainer.recipes.loading import load_recipe

ROWS = [
    ["subject", "seen", "dx", "age", "clinic", "part"],
    ["Quill", "01/02/2020", "CN", 70, "North", "train"],
    ["Quill", "01/02/2024", "Dementia", 74, "North", "train"],
    ["Reed", "03/04/2020", "999", 80, "South", "test"],
]
SCANS = "Quill/2020-02-11", "Quill/2022-02-01", "Quill/2024-01-02", "Reed/2020-04-03"


@pytest.fixture
def study(tmp_path):
    for scan in SCANS:
        (tmp_path / scan).mkdir(parents=True)
        (tmp_path / scan / "t1.nii").touch()
    book = openpyxl.Workbook()
    for name, rows in {"draft": ROWS[:2], "final": ROWS}.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "visits.xlsx")
    return tmp_path


@pytest.fixture
def dialog(qtbot):
    qtbot.addWidget(dialog := BatchDialog(BUNDLED_MODEL))
    dialog.show()
    return dialog


def shown(preview):
    return [dict(zip(preview.texts.headings, row, strict=True)) for row in preview.texts.rows]


def map_study(qtbot, owner, study):
    """`owner` has the two paths and the page."""
    page, columns = owner.mapping, owner.mapping.columns
    owner.folder.line.setText(str(study))
    owner.labels.line.setText(str(study / "visits.xlsx"))
    assert not surveyed(qtbot, page).usable
    assert "draft, final" in words(page)
    choose_text(columns.sheet, "final")
    surveyed(qtbot, page)
    for role, name in {"date": "seen", "site": "clinic", "split": "part"}.items():
        choose_text(columns.roles[role], name)
    assert not surveyed(qtbot, page).usable
    assert "day or the month first" in words(page) and "--set" not in words(page)
    choose_text(columns.date_order, "Day first")
    surveyed(qtbot, page)
    assert shown(page.joined)[0] == {
        "Scan": "Quill/2020-02-11/t1.nii",
        "Row": "2",
        "Visit": "2020-02-01",
        "Gap, days": "+10",
        "Label": "CN",
        "Age": "70",
        "Site": "North",
        "Split": "train",
    }
    assert "No row is within 180 days" in str(shown(page.left_out)[0])
    assert "999, is likely a missing-value code" in str(shown(page.left_out)[-1])
    assert page.values.choosers["999"].currentText() == LEAVE_OUT
    return page


def test_the_wizard_previews_the_join_that_training_gets(qtbot, window, study):
    click_menu(window, "train")
    data = window.training.wizard.data
    page = map_study(qtbot, data, study)
    assert [row["Label"] for row in shown(page.joined)] == ["CN", "Dementia"]
    page.columns.window_days.selectAll()
    QTest.keyClicks(page.columns.window_days, "10")
    assert [entry.label for entry in surveyed(qtbot, page).entries] == ["CN"]
    chosen = data.survey.options.model_dump(exclude_defaults=True)
    overrides = [override(f"data.{key}", value) for key, value in chosen.items()]
    assert load_recipe("quick", overrides).data == data.survey.options


def test_a_batch_gets_the_previewed_labels_also_after_a_restart(qtbot, dialog, study):
    page = map_study(qtbot, dialog.form, study)
    click_text(page, "Merge into AD")
    surveyed(qtbot, page)
    assert [row["Label"] for row in shown(page.joined)] == ["CN", "AD"]
    first = plan(dialog.form.order()).batch
    dialog.close()
    qtbot.addWidget(again := BatchDialog(BUNDLED_MODEL))
    for batch in (first, plan(again.form.order()).batch):
        assert list(batch.labels.values()) == ["CN", "AD"]
        assert [options.age for options in batch.own_options.values()] == [70, 74]
        assert len(batch.sources) == len(SCANS)


def test_hidden_identity_covers_the_preview(qtbot, dialog, study):
    page = map_study(qtbot, dialog.form, study)
    dialog.hide_identity(True)
    seen = f"{shown(page.joined)} {shown(page.left_out)} {words(page)}"
    assert "No row is within" in seen
    assert not any(clue in seen for clue in ("Quill", "Reed", "2020"))
