"""From label values to ordered classes, and whether those are large enough to train on."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from ad_viewer.runtime.words import counted
from trainer.cohort.problems import Problem, examples, set_option
from trainer.cohort.tables import name_key, parse_number, tidy

MAX_CLASSES = 5
# The names in common use, from normal to most impaired.
_STAGES = (
    "cn nc hc nl cu ctl ctrl control controls normal healthy healthycontrol normalcontrol "
    "cognitivelynormal nondemented nodementia noimpairment cdr0 negative no false",
    "smc scd",
    "emci smci verymild verymilddemented verymilddementia verymildimpairment cdr05",
    "mci converted",
    "lmci pmci",
    "mild milddemented milddementia mildimpairment cdr1",
    "ad dementia demented alzheimer alzheimers alzheimersdisease",
    "moderate moderatedemented moderatedementia moderateimpairment cdr2",
    "severe severedemented severedementia cdr3",
)
_STAGE = {name: stage for stage, names in enumerate(_STAGES) for name in names.split()}
_IMPAIRED = {"impaired", "ci", "cognitivelyimpaired", "mciad", "mciorad"}  # of no one stage
_RATINGS = {0, 0.5, 1, 2, 3}  # of the Clinical Dementia Rating
_MISSING_CODE = re.compile(
    r"-[\d.]+|(7{2,}|8{2,}|9{2,}|9+[5-8])(\.9+)?|unknown|missing|pending|tbd"
    r"|not (known|done|assessed|available|applicable)"
)
_ACRONYM = re.compile(r"cn|nc|hc|nl|cu|smc|scd|[eslp]?mci|ad")


def value_key(value: str) -> str:
    """Equal for values that mean the same: AD and ad; 0.5, 0,5 and 0.50."""
    plain = unicodedata.normalize("NFKC", tidy(value)).casefold().rstrip(".")
    number = parse_number(plain)
    return plain if number is None else f"{number + 0.0:.12g}"


def spellings(values: Iterable[str]) -> dict[str, str]:
    """One spelling for each `value_key`: the commonest, whatever order the values come in."""
    counts = Counter(values)
    chosen: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        key = value_key(value)
        plain = parse_number(key) is not None or _ACRONYM.fullmatch(key)
        chosen.setdefault(key, key.upper() if plain else value)
    return chosen


def is_normal(name: str) -> bool:
    return _STAGE.get(name_key(name)) == 0 or parse_number(name) == 0


def same_stage(name: str, classes: Iterable[str]) -> str | None:
    """The class that is another word for `name`, as AD is for Dementia."""
    stage = _STAGE.get(name_key(name), -1)
    return next((other for other in classes if _STAGE.get(name_key(other)) == stage), None)


def order_classes(names: Iterable[str]) -> tuple[str, ...]:
    """Normal first, then by stage or number where the name tells, else by alphabet."""

    def rank(name: str) -> tuple[bool, float, str]:
        number = parse_number(name)
        stage = _STAGE.get(name_key(name), len(_STAGES)) if number is None else 100 + number
        return not is_normal(name), stage, name.casefold()

    return tuple(sorted(set(names), key=rank))


def have_order(classes: Sequence[str], column: str = "") -> bool:
    """Whether these are stages of one decline, mildest first. `column` is the labels' heading.

    Other numbers than ratings may be codes for diagnoses, and a wrong order costs far more than
    one that goes unused.
    """
    numbers = [number for name in classes if (number := parse_number(name)) is not None]
    if len(numbers) == len(classes):
        rated = 0.5 in numbers or "cdr" in name_key(column)
        return rated and _RATINGS.issuperset(numbers) and numbers == sorted(numbers)
    if len(classes) == 2 and is_normal(classes[0]) and name_key(classes[1]) in _IMPAIRED:
        return True
    stages = [_STAGE.get(name_key(name), -1) for name in classes]
    return -1 not in stages and all(a < b for a, b in pairwise(stages))


def missing_codes(values: Iterable[str]) -> tuple[str, ...]:
    """Those that studies write for "no answer". -1 is a class where 1 is the only other."""
    values = tuple(values)
    if set(map(value_key, values)) == {"-1", "1"}:
        return ()
    return tuple(value for value in values if _MISSING_CODE.fullmatch(value_key(value)))


def map_values(
    values: Iterable[str], label_map: Mapping[str, str], classes: Sequence[str]
) -> dict[str, str]:
    """The class of each value, spelled as in `classes` where that has it."""
    by_key = {value_key(value): value for value in values}
    renames = {value_key(value): tidy(name) for value, name in label_map.items()}
    spelled = spellings(renames.values()) | by_key | {value_key(name): name for name in classes}

    def class_of(key: str) -> str:
        key = value_key(renames.get(key, key))
        if key not in by_key:  # a class that the map itself made may be merged in its turn
            key = value_key(renames.get(key, key))
        return spelled[key]

    return {value: class_of(key) for key, value in by_key.items()}


def check_class_count(classes: Sequence[str]) -> list[Problem]:
    if 2 <= len(classes) <= MAX_CLASSES:
        return []
    found = f"The labels give {len(classes)} ({examples(classes)})." if classes else "None is left."
    remedy = (
        "Check the label column and any filter, or add scans of another class."
        if len(classes) < 2
        else f"Check the label column, merge values with {set_option('label_map.VALUE', 'CLASS')}, "
        f"or keep some with {set_option('classes', ','.join(classes[:2]))}."
    )
    return [Problem(f"Training needs two to five classes. {found}", remedy, fatal=True)]


def check_class_sizes(
    labels: Sequence[str], subjects: Sequence[str], folds: int, classes: Sequence[str] = ()
) -> list[Problem]:
    """A fatal problem for each class with fewer people than folds. One label and subject a scan."""
    people = defaultdict(set)
    for label, subject in zip(labels, subjects, strict=True):
        people[label].add(subject)
    order = tuple(classes) or order_classes(people)
    problems = []
    for index, name in enumerate(order):
        size = len(people[name])
        if size >= folds:
            continue
        remedy = "Add subjects to it" + (", or use fewer folds." if size > 2 else ".")
        merge = None
        if size and len(order) > 2:
            # Towards the milder neighbour, but never patients into the normal class.
            merge = name, order[index - 1 if index > 1 else index + 1]
            option = set_option(f"label_map.{name}", merge[1])
            remedy = f"Merge it into {merge[1]} with {option}. Or {remedy.lower()}"
        message = f"Class {name} has {counted(size, 'subject')}, too few for {folds} folds."
        problems.append(Problem(message, remedy, fatal=True, merge=merge))
    return problems
