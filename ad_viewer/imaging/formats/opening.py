"""From what the user picked or dropped to a scan, or to a choice among several."""

from dataclasses import dataclass
from pathlib import Path

from ad_viewer.imaging.formats.discovery import find_scans
from ad_viewer.imaging.formats.sources import split_source
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Scan, UnreadableScanError


@dataclass(frozen=True)
class Candidate:
    source: str
    name: str
    description: str = ""
    slices: str = ""


def read_or_list(source: str) -> tuple[str, Scan] | list[Candidate]:
    """A folder is searched at any depth, as a disc from a scanner needs."""
    found = find_scans([source])
    if not found:
        raise UnreadableScanError("The folder holds no scan.")
    if len(found) == 1:
        return found[0], read_scan(found[0])
    candidates: list[Candidate] = []
    for path in dict.fromkeys(split_source(each)[0] for each in found):
        name = str(path.relative_to(source))
        if not path.is_dir():
            candidates.append(Candidate(str(path), name))
            continue
        from ad_viewer.imaging.formats.dicom.series import list_series

        prefix = "" if path == Path(source) else f"{name}, "
        candidates += [
            Candidate(one.source, f"{prefix}Series {one.number}", one.description, str(one.slices))
            for one in list_series(path)
        ]
    return candidates
