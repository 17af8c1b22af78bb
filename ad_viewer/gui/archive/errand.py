"""A dialog that talks to the archive off the window's thread, one call at a time."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from ad_viewer.clinic.archive import ArchiveError, Watch
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.widgets.controls import plain_label, set_role
from ad_viewer.imaging.scan import UnreadableScanError
from ad_viewer.runtime.crashes import log_crash


class ErrandDialog(QDialog):
    _told = Signal(object, str)

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.status = plain_label()
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.watch: Watch | None = None  # while a call is under way
        self._background: Background | None = None
        self._told.connect(self._show_progress)

    def run(self, doing: str, call: Callable[[Watch], Any], then: Callable[[Any], object]) -> None:
        """A new call takes the place of one that is under way."""

        def tell(news: str) -> None:
            if self.watch is watch:  # an abandoned call can outlive the dialog
                self._told.emit(watch, news)

        def finish(outcome: Any) -> None:
            self.watch = None
            (self._fail if isinstance(outcome, BaseException) else then)(outcome)
            self.enable()

        self.abandon()
        self.watch = watch = Watch(tell)
        self._background = self._background or Background(self)
        self._background.run(lambda: call(watch), finish, finish)
        self.say(doing, "muted")
        self.enable()

    def abandon(self) -> None:
        if self.watch and self._background:
            self.watch.cancelled.set()
            self._background.abandon()
            self.watch = None
            self.say("")
            self.enable()

    def say(self, text: str, role: str = "") -> None:
        self.status.setText(text)
        set_role(self.status, role)

    def enable(self) -> None:
        """Called whenever a call starts or ends."""

    def done(self, result: int) -> None:
        self.abandon()
        if self._background:
            self._background.close()
            self._background = None
        super().done(result)

    def _show_progress(self, watch: Watch, news: str) -> None:
        if watch is self.watch:
            self.say(f"{news}…", "muted")

    def _fail(self, error: BaseException) -> None:
        expected = isinstance(error, ArchiveError | UnreadableScanError | ValueError | OSError)
        words = f"Unexpected {type(error).__name__}: {error}."
        self.say(str(error) if expected else f"{words} {log_crash(error)}", "error")
