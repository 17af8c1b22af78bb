"""Which scans are one visit, and which visits are one patient's. Doubt keeps them apart.

The keys are stored, so a change to how one is made needs a new format of the store.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ad_viewer.imaging.formats.sources import split_source
from ad_viewer.imaging.formats.storage import archive_of
from ad_viewer.imaging.identity import DAYS_A_YEAR, Patient, Study
from ad_viewer.imaging.scan import Scan

# What anonymisers and hurried radiographers write where a name or an ID belongs.
_FILLER = re.compile(
    r"anon[a-z]*|de?-?id(ent[a-z]*)?|(?<![a-z])(unknown|none|null|n/?a|no|not|name|id|removed|"
    r"redacted|hidden|blank|empty|default|dummy|demo|test|temp|phantom|research|study|case|"
    r"pat(ient)?(id|name)?|sub(j|ject)?|volunteer|available|(john |jane )?doe( john| jane)?|x+)"
    r"(?![a-z])"
)
_COUNTED_OFF = re.compile(r"(.)\1{2,}|123(4|45|456|4567|45678|4567890?)?")
_SHORTEST_ID = 4  # characters that tell a person without a name: each disc may start again at 1
_YEARS_OF_DOUBT = 1.5
_SUBJECT = re.compile(r"sub-[^\W_]+")
_SAYS_NOTHING = re.compile(r"anat|mri|orig|raw|nii|nifti|dicom|t1w?|mprage|ses-\w+", re.I)
_CONTENTS: WeakKeyDictionary[Scan, str] = WeakKeyDictionary()


def content_key(scan: Scan) -> str:
    """Of the voxels and where they lie. It is remembered, so a reading thread can pay for it."""
    if scan not in _CONTENTS:
        voxels = scan.voxels
        # A lattice of the voxels and an exact sum of all: a third of the time of hashing each.
        lattice = np.ascontiguousarray(voxels[::3, ::3, ::3, 0], "<f4")
        total = int(voxels.view(f"u{voxels.itemsize}").sum(dtype=np.uint64))
        place = np.rint(scan.affine * 100).astype(int).tolist()
        _CONTENTS[scan] = _digest(
            hashlib.sha256(lattice.data).hexdigest(), total, voxels.shape, place
        )
    return _CONTENTS[scan]


def header_key(patient: Patient, study: Study) -> str:
    """The same for all files that are not DICOM."""
    series = study.series_uid, study.uid, study.series_number, str(study.date)
    return _digest(series, patient.id, patient.name, str(patient.birth_date))


def header_tells_visit(patient: Patient, study: Study) -> bool:
    """Whether the same header in another place means a copy. Anonymisers reuse UIDs."""
    return bool(study.series_uid and study.date) and _is_somebody(patient)


def stamp_of(source: str) -> str:
    """Changes when another scan takes the place of this one, and sometimes when none has."""
    try:
        path = split_source(source)[0]
        fact = (archive_of(path) or path).stat()
    except OSError:
        return ""
    return f"{fact.st_size} {fact.st_mtime_ns}"


def patient_key(source: str, patient: Patient) -> str:
    """A random one where nothing says whose scan it is."""
    if _is_somebody(patient):
        name = sorted(re.findall(r"\w+", patient.name.casefold()))
        return _digest(patient.id, name, str(patient.birth_date), patient.sex)
    if folder := subject_folder(source):
        description = b""
        with suppress(OSError):  # another dataset may come to lie at the same path
            description = (folder.parent / "dataset_description.json").read_bytes()
        return _digest(str(folder), description)
    return lone_key()


def ages_clash(*visits: tuple[Patient, Study]) -> bool:
    """Whether these ages on these dates cannot be one person's. Headers give whole years."""
    births = [
        study.date.toordinal() / DAYS_A_YEAR - patient.age
        for patient, study in visits
        if study.date and patient.age is not None
    ]
    return bool(births) and max(births) - min(births) > _YEARS_OF_DOUBT


def lone_key() -> str:
    return os.urandom(12).hex()


def subject_folder(source: str) -> Path | None:
    """In a BIDS dataset, the folder of the subject that the file is named after."""
    if subject := _SUBJECT.match(Path(source).name):
        return next((each for each in Path(source).parents if each.name == subject[0]), None)
    return None


def title_of(patient: Patient, source: str) -> str:
    """Where the header tells nobody apart, the path must. Many files are called T1.nii."""
    who = patient.name or patient.id
    if who and (_is_somebody(patient) or _is_named(patient)):
        return who
    path = Path(source)
    folder = next((x.name for x in path.parents if not _SAYS_NOTHING.fullmatch(x.name)), "")
    place = path.name if path.name.startswith(folder) else f"{folder}/{path.name}"
    return f"{who} ({place})" if who else place


def _is_named(patient: Patient) -> bool:
    words = re.findall(r"[^\W\d_]{2,}", _FILLER.sub("", patient.name.casefold()))
    return any(word not in patient.id.casefold() for word in words)


def _is_somebody(patient: Patient) -> bool:
    code = re.sub(r"[\W_]", "", _FILLER.sub("", patient.id.casefold())).lstrip("0")
    if not code or _COUNTED_OFF.fullmatch(code):
        return False
    numbered = any(map(str.isdigit, code)) and len(code) >= _SHORTEST_ID
    return numbered or (_is_named(patient) and bool(patient.birth_date))


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]
