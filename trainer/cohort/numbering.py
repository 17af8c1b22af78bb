"""Which number in a path is the subject's, where a table's IDs are bare numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from trainer.cohort.visits.dates import IN_PATH

ADNI_SUBJECT = re.compile(r"(?<!\d)(\d{3})_?s_?(\d{4,5})(?!\d)")
NOT_PEOPLE = frozenset(
    {"site", "centre", "center", "hospital", "clinic", "scanner", "cohort", "group", "batch"}
    | {"ses", "session", "visit", "tp", "timepoint", "wave", "week", "month", "year"}
    | {"run", "echo", "acq", "series", "slice", "part", "disc", "disk"}
)
_PEOPLE = frozenset(("sub", "subj", "subject", "patient", "pat", "pt", "participant", "person"))


def number_ids(stems: Sequence[str], ids: set[str]) -> list[tuple[str, str]]:
    """For each path, the ID in it, and another that it may just as well be. Either may be empty.

    The ID is a path's first number, unless a later one matches as many IDs over the whole cohort.
    """
    if not ids:
        return [("", "")] * len(stems)
    numbers = [_numbers(stem, ids) for stem in stems]
    seen: dict[int, set[str]] = defaultdict(set)
    for own in numbers:
        for place, number in enumerate(own):
            seen[place].add(number)
    fits = {place: len(values & ids) for place, values in seen.items()}
    first, later = fits.pop(0, 0), max(fits, key=fits.__getitem__, default=0)

    def choose(stem: str, own: list[str]) -> tuple[str, str]:
        one, other = ("".join(n for n in own[at : at + 1] if n in ids) for at in (0, later))
        if not later or fits[later] < max(first, 1) or len(own) <= later or one == other:
            return one, ""
        if fits[later] > 2 * len(seen[0]) or (not first and other in stem.split("/")):
            return other, ""
        return (one, own[later]) if one else ("", "")

    return list(map(choose, stems, numbers))


def _numbers(stem: str, ids: set[str]) -> list[str]:
    """Those that could be a subject's: not the 1 of site_1, run-1, p7_1 or a date."""
    if adni := ADNI_SUBJECT.search(stem):
        return [next((part for part in stem.split("/") if part in ids), str(int(adni[2])))]
    found, set_aside, named = [], [], False
    for part in stem.split("/"):
        words = re.findall(r"[^\W_]+", part if part in ids else IN_PATH.sub(" ", part))
        for before, word in pairwise(["", *words]):
            if not word.isdigit():
                named |= (
                    bool(re.search(r"\d", word)) and word.rstrip("0123456789") not in NOT_PEOPLE
                )
            elif before in _PEOPLE:
                return [word]
            elif before in NOT_PEOPLE:
                set_aside.append(word)
            elif word == part or not named:
                found.append(word)
    return found or [word for word in set_aside[:1] if len(word) > 2 and not named]
