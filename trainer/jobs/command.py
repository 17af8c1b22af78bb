"""The wizard's answers, as the arguments of the command that a terminal would run."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from trainer.recipes.loading import Recipe, load_recipe


def override(key: str, value: object) -> str:
    return f"{key}={_toml(value)}"


def _toml(value: object) -> str:
    """On one line. JSON spells strings, numbers and truth values as TOML does."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Method:
    recipe: str
    base: Path | None = None
    overrides: tuple[str, ...] = ()

    def load(self, *more: str) -> Recipe:
        """Raises RecipeError or BundleError."""
        return load_recipe(self.recipe, (*self.overrides, *more), self.base)


@dataclass(frozen=True)
class Choices:
    name: str
    data: Path
    labels: Path | None
    method: Method
    overrides: tuple[str, ...]
    out: Path

    @property
    def recipe(self) -> Recipe:
        return self.method.load(*self.overrides)

    @property
    def arguments(self) -> list[str]:
        options = [
            ("--data", self.data),
            ("--labels", self.labels),
            ("--recipe", self.method.recipe),
            ("--from", self.method.base),
            *(("--set", change) for change in (*self.method.overrides, *self.overrides)),
            ("--out", self.out),
        ]
        return [
            "--train",
            *(word for flag, value in options if value for word in (flag, str(value))),
        ]

    @property
    def command(self) -> str:
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        return join(["ad-viewer", *self.arguments])
