"""DICOM folders: which series they hold, and reading one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ad_viewer.imaging.formats.dicom.headers import Header, read_header
from ad_viewer.imaging.formats.dicom.stacking import stack_slices
from ad_viewer.imaging.formats.sources import Stamp, is_dicom, stamps
from ad_viewer.imaging.scan import Scan, UnreadableScanError

Groups = dict[tuple[int, str], dict[str, Header]]  # series number and UID -> file name -> header


@dataclass(frozen=True, eq=False)
class Series:
    source: str  # for `read_scan`: the folder, with `#number` where it holds several series
    number: str  # where series share a number, the later ones are "5.2", "5.3"
    description: str
    headers: dict[str, Header] = field(repr=False)  # by file name

    @property
    def slices(self) -> int:
        return sum(len(header.slices) for header in self.headers.values())


def list_series(folder: str | Path) -> list[Series]:
    """The image series directly in a folder, by number. Reads headers only."""
    return list(_survey(Path(folder), stamps(Path(folder)))[0])


def read_dicom(path: Path, number: str | None = None) -> Scan:
    """Read a folder's only series, the numbered one, or the one that a file belongs to."""
    folder = path if path.is_dir() else path.parent
    found, damaged = _survey(folder, stamps(folder))
    if path != folder:
        chosen = [series for series in found if path.name in series.headers]
        damaged = {name: cause for name, cause in damaged.items() if chosen or name == path.name}
    else:
        chosen = [series for series in found if number in (None, series.number)]
    if len(chosen) != 1:
        if found and path == folder:
            numbers = ", ".join(series.number for series in found)
            raise UnreadableScanError(
                f"The folder holds the DICOM series {numbers}. Choose one, as FOLDER#NUMBER."
            )
        if damaged:
            raise UnreadableScanError(f"The DICOM file is damaged: {min(damaged.values())}.")
        raise UnreadableScanError("No DICOM image is there.")
    headers = list(chosen[0].headers.values())
    warnings = [f"{len(damaged)} DICOM file(s) in the folder cannot be read."] if damaged else []
    slices = [each for header in headers for each in header.slices]
    return stack_slices(slices, headers[0].patient, headers[0].study, warnings)


@lru_cache(maxsize=1)  # a folder is listed, then read a series at a time
def _survey(folder: Path, files: tuple[Stamp, ...]) -> tuple[list[Series], dict[str, str]]:
    """The series among the files, and why each damaged file cannot be read."""
    groups: Groups = defaultdict(dict)
    damaged = {}
    for name, _size, _modified in files:
        try:
            if is_dicom(folder / name) and (header := read_header(folder / name)):
                groups[header.series][name] = header
        except Exception as error:  # pydicom's own message may quote a patient's details
            plain = isinstance(error, UnreadableScanError)
            damaged[name] = str(error) if plain else "its header cannot be parsed"
    found = []
    seen: Counter[int] = Counter()
    groups = _join_lone_slices(groups)
    for (number, _uid), headers in sorted(groups.items()):
        seen[number] += 1
        label = f"{number}.{seen[number]}" if seen[number] > 1 else str(number)
        source = f"{folder}#{label}" if len(groups) > 1 else str(folder)
        found.append(
            Series(source, label, next(iter(headers.values())).study.series_description, headers)
        )
    return found, damaged


def _join_lone_slices(groups: Groups) -> Groups:
    """Some anonymisers give every file its own series UID. The number still tells the series."""
    joined: Groups = defaultdict(dict)
    for (number, uid), headers in groups.items():
        lone = sum(len(header.slices) for header in headers.values()) == 1
        joined[number, "" if lone else uid].update(headers)
    return joined
