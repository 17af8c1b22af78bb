"""Which row of a label table belongs to which scan."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ad_viewer.imaging.formats.sources import (
    DICOM_SUFFIXES,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    split_source,
)
from trainer.cohort.tables import Table, name_key, tidy

_SUFFIXES = VOLUME_SUFFIXES + PICTURE_SUFFIXES + DICOM_SUFFIXES
_EXTENSION = re.compile(f"({'|'.join(map(re.escape, _SUFFIXES))})$")
_STUDY_SUBJECT = re.compile(  # BIDS, ADNI, OASIS-1 and 2, OASIS-3 and 4
    r"(?<![A-Za-z0-9])(sub-[A-Za-z0-9]+|\d{3}_S_\d{4,5}|OAS\d_\d{4}|OAS\d{5})(?![A-Za-z0-9-])"
)
_MAX_ID_WORDS = 6
_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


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
        return len(set(match_ids((row.cells[column] for row in table.rows), names)[0]) - {None})

    return max(candidates, key=told_apart) if len(candidates) > 1 else candidates[0]


def match_ids(ids: Iterable[str], names: Sequence[str]) -> tuple[list[str | None], set[str]]:
    """For each name, the `id_key` that picks it out best; and the IDs that fit several files.

    A path beats a file name, which beats a folder's name, which beats a part of either. A folder
    or a part may stand for several scans, as a subject does; a file name may not.
    """
    keys = {id_key(text) for text in ids}
    paths = [id_key(name) for name in names]
    by_tail = Counter(tail for path in paths for tail in _tails(path))
    lookup = {key: key for key in keys}
    whole = set(paths)
    for key in sorted(keys):
        if key not in by_tail:  # written on another machine, or from a folder further up
            lookup.setdefault(next((tail for tail in _tails(key) if tail in whole), key), key)
    by_words: dict[str, str | None] = {}
    for key in keys:
        words = _words(_EXTENSION.sub("", key))
        by_words[words] = None if words in by_words else key

    matches, ambiguous = [], set()
    for path in paths:
        stem = _EXTENSION.sub("", path)
        named = [tail for tail in _tails(path) if tail in lookup]
        unique = [tail for tail in named if by_tail[tail] == 1 or tail == path]
        folders = stem.split("/")[:-1]
        candidates = [
            *(lookup[tail] for tail in unique),
            *(lookup.get("/".join(folders[:depth])) for depth in range(len(folders), 1, -1)),
            *(lookup.get(folder) for folder in folders),
        ]
        match = next(filter(None, candidates), None)
        if match is None and named:
            ambiguous.add(lookup[named[0]])
        elif match is None:
            parts = (by_words.get(part) for part in _parts(stem))
            match = next((key for key in parts if key and not _EXTENSION.search(key)), None)
            match = match or by_words.get(_words(stem))  # the table has another extension
        matches.append(match)
    return matches, ambiguous


def _tails(path: str) -> Iterator[str]:
    """a/b.nii gives a/b.nii, a/b, b.nii and b."""
    parts = path.split("/")
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        yield from dict.fromkeys((tail, _EXTENSION.sub("", tail)))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def _parts(stem: str) -> Iterator[str]:
    """Runs of whole words, longest first.

    A bare number counts only as the path's first number or as ADNI's image number (I45108):
    the ID 1 must not claim sub-07_run-1.
    """
    words = _words(stem).split()
    for length in range(min(len(words), _MAX_ID_WORDS), 0, -1):
        for start in range(len(words) - length + 1):
            if not (part := " ".join(words[start : start + length])).isdigit():
                yield part
    yield from (word[1:] for word in words if re.fullmatch(r"i\d{4,}", word))
    yield from filter(str.isdigit, [word for word in words if re.search(r"\d", word)][:1])
