"""From a DICOM file's pixel data to numbers, by pydicom's decoders."""

import re
import struct
from typing import Any

from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import get_decoder

from ad_viewer.imaging.scan import Array, UnreadableScanError

# GDCM aborts the process on some damaged streams. So it gets only what nothing else decodes,
# and only once the stream's header has been checked.
PLUGINS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "gdcm"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless), "pillow"),
    uid.RLELossless: "pydicom",
}
DAMAGED = "The pixel data of a DICOM file is truncated or damaged."
_LOSSLESS, _HUFFMAN, _SCAN, _JFIF = 0xC3, 0xC4, 0xDA, 0xE0
_FRAME_MARKERS = (0xC0, 0xC1, _LOSSLESS)
_JPEG_LS_SIZE = re.compile(rb"\xff\xf7\0[\x0b\x11].(..)(..)", re.DOTALL)
_OTHER_MARKERS = (0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0))


def decode(
    pixels: bytes, syntax: uid.UID, options: dict[str, Any], index: int | None = None
) -> Array:
    """Stored values as (frame, row, column, sample): all frames, or only the one at `index`."""
    if syntax not in PLUGINS and syntax not in uid.UncompressedTransferSyntaxes:
        name = syntax.name if syntax.is_transfer_syntax else "a private encoding"
        raise UnreadableScanError(f"The DICOM pixel data is in {name}, which is not supported.")
    plugin = PLUGINS.get(syntax, "")
    try:
        if plugin == "gdcm":
            for frame in generate_frames(pixels, number_of_frames=options["number_of_frames"]):
                _check_jpeg(frame, options)
            # GDCM takes the process from the stream. Under its own name pydicom bars 12-bit JPEG.
            syntax = uid.JPEGLossless
        elif plugin == "pyjpegls":
            for frame in generate_frames(pixels, number_of_frames=options["number_of_frames"]):
                _check_jpeg_ls(frame, options)
        values, _ = get_decoder(syntax).as_array(
            pixels, index=index, decoding_plugin=plugin, **options
        )
        return values.reshape(-1, options["rows"], options["columns"], options["samples_per_pixel"])
    except (AttributeError, LookupError, RuntimeError, ValueError, struct.error) as error:
        raise UnreadableScanError(DAMAGED) from error


def _check_jpeg_ls(frame: bytes, options: dict[str, Any]) -> None:
    """The decoder sets aside what the stream claims, which may be gigabytes."""
    if size := _JPEG_LS_SIZE.search(frame):
        rows, columns = map(int.from_bytes, size.groups())
        if rows * columns > options["rows"] * options["columns"]:
            raise ValueError("The JPEG-LS stream is larger than its image.")


def _check_jpeg(frame: bytes, options: dict[str, Any]) -> None:
    """Raise ValueError unless sound segments lead to the scan, and describe the DICOM's image."""
    expected = options["rows"], options["columns"], options["samples_per_pixel"]
    at, marker, described = 2, 0, False
    sound = frame.startswith(b"\xff\xd8") and b"\xff\xd9" in frame[-16:]
    while sound and marker != _SCAN:
        while frame[at : at + 2] == b"\xff\xff":  # fill bytes
            at += 1
        lead, marker, length = struct.unpack_from(">BBH", frame, at)
        body = frame[at + 4 : at + 2 + length]
        at += 2 + length
        if marker in _FRAME_MARKERS:
            bits, *size = struct.unpack_from(">BHHB", body)
            fits = 1 < bits <= options["bits_allocated"] <= 16
            fits &= marker == _LOSSLESS or bits in (8, 12, 16)
            sound = described = fits and tuple(size) == expected
        elif marker == _JFIF and body.startswith(b"JFIF\0"):
            sound = body[5] == 1
        else:
            sound = marker in (_HUFFMAN, _SCAN, *_OTHER_MARKERS)
        sound = sound and lead == 0xFF and length >= 2
    if not (sound and described):
        raise ValueError("The JPEG stream is damaged.")
