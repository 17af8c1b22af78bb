"""The scans opened last."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtWidgets import QMenu

from ad_viewer.gui.state.settings import open_settings
from ad_viewer.runtime.files import SAMPLE_SCAN

_KEPT = 10
_KEY = "recent"


def menu_text(source: str) -> str:
    """The file with its folder, since scans often share a name. A lone & would mark a hotkey."""
    return str(Path(*Path(source).parts[-2:])).replace("&", "&&")


class Recent:
    def __init__(self) -> None:
        self.sources = cast(list[str], open_settings().value(_KEY, [], list))

    def add(self, source: str) -> None:
        source = str(Path(source).absolute())
        if source != str(SAMPLE_SCAN):
            self._store([source, *(other for other in self.sources if other != source)][:_KEPT])

    def fill(self, menu: QMenu, open_scan: Callable[[str], object]) -> None:
        menu.clear()
        for source in self.sources:
            menu.addAction(menu_text(source), partial(open_scan, source))
        menu.addSeparator()
        menu.addAction("Forget these", partial(self._store, [])).setEnabled(bool(self.sources))

    def _store(self, sources: list[str]) -> None:
        self.sources = sources
        open_settings().setValue(_KEY, sources)
