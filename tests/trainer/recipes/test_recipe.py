import pytest
import timm

from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL
from trainer.recipes.loading import RecipeError, builtin_recipes, load_recipe, recipe_toml


@pytest.mark.parametrize("name", builtin_recipes())
def test_a_recipe_names_real_weights_and_survives_being_written(name, tmp_path):
    recipe = load_recipe(name)
    assert {x for m in recipe.members for x in m.backbones} <= set(timm.list_pretrained())
    assert all(timm.get_pretrained_cfg(x).hf_hub_id for m in recipe.members for x in m.backbones)
    (tmp_path / "again.toml").write_text(recipe_toml(recipe), encoding="utf-8")
    assert recipe_toml(load_recipe(tmp_path / "again.toml")) == recipe_toml(recipe)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("epochs=3", ["Unknown recipe key epochs", "folds"]),
        ("training.epochs=3", ["training.epochs", "head_epochs"]),
        ("members.resnet18.depth=3", ["depth", "stride"]),
        ("members.resnet18.training.rate=3", ["rate", "head_rate"]),
        ("slicing.views.0.size=3", ["size", "pixels"]),
        ("data.column=x", ["data.column", "label_column"]),
        ("members.vgg.stride=8", ["vgg", "resnet18, mobilenetv2"]),
        ("training.optimiser=sgd", ["training.optimiser", "rmsprop", "sgd"]),
        ("training.head_rate=nan", ["head_rate"]),
        ("search.batch=[1]", ["batch"]),
        ("fusion.default=best", ["mean, vote, weighted, stacked"]),
        ("fusion.weights=[1]", ["needs 2 weights"]),
        ("slicing.views.0.span=[200, 300]", ["no slice lies in"]),
        ("folds", ["KEY=VALUE"]),
    ],
)
def test_a_wrong_key_names_itself_and_the_valid_ones(override, words):
    with pytest.raises(RecipeError) as caught:
        load_recipe("quick", [override])
    assert all(word in str(caught.value) for word in words)


def test_values_are_typed_as_people_type_them():
    typed = [
        "name=2024",
        "members=resnet18,vgg16",
        "data.label_map.0.5=MCI",
        "data.filter.id=007,1.0",
    ]
    recipe = load_recipe("quick", [*typed, "members.vgg16.training.batch = 4"])
    assert recipe.name == "2024"
    assert recipe.data.label_map == {"0.5": "MCI"}
    assert recipe.data.filter == {"id": ("007", "1.0")}
    assert [recipe.settings_of(member)[1].batch for member in recipe.members] == [32, 4]


def test_a_base_bundle_brings_its_members_and_slices():
    recipe, manifest = load_recipe("quick", base=BUNDLED_MODEL), read_manifest(BUNDLED_MODEL)
    assert tuple(member.spec for member in recipe.members) == manifest.members
    assert recipe.slicing.levels == manifest.slicing.levels
