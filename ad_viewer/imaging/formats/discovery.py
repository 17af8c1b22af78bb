"""Find the scans under files and folders."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.formats.sources import (
    DICOM_SUFFIXES,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    is_dicom,
    other_half,
)

if TYPE_CHECKING:
    from ad_viewer.imaging.formats.dicom.series import Series

OUTPUT_MARKER = ".ad-viewer-output"  # a folder that holds this file holds results, not scans


def find_scans(paths: Iterable[str | Path], exclude: Iterable[Path] = ()) -> list[str]:
    """Sorted sources. Folders are searched recursively, each once, whatever links lead to it.

    Hidden files and excluded folders are passed over. A path that is not a folder is kept as
    given, and so is anything that looks like a scan but cannot be opened: reading it says why.
    """
    given = [str(path) for path in paths]
    found = {path for path in given if not os.path.isdir(path)}  # noqa: PTH112 (never raises)
    roots = [Path(path) for path in given if path not in found]
    found = _one_file_a_series(found)
    visited = {path.resolve() for path in exclude} - {root.resolve() for root in roots}
    links: list[Path] = []  # followed last, so that a folder is found under its real name
    for root in roots:
        found.update(_search(root, visited, links))
    while links:
        found.update(_search(links.pop(0), visited, links))
    return sorted(found)


def _search(root: Path, visited: set[Path], links: list[Path]) -> Iterator[str]:
    unlisted: list[OSError] = []
    for name, folders, files in os.walk(root, onerror=unlisted.append):
        folder = Path(name)
        real = folder.resolve()
        if real in visited or (OUTPUT_MARKER in files and folder != root):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links.extend(folder / name for name in folders if (folder / name).is_symlink())
        yield from _scans_among(folder, [name for name in files if not name.startswith(".")])
    yield from (str(error.filename) for error in unlisted)


def _scans_among(folder: Path, names: list[str]) -> Iterator[str]:
    holds_dicom = False
    for name in names:
        file, lower = folder / name, name.lower()
        if lower.endswith((".img", ".img.gz")) and other_half(file, "hdr"):
            continue  # a pair is one scan, named by its header
        if lower.endswith(VOLUME_SUFFIXES + PICTURE_SUFFIXES):
            if lower.endswith(".img") and is_dicom(file):
                holds_dicom = True
            else:
                yield str(file)
        elif not holds_dicom and lower != "dicomdir":
            holds_dicom = lower.endswith(DICOM_SUFFIXES) or is_dicom(file)
    if holds_dicom:
        yield from [series.source for series in _list_series(folder)] or [str(folder)]


def _one_file_a_series(sources: set[str]) -> set[str]:
    """A shell turns `*.dcm` into every slice, yet each series is one scan."""
    by_folder: dict[Path, dict[str, str]] = defaultdict(dict)
    for source in sources:
        if not source.lower().endswith(VOLUME_SUFFIXES) and is_dicom(file := Path(source)):
            by_folder[file.parent][file.name] = source
    for folder, named in by_folder.items():
        for series in _list_series(folder) if len(named) > 1 else []:
            slices = sorted(named[name] for name in named.keys() & series.headers.keys())
            sources = sources.difference(slices[1:])
    return sources


def _list_series(folder: Path) -> list["Series"]:
    from ad_viewer.imaging.formats.dicom.series import list_series

    return list_series(folder)
