import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from ad_viewer.gui.mapping.values import LEAVE_OUT
from ad_viewer.gui.training.method_page import FUSIONS, PUBLISHED
from ad_viewer.models.library import list_models
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from tests.gui.driving import PATIENCE, choose, click, click_menu, open_scan, tick
from tests.gui.training.steps import choose_text, click_text, fill_data_page, surveyed, words
from trainer.jobs.command import override
from trainer.recipes.loading import load_recipe


@pytest.fixture
def wizard(window):
    click_menu(window, "train")
    return window.training.wizard


def retype(line, text):
    line.selectAll()
    QTest.keyClicks(line, text)


def test_from_a_folder_to_a_score_by_ones_own_model(qtbot, make_window, cohort, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(cohort.parent / "empty cache"))
    window = make_window()
    click_menu(window, "train")
    centre, wizard = window.training, window.training.wizard
    assert not wizard.next.isEnabled()
    fill_data_page(qtbot, wizard.data, cohort)
    retype(wizard.data.mapping.values.choosers["fifties"].lineEdit(), "older")
    surveyed(qtbot, wizard.data)
    choose_text(wizard.data.normal, "young")
    assert surveyed(qtbot, wizard.data).classes == ("young", "older")
    assert sum(not label.pixmap().isNull() for label in wizard.data.findChildren(QLabel)) >= 8
    click(wizard.next)
    assert wizard.method.chosen == "bundled"
    click(wizard.next)
    retype(wizard.settings.name, "Ages <b>two</b>")
    click(wizard.settings.unfold)
    for key, value in {"folds": 2, "training.head_epochs": 4, "training.tune_epochs": 0}.items():
        retype(wizard.settings.fields[key], str(value))
    wizard.settings.other.setPlainText("augment.copies=0")
    click(wizard.next)
    qtbot.waitUntil(lambda: "free" in words(wizard.review), timeout=PATIENCE)
    assert wizard.review.facts["Downloads"].text().startswith("None")
    command, recipe = wizard.review.command.toPlainText(), wizard.review.recipe.toPlainText()
    click(wizard.next)

    jobs = centre.jobs
    assert jobs.isVisible() and not wizard.isVisible()
    assert ["ad-viewer", *jobs.job.arguments] == shlex.split(command)
    qtbot.waitUntil(lambda: not jobs.job.active, timeout=3 * PATIENCE)
    assert jobs.job.state == "finished", jobs.job.log_tail()
    out = Path(jobs.job.out)
    assert tomllib.loads((out / "recipe.toml").read_text("utf-8")) == tomllib.loads(recipe)
    metrics = json.loads((out / "metrics.json").read_bytes())
    assert metrics["subjects"] == 12
    assert metrics["verdicts"][0]["text"] in words(jobs.view.results)
    assert f"{metrics['auc']['value']:.2f}" in words(jobs.view.results)
    jobs.view.tabs.setCurrentWidget(jobs.view.curves)
    qtbot.waitUntil(lambda: jobs.view.curves.lines["loss"].getData()[1] is not None)
    assert len(jobs.view.curves.lines["loss"].getData()[1]) >= 3 * 4

    click(jobs.use)
    qtbot.waitUntil(lambda: window.model_path != BUNDLED_MODEL, timeout=PATIENCE)
    assert [model.path for model in list_models()] == [BUNDLED_MODEL, window.model_path]
    open_scan(qtbot, window, SAMPLE_SCAN)
    qtbot.waitUntil(lambda: not window.session.analysis.busy, timeout=PATIENCE)
    result = window.session.analysis.result
    assert (result.manifest.name, result.manifest.ordered) == ("Ages <b>two</b>", True)
    assert list(result.probabilities) == ["young", "older"]
    assert sum(result.probabilities.values()) == pytest.approx(1)


def test_problems_come_with_remedies_and_block_only_when_fatal(qtbot, wizard, tmp_path):
    labels = [*"0000111", "2", "9", "9", "9"]
    for number in range(len(labels)):
        (tmp_path / f"{number}.nii").write_text("not a scan")
    rows = [f"{number},{label}" for number, label in enumerate(labels)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,cdr", *rows, "<i>ghost</i>,0"]))
    page = wizard.data
    QTest.keyClicks(page.folder.line, str(tmp_path))
    assert "Press Enter" in words(page)
    QTest.keyClick(page.folder.line, Qt.Key_Return)
    surveyed(qtbot, page)
    page.mapping.tabs.setCurrentIndex(2)
    for said in ("Class 2 has 1 subject", "<i>ghost</i> (line 13)", "Cannot be read"):
        assert said in words(page)
    assert "--set" not in words(page)
    assert {label.textFormat() for label in page.mapping.problems.findChildren(QLabel)} == {
        Qt.PlainText
    }
    assert not wizard.next.isEnabled()

    click_text(page, "Merge into 1")
    assert surveyed(qtbot, page).classes == ("0", "1", "9")
    choose_text(page.mapping.values.choosers["9"], LEAVE_OUT)
    assert surveyed(qtbot, page).classes == ("0", "1")
    assert "8 scans of 8 subjects" in words(page)
    click(wizard.next)
    click(wizard.next)
    assert wizard.settings.choices.recipe.folds == 4
    assert wizard.settings.choices.recipe.data == page.survey.options


def test_pictures_are_counted_as_people_before_training(qtbot, wizard, shared, tmp_path):
    for name in ("train", "test"):
        source = shared / "oasis1/axial" / name
        shutil.copytree(source / "ModerateDemented", tmp_path / name / "ModerateDemented")
    shutil.copytree(shared / "oasis1/axial/test/MildDemented", tmp_path / "test/MildDemented")
    wizard.data.folder.line.setText(str(tmp_path))
    surveyed(qtbot, wizard.data)
    assert "Class ModerateDemented has 2 subjects" in words(wizard.data)
    assert not wizard.next.isEnabled()


def test_every_method_gives_a_valid_recipe(qtbot, wizard, cohort):
    fill_data_page(qtbot, wizard.data, cohort)
    click(wizard.next)
    page = wizard.method
    for name in PUBLISHED:
        tick(page.options[name])
        click(wizard.next)
        assert wizard.settings.choices.recipe.members == load_recipe(name).members
        click(wizard.back)
    tick(page.options["own"])
    for row, rule in enumerate(FUSIONS):
        choose(page.fusion, row)
        assert page.method.load().fusion.default == rule
    for name in ("resnet18.a1_in1k", "mobilenetv2_100.ra_in1k"):
        tick(page.members[name])
    assert not wizard.next.isEnabled()
    tick(page.members["vgg16.tv_in1k"])
    assert [member.backbones for member in page.method.load().members] == [("vgg16.tv_in1k",)]


def test_wrong_settings_say_why(qtbot, wizard, cohort):
    fill_data_page(qtbot, wizard.data, cohort)
    click(wizard.next)
    click(wizard.next)
    page = wizard.settings
    assert not page.fields["folds"].isVisible()
    for setter, wrong, right, said in (
        (page.out.line.setText, str(cohort), "", "already in use"),
        (page.fields["folds"].setText, "7", "3", "smallest class has 6"),
        (page.fields["training.head_rate"].setText, "fast", "0,01", "training.head_rate"),
        (page.other.setPlainText, "trainig.batch=2", "", "Unknown recipe key trainig"),
        (page.name.setText, " ", "Mine", "name"),
    ):
        setter(wrong)
        assert said in page.fault.text() and not wizard.next.isEnabled()
        setter(right)
        assert wizard.next.isEnabled()
    assert page.choices.recipe.training.head_rate == 0.01


def test_any_label_survives_the_command_line():
    label_map = {">=1": 'very "ill"', "0.5": "a,b", "\\": "中"}
    assert load_recipe("quick", [override("data.label_map", label_map)]).data.label_map == label_map


def test_the_training_windows_need_no_torch():
    modules = ", ".join(
        f"ad_viewer.gui.training.{name}" for name in ("wizard", "jobs_dialog", "library_dialog")
    )
    check = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
