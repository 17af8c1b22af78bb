"""The next scan of the worklist, read and analysed while the reader is still at this one."""

from pathlib import Path

from PySide6.QtCore import QObject

from ad_viewer.analysis.requests import Ahead, Aside, Open
from ad_viewer.gui.state.analysis_state import AnalysisState, HeadStart
from ad_viewer.gui.state.loader import Loaded, Loader


class LookAhead(QObject):
    def __init__(self, analysis: AnalysisState) -> None:
        super().__init__(analysis)
        self._analysis = analysis
        self.loader = Loader(self, self._take_scan, lambda _: None)  # opening it will say why
        self._wanted: tuple[Path, str] | None = None  # a model and a source
        self._loaded: Loaded | None = None
        self._start: HeadStart | None = None
        analysis.worker.replied_aside.connect(self._take_reply)
        analysis.restarted.connect(self.drop)  # the worker has let its copy go

    @property
    def ready(self) -> bool:
        return bool(self._start and self._start.result)

    def prepare(self, model: Path, source: str | None) -> None:
        if (wanted := (model, source) if source else None) != self._wanted:
            self.drop()
            self._wanted = wanted
            if source:
                self.loader.load(source)

    def take(self, model: Path, source: str) -> tuple[Loaded, HeadStart] | None:
        """What there is of this scan. Whichever scan is asked for, nothing is held afterwards."""
        wanted, loaded, start = self._wanted, self._loaded, self._start
        self.drop()
        return (loaded, start) if loaded and start and wanted == (model, source) else None

    def drop(self) -> None:
        self.loader.abandon()
        self._wanted = self._loaded = self._start = None

    def _take_scan(self, loaded: Loaded) -> None:
        assert self._wanted
        worker = self._analysis.worker
        self._loaded = loaded
        self._start = HeadStart(Open(self._wanted[0], loaded.source, next(worker.readings)))
        worker.send(Ahead(self._start.request))

    def _take_reply(self, reply: Aside) -> None:
        from ad_viewer.analysis.result import Result

        start = self._start
        if start and reply.request == Ahead(start.request):
            done = reply.outcome
            self._start = HeadStart(start.request, done) if isinstance(done, Result) else None
