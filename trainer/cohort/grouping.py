"""Who is who: join the subjects that were given with those that the images give away."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ad_viewer.imaging.fingerprints import alike_pairs, matching_pairs
from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.words import counted
from trainer.cohort.labelling import Entry
from trainer.cohort.problems import examples

# With the mean picture removed, OASIS's neighbouring slices lie well above this and different
# people well below: see benchmarks/studies/grouping.py.
NEIGHBOUR_CORRELATION = 0.72
# Stricter than the search for a model's training subjects, where a false match only leaves one
# person unscored. Here it would merge two people, and a large cohort has millions of pairs.
JOINING_CORRELATION = 0.75


@dataclass(frozen=True)
class Grouping:
    subjects: list[str]  # one an entry
    notes: list[str]


def assign_subjects(
    entries: Sequence[Entry], fingerprints: Array, sketches: Array | None = None
) -> Grouping:
    """Join entries that share a subject, are copies, or are neighbouring slices of no subject.

    `fingerprints` and, for pictures, `sketches` have one row an entry.
    """
    first: dict[str | int, int] = {}
    given = np.array([first.setdefault(e.subject or i, i) for i, e in enumerate(entries)], int)
    groups = _join(given, matching_pairs(fingerprints, fingerprints, JOINING_CORRELATION))
    notes = []
    nameless = np.array([entry.subject is None for entry in entries])
    if sketches is not None and nameless.any():
        pairs = ((i, j, nameless[i] | nameless[j]) for i, j in _neighbours(sketches))
        groups = _join(groups, ((i[wanted], j[wanted]) for i, j, wanted in pairs))
        notes.append(
            f"No subject is given for {counted(int(nameless.sum()), 'picture')}, so neighbouring "
            f"slices were grouped by their pixels: {counted(len(set(groups)), 'subject')} in all. "
            "Slices of one person that lie far apart cannot be recognised this way."
        )
    elif joined := _joined(entries, groups, given):
        notes.append(
            "Some scans under different names show the same brain, and were kept together as one "
            f"subject: {examples(joined, 4)}."
        )
    subjects = _name_groups(entries, groups)
    labels = defaultdict(set)
    for entry, subject in zip(entries, subjects, strict=True):
        labels[subject].add(entry.label)
    if mixed := sorted(subject for subject, found in labels.items() if len(found) > 1):
        notes.append(
            f"The scans of {counted(len(mixed), 'subject')} carry more than one label: "
            f"{examples(mixed)}. Check them, unless the diagnosis changed between visits."
        )
    return Grouping(subjects, notes)


def _neighbours(sketches: Array) -> Iterator[tuple[Array, Array]]:
    own = np.array(sketches, np.float32)
    filled = own.any(axis=1, keepdims=True)
    own -= own.mean(axis=0) * filled
    own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-9
    return alike_pairs(own, own, NEIGHBOUR_CORRELATION)


def _join(groups: Array, pairs: Iterable[tuple[Array, Array]]) -> Array:
    """Merge the groups of each pair, block by block, so that memory stays linear."""
    size = len(groups)
    for first, second in pairs:
        links = coo_array(
            (np.ones(len(first), bool), (groups[first], groups[second])), (size, size)
        )
        groups = connected_components(links, directed=False)[1][groups]
    return groups


def _joined(entries: Sequence[Entry], groups: Array, given: Array) -> list[str]:
    parts: dict[int, dict[int, str]] = defaultdict(dict)
    for entry, group, origin in zip(entries, groups, given, strict=True):
        parts[group].setdefault(origin, entry.name)
    return [examples(list(names.values()), 3, " = ") for names in parts.values() if len(names) > 1]


def _name_groups(entries: Sequence[Entry], groups: Array) -> list[str]:
    """A group takes the first of its given subjects, or else the name of its first scan."""
    names: dict[int, tuple[bool, str]] = {}
    for entry, group in zip(entries, groups, strict=True):
        name = entry.subject is None, entry.subject or entry.name
        names[group] = min(name, names.get(group, name))
    return [names[group][1] for group in groups]
