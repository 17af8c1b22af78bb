"""What is imported is declared, so that it does not arrive only by way of another package."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PRODUCT = [*PROJECT["dependencies"], *EXTRAS["cluster"]]


def plain(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_in(folders):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    found = set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            found.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found.add(node.module.partition(".")[0])
    own = {each.parent.name for each in ROOT.glob("*/__init__.py")} | {"benchmarks", "scripts"}
    return found - sys.stdlib_module_names - own


@pytest.mark.parametrize(
    ("folders", "requirements"),
    [(["ad_viewer", "trainer"], PRODUCT), (["tests"], PRODUCT + EXTRAS["dev"])],
)
def test_every_imported_package_is_declared(folders, requirements):
    # An extra such as dask[distributed] declares the package of its name.
    names = (re.match(r"([\w.-]+)(?:\[(\w+)\])?", each).groups("") for each in requirements)
    declared = {plain(name) for pair in names for name in pair}
    providers = packages_distributions()
    modules = imported_in(folders)
    assert {"numpy", "torch"} <= modules
    undeclared = {
        module
        for module in modules & providers.keys()  # the rest are scripts beside their importer
        if declared.isdisjoint(map(plain, providers[module]))
    }
    assert not undeclared


def test_every_dependency_has_a_lower_bound():
    assert not [each for each in PRODUCT if ">=" not in each]
