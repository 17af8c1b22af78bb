"""CSV and xlsx tables in which a user's text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ad_viewer.runtime.files import atomic_path

Row = Mapping[str, Any]


def as_text(text: str) -> str:
    """Keep a spreadsheet from running a CSV cell as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in map(row.get, columns)]
            for row in chain([dict(zip(columns, columns, strict=True))], rows)
        )


def write_xlsx(path: Path, columns: Sequence[str], rows: Iterable[Row], notes: list[str]) -> None:
    """A sheet of results with a filter on each column, and a sheet of notes."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet, about = book.create_sheet("Results"), book.create_sheet("About")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # XML holds neither control characters nor the bytes of an undecodable file name.
        text = WriteOnlyCell(
            sheet, "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)
        )
        text.data_type = "s"  # openpyxl takes a leading = for a formula
        return text

    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A:{get_column_letter(len(columns))}"
    for index, name in enumerate(columns, start=1):
        width = 50 if name in ("scan", "reason", "warnings") else max(12, len(name) + 4)
        sheet.column_dimensions[get_column_letter(index)].width = width
    sheet.append([cell(name) for name in columns])
    for row in rows:
        sheet.append([cell(row.get(name)) for name in columns])
    for note in notes:
        about.append([cell(note)])
    with atomic_path(path) as scratch:
        book.save(scratch)
