"""Who is held out from whom: random folds, one site at a time, or the table's own column."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.words import counted
from trainer.cohort.classes import spellings, value_key
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import Problem, examples
from trainer.cohort.tables import name_key, parse_number
from trainer.data.splits import assign_folds
from trainer.recipes.schema import Recipe

TRAINS = -1  # in place of a fold: the scan trains in every fold
ASIDE = -2  # it takes no part in the folds
MOST_GIVEN_FOLDS = 100
TRAIN, VALIDATION, TEST = "train", "validation", "test"
_PARTS = {
    **dict.fromkeys(("train", "training", "trn", "tr"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "tst", "holdout", "heldout"), TEST),
}
_LEAST_TO_CALIBRATE = 5  # subjects of each class in a validation part
_LEAST_TO_TRAIN = 2
_AT_RANDOM = "split at random with --set split=random"


@dataclass(eq=False)
class Design:
    kind: Literal["random", "site", "folds", "test"]
    names: list[str]  # of the folds
    folds: list[Array]  # by repeat: each scan's index into `names`, or TRAINS, or ASIDE
    new: Array  # the scans that can be held out: no starting model was trained on them
    test: Array  # the table's test part, on which nothing is ever fitted
    column: str = ""  # of the table, where it gave the design
    given: bool = False  # the folds are not drawn at random
    by_site: bool = False  # random folds are stratified by site as well as by class
    problems: list[Problem] = field(default_factory=list)

    def splits(self) -> Iterator[tuple[int, int | None, Array, Array]]:
        """Repeat, fold, and the scans that train and that are scored. The final fold is None."""
        for repeat, folds in enumerate(self.folds):
            for fold in range(len(self.names)):
                train, held = (folds != fold) & (folds != ASIDE), (folds == fold) & self.new
                yield repeat, fold, np.flatnonzero(train), np.flatnonzero(held)
        yield 0, None, np.flatnonzero(~self.test), np.flatnonzero(self.test & self.new)


def split_column(cohort: Cohort, recipe: Recipe) -> str:
    """The column that gives the design, if one does. A single value divides nothing."""
    divides = recipe.split == "auto" and len(_parts(cohort)) > 1
    return cohort.roles.get("split", "") if divides else ""


def plan_design(
    cohort: Cohort,
    entries: Sequence[Entry],
    subjects: Sequence[str],
    recipe: Recipe,
    new: Array | None = None,
) -> Design:
    """One subject an entry. The design holds only if none of its problems is fatal."""
    planner = _Planner(cohort, entries, subjects, recipe, new)
    if recipe.split == "site":
        design = planner.by_site()
    elif column := split_column(cohort, recipe):
        design = planner.as_given(column)
    else:
        return planner.at_random(np.ones(len(entries), bool))
    if not any(problem.fatal for problem in planner.problems):
        planner.check_classes(design)
    design.problems = planner.problems
    return design


def _part(cell: str) -> str:
    return _PARTS.get(name_key(cell), value_key(cell))


def _parts(cohort: Cohort) -> set[str]:
    return {_part(entry.split) for entry in cohort.entries if entry.split}


class _Planner:
    def __init__(
        self,
        cohort: Cohort,
        entries: Sequence[Entry],
        subjects: Sequence[str],
        recipe: Recipe,
        new: Array | None,
    ) -> None:
        self.entries, self.subjects, self.recipe = entries, np.array(subjects), recipe
        self.classes = cohort.classes
        self.given_parts = _parts(cohort)  # even those of which no scan turns out usable
        self.labels = np.array([cohort.classes.index(entry.label) for entry in entries])
        self.nobody = np.zeros(len(entries), bool)
        # With nobody to score, all are held out, since the fusion needs out-of-fold scores.
        self.new = new if new is not None and new.any() else ~self.nobody
        sites = [entry.site for entry in entries]
        if len(set(sites) - {""}) < 2 and len({entry.scanner for entry in entries} - {""}) > 1:
            sites = [entry.scanner for entry in entries]
        self.sites = np.array(sites)
        self.problems: list[Problem] = []

    def at_random(self, among: Array) -> Design:
        recipe, rows = self.recipe, among & self.new
        repeats = []
        for repeat in range(recipe.repeats):
            folds, seed = np.where(among, TRAINS, ASIDE), [recipe.seed, repeat]
            if rows.any():
                people, labels, sites = self.subjects[rows], self.labels[rows], self.sites[rows]
                folds[rows] = assign_folds(people, labels, recipe.folds, seed, sites)
            repeats.append(folds)
        names = [str(fold) for fold in range(min(recipe.folds, len(set(self.subjects[rows]))))]
        by_site = len(set(self.sites[rows])) > 1
        return Design("random", names, repeats, self.new, ~among, by_site=by_site)

    def by_site(self) -> Design:
        """Someone who was scanned at two sites belongs to the one with most of their scans."""
        visited: dict[str, Counter[str]] = defaultdict(Counter)
        for subject, site in zip(self.subjects, self.sites, strict=True):
            visited[subject].update(filter(None, [site]))
        home = {
            who: min(seen, key=lambda s: (-seen[s], s)) for who, seen in visited.items() if seen
        }
        parts = [
            site if site == home.get(subject) else ""
            for subject, site in zip(self.subjects, self.sites, strict=True)
        ]
        if len(found := set(parts) - {""}) < 2:
            self._stop(
                f"Leaving one site out needs two or more. Found: {min(found, default='none')}.",
                "Give the table a column named site, or name it with --set data.site_column=NAME.",
            )
        elif aside := [e.name for e, part in zip(self.entries, parts, strict=True) if not part]:
            message = (
                f"The site is unknown, or not the subject's main one, for "
                f"{counted(len(aside), 'scan')}: {examples(aside)}."
            )
            remedy = "They are not scored, and train only the final model."
            self.problems.append(Problem(message, remedy))
        return self._from_parts("site", parts)

    def as_given(self, column: str) -> Design:
        cells = [entry.split for entry in self.entries]
        parts = np.array([_part(cell) for cell in cells])
        self._check_crossing(column, parts)
        others = self.given_parts - {TRAIN, VALIDATION, TEST}
        if TRAIN in self.given_parts and len(self.given_parts) == 2:  # whatever the other's name
            parts, others = np.where(parts == TRAIN, TRAIN, TEST), set()
        words = sorted(part for part in others if not any(map(str.isdigit, part)))
        if words and TRAIN in self.given_parts:  # a slip of "test" must not be trained on
            self._stop(
                f"Beside train, column {column} holds what is neither val, test nor a numbered "
                f"fold: {examples(words)}.",
                f"Correct those cells, empty them to leave the scans out, or {_AT_RANDOM}.",
            )
        if (TEST in self.given_parts or not others) and TEST not in parts:
            self._stop(
                f"No scan of the part that column {column} holds out can be used.",
                f"Replace them, or {_AT_RANDOM}.",
            )
        if not others:
            design = self._with_test_part(parts)
        elif TEST in parts:  # numbered folds beside a test part
            design = self._from_parts("test", np.where(parts == TEST, "", parts).tolist())
            design.test, design.folds = parts == TEST, design.folds[:1]
        else:
            design = self._from_parts("folds", parts.tolist())
        spelled = spellings(cells)
        design.names, design.column = [spelled.get(n, n) for n in design.names], column
        if len(design.names) > MOST_GIVEN_FOLDS:
            self._stop(
                f"Column {column} has {len(design.names)} values, too many for folds.",
                f"Use at most {MOST_GIVEN_FOLDS}, or {_AT_RANDOM}.",
            )
        return design

    def check_classes(self, design: Design) -> None:
        """The networks need every class in every fold's training, and so does the fusion."""
        folds = design.folds[0]
        held, word = (folds >= 0) & self.new, "site" if design.kind == "site" else "fold"
        # With a test part, one fusion is fitted on all the folds; otherwise one without each.
        pool = folds != ASIDE if design.kind == "test" else held
        left = {"the test part": held} if design.kind == "test" else {}
        left |= {f"{word} {name}": pool & (folds != k) for k, name in enumerate(design.names)}
        for without, rows in left.items():
            if min(sizes := self._sizes(rows)) < _LEAST_TO_TRAIN:
                self._stop(
                    f"Without {without}, class {self.classes[int(np.argmin(sizes))]} has "
                    f"{counted(min(sizes), 'subject')}, too few to learn from."
                    + " The label follows the site."
                    * (design.kind == "site"),
                    f"Add subjects to it elsewhere, or {_AT_RANDOM}.",
                )
                return

    def _with_test_part(self, parts: Array) -> Design:
        """The validation part fits the fusion. Without one, or with a tiny one, folds do."""
        test, validation = parts == TEST, parts == VALIDATION
        if min(self._sizes(self.new & ~test)) < self.recipe.folds:  # the starting model knows them
            self.new = self.new | ~test
        if TRAIN in parts and min(self._sizes(validation & self.new)) >= _LEAST_TO_CALIBRATE:
            folds = np.select([test, validation], [ASIDE, 0], TRAINS)
            return Design("test", [VALIDATION], [folds], self.new, test, given=True)
        if validation.any() and TRAIN in parts:
            message = f"The validation part has under {_LEAST_TO_CALIBRATE} subjects of some class."
            remedy = "It joins the training part, within which cross-validation fits the fusion."
            self.problems.append(Problem(message, remedy))
        design = self.at_random(~test)
        design.kind, design.folds = "test", design.folds[:1]
        return design

    def _from_parts(self, kind: Literal["site", "folds", "test"], parts: Sequence[str]) -> Design:
        """A part with nobody to score is no fold. An empty one is set aside."""
        scored = {part for part, new in zip(parts, self.new, strict=True) if new} - {""}
        scored -= set() if kind == "site" else {TRAIN}
        names = sorted(scored, key=lambda name: (parse_number(name) or 0, name))
        index = {name: fold for fold, name in enumerate(names)} | {"": ASIDE}
        folds = np.array([index.get(part, TRAINS) for part in parts])
        repeats = [folds] * self.recipe.repeats
        return Design(kind, list(map(str, names)), repeats, self.new, self.nobody, given=True)

    def _check_crossing(self, column: str, parts: Array) -> None:
        sides: dict[str, dict[str, Entry]] = defaultdict(dict)
        for subject, part, entry in zip(self.subjects, parts, self.entries, strict=True):
            sides[subject].setdefault(part, entry)
        crossing = []
        for subject, found in sorted(sides.items()):
            if len(found) > 1:
                given = {entry.subject or entry.name for entry in found.values()}
                who = (
                    f"the same brain as {' and '.join(sorted(given))}"
                    if len(given) > 1
                    else subject
                )
                where = examples([f"{entry.name} in {entry.split}" for entry in found.values()], 3)
                crossing.append(f"{who} ({where})")
        if crossing:
            self._stop(
                f"Column {column} puts {counted(len(crossing), 'subject')} on more than one side, "
                f"which would flatter the model: {examples(crossing, 50, '; ')}.",
                f"Give all of a subject's scans one value, or {_AT_RANDOM}.",
            )

    def _sizes(self, rows: Array) -> list[int]:
        return [
            len(set(self.subjects[rows & (self.labels == c)])) for c in range(len(self.classes))
        ]

    def _stop(self, message: str, remedy: str) -> None:
        self.problems.append(Problem(message, remedy, fatal=True))
