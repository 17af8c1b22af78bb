"""The one way to read a scan, whatever its format."""

import gzip
import zlib
from pathlib import Path

from ad_viewer.imaging.formats.sources import (
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    is_dicom,
    split_source,
)
from ad_viewer.imaging.scan import Scan, UnreadableScanError


def read_scan(source: str | Path) -> Scan:
    """Read a file, a DICOM folder or `FOLDER#SERIESNUMBER`. Raises UnreadableScanError.

    No message quotes the path, which may hold a patient's name.
    """
    try:
        return _read(*split_source(source))
    except UnreadableScanError:
        raise
    except EOFError as error:
        raise UnreadableScanError(
            "The file is truncated: it ends before all its voxels are there."
        ) from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise UnreadableScanError(f"The compressed data is damaged ({error}).") from error
    except MemoryError as error:
        raise UnreadableScanError("There is not enough memory to read this scan.") from error
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise UnreadableScanError(f"The file cannot be read: {cause}.") from error


def _read(path: Path, series: str | None) -> Scan:
    # Each format's library is imported only when a file needs it.
    name = path.name.lower()
    if not path.is_dir():
        if path.stat().st_size == 0:
            raise UnreadableScanError("The file is empty.")
        if name.endswith(PICTURE_SUFFIXES):
            from ad_viewer.imaging.formats.pictures import read_picture

            return read_picture(path)
        if not is_dicom(path):
            path.open("rb").close()  # a lack of permission is the cause, not the format
            if not name.endswith(VOLUME_SUFFIXES):
                raise UnreadableScanError(
                    "The file is not NIfTI, Analyze, MGH, DICOM, PNG or JPEG."
                )
            from ad_viewer.imaging.formats.nifti import read_volume

            return read_volume(path)
    from ad_viewer.imaging.formats.dicom.series import read_dicom

    return read_dicom(path, series)
