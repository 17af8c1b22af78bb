"""A reader's work in the real window: two visits and their report, and the worklist."""

import csv
import re
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

from ad_viewer.analysis.findings import Findings
from ad_viewer.analysis.report import write_report
from ad_viewer.anatomy.volumes import BRAIN
from ad_viewer.cli.self_test.checking import require, shown_window, wait_for
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.resampling import Volume
from ad_viewer.runtime.files import SAMPLE_SCAN

# A word for each of these fonts: joined letters, the other direction, and both kinds of outline.
WORDS = {"Arabic": "ضمور", "Devanagari": "शोष", "Hangul": "위축", "Han": "萎缩"}
FINDINGS = Findings({"mta_left": 2}, " ".join(("Atrophy", *WORDS.values())))
STEADY = (BRAIN, "hippocampus_left", "hippocampus_right")


def check_two_visits(folder: Path) -> str:
    _write_moved_sample(folder / "earlier.nii")
    with shown_window() as window:
        analysis, comparison = window.session.analysis, window.session.comparison
        window.open_scan(SAMPLE_SCAN)
        wait_for(lambda: analysis.result or analysis.error)
        require(analysis.scored, analysis.error or "the sample scan was not scored")
        comparison.start(str(folder / "earlier.nii"))
        wait_for(lambda: not (comparison.busy or analysis.measuring))
        result, scan, change = analysis.result, window.session.view.scan, comparison.change
        if not (result and scan and change):
            raise RuntimeError(comparison.failure or analysis.error or "there is no change")
        require(not window.grab().isNull(), "the window cannot be drawn")
    require(result.standings, "there are no volumes")
    require(change.loss, "there is no map of loss")
    for key in STEADY:
        require(key in change.volumes, change.withheld.get(key, f"{key} was not compared"))
        row = change.volumes[key]
        require(not row.beyond_noise, f"a mere move changed {key} by {row.percent:.1f}%")

    write_report(result, scan, folder / "report.pdf", findings=FINDINGS, change=change)
    pdf = (folder / "report.pdf").read_bytes()
    pages = len(re.findall(rb"/Type /Page\b", pdf))
    require(pages == 2, f"the report has {pages} pages")
    for font in WORDS:
        require(f"-{font}-".encode() in pdf, f"the report has no {font} letters")
    largest = max(abs(change.volumes[key].percent) for key in STEADY)
    return f"a moved copy's brain and hippocampi differ by at most {largest:.2f}%"


def check_worklist(folder: Path) -> str:
    shutil.copy(SAMPLE_SCAN, folder)
    with shown_window() as window:
        window.rounds.add([str(folder)])
        wait_for(lambda: not window.rounds.dialog.chores.busy)
        _open_first_visit(window)
        window.session.findings.rate("mta_left", FINDINGS.ratings["mta_left"])
        window.session.findings.write(FINDINGS.impression)
    with shown_window() as window:
        _open_first_visit(window)
        require(window.session.findings.value == FINDINGS, "the findings were not kept")
        window.rounds.listing.worklist.export_csv(folder / "worklist.csv")
    with (folder / "worklist.csv").open(encoding="utf-8-sig", newline="") as file:
        exported = [(row["mta_left"], row["impression"]) for row in csv.DictReader(file)]
    require(exported == [("2", FINDINGS.impression)], "the export lacks the findings")
    return "findings saved, found by a new window and exported"


def _open_first_visit(window: MainWindow) -> None:
    window.rounds.listing.refresh()
    window.rounds.step(1)
    wait_for(lambda: not window.session.reading)
    require(window.record.row, window.rounds.listing.failure or "the worklist has no visit")


def _write_moved_sample(file: Path) -> None:
    """Turned and shifted, and so on other voxels, as a second scan of the same head would be."""
    scan, move = read_scan(SAMPLE_SCAN), np.eye(4)
    move[:3, :3] = Rotation.from_euler("xyz", (3, -2, 2), degrees=True).as_matrix()
    move[:3, 3] = 1.5, -2.5, 0.5
    head = Volume(scan.volume, scan.affine)
    nib.save(nib.Nifti1Image(head.moved(move).on(head.grid, 0), head.affine), file)
