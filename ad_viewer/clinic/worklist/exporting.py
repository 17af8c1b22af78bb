"""The worklist as a table: one row a visit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ad_viewer.analysis.batch.table import DECIMALS, IDENTITY, identity_cells
from ad_viewer.analysis.findings import SCALES, Findings
from ad_viewer.clinic.worklist.rows import Listed
from ad_viewer.runtime.spreadsheet import write_csv

_RESULT = ("status", "reason", "label", "inconclusive", "p_disease", "model", "warnings")


def write_table(path: Path, visits: Sequence[tuple[Listed, Findings]], identity: bool) -> None:
    """Without `identity` a patient is a number that holds for this table alone, and there is no
    path, accession number or series description, since each may give them away."""
    numbers: dict[str, int] = {}
    rows = []
    for row, findings in visits:
        number = numbers.setdefault(row.patient_key, len(numbers) + 1)
        rows.append({"patient": number} | _cells(row, findings))
    volumes = dict.fromkeys(name for row in rows for name in row if name.endswith("_ml"))
    columns = [
        "patient",
        *((*IDENTITY, "accession", "series_description", "scan") if identity else ()),
        *("study_date", "age", "sex", "state", *SCALES, "impression", "measurements"),
        *(*_RESULT, "hippocampus_lowest_percentile", *volumes),
    ]
    write_csv(path, columns, rows)


def _cells(row: Listed, findings: Findings) -> dict[str, Any]:
    measured = (f"{each.title} {each.text}" for each in findings.measurements if each.complete)
    cells = identity_cells(row.patient) | findings.ratings
    cells |= {
        "accession": row.study.accession,
        "series_description": row.study.series_description,
        "scan": row.source,
        "study_date": row.study.date,
        "age": row.age,
        "sex": row.sex,
        "state": row.state,
        "impression": findings.impression,
        "measurements": "; ".join(measured),
    }
    if result := row.result:
        chance = result.probability
        cells |= vars(result) | {f"{key}_ml": value for key, value in result.volumes.items()}
        cells |= {
            "inconclusive": result.inconclusive if result.label else None,
            "p_disease": None if chance is None else round(chance, DECIMALS),
            "warnings": " ".join(result.warnings),
            "hippocampus_lowest_percentile": result.percentile,
        }
    return cells
