"""Trim PyInstaller's list of Linux libraries. An entry is (name in the app, source, kind)."""

import os
import re
import subprocess
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports

Entry = tuple[str, str, str]


def drop_orphans(binaries: list[Entry]) -> list[Entry]:
    """Leave out the system libraries that only a removed plugin needed."""
    own = {source for _, source, _ in binaries if Path(source).is_relative_to(sys.prefix)}
    needed = {Path(name).name for source in own for name, _ in get_imports(source)}
    return [entry for entry in binaries if entry[1] in own or entry[0] in needed]


def link_copies(binaries: list[Entry]) -> list[Entry]:
    """conda links torch/lib to its own lib, and PyInstaller would copy both: 360 MB twice."""
    first: dict[Path, str] = {}
    entries = []
    for name, source, kind in sorted(binaries, key=lambda entry: entry[0].count("/")):
        original = first.setdefault(Path(source).resolve(), name)
        if original == name:
            entries.append((name, source, kind))
        else:
            entries.append((name, os.path.relpath(original, Path(name).parent), "SYMLINK"))
    return entries


def strip_symbols(binaries: list[Entry], folder: Path) -> None:
    """Qt ships unmodified, and strip breaks the libraries that auditwheel has rewritten."""
    files = [
        folder / name
        for name, source, kind in binaries
        if kind != "SYMLINK" and not re.search(r"/(PySide6|shiboken6|[^/]*\.libs)/", source)
    ]
    subprocess.run(["strip", "--strip-unneeded", *files], check=True)
