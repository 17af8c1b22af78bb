"""Recipes: reading them, changing them with KEY=VALUE, and writing them back."""

import json
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError

from ad_viewer.models.manifest import read_manifest
from trainer.recipes.schema import Recipe, Training

__all__ = ["Recipe", "RecipeError", "builtin_recipes", "load_recipe", "recipe_toml"]

RECIPES = Path(__file__).parent
# What follows these is a label or a column's name, which may hold dots.
_FREE_KEYS = ("data.label_map.", "data.filter.", "card.class_notes.")


class RecipeError(Exception):
    """The recipe cannot be used. The message names the key, and the valid ones."""


def builtin_recipes() -> dict[str, str]:
    """Each recipe's name and description."""
    return {path.stem: _read(path)["description"] for path in sorted(RECIPES.glob("*.toml"))}


def load_recipe(
    name_or_file: str | Path | None, overrides: Iterable[str] = (), base: Path | None = None
) -> Recipe:
    """With a `base` bundle, the members and slices are that bundle's."""
    name = str(name_or_file or "default")
    path = RECIPES / f"{name}.toml" if name in builtin_recipes() else Path(name)
    if not path.is_file():
        known = ", ".join(builtin_recipes())
        raise RecipeError(f"{name} is neither a recipe file nor one of the recipes: {known}.")
    fields = _read(path)
    if base:
        manifest = read_manifest(base)
        fields["slicing"] = manifest.slicing.model_dump(mode="json")
        fields["members"] = [m.model_dump(mode="json", exclude_none=True) for m in manifest.members]
        if manifest.fusion.takes_age:
            fields.setdefault("fusion", {}).setdefault("use_age", True)
        if manifest.fusion.volumes:
            fields.setdefault("fusion", {}).setdefault("volumes", list(manifest.fusion.volumes))
    for override in overrides:
        _apply(fields, override)
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        raise RecipeError("\n".join(_explain(dict(e)) for e in error.errors()[:10])) from error


def recipe_toml(recipe: Recipe) -> str:
    return tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise RecipeError(f"Cannot read the recipe {path.name}: {error}") from error


def _apply(fields: dict[str, Any], override: str) -> None:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise RecipeError(f"--set needs KEY=VALUE, not {override!r}.")
    free = next((prefix for prefix in _FREE_KEYS if key.startswith(prefix)), None)
    *parents, last = [*free.split(".")[:-1], key.removeprefix(free)] if free else key.split(".")
    table: Any = fields
    for part in parents:
        table = _child(table, part, key)
    if not isinstance(table, dict):
        raise RecipeError(f"{key}: {'.'.join(parents)} is not a table of settings.")
    wants_text = last in ("name", "description") or (free and not text.startswith("["))
    if last in ("members", "backbones") and not text.startswith("["):
        text = json.dumps([name.strip() for name in text.split(",")])
    table[last] = text.strip("\"'") if wants_text else _value(text)


def _child(table: Any, part: str, key: str) -> Any:
    """Members and views are lists, whose items go by name or position."""
    if isinstance(table, dict):
        return table.setdefault(part, {})
    names = []
    for index, item in enumerate(table if isinstance(table, list) else ()):
        item = table[index] = {"backbones": [item]} if isinstance(item, str) else item
        if isinstance(item, dict):
            names.append(item.get("name") or str(item.get("backbones", [""])[0]).split(".")[0])
            if part in (names[-1], str(index)):
                return item
    raise RecipeError(f"{key}: there is no {part!r}. Valid: {', '.join(names) or 'none'}.")


def _value(text: str) -> Any:
    """A TOML value, or else the text itself, so that words need no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _explain(error: dict[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        valid = ", ".join(_model_at(error["loc"][:-1]).model_fields)
        return f"Unknown recipe key {key}. Valid keys here: {valid}."
    message = error["msg"].removeprefix("Value error, ")
    given = "" if isinstance(error["input"], dict | list) else f" (got {error['input']!r})"
    return f"Recipe key {key}: {message}{given}." if key else f"Recipe: {message}."


def _model_at(location: Sequence[str | int]) -> type[BaseModel]:
    model: type[BaseModel] = Recipe
    for part in location:
        if part == "training":
            model = Training
        elif isinstance(part, str):
            kind = model.model_fields[part].annotation
            options = (x for x in (kind, *get_args(kind)) if isinstance(x, type))
            model = next(x for x in options if issubclass(x, BaseModel))
    return model
