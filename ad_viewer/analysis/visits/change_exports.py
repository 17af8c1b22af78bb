"""A Change as JSON and CSV, and its map of loss as NIfTI."""

from pathlib import Path

from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.visit import Visit
from ad_viewer.analysis.visits.change import Change, LossMap
from ad_viewer.analysis.visits.change_wording import verdict
from ad_viewer.imaging.formats.overlay import write_overlay
from ad_viewer.imaging.resampling import Volume
from ad_viewer.imaging.scan import Scan
from ad_viewer.runtime.spreadsheet import write_csv

_COLUMNS = (
    *("structure", "percent", "percent_per_year", "beyond_noise", "noise", "usual_per_year"),
    *("verdict", "withheld"),
)


def change_record(change: Change) -> Record:
    """The line of `--compare --json`. A structure without a change is in `withheld` alone."""
    return {
        "status": change.status,
        "reason": change.reason,
        "years": _rounded(change.years),
        "change": {key: _row(change, key) for key in change.volumes},
        "withheld": change.withheld,
        "notes": list(change.notes),
        "earlier": _visit(change.earlier),
        "later": _visit(change.later),
    }


def save_change_table(change: Change, path: Path) -> None:
    rows = [{"structure": key} | _row(change, key) for key in change.volumes]
    rows += [{"structure": key, "withheld": why} for key, why in change.withheld.items()]
    write_csv(path, _COLUMNS, rows)


def save_loss_map(loss: LossMap, later: Scan, path: Path) -> None:
    """Float32 percent on the later scan's own grid, 0 where nothing surely changed."""
    values = Volume(loss.percent, loss.affine).on(later.stored, outside=0)
    description = "AD Viewer: percent change of tissue, negative where lost. Research use only."
    write_overlay(values, later.stored, path, description)


def _row(change: Change, key: str) -> Record:
    row = change.volumes[key]
    return {
        "percent": _rounded(row.percent),
        "percent_per_year": _rounded(change.per_year(key)),
        "beyond_noise": row.beyond_noise,
        "noise": _rounded(row.noise),
        "usual_per_year": _rounded(row.usual_per_year),
        "verdict": verdict(change, key).text,
    }


def _visit(visit: Visit) -> Record:
    return {
        "scan": visit.source,
        "study_date": visit.study.date.isoformat() if visit.study.date else None,
        "quality": visit.quality.grade if visit.quality else None,
        "warnings": list(visit.warnings),
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3) + 0.0  # the sum drops a zero's sign
