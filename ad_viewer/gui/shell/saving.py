"""Saving the report, the heatmap, the label map and a screenshot."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QMainWindow

from ad_viewer.analysis.report.volume_wording import MEASURING, no_volumes
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import show_error
from ad_viewer.runtime.files import atomic_path

_FOLDER = "folders/outputs"


def _write_image(image: QImage, path: Path) -> None:
    with atomic_path(path) as scratch:
        if not image.save(str(scratch)):
            raise OSError("The picture could not be written.")


class Outputs(QObject):
    """Each output holds what was on show when it was asked for, whatever happens next."""

    def __init__(self, window: QMainWindow, session: Session, chores: Background) -> None:
        super().__init__(window)
        self._window, self._session, self._chores = window, session, chores

    def save_report(self, show_patient: bool) -> None:
        self._when_measured(partial(self._save_report, show_patient))

    def save_labels(self) -> None:
        self._when_measured(self._save_labels)

    def _when_measured(self, save: Callable[[], None]) -> None:
        if self._session.analysis.measuring:
            self._window.statusBar().showMessage(f"{MEASURING} Saving follows.", 3000)
        self._session.analysis.when_measured(save)

    def _save_labels(self) -> None:
        result, scan = self._session.analysis.result, self._session.view.scan
        if result and (why := no_volumes(result)):
            show_error(self._window, "Not saved", f"There is no label map. {why}")
        elif result and scan:

            def write(path: Path) -> None:
                from ad_viewer.analysis.exports import save_segmentation

                save_segmentation(result, scan, path)

            self._ask("labels", (".nii.gz", ".nii"), write)

    def _save_report(self, show_patient: bool) -> None:
        result, scan = self._session.analysis.result, self._session.view.scan
        if result and scan:

            def write(path: Path) -> None:
                from ad_viewer.analysis.report import write_report

                write_report(result, scan, path, show_patient)

            self._ask("report", (".pdf",), write)

    def save_heatmap(self) -> None:
        overlay, scan = self._session.overlay, self._session.view.scan
        heatmap = overlay.heatmap
        if heatmap and scan:

            def write(path: Path) -> None:
                from ad_viewer.analysis.exports import save_heatmap

                save_heatmap(heatmap, scan, path)

            self._ask("heatmap", (".nii.gz", ".nii"), write)

    def save_screenshot(self) -> None:
        self._ask("screenshot", (".png",), partial(_write_image, self._window.grab().toImage()))

    def _ask(self, what: str, suffixes: tuple[str, ...], write: Callable[[Path], None]) -> None:
        folder = str(open_settings().value(_FOLDER, str(Path.home())))
        patterns = " ".join(f"*{suffix}" for suffix in suffixes)
        dialog = QFileDialog(
            self._window, f"Save the {what}", folder, f"{what.title()} ({patterns})"
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffixes[0])
        dialog.selectFile(f"{what}{suffixes[0]}")  # a scan's own name may be a patient's
        dialog.fileSelected.connect(lambda name: self._save(Path(name), suffixes, write))
        dialog.open()

    def _save(self, path: Path, suffixes: tuple[str, ...], write: Callable[[Path], None]) -> None:
        source = Path(self._session.source or "")
        if not path.name.lower().endswith(suffixes):
            self._report_failure(path, ValueError(f"Its name must end in {' or '.join(suffixes)}."))
        elif path.exists() and source.exists() and path.samefile(source):
            self._report_failure(path, ValueError("That file is the scan itself."))
        else:
            open_settings().setValue(_FOLDER, str(path.parent))
            self._window.statusBar().showMessage(f"Saving {path.name}…")
            self._chores.run(
                partial(write, path),
                lambda _: self._window.statusBar().showMessage(f"Saved {path}", 6000),
                partial(self._report_failure, path),
            )

    def _report_failure(self, path: Path, error: BaseException) -> None:
        cause = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else error
        self._window.statusBar().clearMessage()
        show_error(self._window, "Not saved", f"{path.name} was not saved. {cause}")
