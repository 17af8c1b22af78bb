"""Takes a patient's name, ID and birth date out of prose, such as the reader's impression.

`privacy.identifies` may throw a whole file name away on a doubt. Here the rest must keep its
meaning, so only what spells the header's own values goes.
"""

import datetime
import re
import unicodedata

from ad_viewer.analysis.report.privacy import fold, spellings
from ad_viewer.imaging.identity import Patient

WITHHELD = "[withheld]"
# Names that are also a radiologist's words. Without them, "No white matter loss" could turn round.
_EVERYDAY = frozenset(
    re.split(
        r"\s+",
        """a an and are as at be best black brain bright by can case dark day de deep del der di do
        due early far field fine free from go good grade gray grey has he head her high him his horn
        i if in is it la large last le left less light little long low major man march marked may
        mild minor more most mr mri near new no none normal not now of old on one or patient per
        poor prior rare right scan see sharp she short sign small so still strong study subject test
        than the to up van von was we weeks well white wide will with young""",
    )
)
_TITLE = re.compile(r"\b(mr|mrs|ms|miss|mx|dr|prof|herr|frau|mme|sr|sra|name)\W{1,3}$")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_WORD = re.compile(r"[^\W\d_]+")
_APART = r"[\W_]{0,2}"
_SHORTEST_ID = 4  # a shorter number is as likely an age or a grade
# From Thai on, most scripts write no spaces; Arabic and Hebrew join small words to a name.
_JOINED = re.compile("[\u0590-\u06ff\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\U0003ffff]")

Span = tuple[int, int]


def redacted(text: str, patient: Patient) -> str:
    pieces = [fold(letter) for letter in text]
    origin = [place for place, piece in enumerate(pieces) for _ in piece] + [len(text)]
    plain = "".join(pieces)
    capitals = [text[place].isupper() for place in origin[:-1]]
    spans = _names(plain, capitals, patient.name)
    for pattern in (*_id_patterns(patient.id), *_date_patterns(patient.birth_date)):
        spans += [found.span(found.lastindex or 0) for found in re.finditer(pattern, plain)]
    kept: list[str] = []
    done = 0
    for start, end in sorted(spans):
        between = text[done : origin[start]]
        if not kept or between.strip(" ,^_-"):  # a full name is withheld once
            kept += [between, WITHHELD]
        done = max(done, origin[end], origin[end - 1] + 1)
    return "".join([*kept, text[done:]])


def _names(plain: str, capitals: list[bool], name: str) -> list[Span]:
    parts = spellings(name)
    joined = {part for part in parts if _JOINED.match(part)}
    # A script without spaces is written whole, or with one between the header's parts.
    joined |= {a + b for a in joined for b in joined}
    joined = {part for part in joined if len(unicodedata.normalize("NFC", part)) > 1}
    spans = [found.span() for part in joined for found in re.finditer(re.escape(part), plain)]
    run_together = {a + b for a in parts for b in parts if a != b}
    endings = {part + end for part in parts if len(part) > 3 for end in ("s", "es")} - _EVERYDAY
    known = parts | run_together | endings
    # Cyrillic and Greek decline a name.
    stems = tuple(part[:-1] for part in parts if len(part) > 4 and "\u0370" <= part < "\u0530")
    words = [
        word
        for word in _WORD.finditer(plain)
        if word[0] in known or (capitals[word.start()] and word[0].startswith(stems))
    ]
    for place, word in enumerate(words):
        start, end = word.span()
        before = plain[max(0, start - 12) : start]
        in_full_name = any(
            other[0] != word[0] and max(other.start() - end, start - other.end()) <= 2
            for other in words[max(0, place - 1) : place + 2]
        )
        mid_sentence = re.search(r"[\w,(] ?$", before) and not all(capitals[start:end])
        as_name = _TITLE.search(before) or (capitals[start] and mid_sentence)
        if word[0] not in _EVERYDAY or in_full_name or as_name:
            spans.append((start, end))
    return spans


def _id_patterns(identifier: str) -> list[str]:
    plain = fold(identifier)
    whole = re.sub(r"[\W_]", "", plain)
    if not whole or whole in _EVERYDAY:
        return []
    marks = {whole, *(number.lstrip("0") for number in re.findall(r"\d+", plain))}
    patterns = [rf"\b(?:id|mrn|number)\W{{1,3}}(0*{re.escape(whole.lstrip('0') or '0')})\b"]
    for mark in marks:
        if len(mark) >= _SHORTEST_ID and not re.fullmatch(r"(19|20)\d\d", mark):  # not a year
            patterns.append(rf"(?<!\d)0*{_APART.join(map(re.escape, mark))}(?!\d)")
    return patterns


def _date_patterns(born: datetime.date | None) -> list[str]:
    if born is None:
        return []
    day = rf"0?{born.day}(?:st|nd|rd|th)?(?: of)?"
    month = rf"(?:0?{born.month}|{_MONTHS.split()[born.month - 1]}[a-z]*)"
    year = rf"(?:{born.year // 100})?{born.year % 100:02}"
    orders = (day, month, year), (month, day, year), (year, month, day)
    apart = r"[\W_年月]{1,2}"
    compact = "|".join(born.strftime(f) for f in ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y"))
    return [rf"(?<!\d)(?:{each})(?!\d)" for each in (compact, *map(apart.join, orders))]
