"""Gather the licence texts of what the frozen app holds. Runs inside the build environment."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

NOTICE_NAME = re.compile(r"licen[cs]e|copying|notice|copyright", re.IGNORECASE)
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.-]*\w")
# Qt for Python's wheels carry no copy of the LGPL, which asks for one, and for one of the GPL.
QT_TEXTS = [Path(__file__).with_name("qt") / name for name in ("LGPL-3.txt", "GPL-3.txt")]

Found = Iterator[tuple[str, list[Path]]]


def write_licences(bundled: set[Path], folder: Path) -> None:
    """One subfolder for each Python, conda or Debian package that owns a bundled file."""
    bundled = bundled | {file.resolve() for file in bundled}
    found = [*_python(bundled), *_conda(bundled), *_debian(bundled), ("Qt", QT_TEXTS)]
    for package, texts in found:
        (folder / package).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(filter(Path.is_file, texts), start=1):
            shutil.copyfile(text, folder / package / f"{number}-{text.name}")


def _python(bundled: set[Path]) -> Found:
    for package in distributions():
        files = [Path(str(file.locate())) for file in package.files or []]
        if not bundled.isdisjoint(files):
            texts = [f for f in files if NOTICE_NAME.match(f.name) or "licenses" in f.parts]
            metadata = [file for file in files if file.name == "METADATA"][:1]
            yield f"{package.name}-{package.version}", texts or metadata


def _conda(bundled: set[Path]) -> Found:
    for record in Path(sys.prefix, "conda-meta").glob("*.json"):
        package = json.loads(record.read_text(encoding="utf-8"))
        if not bundled.isdisjoint(Path(sys.prefix, file) for file in package["files"]):
            folder = Path(package["extracted_package_dir"])
            texts = [*folder.glob("info/licenses/**/*"), *folder.glob("share/licenses/**/*")]
            yield f"conda-{package['name']}-{package['version']}", texts


def _debian(bundled: set[Path]) -> Found:
    names = [f"*/{file.name}" for file in bundled if not file.is_relative_to(sys.prefix)]
    libraries = [name for name in names if ".so" in name]
    if libraries and shutil.which("dpkg"):
        owners = subprocess.run(["dpkg", "--search", *libraries], capture_output=True, text=True)
        for package in {line.partition(":")[0] for line in owners.stdout.splitlines()}:
            notice = Path("/usr/share/doc", package, "copyright")
            if notice.is_file():  # dpkg also lists diversions
                cited = set(COMMON_LICENCE.findall(notice.read_text("utf-8")))
                yield f"system-{package}", [notice, *map(Path, sorted(cited))]
