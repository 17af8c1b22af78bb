from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from trainer.cohort.labelling import Cohort, Entry
from trainer.data.splits import assign_folds
from trainer.recipes.loading import RecipeError, load_recipe
from trainer.study.checks import check_study, needs_volumes
from trainer.study.design import plan_design


def cohort_of(size=40, **columns):
    """Two scans a person. Each column is a function of the person's number."""
    entries = []
    for scan in range(2 * size):
        row = {name: str(cell(scan // 2)) for name, cell in columns.items()}
        fields = {name: row.get(name, "") for name in ("site", "scanner", "split")}
        label = ("CN", "AD")[scan // 2 % 2]
        entries.append(Entry(f"{scan}", f"{scan}.nii", label, f"p{scan // 2}", row=row, **fields))
    roles = {name: name for name in columns}
    return Cohort(("CN", "AD"), entries, table="labels.csv", columns=(*columns,), roles=roles)


def recipe(*settings):
    return load_recipe("quick", settings)


def design_of(cohort, *settings, subjects=None, new=None):
    subjects = subjects or [entry.subject for entry in cohort.entries]
    return plan_design(cohort, cohort.entries, subjects, recipe(*settings), new)


def people(rows):
    return set((rows // 2).tolist())


def fatal(cohort, *settings):
    check_study(cohort, recipe(*settings))
    return " ".join(f"{p.message} {p.remedy}" for p in cohort.problems if p.fatal)


def test_random_folds_share_out_every_site_and_class():
    cohort = cohort_of(site=lambda i: "abcd"[i // 10])
    cells = Counter(
        (fold, entry.site, entry.label)
        for fold, entry in zip(design_of(cohort).folds[0], cohort.entries, strict=True)
    )
    assert len(cells) == 5 * 4 * 2 and set(cells.values()) == {2}


def test_without_sites_the_folds_are_those_of_the_first_release():
    cohort = cohort_of()
    subjects, labels = np.array([e.subject for e in cohort.entries]), np.arange(80) // 2 % 2
    assert (design_of(cohort).folds[0] == assign_folds(subjects, labels, 5, [0, 0])).all()


def test_a_site_that_is_left_out_gives_nothing_to_training():
    cohort = cohort_of(site=lambda i: "abc"[i // 14] * (i != 5))
    cohort.entries[1] = replace(cohort.entries[1], site="c")  # person 0 also went there
    design = design_of(cohort, "split=site")
    *folds, (_, _, final, _) = design.splits()
    sites = np.array([entry.site for entry in cohort.entries])
    for name, (_, _, train, test) in zip("abc", folds, strict=True):
        assert set(sites[test]) == {name}
        assert set(sites[train]) == set("abc") - {name}
        assert not people(train) & people(test)
    assert len(final) == 80
    assert "1.nii, 10.nii, 11.nii" in design.problems[0].message


@pytest.mark.parametrize(
    ("site", "words"),
    [(lambda i: "", "needs two or more"), (lambda i: i % 2, "The label follows the site")],
)
def test_leaving_a_site_out_is_refused_where_it_cannot_work(site, words):
    assert words in fatal(cohort_of(site=site), "split=site")


def test_given_folds_are_kept_however_they_are_spelled():
    cohort = cohort_of(split=lambda i: ("2", "10", "1")[i % 3] + ".0" * (i % 2))
    assert check_study(cohort, recipe()) == 3 and cohort.usable
    design = design_of(cohort)
    assert design.names == ["1", "2", "10"]
    assert people(next(design.splits())[3]) == set(range(2, 40, 3))
    assert design_of(cohort, "split=random").kind == "random"


@pytest.mark.parametrize(
    ("split", "folds"),
    [
        (lambda i: "Test" if i < 10 else "train", 5),
        (lambda i: "val" if i < 10 else "TRAINING", 5),
        (lambda i: "external" if i < 10 else "train", 5),
        (lambda i: "test" if i < 10 else "valid" if i < 20 else "train", 1),
        (lambda i: "test" if i < 10 else "valid" if i < 14 else "train", 5),
        (lambda i: "test" if i < 10 else i % 3, 3),
    ],
)
def test_nothing_is_ever_fitted_on_a_test_part(split, folds):
    design = design_of(cohort_of(split=split))
    *inner, (_, _, train, test) = design.splits()
    assert not any(problem.fatal for problem in design.problems)
    assert (people(test), people(train), len(inner)) == (set(range(10)), set(range(10, 40)), folds)
    assert all(min(people(np.append(a, b))) >= 10 for _, _, a, b in inner)


def test_people_whom_the_starting_model_knows_are_not_scored_in_a_test_part():
    cohort = cohort_of(split=lambda i: "test" if i < 10 else "train")
    design = design_of(cohort, new=np.isin(np.arange(80) // 2, range(4, 10)))
    *_, (_, _, train, test) = design.splits()
    assert (people(test), min(people(train)), design.problems) == (set(range(4, 10)), 10, [])


def test_a_part_that_is_misspelt_or_wholly_refused_stops_the_run():
    assert "tets" in fatal(cohort_of(split=lambda i: ("test", "tets", "train")[min(i // 5, 2)]))
    cohort = cohort_of(split=lambda i: ("test", "val", "train")[min(i // 10, 2)])
    usable = cohort.entries[20:]
    design = plan_design(cohort, usable, [entry.subject for entry in usable], recipe())
    assert "holds out can be used" in design.problems[0].message


def test_whoever_crosses_a_split_is_named():
    cohort = cohort_of(split=lambda i: "test" if i < 10 else "train")
    copies = [entry.subject.replace("p31", "p3") for entry in cohort.entries]
    [problem] = design_of(cohort, subjects=copies).problems
    assert problem.fatal and "the same brain as p3 and p31" in problem.message
    cohort.entries[41] = replace(cohort.entries[41], split="test")
    assert "p20 (40.nii in train, 41.nii in test)" in fatal(cohort)


def test_a_scan_without_a_value_takes_its_subjects_or_is_left_out():
    cohort = cohort_of(split=lambda i: "" if i == 39 else "test" if i < 10 else "train")
    cohort.entries[1] = replace(cohort.entries[1], split="")
    assert not fatal(cohort)
    assert cohort.entries[1].split == "test"
    assert [exclusion.name for exclusion in cohort.exclusions] == ["78.nii", "79.nii"]


@pytest.mark.parametrize(
    ("name", "cell", "words"),
    [
        ("nwbw", lambda i: i, "not a column"),
        ("x", lambda i: "high" if i == 3 else i, "not numbers: high"),
        ("x", lambda i: "n/a", "no value for any"),
        ("x", lambda i: "" if i % 2 else i, "only in class CN"),
        ("x", lambda i: 1, "the same for every scan"),
        ("X", lambda i: f"0,{i}" if i % 3 else "", ""),
        ("hippocampus", lambda i: "", ""),
    ],
)
def test_a_baseline_that_cannot_be_used_is_an_error(name, cell, words):
    said = fatal(cohort_of(x=cell), f"baselines={name}")
    assert words in said and bool(said) == bool(words)


def test_volumes_are_measured_unless_the_table_has_them():
    assert needs_volumes(cohort_of(), recipe("baselines=hippocampus"))
    assert not needs_volumes(cohort_of(Hippocampus=int), recipe("baselines=hippocampus"))
    with pytest.raises(RecipeError, match="hipocampus is not a measured volume"):
        recipe("fusion.volumes=hipocampus")
