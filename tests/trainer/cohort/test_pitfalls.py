"""Tables and folders that invite a wrong label without a word."""

import openpyxl
import pytest

from tests.trainer.cohort.reading import labels, reasons, said, visits
from trainer.cohort.classes import have_order, order_classes

NUMBERED = "id,label\n1,one\n2,two\n3,three"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("site_1/patient_3/t1.nii", "three"),
        ("site_1/3/t1.nii", "three"),
        ("Centre 2/3_t1.nii", "three"),
        ("1/sub-3/2.nii", "three"),
        ("2020-01-02/3.nii", "three"),
        ("visit_1/case_3.nii", "three"),
        ("site_1/patient_9/t1.nii", None),
        ("site_1/anna/t1.nii", None),
        ("p9_1.nii", None),
        ("1/3/t1.nii", "ambiguous"),
        ("ward_1/bed_3/t1.nii", "ambiguous"),
    ],
)
def test_a_number_in_the_path_is_not_always_the_subject(make, path, expected, tmp_path):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).touch()
    cohort = make("", NUMBERED)
    assert ("ID is ambiguous" in said(cohort)) == (expected == "ambiguous")
    assert labels(cohort).get(path) == (None if expected == "ambiguous" else expected)


@pytest.mark.parametrize("layout", ["{other}/{who}/t1.nii", "{who}/{other}/t1.nii"])
def test_the_cohort_shows_which_of_two_numbers_is_the_subject(make, layout):
    paths = {layout.format(who=who, other=who % 2 + 1): f"of {who}" for who in range(1, 7)}
    table = "id,label\n" + "\n".join(f"{who},of {who}" for who in range(1, 7))
    assert labels(make(" ".join([*paths, layout.format(who=99, other=1)]), table)) == paths


def test_a_sites_letter_is_not_a_subject(make):
    assert labels(make("site_A/patient_C/t1.nii", "id,label\nA,CN\nC,AD")) == {
        "site_A/patient_C/t1.nii": "AD"
    }


def test_a_workbook_with_two_tables_asks_which(make, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["scan", "site", "date", "scanner"])
    book.active.append(["a", "x", "2020-01-01", "y"])
    for name, row in {"draft": ["a", "CN", 70], "final": ["a", "AD"]}.items():
        sheet = book.create_sheet(name)
        sheet.append(["scan", "label", "age"][: len(row)])
        sheet.append(row)
    book.save(tmp_path / "labels.xlsx")
    cohort = make("a.nii")
    assert not cohort.usable and cohort.sheets == ("draft", "final")
    assert "draft, final. Choose the sheet with --set data.sheet=NAME" in said(cohort)
    assert labels(make("", sheet="Final")) == {"a.nii": "AD"}
    assert "has no sheet last" in said(make("", sheet="last"))
    del book["final"]
    book.save(tmp_path / "labels.xlsx")
    assert make("").notes == ["The labels are from the sheet draft."]


@pytest.mark.parametrize("code", ["-4", "999", "-1", "99.0", "-9999", "888", "Unknown"])
def test_a_missing_value_code_is_named_and_is_no_class(make, code):
    table = f"scan,label\na,0\nb,1\nc,{code}"
    cohort = make("a.nii b.nii c.nii", table)
    assert cohort.classes == ("0", "1")
    assert "likely missing-value codes" in said(cohort)
    assert f"{code.removesuffix('.0')}, is likely" in reasons(cohort)
    assert make("", table, label_map={code: "other"}).classes == ("0", "other", "1")


def test_minus_one_and_one_are_two_classes(make):
    assert make("a.nii b.nii", "scan,label\na,-1\nb,1").classes == ("-1", "1")


@pytest.mark.parametrize(
    ("names", "column", "expected"),
    [
        ("middle old young", "", None),
        ("CN AD DLB FTD", "", None),
        ("F M", "", None),
        ("0 1 2 3", "diagnosis", None),
        ("AD MCI CN", "", "CN MCI AD"),
        ("AD MCI", "", "MCI AD"),
        ("Dementia LMCI EMCI SMC CN", "", "CN SMC EMCI LMCI Dementia"),
        ("1 0.5 2 0", "", "0 0.5 1 2"),
        ("2 1 0", "CDRTOT", "0 1 2"),
    ],
)
def test_which_classes_have_an_order(names, column, expected):
    classes = order_classes(names.split())
    assert (" ".join(classes) if have_order(classes, column) else None) == expected


def test_the_user_can_give_the_order(make):
    files = "young/a.nii middle/b.nii old/c.nii"
    assert "no order and no atrophy" in make(files, folds=1).notes[-1]
    assert not make(files, classes="young,old,middle").in_order
    assert make(files, classes="young,middle,old", in_order=True).in_order


@pytest.mark.parametrize(
    ("task", "third", "expected"),
    [
        ("normal-vs-rest", "MCI", ["Impaired", "CN", "Impaired"]),
        ("normal-vs-worst", "MCI", ["AD", "CN"]),
        ("normal-vs-worst", "FTD", ["AD", "CN", "FTD"]),
    ],
)
def test_a_task_of_two_classes(make, task, third, expected):
    cohort = make(f"AD/a.nii CN/b.nii {third}/c.nii", task=task)
    assert list(labels(cohort).values()) == expected
    assert set(cohort.classes) == set(expected)


@pytest.mark.parametrize("table", ["participants.tsv", "labels.tsv"])
def test_only_the_magnitude_of_a_t1_enters(make, table):
    files = " ".join(f"sub-1/anat/sub-1_part-{p}_T1w.nii" for p in ("imag", "mag", "phase"))
    cohort = make(files, "participant_id\tgroup\nsub-1\tCN", name=table)
    assert visits(cohort) == [None, ("CN", None), None]
    assert "Not a magnitude image" in reasons(cohort)
