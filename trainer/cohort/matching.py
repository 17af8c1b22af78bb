"""Which row of a label table belongs to which scan."""

import os
import re
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path

from ad_viewer.imaging.formats.sources import (
    DICOM_SUFFIXES,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    split_source,
)
from trainer.cohort.numbering import ADNI_SUBJECT, NOT_PEOPLE, number_ids
from trainer.cohort.tables import Table, name_key, tidy

_SUFFIXES = VOLUME_SUFFIXES + PICTURE_SUFFIXES + DICOM_SUFFIXES
_EXTENSION = re.compile(f"({'|'.join(map(re.escape, _SUFFIXES))})$", re.IGNORECASE)
_STUDY_SUBJECT = re.compile(  # BIDS, ADNI, OASIS-1 and 2, OASIS-3 and 4
    r"(?<![A-Za-z0-9])(sub-[A-Za-z0-9]+|\d{3}_S_\d{4,5}|OAS\d_\d{4}|OAS\d{5})(?![A-Za-z0-9-])"
)
_MAX_ID_WORDS = 6
_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


@dataclass(frozen=True)
class Match:
    key: str  # the `id_key` of the table's ID
    names_the_scan: bool = False  # or its visit, and not just its subject
    shared_name: bool = False  # the ID is the name of several files
    rival: str = ""  # another number in the path that may be the ID as well

    @property
    def doubtful(self) -> bool:
        return self.shared_name or bool(self.rival)

    @property
    def may_be_person(self) -> bool:
        return not _EXTENSION.search(self.key)


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def short_names(sources: Sequence[str], root: Path | None = None) -> list[str]:
    """Each source's path below `root`, or below the folder they all share, with forward slashes."""
    paths = [Path(source).absolute() for source in sources]
    if not paths:
        return []
    base = root.absolute() if root else Path(os.path.commonpath([path.parent for path in paths]))
    return [
        path.relative_to(base).as_posix() if base in path.parents else path.name for path in paths
    ]


def subject_in(text: str) -> str | None:
    """The subject that a well-known study's naming scheme gives away."""
    found = _STUDY_SUBJECT.search(text)
    return found[1] if found else None


def id_key(text: str) -> str:
    """An ID or path without case or the kind of slash. Digits stay as written: 007 is not 7."""
    key = tidy(text).casefold().replace("\\", "/").removeprefix("./").rstrip("/")
    return re.sub(r"^(\d+)\.0$", r"\1", key)  # as pandas saves a column of numbers with gaps


def class_folders(sources: Sequence[str], names: Sequence[str]) -> tuple[list[list[str]], bool]:
    """Each scan's folders from its class's down; and whether a train/test split was passed over."""
    every = [
        (name.rpartition("#")[0].split("/") if split_source(source)[1] else name.split("/")[:-1])
        for source, name in zip(sources, names, strict=True)
    ]
    paths = [[part for part in path if name_key(part) not in _SPLITS] for path in every]
    # Skip the wrapping folders that archives unpack into, but never the last one.
    deep = [path for path in paths if path]
    shared = list(takewhile(lambda level: len(set(level)) == 1, zip(*deep, strict=False)))
    skip = min(len(shared), min(map(len, deep), default=1) - 1)
    return [list(map(tidy, path[skip:])) for path in paths], paths != every


def best_column(table: Table, candidates: Sequence[str], names: Sequence[str]) -> str:
    """The first of those that tell the most scans apart: a column `id` may just count rows."""

    def told_apart(column: str) -> int:
        matches = match_ids((row.cells[column] for row in table.rows), names)
        return len({m.key for m in matches if m and (m.may_be_person or not m.shared_name)})

    return max(candidates, key=told_apart) if len(candidates) > 1 else candidates[0]


def match_ids(ids: Iterable[str], names: Sequence[str], people: bool = False) -> list[Match | None]:
    """For each name, the ID that picks it out best. `people`: the IDs are known to be of people.

    A path beats a file name, which beats a folder's name, which beats a part of either. A folder
    or a part may stand for several scans, as a subject does.
    """
    keys = {id_key(text) for text in ids}
    paths = [id_key(name) for name in names]
    by_tail = Counter(tail for path in paths for tail in _tails(path))
    lookup = {key: key for key in keys if not key.isdigit()}
    whole = set(paths)
    for key in sorted(keys):
        if key not in by_tail and not key.isdigit():  # written on another machine, or further up
            lookup.setdefault(next((tail for tail in _tails(key) if tail in whole), key), key)
    by_words: dict[str, str | None] = {}
    for key in keys:
        words = _words(without_extension(key))
        by_words[words] = None if words in by_words else key
    sizes = {len(words.split()) for words in by_words}
    lengths = [size for size in range(_MAX_ID_WORDS, 1, -1) if size in sizes]  # longest first
    stems = list(map(without_extension, paths))

    def match(path: str, stem: str, number: str, rival: str) -> Match | None:
        known = ChainMap({number: number} if number and not rival else {}, lookup)
        named = [tail for tail in _tails(path) if tail in known]
        for tail in named:
            if by_tail[tail] == 1 or tail == path:
                return Match(known[tail], not people or bool(_EXTENSION.search(tail)))
        folders = stem.split("/")[:-1]
        above = ("/".join(folders[:depth]) for depth in range(len(folders), 1, -1))
        if folder := next(filter(known.__contains__, (*above, *folders)), None):
            return Match(known[folder], not people and _names_a_visit(folder))
        if named:
            return Match(known[named[0]], shared_name=True)
        for part in _parts(stem, lengths):
            if (key := by_words.get(part)) and not _EXTENSION.search(key):
                image = bool(re.fullmatch(r"i?\d{4,}", part))
                return Match(key, not people and (image or _names_a_visit(part)))
        if number:
            return Match(number, rival=rival)
        key = by_words.get(_words(stem))  # the table has another extension
        return Match(key, not people) if key else None

    numbers = number_ids(stems, {key for key in keys if key.isdigit()})
    return [match(path, stem, *ids) for path, stem, ids in zip(paths, stems, numbers, strict=True)]


def _names_a_visit(key: str) -> bool:
    return bool(re.search(r"(?<![a-z])(mr|ses|session|visit)[-_ ]?d?\d|ses[- ]", key))


def _tails(path: str) -> Iterator[str]:
    """a/b.nii gives a/b.nii, a/b, b.nii and b."""
    parts = path.split("/")
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        yield from dict.fromkeys((tail, without_extension(tail)))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def _parts(stem: str, lengths: Sequence[int]) -> Iterator[str]:
    """Runs of words of these lengths, single words, and ADNI's image (I45108) and subject.

    A bare number is not among them, nor is the A of site_A.
    """
    words = _words(stem).split()
    for length in lengths:
        for start in range(len(words) - length + 1):
            yield " ".join(words[start : start + length])
    for part in stem.split("/"):
        pairs = pairwise(["", *_words(part).split()])
        yield from (word for before, word in pairs if not (word.isdigit() or before in NOT_PEOPLE))
    yield from (word[1:] for word in words if re.fullmatch(r"i\d{4,}", word))
    if adni := ADNI_SUBJECT.search(stem):  # as BIDS spells it: sub-ADNI002S0295
        yield f"{adni[1]} s {adni[2]}"
