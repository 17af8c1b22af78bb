"""Label tables as people save them: CSV, TSV or xlsx, with any title rows above the header."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

MAX_MEGABYTES = 200
HEADER_SEARCH_ROWS = 100
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "\N{EM DASH}", ".", "?"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\x1a"))

Lines = list[tuple[int, list[str]]]


class TableError(Exception):
    """The table cannot be read. The message names the cause."""


class SheetError(TableError):
    """It is unclear which sheet of a workbook is meant."""

    def __init__(self, message: str, sheets: Sequence[str]) -> None:
        super().__init__(f"{message}: {', '.join(sheets)}.")
        self.sheets = tuple(sheets)


@dataclass(frozen=True)
class Row:
    line: int  # as an editor or a spreadsheet numbers it
    cells: dict[str, str]
    file: str = ""  # where the table lies in several
    inherited: frozenset[str] = frozenset()  # columns that are of the person, not of this visit

    @property
    def place(self) -> str:
        return f"{self.file} line {self.line}".lstrip()


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    repeated: frozenset[str]  # names shared by several columns that disagree
    sheets: tuple[str, ...] = ()  # of a workbook
    sheet: str = ""  # the one that was read


def name_key(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column of that name; failing that, one that differs in case or punctuation only."""
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return name if name in alike else next(iter(alike), None)


def parse_number(text: str) -> float | None:
    """A number written with a decimal point or a decimal comma; None for anything else."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING or bool(_SPREADSHEET_ERROR.fullmatch(text))


def tidy(text: str) -> str:
    """Text without stray spaces and invisible marks, with accents composed one way."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def read_table(
    path: Path,
    expected: Iterable[str],
    sheet: str | None = None,
    suits: Callable[[list[str]], bool] = lambda header: False,
) -> Table:
    """Read every cell as text. The header is the early row with the most `expected` names.

    Without `sheet`, a workbook must have just one whose header `suits`, or else fits best.
    """
    keys = {name_key(name) for name in expected}
    try:
        _check_size(path.stat().st_size)
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise TableError(f"{path.suffix} files are not read; save it as xlsx or CSV")
        if zipfile.is_zipfile(path):
            lines, sheets, used = _workbook(path, keys, sheet, suits)
        else:
            lines, sheets, used = _delimited(path, keys), (), ""
        if not lines:
            raise TableError("it is empty")
        table = _tabulate(lines[_find_header(lines, keys)[1] :])
        return replace(table, sheets=sheets, sheet=used)
    except SheetError:
        raise
    except OSError as error:
        raise TableError(f"Cannot read {path.name}: {error.strerror}.") from error
    except TableError as error:
        raise TableError(f"Cannot read {path.name}: {error}.") from error


def _check_size(size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise TableError(f"it holds more than the limit of {MAX_MEGABYTES} MB")


def _find_header(lines: Lines, keys: set[str]) -> tuple[tuple[int, int], int]:
    """How well the best early row fits as the header (known names, then width), and its index."""
    fits = [
        (len(keys & set(map(name_key, cells))), sum(map(bool, cells)))
        for _, cells in lines[:HEADER_SEARCH_ROWS]
    ] or [(0, 0)]
    best = max(fits, key=lambda fit: (fit[0], 0 if fit[0] > 1 else fit[1]))
    return best, fits.index(best)


def _filled(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[tuple[int, list[str]]]:
    for line, raw in rows:
        if any(cells := [tidy(cell) for cell in raw]):
            yield line, cells


def _split(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            # An unclosed quote swallows the rows below it, which a note with a line break does not.
            if strict and any(
                part.count(delimiter) >= max(len(cells) - 1, 1)
                for cell in cells
                for part in cell.split("\n")[1:]
            ):
                raise csv.Error("a quotation mark is never closed")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"line {start} is malformed ({error})") from error


def _delimited(path: Path, keys: set[str]) -> Lines:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise TableError("it is not a text table; save it as CSV UTF-8 or xlsx")

    def fit(delimiter: str) -> tuple[int, int]:
        early = islice(_filled(_split(text, delimiter, strict=False)), HEADER_SEARCH_ROWS)
        return _find_header(list(early), keys)[0]

    return list(_filled(_split(text, max(",;\t|", key=fit), strict=True)))


def _workbook(
    path: Path, keys: set[str], wanted: str | None, suits: Callable[[list[str]], bool]
) -> tuple[Lines, tuple[str, ...], str]:
    """One sheet's lines, the names of all that are visible, and its own."""
    import openpyxl

    def lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
        sheet.reset_dimensions()  # some programs record a wrong size
        return _filled(enumerate(([_shown(cell) for cell in row] for row in sheet.rows), start=1))

    def fit(sheet: Any) -> float:
        early = list(islice(lines(sheet), HEADER_SEARCH_ROWS))
        (known, _), index = _find_header(early, keys)
        if len(early) < index + 2:  # no row below the header
            return -1
        return math.inf if suits(early[index][1]) else known

    def choose(sheets: dict[str, Any]) -> str:
        if wanted:
            if found := find_column(sheets, wanted):
                return found
            raise SheetError(f"{path.name} has no sheet {wanted}. It has", list(sheets))
        fits = {name: fit(sheet) for name, sheet in sheets.items()}
        most = max(fits.values())
        best = [name for name in sheets if fits[name] == most]
        if len(best) > 1 and most >= 0:
            raise SheetError(f"Several sheets of {path.name} could hold the labels", best)
        return best[0]

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            visible = {s.title: s for s in book.worksheets if s.sheet_state == "visible"}
            name = choose(visible)
            return list(lines(visible[name])), tuple(visible), name
    except (KeyError, ValueError, SyntaxError, zipfile.BadZipFile) as error:
        raise TableError(f"it is not a readable xlsx workbook ({error})") from error


def _shown(cell: Any) -> str:
    """A cell as its owner sees it: the number 7 under the format 000 is the ID 007."""
    if isinstance(cell.value, int | float) and not isinstance(cell.value, bool):
        if re.fullmatch("0+", cell.number_format or "") and cell.value == int(cell.value):
            return str(int(cell.value)).zfill(len(cell.number_format))
        return f"{cell.value:.15g}"
    return "" if cell.value is None else str(cell.value)


def _tabulate(lines: Lines) -> Table:
    header = lines[0][1]
    header_keys = list(map(name_key, header))
    rows, repeated = [], set()
    for line, cells in lines[1:]:
        if cells[0].startswith("#") and not cells[0][1:2].isalnum():
            continue
        if name_key(cells[0]) == header_keys[0] and list(map(name_key, cells)) == header_keys:
            continue  # the header again, where two tables were joined
        if any(cells[len(header) :]):
            raise TableError(
                f"line {line} has {len(cells)} cells but the header has {len(header)}; "
                "put quotes round any value that holds the separator"
            )
        named: dict[str, str] = {}
        for name, cell in zip(header, cells + [""] * len(header), strict=False):
            if name and named.setdefault(name, cell) != cell:
                repeated.add(name)
        rows.append(Row(line, named))
    return Table(tuple(dict.fromkeys(filter(None, header))), tuple(rows), frozenset(repeated))
