"""Where, on what and when a DICOM scan was taken, from the header of one of its images."""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pydicom

from ad_viewer.imaging.finding.discovery import resolve
from ad_viewer.imaging.formats.dicom.demographics import study_of, text
from ad_viewer.imaging.formats.sources import may_be_dicom
from ad_viewer.imaging.formats.storage import Opener, StoredFile, on_disk, rewound
from ad_viewer.imaging.scan import UnreadableScanError

KEYWORDS = (
    *("InstitutionName", "Manufacturer", "ManufacturerModelName", "MagneticFieldStrength"),
    *("DeviceSerialNumber", "StationName"),
)


def equipment_of(source: str) -> tuple[dict[str, str], datetime.date | None]:
    """The values of `KEYWORDS`, and the study's date. Nothing, for a scan that cannot be read."""
    with suppress(OSError, UnreadableScanError), Opener() as opener:
        for file in _files(source):
            # Each stage of pydicom has its own ways to fail. Reading the scan names the cause.
            with suppress(Exception), opener.stream(file) as stream:
                data = pydicom.dcmread(rewound(file, stream), stop_before_pixels=True, force=True)
                if data.get("Rows"):
                    return {key: text(data, key) for key in KEYWORDS}, study_of(data).date
    return {}, None


def _files(source: str) -> Iterator[StoredFile]:
    """A folder that names a scan holds one series, which spares reading all of its headers."""
    if (folder := Path(source)).is_dir():
        paths = sorted(path for path in folder.iterdir() if may_be_dicom(path.name))
        yield from (file for path in paths if path.is_file() and (file := on_disk(path)).size)
    if not isinstance(series := resolve(source), Path):
        yield series.headers[0].file
