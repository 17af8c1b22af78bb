"""The table of a batch: one row a scan."""

from collections.abc import Sequence
from pathlib import Path

from ad_viewer.analysis.batch.outputs import ON_REQUEST
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import RESEARCH_ONLY, accuracy, limits
from ad_viewer.anatomy.volumes import INTRACRANIAL
from ad_viewer.imaging.identity import Patient
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.spreadsheet import Row, write_csv, write_xlsx

DECIMALS = 6
IDENTITY = ("patient_name", "patient_id", "birth_date")
_HEADINGS = (
    "true_label is from your label table, and predicted_label is the model's answer. "
    "p_CLASS is the fused probability, and MEMBER_p_CLASS that of one member."
)
_UNIT_ENDINGS = {"mL": "_ml", "%": "_percent"}


def table_columns(manifest: Manifest, records: Sequence[Record]) -> list[str]:
    """The model's own columns, and those of any other model whose rows are there."""
    measures = dict.fromkeys(column for record in records for column in _measures(record))
    chances = [f"p_{name}" for name in manifest.classes]
    chances += [f"{m.name}_p_{name}" for m in manifest.members for name in manifest.classes]
    others = {record["model"]: record for record in records if record["probabilities"]}
    chances += [column for record in others.values() for column in _chances(record)]
    return [
        *("scan", "status", "reason", "label"),
        *dict.fromkeys(chances),
        *("true_label", "subject", "inconclusive", "exploratory", "confounded_by"),
        *("quality", "age", "age_used", "sex"),
        *("study_date", "series_number", "series_description"),
        *(IDENTITY if any(IDENTITY[0] in record for record in records) else ()),
        *("findings", *measures, "withheld", "measures_note"),
        *("warnings", "fusion", "model", *ON_REQUEST, "earlier"),
    ]


def _chances(record: Record) -> dict[str, float]:
    found = {f"p_{name}": value for name, value in (record["probabilities"] or {}).items()}
    for member, probabilities in (record["members"] or {}).items():
        found |= {f"{member}_p_{name}": value for name, value in probabilities.items()}
    return found


def _measures(record: Record) -> dict[str, float | None]:
    """A ratio has no norm, and so no column for a percentile."""
    found = {}
    for key, measure in record.get("measures", {}).items():
        found[key + _UNIT_ENDINGS.get(measure["unit"], "")] = measure["value"]
        if measure["unit"] != "%" and key != INTRACRANIAL:
            found[f"{key}_percentile"] = measure["percentile"]
    return found


def table_row(record: Record) -> Row:
    numbers = _chances(record) | _measures(record)
    rounded = {key: round(value, DECIMALS) for key, value in numbers.items() if value is not None}
    lists = {key: " ".join(record.get(key, ())) for key in ("warnings", "confounded_by")}
    return record | rounded | lists


def identity_cells(patient: Patient) -> Record:
    born = patient.birth_date.isoformat() if patient.birth_date else None
    return dict(zip(IDENTITY, (patient.name or None, patient.id or None, born), strict=True))


def result_notes(manifest: Manifest) -> list[str]:
    """What goes with every table that a person reads."""
    classes = ", ".join(manifest.class_titles.values())
    return [RESEARCH_ONLY, f"Classes: {classes}.", *limits(manifest), accuracy(manifest)]


def export_table(path: Path, manifest: Manifest, records: Sequence[Record]) -> None:
    """Write xlsx or CSV, as the suffix says."""
    columns, rows = table_columns(manifest, records), map(table_row, records)
    if path.suffix.lower() == ".xlsx":
        # For people, who take a bare "label" for the truth. Programs rely on the CSV's name.
        columns.remove("true_label")
        place = columns.index("label")
        columns[place : place + 1] = "true_label", "predicted_label"
        named = ({**row, "predicted_label": row["label"]} for row in rows)
        write_xlsx(path, columns, named, [*result_notes(manifest), _HEADINGS])
    else:
        write_csv(path, columns, rows)
