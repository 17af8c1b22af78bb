import shlex
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.trainer.cohort.reading import labels, said
from trainer.cohort.classes import order_classes
from trainer.cohort.labelling import CohortOptions, find_cohort


def test_007_and_7_are_two_subjects_in_a_table_with_a_byte_order_mark(make):
    cohort = make("007.nii 7.nii", "\ufeffscan,label,subject\n007,AD,007\n7,CN,7\n")
    assert [(e.name, e.label, e.subject) for e in cohort.entries] == [
        ("007.nii", "AD", "007"),
        ("7.nii", "CN", "7"),
    ]
    assert not cohort.problems


def test_case_spaces_and_row_order_change_nothing(make):
    files = "a.nii b.nii c.nii d.nii"
    clean = make(files, "scan,label,subject\na.nii,AD,s1\nb.nii,CN,s2\nc.nii,MCI,s3\nd.nii,AD,s1\n")
    messy = make(files, "Scan;LABEL;Subject\nD.NII;ad;s1\nc; mci;s3\n.\\b.nii;cn ;s2\na;Ad;S1\n")
    assert messy.classes == clean.classes == ("CN", "MCI", "AD")
    assert labels(messy) == labels(clean)
    assert len({entry.subject for entry in messy.entries}) == 3


def test_oasis_own_table_with_ratings_spelled_three_ways(make):
    files = " ".join(f"disc1/OAS1_000{i}_MR1/RAW/OAS1_000{i}_MR1_mpr-1.hdr" for i in range(1, 7))
    rows = zip(range(1, 7), ("0", "0.5", '"0,5"', "0.50", "2", ""), strict=True)
    table = "ID,M/F,Age,CDR\n" + "".join(f"OAS1_000{i}_MR1,F,7{i},{cdr}\n" for i, cdr in rows)
    cohort = make(files, table, label_map={"0.0": "CN", ".5": "MCI", 1: "AD", "2": "AD"})
    assert list(labels(cohort).values()) == ["CN", "MCI", "MCI", "MCI", "AD"]
    assert cohort.values == {"0": 1, "0.5": 3, "2": 1}
    first = cohort.entries[0]
    assert (first.subject, first.age, first.sex) == ("OAS1_0001", 71, "F")
    assert "OAS1_0006_MR1_mpr-1.hdr (line 7)" in said(cohort)


ADNI = " ".join(
    f"ADNI/{who}/MPR/2006-04-18/ADNI_{who}_MR_MPR_S1340_I{image}.nii"
    for who, image in (("002_S_0295", 45108), ("002_S_0295", 45109), ("011_S_0003", 32237))
)


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (
            "Image Data ID,Subject,Group\nI45108,002_S_0295,CN\nI45109,002_S_0295,MCI\n"
            "I32237,011_S_0003,AD\n",
            {},
            ["CN", "MCI", "AD"],
        ),
        ("RID,IMAGEUID,DX\n295,45108.0,CN\n295,45109,MCI\n3,32237,AD\n", {}, ["CN", "MCI", "AD"]),
        (
            "PTID,VISCODE,DX_bl\n002_S_0295,bl,CN\n002_S_0295,m06,MCI\n011_S_0003,bl,AD\n",
            {"label_column": "dx_BL", "filter": {"viscode": "bl"}},
            ["CN", "CN", "AD"],
        ),
    ],
)
def test_adni_own_tables(make, table, options, expected):
    cohort = make(ADNI, table, **options)
    assert list(labels(cohort).values()) == expected
    first, second, third = (entry.subject for entry in cohort.entries)
    assert first == second != third
    assert not cohort.problems


def test_bids_takes_t1_scans_and_no_derivatives(make):
    cohort = make(
        "sub-01/ses-1/anat/sub-01_ses-1_T1w.nii.gz sub-01/ses-2/anat/sub-01_ses-2_T1w.nii.gz "
        "sub-010/anat/sub-010_T1w.nii sub-010/anat/sub-010_T2w.nii "
        "derivatives/x/sub-01/anat/sub-01_T1w.nii",
        "participant_id\tgroup\tage\nsub-01\tpatient\tn/a\nsub-010\tcontrol\t89+\n",
        name="participants.tsv",
        every_visit=True,
    )
    assert cohort.classes == ("control", "patient")
    assert [(e.subject, e.age) for e in cohort.entries] == [
        ("sub-01", None),
        ("sub-01", None),
        ("sub-010", 89),
    ]
    assert not cohort.problems


def test_an_id_never_claims_a_scan_that_merely_contains_it(make):
    cohort = make("sub-1_T1.nii sub-7_run-1.nii sub-11_T1.nii sub-01.nii", "id,label\n1,CN\n")
    assert labels(cohort) == {"sub-1_T1.nii": "CN"}


def test_a_column_of_row_numbers_is_not_taken_for_the_scans(make):
    cohort = make("sub-1.nii sub-2.nii", "id,subject,label\n1,sub-2,AD\n2,sub-1,CN\n")
    assert labels(cohort) == {"sub-1.nii": "CN", "sub-2.nii": "AD"}


def test_dicom_series_by_folder_and_by_table(make, scans, tmp_path):
    shutil.copytree(scans / "dicom/transfer_syntaxes", tmp_path / "AD/p1")
    by_folder = make("CN/p2/a.nii")
    by_table = make("", "subject,label\np1,AD\np2,CN\n")
    for cohort in (by_folder, by_table):
        assert [(e.label, e.subject) for e in cohort.entries] == [("AD", "p1")] * 9 + [("CN", "p2")]


def test_paths_from_another_machine_or_with_another_extension(make):
    table = "scan,label\nC:\\study\\x\\t1.nii,CN\ny/t1.nii,AD\nz.nii,AD\n"
    cohort = make("x/t1.nii y/t1.nii z.nii.gz", table)
    assert labels(cohort) == {"x/t1.nii": "CN", "y/t1.nii": "AD", "z.nii.gz": "AD"}


def test_class_folders_are_pooled_over_a_given_split(make):
    cohort = make(
        "set/train/AD/1.png set/test/AD/1.png set/train/Normal/2.png set/test/normal/3.png"
    )
    assert cohort.classes == ("Normal", "AD")
    assert [entry.subject for entry in cohort.entries] == [None] * 4
    assert "split again by subject" in cohort.notes[0]


def test_folders_inside_class_folders_are_subjects(make):
    cohort = make("CN/p1/a.nii CN/p1/b.nii CN/1/a.nii AD/1/a.nii")
    assert [entry.subject for entry in cohort.entries] == ["AD/1", "CN/1", "p1", "p1"]


def test_classes_pick_a_pairwise_task_in_their_own_order(make):
    cohort = make("CN/a.nii MCI/b.nii AD/c.nii", classes="mci,AD")
    assert cohort.classes == ("mci", "AD")
    assert labels(cohort) == {"AD/c.nii": "AD", "MCI/b.nii": "mci"}


def test_every_problem_is_listed_at_once(make):
    cohort = make(
        "a.nii b.nii c.nii d.nii e.nii stray.nii x/t1.nii y/t1.nii",
        "scan,label,age\na,CN,old\nb,AD,70\nc,,70\nd,CN,70\nd,AD,70\ne,CN,70\nghost,CN,70\n"
        "t1.nii,AD,70\n",
        folds=2,
    )
    assert labels(cohort) == {"a.nii": "CN", "b.nii": "AD", "e.nii": "CN"}
    for sign in ("ghost (line 8)", "stray.nii", "(t1.nii, line 9)", "c.nii (line 4)"):
        assert sign in said(cohort)
    assert "d.nii (line 5, line 6)" in said(cohort)
    assert "old (a.nii)" in said(cohort)
    assert [p.message for p in cohort.problems if p.fatal] == [
        "Class AD has 1 subject, too few for 2 folds."
    ]


@pytest.mark.parametrize("label_map", [{}, {"0": "CN", "0.5": "MCI", "2": "very ill"}])
def test_the_offered_merge_cures_a_small_class(make, label_map):
    files = "0/a.nii 0/b.nii 0.5/c.nii 0.5/d.nii 2/e.nii"
    (problem,) = make(files, folds=2, label_map=label_map).problems
    option = shlex.split(problem.remedy.split("--set ")[1].split(". Or")[0])[0]
    small, _, into = option.removeprefix("data.label_map.").partition("=")
    assert (small, into) == problem.merge
    cured = make(files, folds=2, label_map=label_map | {small: into})
    assert not cured.problems
    assert [entry.label for entry in cured.entries].count(into) == 3


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (None, {}, "has no labels"),
        ("scan,status\na,CN\n", {}, "data.label_column=NAME"),
        ("scan,label\na,CN\n", {"age_column": "years"}, "no column years. It has: scan, label"),
        ("scan,label,label\na,CN,AD\n", {}, "several columns named label"),
        ("scan,label\nq,CN\n", {}, "names such as a.nii"),
        ("scan,label,site\na,CN,x\n", {"filter": {"site": "y"}}, "Filter on one of: x"),
        ("scan,label\na,CN\nb,CN\n", {}, "two to five classes"),
        ("scan,label\na,1\nb,2\nc,3\nd,4\ne,5\nf,6\n", {}, "two to five classes"),
        ("scan,label\na,CN\nb,AD\n", {"classes": "CN,DA"}, "Class DA has 0 subjects"),
    ],
)
def test_fatal_problems_name_their_cause(make, table, options, cause):
    cohort = make("a.nii b.nii c.nii d.nii e.nii f.nii", table, folds=1, **options)
    assert not cohort.usable
    assert cause in said(cohort)


def test_a_wrong_option_is_refused():
    with pytest.raises(ValidationError, match="lable_column"):
        CohortOptions(lable_column="x")


@given(st.permutations(["NonDemented", "VeryMildDemented", "MildDemented", "ModerateDemented"]))
def test_classes_are_ordered_by_stage(names):
    assert order_classes(names) == (
        "NonDemented",
        "VeryMildDemented",
        "MildDemented",
        "ModerateDemented",
    )


def test_the_older_oasis_cohort(oasis):
    cohort = find_cohort(oasis, None, CohortOptions(filter={"cohort": "older"}), folds=5)
    assert cohort.values == {"CN": 78, "MCI": 56, "AD": 24}
    assert not cohort.problems


def test_files_of_other_formats_are_counted_but_not_the_label_table(make):
    cohort = make("a.nii b.nii c.mnc", "scan,label\na,CN\nb,AD\n")
    assert cohort.notes == ["1 file was passed over: 1 MINC."]
