"""A field that a later version adds must not make stored bundles and runs strangers."""

import json

import pytest
from pydantic import Field, create_model

from ad_viewer.imaging.slicing.views import Settings, Slicing, View
from ad_viewer.models.manifest import MANIFEST, Manifest
from tests.released.relocation import STORED
from trainer.jobs.run_folder import digest, settings_dump
from trainer.recipes.loading import load_recipe
from trainer.recipes.schema import Augment, Recipe


def grown(model, **fields):
    """The class as a later version might have it."""
    return create_model(model.__name__, __base__=model, **fields)


LATER_SLICING = grown(Slicing, views=(tuple[grown(View, later=(int, 3)), ...], ...))


def test_a_bundles_identity_ignores_later_fields_until_they_are_used(facts):
    part = create_model("Part", __base__=Settings, size=(int, 1))
    later = grown(
        Manifest,
        slicing=(LATER_SLICING, ...),
        part=(part, part()),
        notes=(dict[str, str], Field(default_factory=dict)),
    )
    fields = json.loads((STORED / "bundle" / MANIFEST).read_bytes())
    assert later(**fields).identity == facts["record"]["model"]
    identities = {later(**fields).identity, later(**fields, part={"size": 2}).identity}
    fields["slicing"]["views"][0]["later"] = 4
    assert len(identities | {later(**fields).identity}) == 3


@pytest.mark.parametrize(("augment", "same"), [({}, True), ({"later": True}, False)])
def test_a_runs_identity_ignores_later_fields_until_they_are_used(augment, same):
    fields = load_recipe(STORED / "run/recipe.toml").model_dump()
    fields["augment"] |= augment
    later = grown(
        Recipe, slicing=(LATER_SLICING, ...), augment=(grown(Augment, later=(bool, False)), ...)
    )
    stored = json.loads((STORED / "run/run.json").read_bytes())["recipe"]
    assert (digest(settings_dump(later(**fields))) == stored) == same


def test_the_norms_that_a_bundle_stored_stay_in_its_identity_as_they_were_written():
    fields = json.loads((STORED / "bundle" / MANIFEST).read_bytes())
    norms = '{"a":{"70":{"visits":20,"mean":1.0,"spread":0.25}}}'
    assert f'"norms":{norms}' in Manifest(**fields | {"norms": json.loads(norms)}).model_dump_json()
