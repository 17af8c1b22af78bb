"""Dates as tables and folder names spell them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?:19[89]|20\d)\d"  # in a path, an earlier one is a birth date
IN_PATH = re.compile(
    rf"(?<![a-z\d])(?:{_YEAR}([-_.]?)[01]\d\1[0-3]\d(?=\d{{6}}(?!\d)|\D|$)"
    rf"|{_YEAR}/[01]\d/[0-3]\d(?=/)"
    rf"|(?:\d\d?([-_.])\d\d?\2|\d\d?[-_ ]?{_MONTH}[-_ ]?){_YEAR}(?!\d))",
    re.IGNORECASE,
)
_TIME = re.compile(r"[ t,]+\d\d?:\d\d.*")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def read_dates(texts: Iterable[str], order: str | None) -> dict[str, date | None]:
    """Each text that is a date; None where day and month could be either way round.

    One date such as 25/03/2020 settles the order for all. Only without one does `order` count.
    """
    readings = {text: found for text in set(texts) if (found := _readings(text))}
    proven = {next(iter(found)) for found in readings.values() if len(found) == 1}
    order = proven.pop() if len(proven) == 1 else order
    return {
        text: next(iter(found.values()))
        if len(set(found.values())) == 1
        else found.get(order or "")
        for text, found in readings.items()
    }


def _readings(text: str) -> dict[str, date]:
    """By the order of day and month. A date that leaves no doubt is under both."""
    plain = _TIME.sub("", text.casefold())
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", plain):  # a spreadsheet's cell that lost its format
        return dict.fromkeys(("dmy", "mdy"), _SPREADSHEET_EPOCH + timedelta(int(plain[:5])))
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(t?\d{6}|\.0)?", plain):
        plain = "-".join(packed.groups()[:3])
    parts = re.findall(rf"{_MONTH}|\d+", plain)
    if len(parts) != 3:
        return {}
    names = [part[:3] for part in parts if part.isalpha()]
    a, b, c = (str(_MONTHS.index(part[:3]) + 1) if part.isalpha() else part for part in parts)
    if len(a) == 4:
        dmy = mdy = a, b, c
    elif names:
        dmy = mdy = (c, a, b) if parts[0].isalpha() else (c, b, a)
    else:
        dmy, mdy = (c, b, a), (c, a, b)
    found = {}
    for order, (year, month, day) in {"dmy": dmy, "mdy": mdy}.items():
        century = {2: 2000 if year < "69" else 1900, 4: 0}
        with suppress(KeyError, ValueError, OverflowError):
            found[order] = date(century[len(year)] + int(year), int(month), int(day))
    if "dmy" in found and not names and "." in plain:  # dots are written day first
        return {"dmy": found["dmy"]} if len(a) < 4 else found
    return found
