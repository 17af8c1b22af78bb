import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer.cohort import tables
from trainer.cohort.tables import TableError, parse_number, read_table

CLEAN = "scan,label\n007,Démence\n7,CN\n"
ROWS = [["007", "Démence"], ["7", "CN"]]


def cells(path):
    return [list(row.cells.values()) for row in read_table(path, ["scan", "label"]).rows]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
        f"Our study, 2024, site 3, final\n\n{CLEAN}".encode(),
        'SCAN , Label\n\n 007\xa0, De\u0301mence \n,\n7, "CN"\n\n'.encode(),
        "scan,label,,\n007,Démence,,\nScan,Label,,\n# checked, twice, today\n7,CN".encode(),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, saved):
    (tmp_path / "labels.csv").write_bytes(saved)
    assert cells(tmp_path / "labels.csv") == ROWS


def test_a_workbook_is_read_as_it_is_shown_from_the_sheet_with_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file", "nothing", "here"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["scan", "label"], [7, "Démence"], [7.0, "CN"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "labels.xlsx")
    assert cells(tmp_path / "labels.xlsx") == ROWS
    assert [row.line for row in read_table(tmp_path / "labels.xlsx", ["scan"]).rows] == [4, 5]


@pytest.mark.parametrize(
    ("name", "saved", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"scan,label\na,0,5\n", "line 2 has 3 cells"),
        ("a.csv", b'scan,label\na,"CN\nb,AD\n', "line 2.*quotation mark"),
        ("a.csv", bytes(range(256)), "not a text table"),
        ("a.xls", b"anything", "save it as xlsx"),
        ("a.xlsx", b"PK\x05\x06" + bytes(18), "not a readable xlsx"),
    ],
)
def test_a_broken_table_names_the_cause(tmp_path, name, saved, cause):
    (tmp_path / name).write_bytes(saved)
    with pytest.raises(TableError, match=cause):
        cells(tmp_path / name)


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(tables.MAX_MEGABYTES * 2**20 + 1)
    with pytest.raises(TableError, match="limit"):
        cells(tmp_path / "a.csv")


CELL = st.text('ab07,;|"é中', min_size=1, max_size=6)


@given(st.lists(st.lists(CELL, min_size=2, max_size=2), max_size=6), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["scan", "label"], *rows])
    assert cells(path) == rows


def test_numbers():
    assert {parse_number(text) for text in ("0.5", "0,5", "0.50", ".5", "5E-1")} == {0.5}
    assert {parse_number(text) for text in ("", "nan", "inf", "1_0", "1,2,3", "CN")} == {None}
