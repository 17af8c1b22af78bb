"""The wizard's ways to a recipe, and what its last page finds wrong with one."""

import pytest

from tests.gui.driving import PATIENCE, click, click_menu, tick
from tests.gui.training.steps import choose_text, click_text, surveyed, words
from trainer.recipes.loading import load_recipe, recipe_toml


@pytest.fixture
def wizard(qtbot, window, tmp_path):
    """At the method page. No voxel is read, so the scans need not be scans."""
    rows = ["scan,label,site"]
    for number in range(24):
        (tmp_path / f"s{number}.nii").write_text("not a scan")
        rows.append(f"s{number},{('CN', 'MCI', 'AD')[number % 3]},A")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    click_menu(window, "train")
    wizard = window.training.wizard
    wizard.data.folder.line.setText(str(tmp_path))
    surveyed(qtbot, wizard.data)
    click(wizard.next)
    return wizard


def load_saved(wizard, path, *overrides):
    path.write_text(recipe_toml(load_recipe("quick", overrides)), encoding="utf-8")
    tick(wizard.method.options["saved"])
    wizard.method.file.line.setText(str(path))


def wait_for(qtbot, wizard, said):
    qtbot.waitUntil(lambda: said in words(wizard.review), timeout=PATIENCE)


def test_quick_is_offered(wizard):
    tick(wizard.method.options["quick"])
    click(wizard.next)
    assert wizard.settings.choices.recipe.members == load_recipe("quick").members


def test_a_saved_recipe_gives_all_but_the_columns_and_classes(wizard, tmp_path):
    saved = ("seed=7", "data.label_column=dx", "data.filter.site=A", "baselines=volumes")
    load_saved(wizard, tmp_path / "mine.toml", *saved)
    click(wizard.next)
    page = wizard.settings
    recipe = page.choices.recipe
    assert (recipe.seed, recipe.data.label_column, recipe.data.filter) == (
        7,
        None,
        {"site": ("A",)},
    )
    assert page.fields["seed"].text() == "7" and page.study.compare.isChecked()
    tick(page.study.compare)
    tick(page.study.fuse)
    assert not page.choices.recipe.baselines and "hippocampus" in page.choices.recipe.fusion.volumes


def test_a_file_that_is_no_recipe_says_why(wizard, tmp_path):
    tick(wizard.method.options["saved"])
    assert not wizard.next.isEnabled()
    (tmp_path / "odd.toml").write_text("members = ['resnet18']\nepochs = 3")
    for name, said in (("odd.toml", "Unknown recipe key epochs"), ("labels.csv", "Cannot read")):
        wizard.method.file.line.setText(str(tmp_path / name))
        assert said in words(wizard.method) and not wizard.next.isEnabled()


def test_a_design_that_the_cohort_cannot_have_blocks_the_start(qtbot, wizard):
    click(wizard.next)
    choose_text(wizard.settings.study.split, "Leave one site out")
    click(wizard.next)
    qtbot.waitUntil(lambda: not wizard.next.isEnabled(), timeout=PATIENCE)
    assert "site" in words(wizard.review.problems)


def test_one_click_puts_in_a_stand_in_for_this_method_alone(qtbot, wizard, tmp_path):
    members = "members=[{backbones=['mambaout_femto'], pretrained=false}]"
    load_saved(wizard, tmp_path / "mine.toml", members)
    click(wizard.next)
    click(wizard.next)
    wait_for(qtbot, wizard, "mambaout_femto cannot work")
    assert not wizard.next.isEnabled()
    click_text(wizard.review, "Use the stand-in")
    wait_for(qtbot, wizard, "All can work")
    assert wizard.next.isEnabled()
    assert "backbones=resnet50.a1_in1k" in wizard.review.command.toPlainText()
    click(wizard.back)
    click(wizard.back)
    tick(wizard.method.options["quick"])
    click(wizard.next)
    assert wizard.settings.choices.recipe.members == load_recipe("quick").members
