"""Slow work on the store, off the window's thread and on a connection of its own."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ad_viewer.clinic.archive import Watch
from ad_viewer.clinic.worklist.database import WorklistError
from ad_viewer.clinic.worklist.store import Worklist
from ad_viewer.gui.state.background import Background
from ad_viewer.models.manifest import BundleError
from ad_viewer.runtime.crashes import log_crash
from ad_viewer.runtime.pool import PoolError

Work = Callable[[Worklist, Watch], str]


class Chores(QObject):
    """One after another. Each ends with a sentence for the user."""

    told = Signal(str)  # how far one has come
    ended = Signal(str, bool)  # what came of it, and whether that is an error

    def __init__(self, store: Path, parent: QObject) -> None:
        super().__init__(parent)
        self._store = store
        self._watch = Watch(self.told.emit)
        self._background: Background | None = None

    @property
    def busy(self) -> bool:
        return bool(self._background and self._background.busy)

    def run(self, work: Work) -> None:
        def call(watch: Watch = self._watch) -> str:
            with closing(Worklist(self._store)) as worklist:
                return work(worklist, watch)

        self._background = self._background or Background(self)
        self._background.run(call, lambda words: self.ended.emit(words, False), self._fail)

    def cancel(self) -> None:
        """Those that can be stopped, and that were asked for until now."""
        self._watch.cancelled.set()
        self._watch = Watch(self.told.emit)

    def close(self) -> None:
        self.cancel()
        if self._background:
            self._background.close()
            self._background = None

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, WorklistError | BundleError | PoolError):
            self.ended.emit(str(error), True)
        elif isinstance(error, OSError):
            self.ended.emit(f"The file cannot be written: {error.strerror}.", True)
        else:
            self.ended.emit(f"Unexpected {type(error).__name__}. {log_crash(error)}", True)
