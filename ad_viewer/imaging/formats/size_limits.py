"""How much a file may claim to hold. Each check comes before memory is set aside."""

import math
from collections.abc import Sequence

from ad_viewer.imaging.scan import UnreadableScanError

MB, GB = 10**6, 10**9
MAX_VOXELS = 1_000_000_000  # over all frames; a 0.5 mm head has about 100 million
MAX_PIXELS = 64_000_000
MAX_SIDE = 16_384
MAX_HEADER_BYTES = 100 * MB
MAX_MEMBERS = 200_000
MAX_ARCHIVE_BYTES = 32 * GB
MAX_FILE_BYTES = 2 * GB  # of a packed DICOM file, which is unpacked in memory

MAX_RATIO = 200  # scans pack to between a half and a tenth, and zeros to a 230th or less
# What is small may pack as well as it likes, as masks do.
SMALL_ARCHIVE_BYTES, SMALL_VOLUME_BYTES, SMALL_FILE_BYTES = GB // 2, 256 * MB, 50 * MB
SMALL_PIXELS = 4096**2
# A brain padded to this many voxels can pack 800 times, as doubles. Gzip's very best is 1,032.
PADDED_VOXELS, PADDED_RATIO = 512**3, 900


def check_size(shape: Sequence[int], limit: int = MAX_VOXELS) -> None:
    if min(shape, default=0) < 1:
        raise UnreadableScanError(f"The header gives an empty or negative size ({_text(shape)}).")
    if _count(shape) > limit:
        raise UnreadableScanError(
            f"The header claims {_text(shape)} voxels, above the size limit of {limit:,}."
        )
    if max(shape[:3]) > MAX_SIDE:
        raise UnreadableScanError(
            f"The header claims {_text(shape)} voxels, above the size limit of {MAX_SIDE:,} a side."
        )


def check_volume(shape: Sequence[int], voxel_bytes: int, packed_bytes: int) -> None:
    """`packed_bytes` is the room that its files take on disk."""
    check_size(shape)
    unpacked, large = _count(shape) * voxel_bytes, _count(shape) > PADDED_VOXELS
    ratio = MAX_RATIO if large else PADDED_RATIO
    if (large or unpacked > SMALL_VOLUME_BYTES) and unpacked > ratio * packed_bytes:
        raise _too_little(f"{_text(shape)} voxels", packed_bytes)


def check_picture_size(shape: Sequence[int], packed_bytes: int) -> None:
    check_size(shape, MAX_PIXELS)
    if _count(shape) > max(SMALL_PIXELS, MAX_RATIO * packed_bytes):
        raise _too_little(f"{_text(shape)} pixels", packed_bytes)


def check_unpacked_file(size: int, packed_bytes: int) -> None:
    _check_unpacked("file", size, packed_bytes, SMALL_FILE_BYTES, MAX_FILE_BYTES)


def check_archive(members: int, size: int, packed_bytes: int) -> None:
    _check_unpacked("archive", size, packed_bytes, SMALL_ARCHIVE_BYTES, MAX_ARCHIVE_BYTES)
    if members > MAX_MEMBERS:
        raise UnreadableScanError(
            f"The archive holds more than the limit of {MAX_MEMBERS:,} files."
        )


def _check_unpacked(kind: str, size: int, packed_bytes: int, small: int, ceiling: int) -> None:
    if size > ceiling:
        raise UnreadableScanError(
            f"The {kind} unpacks to more than the size limit of {ceiling // GB} GB."
        )
    if size > max(small, MAX_RATIO * packed_bytes):
        raise UnreadableScanError(
            f"The {kind} unpacks to more than the size limit of {MAX_RATIO} times its own size."
        )


def _too_little(claim: str, packed_bytes: int) -> UnreadableScanError:
    return UnreadableScanError(
        f"The header claims {claim}, above the size limit for {packed_bytes:,} bytes of data. "
        "The image is truncated, or blank almost everywhere."
    )


def _count(shape: Sequence[int]) -> int:
    return math.prod(int(length) for length in shape)


def _text(shape: Sequence[int]) -> str:
    return " x ".join(str(length) for length in shape)
