"""The table of a batch: one row a scan."""

from collections.abc import Sequence
from pathlib import Path

from ad_viewer.analysis.batch.outputs import ON_REQUEST
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import RESEARCH_ONLY, accuracy, limits
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.spreadsheet import Row, write_csv, write_xlsx

DECIMALS = 6


def table_columns(manifest: Manifest, records: Sequence[Record]) -> list[str]:
    """The model's own columns, and those of any other model whose rows are there."""
    measures = sorted({key for record in records for key in record.get("measures", ())})
    chances = [f"p_{name}" for name in manifest.classes]
    chances += [f"{m.name}_p_{name}" for m in manifest.members for name in manifest.classes]
    others = {record["model"]: record for record in records if record["probabilities"]}
    chances += [column for record in others.values() for column in _chances(record)]
    return [
        *("scan", "status", "reason", "label"),
        *dict.fromkeys(chances),
        *("true_label", "inconclusive", "exploratory", "quality", "age", "age_used"),
        *(key + ending for key in measures for ending in ("", "_percentile")),
        *("warnings", "fusion", "model", *ON_REQUEST, "earlier"),
    ]


def _chances(record: Record) -> dict[str, float]:
    found = {f"p_{name}": value for name, value in (record["probabilities"] or {}).items()}
    for member, probabilities in (record["members"] or {}).items():
        found |= {f"{member}_p_{name}": value for name, value in probabilities.items()}
    return found


def table_row(record: Record) -> Row:
    numbers = _chances(record)
    for key, measure in record.get("measures", {}).items():
        numbers |= {key: measure["value"], f"{key}_percentile": measure["percentile"]}
    rounded = {key: round(value, DECIMALS) for key, value in numbers.items() if value is not None}
    return record | rounded | {"warnings": " ".join(record["warnings"])}


def result_notes(manifest: Manifest) -> list[str]:
    """What goes with every table that a person reads."""
    classes = ", ".join(manifest.class_titles.values())
    return [RESEARCH_ONLY, f"Classes: {classes}.", *limits(manifest), accuracy(manifest)]


def export_table(path: Path, manifest: Manifest, records: Sequence[Record]) -> None:
    """Write xlsx or CSV, as the suffix says."""
    columns, rows = table_columns(manifest, records), map(table_row, records)
    if path.suffix.lower() == ".xlsx":
        write_xlsx(path, columns, rows, result_notes(manifest))
    else:
        write_csv(path, columns, rows)
