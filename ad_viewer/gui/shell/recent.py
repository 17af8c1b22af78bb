"""The scans opened last."""

import re
from collections.abc import Callable
from functools import partial
from os.path import isdir  # unlike Path.is_dir, it never raises
from pathlib import Path
from typing import cast

from PySide6.QtWidgets import QMenu

from ad_viewer.clinic.cache import is_fetched
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.runtime.files import SAMPLE_SCAN

_KEPT = 10
_KEY = "recent"
_DISC_NAME = re.compile(r"(dicom|[a-z]{0,3}[\d.]+)(#.*)?", re.IGNORECASE)


class Recent:
    @property
    def sources(self) -> list[str]:
        return cast(list[str], open_settings().value(_KEY, [], list))

    def add(self, source: str) -> None:
        """A fetched study is left out: its folder's name is a code that tells nobody anything."""
        source = str(Path(source).absolute())
        if source != str(SAMPLE_SCAN) and not is_fetched(source):
            others = (other for other in self.sources if other != source)
            open_settings().setValue(_KEY, [source, *others][:_KEPT])

    def remove(self, sources: list[str]) -> None:
        open_settings().setValue(_KEY, [each for each in self.sources if each not in sources])

    def titles(self, hidden: bool) -> dict[str, str]:
        """By source. A lone & would mark a hotkey."""
        return {
            source: f"Recent scan {number}" if hidden else _telling_part(source).replace("&", "&&")
            for number, source in enumerate(self.sources, start=1)
        }

    def folder(self) -> Path:
        """Where the last scan lay, outside any archive."""
        above = Path(self.sources[0]).parents if self.sources else ()
        return next(filter(isdir, above), Path.home())

    def fill(self, menu: QMenu, hidden: bool, open_scan: Callable[[str], object]) -> None:
        menu.clear()
        for source, title in self.titles(hidden).items():
            menu.addAction(title, partial(open_scan, source))
        if menu.isEmpty():
            menu.addAction("None").setEnabled(False)


def _telling_part(source: str) -> str:
    """The file with its folder, or from the last name that is not a disc's, such as SE000001."""
    parts = Path(source).parts
    start = max(len(parts) - 2, 0)
    while start and all(map(_DISC_NAME.fullmatch, parts[start:])):
        start -= 1
    return str(Path(*parts[start:]))
