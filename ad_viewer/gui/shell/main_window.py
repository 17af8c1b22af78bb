"""The window: it lays out the parts, and routes commands to them."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QSplitter, QStackedWidget

from ad_viewer.clinic.cache import is_fetched
from ad_viewer.gui.canvas.image_area import Images
from ad_viewer.gui.panels.findings_tab import FindingsTab
from ad_viewer.gui.panels.side_panel import SidePanel
from ad_viewer.gui.shell import help
from ad_viewer.gui.shell.commands import RATED, Actions, Handler
from ad_viewer.gui.shell.forgetting import forget_paths
from ad_viewer.gui.shell.opening import Pickers
from ad_viewer.gui.shell.preload import load_qt, preload
from ad_viewer.gui.shell.recent import Recent
from ad_viewer.gui.shell.rounds import Rounds
from ad_viewer.gui.shell.saving import Outputs
from ad_viewer.gui.shell.status_bar import StatusBar
from ad_viewer.gui.shell.welcome import Welcome
from ad_viewer.gui.state.analysis_state import Preset
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.captions import window_title
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import fit_screen, show_error
from ad_viewer.runtime.devices import cpu_forced, set_cpu_forced
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN

if TYPE_CHECKING:
    from ad_viewer.gui.archive.centre import ArchiveCentre
    from ad_viewer.gui.batch import BatchDialog
    from ad_viewer.gui.training import TrainingCentre

_ZOOM_STEP = 1.25
_SETTLE_MS = 50  # after the first paint, before the work that can wait


class MainWindow(QMainWindow):
    def __init__(self, model: Path = BUNDLED_MODEL) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.session = Session(model, self)
        self.chores = Background(self)
        self.recent = Recent()
        self.rounds = Rounds(self)
        self.record = self.rounds.record
        self.pickers = Pickers(self, self.session, self.record, self.recent)
        self._batches: dict[Path, BatchDialog] = {}
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._settle)
        self._settled = False

        self.welcome = Welcome(
            self.session, self.recent, lambda name: self.commands[name].trigger()
        )
        self.images, self.side = Images(self.session), SidePanel(self.session, self.record)
        self._splitter = QSplitter(childrenCollapsible=False)
        self._splitter.addWidget(self.images)
        self._splitter.addWidget(self.side)
        self._splitter.setStretchFactor(0, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._splitter)
        self.setCentralWidget(self._pages)
        self.status = StatusBar(self.session)
        self.setStatusBar(self.status)
        self.commands = Actions(
            self, self.session, self.record, self.images.slices, self._handlers()
        )
        self.recent_menu = QMenu("Open recent", self)
        self.recent_menu.aboutToShow.connect(self._list_recent)
        self.commands.menus["&File"].insertMenu(self.commands["sample"], self.recent_menu)

        self.side.age.returnPressed.connect(self.images.focus)
        self.session.changed.connect(self._follow_session)
        self.session.opened.connect(self._welcome_scan)
        self.session.identity_switched.connect(self._follow_identity)
        self.record.failed.connect(partial(show_error, self, "The worklist cannot be used"))
        self.commands["cpu_only"].setChecked(cpu_forced())
        self._restore_layout()
        self._show_title()

    @property
    def model_path(self) -> Path:
        return self.session.model

    def open_scan(self, source: str | Path) -> None:
        self.session.open(str(source))

    @cached_property
    def training(self) -> "TrainingCentre":
        from ad_viewer.gui.training import TrainingCentre

        centre = TrainingCentre(self)
        centre.model_chosen.connect(lambda path: self.session.use_model(Path(path)))
        return centre

    @cached_property
    def archive(self) -> "ArchiveCentre":
        from ad_viewer.gui.archive.centre import ArchiveCentre

        centre = ArchiveCentre(self)
        centre.hide_identity(self.session.identity_hidden)
        centre.fetched.connect(self.open_scan)
        centre.earlier_fetched.connect(self.pickers.offer_fetched)
        centre.gathered.connect(self.rounds.add)
        return centre

    def _handlers(self) -> dict[str, Handler]:
        outputs = Outputs(self, self.session, self.record, self.chores)
        return {
            "open": self.pickers.open_file,
            "open_folder": self.pickers.open_folder,
            "compare": self.pickers.earlier_visit,
            "series": self.pickers.other_series,
            "worklist": self.rounds.show,
            "next_visit": partial(self.rounds.step, 1),
            "previous_visit": partial(self.rounds.step, -1),
            "done": self.record.toggle_done,
            **{name: partial(self._rate, *keys) for name, keys in RATED.items()},
            "key_image": self._keep_image,
            "escape": self._escape,
            "sample": partial(self.open_scan, SAMPLE_SCAN),
            "report": lambda: outputs.save_report(self.commands["name_patient"].isChecked()),
            "name_patient": lambda: None,  # the report reads its tick
            "screenshot": outputs.save_screenshot,
            "save_heatmap": outputs.save_heatmap,
            "save_labels": outputs.save_labels,
            "save_dicom": outputs.save_dicom,
            "forget": self._forget,
            "search": lambda: self.archive.search(),
            "earlier": self._find_other_studies,
            "send": lambda: outputs.with_volumes(self.archive.send),
            "set_up_archive": lambda: self.archive.set_up(),
            "quit": self.close,
            "zoom_in": partial(self.images.zoom, _ZOOM_STEP),
            "zoom_out": partial(self.images.zoom, 1 / _ZOOM_STEP),
            "batch": self._open_batch,
            "train": lambda: self.training.open_wizard(),
            "jobs": lambda: self.training.show_jobs(),
            "cpu_only": self._switch_device,
            "library": lambda: self.training.open_library(),
            "shortcuts": partial(help.show_shortcuts, self),
            "model_card": lambda: help.show_model_card(self, self.model_path),
            "about": lambda: help.show_about(self, self.model_path),
        }

    def _rate(self, *scales: str) -> None:
        """Of two sides, the first that has no rating yet."""
        tab, ratings = self.side.show_tab("Findings"), self.session.findings.value.ratings
        cast(FindingsTab, tab).ratings.go_to(min(scales, key=ratings.__contains__))
        self.images.focus()

    def _keep_image(self) -> None:
        for image in self.images.key_images():
            self.session.findings.add_key_image(image)
        self.status.showMessage("Kept as a key image, for the report.", 3000)

    def _escape(self) -> None:
        self.session.view.set_options(tool=None, flickered=False)
        self.images.focus()

    def _switch_device(self) -> None:
        try:
            set_cpu_forced(self.commands["cpu_only"].isChecked())
        except OSError as error:
            show_error(self, "The setting was not saved", str(error))
        self.commands["cpu_only"].setChecked(cpu_forced())

    def _follow_session(self) -> None:
        session = self.session
        viewing = session.reading or session.view.scan is not None
        self._pages.setCurrentWidget(self._splitter if viewing else self.welcome)
        self._show_title()
        if not (self._settled or session.reading):
            self._settling.start()

    def _welcome_scan(self) -> None:
        self.commands["name_patient"].setChecked(False)  # asked for one patient, not for all
        self.recent.add(self.session.source or "")
        self.images.focus()

    def _list_recent(self) -> None:
        self.recent.fill(self.recent_menu, self.session.identity_hidden, self.open_scan)

    def _show_title(self) -> None:
        scan, source, title = self.session.view.scan, self.session.source, "AD Viewer"
        if scan and source:
            title = window_title(scan.patient, scan.study, source, self.session.identity_hidden)
        self.setWindowTitle(title)

    def _follow_identity(self) -> None:
        self._show_title()
        self.status.clearMessage()  # it may give a path
        hidden = self.session.identity_hidden
        self.archive.hide_identity(hidden)
        self.training.hide_identity(hidden)
        for dialog in self._batches.values():
            dialog.hide_identity(hidden)

    def _find_other_studies(self) -> None:
        if scan := self.session.view.scan:
            self.archive.search(scan.patient.id)

    def _forget(self) -> None:
        if self.session.source and is_fetched(self.session.source):
            self.session.close_scan()  # its files are about to go
        for model, dialog in list(self._batches.items()):
            dialog.form.forget()
            if not dialog.runner.running and dialog.close():
                self._batches.pop(model).deleteLater()
        self.training.forget()
        faults = []
        for forget in (forget_paths, self.archive.forget):
            try:
                forget()
            except OSError as error:
                faults.append(f"{error}.")
        self.session.dismiss_failure()  # the welcome page follows
        if faults:
            show_error(self, "Not all was forgotten", " ".join(faults))
        else:
            done = "Recent paths and fetched studies are forgotten. The worklist is kept."
            self.status.showMessage(done, 6000)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._settled:
            self._settling.start()

    def _settle(self) -> None:
        """Get ready for what comes next, once the first image is up."""
        if self._settled or self.session.reading:
            return
        self._settled = True
        if self.session.source is None:
            self.session.use_model(self.model_path)  # the worker warms up while the user chooses
        load_qt()
        self.chores.run(
            preload,
            lambda _: self.training,  # it looks for jobs that outlived the last window
            lambda error: show_error(self, "A part of the app is missing", str(error)),
        )

    def _open_batch(self) -> None:
        """One dialog a model, kept so that its results are there on coming back."""
        from ad_viewer.gui.batch import BatchDialog

        if self.model_path not in self._batches:
            self._batches[self.model_path] = BatchDialog(self.model_path, self)
            self._batches[self.model_path].open_requested.connect(self._open_from_batch)
            self._batches[self.model_path].hide_identity(self.session.identity_hidden)
        self._batches[self.model_path].show()
        self._batches[self.model_path].raise_()

    def _open_from_batch(self, source: str, model: str, preset: Preset) -> None:
        self.session.open(source, preset, Path(model))
        self.raise_()
        self.activateWindow()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_scan(next(u.toLocalFile() for u in event.mimeData().urls() if u.isLocalFile()))
        event.setDropAction(Qt.DropAction.CopyAction)  # a move would have the source deleted
        event.accept()

    def _restore_layout(self) -> None:
        settings = open_settings()
        fit_screen(self, 1500, 900)
        self._splitter.setSizes([1000, 380])
        self.restoreGeometry(cast(QByteArray, settings.value("window/geometry", QByteArray())))
        self._splitter.restoreState(
            cast(QByteArray, settings.value("window/splitter", QByteArray()))
        )
        layout = settings.value("view/layout")
        self.session.view.set_options(
            layout=layout if layout in ("single", "lightbox") else "planes",
            radiological=settings.value("view/radiological", True, bool),
            crosshair=settings.value("view/crosshair", True, bool),
        )

    def closeEvent(self, event: QCloseEvent) -> None:
        batches_closed = all(dialog.close() for dialog in self._batches.values())
        if not batches_closed or ("training" in vars(self) and not self.training.confirm_close()):
            event.ignore()
            return
        settings, view = open_settings(), self.session.view
        settings.setValue("window/geometry", self.saveGeometry())
        if self._splitter.isVisible():
            settings.setValue("window/splitter", self._splitter.saveState())
        for name in ("layout", "radiological", "crosshair"):
            settings.setValue(f"view/{name}", getattr(view, name))
        self._settled = True
        if "archive" in vars(self):
            self.archive.close()
        self.rounds.close()
        self.pickers.search.stop()
        self.session.close()
        self.chores.close()
