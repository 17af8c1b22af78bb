"""The one rule for whether the name of a file or folder gives its patient away."""

import re
import unicodedata
from itertools import permutations

from ad_viewer.imaging.identity import Patient

# Words that describe a scan. They may hold a short name by chance: Le in "sample", Li in "slice".
_SCAN_WORDS = frozenset(
    re.split(
        r"\s+",
        """anat anatomy axial baseline brain classic copy cor coronal data dcm dicom dicoms enhanced
        exam export flair folder follow followup fspgr gz hdr head ima image images img iso jpeg
        jpg mgh mgz mha mpr mprage mr mri nifti nii nrrd patient png raw repeat run sag sagittal
        sample samples scan scans series ses session slice slices spgr study sub subject tra up
        visit volume zip""",
    )
)
# Letters that Unicode does not take apart, and how they are typed without them.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ħ": "h"}
    | {"\N{LATIN SMALL LETTER DOTLESS I}": "i"}
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})
_LETTERS = re.compile(r"[^\W\d_]+")


def identifies(text: str, patient: Patient) -> bool:
    """Whether `text` may hold the name, ID or birth date in the scan's header. Doubt says yes."""
    plain = fold(text)
    return _holds_name(plain, patient.name) or _holds_numbers(plain, patient)


def fold(text: str) -> str:
    """Without case, accents or the wide forms of letters and digits."""
    apart = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    return "".join(c for c in apart if not unicodedata.category(c).startswith("M"))


def spellings(name: str) -> set[str]:
    """The folded parts of a name, as they may be typed. An initial is not one."""
    composed = unicodedata.normalize("NFKC", name).casefold()
    ways = name, composed.translate(_SPELLED_OUT), re.sub(r"[^\0-\x7f]", "", composed)
    parts = _LETTERS.findall(" ".join(map(fold, ways)))
    return {part for part in parts if len(part) > 1 or not part.isascii()}


def _holds_name(text: str, name: str) -> bool:
    parts = _LETTERS.findall(fold(name))
    if not parts:
        return False
    written = spellings(name)
    words = _LETTERS.findall(text)
    initials = {"".join(p) for n in (2, 3) for p in permutations([w[0] for w in parts[:6]], n)}
    if written.intersection(words):
        return True
    if any(len(part) > 2 and part in "".join(words) for part in written):
        return True
    return any(
        # No comparison of letters tells whether a word is the name in another script.
        not (word + "".join(parts)).isascii()
        or word in initials
        or any(part in word or (len(word) > 2 and word in part) for part in written)
        for word in words
        if word not in _SCAN_WORDS and (len(word) > 1 or not word.isascii())
    )


def _holds_numbers(text: str, patient: Patient) -> bool:
    def squeezed(value: str) -> str:
        return re.sub(r"[\W_]", "", value)

    whole = fold(patient.id)
    marks = [squeezed(whole), *re.findall(r"[1-9]\d{2,}", f"{whole} {patient.name}")]
    marks += [word for word in _LETTERS.findall(whole) if len(word) > 3 and word not in _SCAN_WORDS]
    if born := patient.birth_date:
        marks += [born.strftime(f) for f in ("%y%m%d", "%d%m%Y", "%m%d%Y", "%d%m%y", "%m%d%y")]
    short = squeezed(whole).lstrip("0")  # an ID such as 0042, written as 42
    numbers = (number.lstrip("0") for number in re.findall(r"\d+", text))
    return any(mark and mark in squeezed(text) for mark in marks) or bool(
        short and short in numbers
    )
