"""The one way to read a scan, whatever its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ad_viewer.imaging.finding.discovery import resolve
from ad_viewer.imaging.finding.unread import MAY_HOLD_SCANS, format_of
from ad_viewer.imaging.formats.gaps import mend_dropouts
from ad_viewer.imaging.formats.sources import ITK_SUFFIXES, PICTURE_SUFFIXES, VOLUME_SUFFIXES
from ad_viewer.imaging.formats.storage import UNPACKING_ERRORS, locate
from ad_viewer.imaging.scan import Scan, UnreadableScanError


def read_scan(source: str | Path, every_frame: bool = True) -> Scan:
    """Read a file, folder, archive or `FOLDER#SERIESNUMBER`. Raises UnreadableScanError.

    No series of volumes is scored, so a caller that will not show it can do without `every_frame`.
    The first frame may then stand in for the others.

    No message quotes the path, which may hold a patient's name.
    """
    with true_causes():
        return mend_dropouts(_read(source, every_frame))


@contextmanager
def true_causes() -> Iterator[None]:
    """Turn whatever goes wrong while reading into an UnreadableScanError that names the cause."""
    try:
        yield
    except UnreadableScanError:
        raise
    except EOFError as error:
        raise UnreadableScanError(
            "The file is truncated: it ends before all its voxels are there."
        ) from error
    except UNPACKING_ERRORS as error:
        raise UnreadableScanError("The compressed data is truncated or damaged.") from error
    except MemoryError as error:
        raise UnreadableScanError("There is not enough memory to read this scan.") from error
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise UnreadableScanError(f"The file cannot be read: {cause}.") from error


def _read(source: str | Path, every_frame: bool) -> Scan:
    # Each format's library is imported only when a file needs it.
    found = resolve(source)
    if not isinstance(found, Path):
        from ad_viewer.imaging.formats.dicom.stacking import stack_series

        return stack_series(found)
    file, name = locate(found), found.name.lower()
    if file.size == 0:
        raise UnreadableScanError("The file is empty.")
    if name.endswith(PICTURE_SUFFIXES) and file.archive is None:
        from ad_viewer.imaging.formats.pictures import read_picture

        return read_picture(found)
    if name.endswith(ITK_SUFFIXES):
        from ad_viewer.imaging.formats.nrrd_mha import read_nrrd_or_mha

        return read_nrrd_or_mha(found)
    if name.endswith(VOLUME_SUFFIXES):
        from ad_viewer.imaging.formats.nifti import read_volume

        return read_volume(found, every_frame)
    if (kind := format_of(found)) in MAY_HOLD_SCANS:
        raise UnreadableScanError(f"The file's format, {kind}, is not supported.")
    raise UnreadableScanError("The file is not NIfTI, Analyze, MGH, NRRD, MHA, DICOM, PNG or JPEG.")
