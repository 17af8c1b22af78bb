"""The wheel, and so the frozen app, holds only the packages that pyproject.toml lists."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    listed = settings["tool"]["setuptools"]
    found = {
        ".".join(file.parent.relative_to(ROOT).parts)
        for top in ("ad_viewer", "trainer")
        for file in (ROOT / top).rglob("*.py")
    }
    assert set(listed["packages"]) == found | set(listed["package-dir"])
