"""Saving the report, the heatmap, the label map, DICOM and a screenshot."""

from collections.abc import Callable
from functools import partial
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QMainWindow

from ad_viewer.analysis.report import report_name, write_report
from ad_viewer.analysis.report.volume_wording import MEASURING, no_volumes
from ad_viewer.gui.state.background import Background
from ad_viewer.gui.state.reading.record import Record
from ad_viewer.gui.state.session import Session
from ad_viewer.gui.state.settings import open_settings
from ad_viewer.gui.widgets.controls import show_error
from ad_viewer.imaging.scan import Scan
from ad_viewer.runtime.files import atomic_path

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result

_FOLDER = "folders/outputs"
_DICOM_FOLDER = "ad-viewer-dicom"


def _write_image(image: QImage, path: Path) -> None:
    with atomic_path(path) as scratch:
        if not image.save(str(scratch)):
            raise OSError("The picture could not be written.")


class Outputs(QObject):
    """Each output holds what was on show when it was asked for, whatever happens next."""

    def __init__(
        self, window: QMainWindow, session: Session, record: Record, chores: Background
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._record, self._chores = window, session, record, chores
        self._waiting: Callable[[], None] | None = None
        session.leaving.connect(self._stop_waiting)
        session.analysis.restarted.connect(self._stop_waiting)
        session.analysis.changed.connect(self._go_on)
        session.comparison.changed.connect(self._go_on)

    @property
    def _reading(self) -> dict[str, Any]:
        """What a report holds beyond the result."""
        findings, change = self._session.findings.value, self._session.comparison.change
        return {"findings": findings, "change": change, "history": tuple(self._record.history)}

    def save_report(self, show_patient: bool) -> None:
        self._when_measured(partial(self._save_report, show_patient))

    def save_labels(self) -> None:
        self._when_measured(self._save_labels)

    def save_dicom(self) -> None:
        self.with_volumes(self._save_dicom)

    def with_volumes(self, use: Callable[..., object]) -> None:
        """For what may reach an archive, where a result cannot be taken back or completed."""

        def go_on() -> None:
            result, scan = self._session.analysis.result, self._session.view.scan
            if result and scan and result.visit.anatomy:
                use(result, scan, **self._reading)
            else:
                why = "The analysis stopped before the volumes were measured. Press Try again."
                show_error(self._window, "The results are not complete", why)

        self._when_measured(go_on)

    def _save_dicom(self, result: "Result", scan: Scan, **reading: Any) -> None:
        def write(folder: Path) -> None:
            from ad_viewer.analysis.dicom.writing import write_dicom

            write_dicom(result, scan, folder, **reading)

        def write_under(parent: str) -> None:
            names = (f"{_DICOM_FOLDER}-{n}" if n > 1 else _DICOM_FOLDER for n in count(1))
            places = (Path(parent, name) for name in names)
            self._write(next(place for place in places if not lexists(place)), write)

        dialog = self._dialog("Choose where to make a folder of DICOM results")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(write_under)
        dialog.open()

    def _when_measured(self, save: Callable[[], None]) -> None:
        """Once the volumes and any change have come or failed to; never, for another analysis."""
        self._waiting = save
        self._go_on()
        if self._waiting is not None:
            self._window.statusBar().showMessage(f"{MEASURING} The rest follows.", 3000)

    def _go_on(self) -> None:
        session, save = self._session, self._waiting
        if save and not (session.analysis.measuring or session.comparison.busy):
            self._waiting = None
            save()

    def _stop_waiting(self) -> None:
        self._waiting = None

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
            write = partial(write_report, result, scan, show_patient=show_patient, **self._reading)
            self._ask("report", (".pdf",), write, report_name(result))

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

    def _dialog(self, title: str, kinds: str = "") -> QFileDialog:
        folder = str(open_settings().value(_FOLDER, str(Path.home())))
        dialog = QFileDialog(self._window, title, folder, kinds)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return dialog

    def _ask(
        self, what: str, suffixes: tuple[str, ...], write: Callable[[Path], None], name: str = ""
    ) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in suffixes)
        dialog = self._dialog(f"Save the {what}", f"{what.title()} ({patterns})")
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(suffixes[0])
        dialog.selectFile(name or f"{what}{suffixes[0]}")  # a scan's own name may be a patient's
        dialog.fileSelected.connect(lambda name: self._save(Path(name), suffixes, write))
        dialog.open()

    def _save(self, path: Path, suffixes: tuple[str, ...], write: Callable[[Path], None]) -> None:
        source = Path(self._session.source or "")
        if not path.name.lower().endswith(suffixes):
            self._report_failure(path, ValueError(f"Its name must end in {' or '.join(suffixes)}."))
        elif path.exists() and source.exists() and path.samefile(source):
            self._report_failure(path, ValueError("That file is the scan itself."))
        else:
            self._write(path, write)

    def _write(self, path: Path, write: Callable[[Path], None]) -> None:
        status = self._window.statusBar()
        open_settings().setValue(_FOLDER, str(path.parent))
        status.showMessage("Saving…")
        self._chores.run(
            partial(write, path),
            lambda _: status.showMessage(
                "Saved." if self._session.identity_hidden else f"Saved {path}", 6000
            ),
            partial(self._report_failure, path),
        )

    def _report_failure(self, path: Path, error: BaseException) -> None:
        cause = f"{error.strerror}." if isinstance(error, OSError) and error.strerror else error
        self._window.statusBar().clearMessage()
        name = "It" if self._session.identity_hidden else path.name
        show_error(self._window, "Not saved", f"{name} was not saved. {cause}")
