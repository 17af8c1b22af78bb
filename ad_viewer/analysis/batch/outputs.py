"""The kinds of file that a batch writes for a scan.

The command line, the dialog, the table and the journal all read this one list. `--help` does too,
so each writer imports its libraries itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result
    from ad_viewer.imaging.scan import Scan


@dataclass(frozen=True)
class Output:
    folder: str
    ending: str
    applies: Callable[[Result], bool]
    write: Callable[[Result, Scan, Path], None]
    flag: str = ""  # the option that asks for it; without one, every output folder gets it
    title: str = ""  # in the dialog and in `--help`


def _heatmap(result: Result, scan: Scan, path: Path) -> None:
    from ad_viewer.analysis.exports import save_heatmap

    save_heatmap(result.heatmap(), scan, path)


def _has_outlines(result: Result) -> bool:
    from ad_viewer.analysis.exports import outlines_of

    return outlines_of(result) is not None


def _segmentation(result: Result, scan: Scan, path: Path) -> None:
    from ad_viewer.analysis.exports import save_segmentation

    save_segmentation(result, scan, path)


def _report(result: Result, scan: Scan, path: Path) -> None:
    from ad_viewer.analysis.report import write_report

    write_report(result, scan, path)


def _from_dicom(result: Result) -> bool:
    from ad_viewer.imaging.finding.discovery import is_dicom

    return is_dicom(result.scan)


def _dicom(result: Result, scan: Scan, path: Path) -> None:
    from ad_viewer.analysis.dicom.writing import write_dicom

    write_dicom(result, scan, path)


def _alignment(result: Result, scan: Scan, path: Path) -> None:
    from ad_viewer.analysis.batch.thumbnail import save_thumbnail

    assert result.to_mni is not None
    save_thumbnail(scan, result.to_mni, path)


# By the record's key for the file's path.
OUTPUTS = {
    "heatmap": Output(
        "heatmaps",
        "_heatmap.nii.gz",
        lambda result: result.status == "scored",
        _heatmap,
        flag="heatmaps",
        title="Save heatmaps (NIfTI)",
    ),
    "segmentation": Output(
        "segmentations",
        "_segmentation.nii.gz",
        _has_outlines,
        _segmentation,
        flag="segmentation",
        title="Save outlines (NIfTI)",
    ),
    "report": Output(
        "reports", "_report.pdf", lambda _: True, _report, flag="report", title="Save reports (PDF)"
    ),
    "dicom": Output(  # a folder of files
        "dicom", "_dicom", _from_dicom, _dicom, flag="dicom", title="Save results as DICOM"
    ),
    "alignment": Output(
        "alignment", "_alignment.png", lambda result: result.to_mni is not None, _alignment
    ),
}
ON_REQUEST = {kind: output for kind, output in OUTPUTS.items() if output.flag}
