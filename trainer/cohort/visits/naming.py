"""What visits are called, in a table's cell or in a scan's path."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from trainer.cohort.tables import name_key


class Session(NamedTuple):
    """Equal for names that mean the same: ses-M012, m12 and Year 1; ses-01, V1 and 1."""

    scheme: str  # "month", "count", "follow-up", or else the name itself
    number: float = 0

    @property
    def is_follow_up(self) -> bool:
        return self.scheme == "follow-up" or (self.scheme == "month" and self.number > 0)


BASELINE, SCREENING = Session("month"), Session("month", -1)
_COUNT = "session|ses|visit|timepoint|tp|wave"
_MONTHS_IN = {"m": 1, "y": 12, "w": 12 / 52}
_UNIT = "months?|mo|m|years?|yrs?|y|weeks?|wk|w"
_BIDS = re.compile(r"(?<![a-z\d])ses-[a-z\d]+", re.IGNORECASE)
_DAY = re.compile(r"(?<![a-z\d])(?:d(?=\d{4})|day[-_ ]?)(\d{1,5})(?![a-z\d])", re.IGNORECASE)
_OASIS = re.compile(r"(?<=OAS\d_\d{4}_)MR\d+", re.IGNORECASE)
_SURE = re.compile(
    rf"(?<![a-z\d])(({_COUNT}|month|year|week)[-_ ]?\d{{1,3}}"
    r"|\d{1,3}[-_ ]?(months?|years?|weeks?)"
    r"|m\d{2,3}|bl|base[-_ ]?line|screening|(follow[-_ ]?up|fu)([-_ ]?\d\d?)?)(?![a-z\d])",
    re.IGNORECASE,
)
_SURE_ALONE = re.compile(r"[vmy]\d\d?|\d\d?(m|mo|y|yr)|sc|(19[89]|20[0-4])\d", re.IGNORECASE)


@lru_cache(maxsize=1024)
def session_of(text: str, unit: str = "") -> Session | None:
    """`unit` is the column's name, for one such as Month that holds bare numbers."""
    text = re.sub(r"^ses-|^adni\S* |\.0$", "", text.casefold())
    key = name_key(text)
    if key.isdecimal() and re.fullmatch(_UNIT, name_key(unit)):
        key += name_key(unit)
    if key in ("bl", "base", "pre", "init", "initial") or key.startswith("baseline"):
        return BASELINE
    if key in ("sc", "scmri") or key.startswith("screen"):
        return SCREENING
    if "." in text:  # visit 1.5 is not visit 15
        return Session(text)
    if found := re.fullmatch(rf"({_UNIT})(\d+)|(\d+)({_UNIT})", key):
        return Session("month", int(found[2] or found[3]) * _MONTHS_IN[(found[1] or found[4])[0]])
    if found := re.fullmatch(rf"(?:{_COUNT}|v|t|mr)?(\d+)", key):
        return Session("count", int(found[1]))
    if found := re.fullmatch(r"(?:followup|fu|post)(\d*)", key):
        return Session("follow-up", int(found[1] or 1))
    return Session(key) if key else None


def day_in(text: str) -> int | None:
    """The days since entering the study, as in OAS30001_MR_d0129."""
    found = _DAY.search(text)
    return int(found[1]) if found else None


def without_id(name: str, key: str) -> str:
    """A path less the ID that it was matched by, since M012 or 2015 may be a person."""
    words = "[\\W_]+".join(map(re.escape, re.findall(r"[^\W_]+", key)))
    if not words:
        return name
    once = int(key.isdigit() and len(key) < 3)  # 1/1 is the first visit of subject 1
    return re.sub(rf"(?i)(?<![^\W_]){words}(?![^\W_])", "", name, count=once)


def session_in(stem: str, key: str = "", known: Collection[Session] = ()) -> str:
    """The visit's name in a path without its extension. `known` are the table's visits."""
    if found := _BIDS.search(stem) or _OASIS.search(stem):
        return found[0]
    parts = [part.strip("-_ .") for part in reversed(without_id(stem, key).split("/"))]
    for part in parts:
        if _SURE_ALONE.fullmatch(part):
            return part
        if found := _SURE.search(part):
            return found[0]
    # Folders come first, since t1.nii is a contrast even where the visits are T1 and T2.
    words = [word for part in parts for word in re.findall(r"[^\W_]+", part) if not word.isdigit()]
    rest = [word for word in (parts[0], *words) if not re.fullmatch("[tT][12]", word)]
    return next((text for text in (*parts[1:], *rest) if session_of(text) in known), "")
