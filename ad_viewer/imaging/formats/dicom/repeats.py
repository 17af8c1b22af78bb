"""Headers that repeat an earlier one but for their numbers and position, read without pydicom.

pydicom takes a millisecond to interpret a header, and a disc holds thousands that differ in a dozen
values. So it reads one of each series. The others are compared with that one byte for byte, except
for the values that were seen to vary and that nothing here interprets. Whatever is unusual is left
to pydicom.
"""

import struct
from typing import IO, NamedTuple

from pydicom.tag import Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from ad_viewer.imaging.formats.dicom.geometry import MOSAIC_TAGS, Slice
from ad_viewer.imaging.formats.dicom.headers import PIXEL_KEYWORDS, TAGS, Header, read_header
from ad_viewer.imaging.formats.sources import MARK_BYTES
from ad_viewer.imaging.formats.storage import StoredFile, rewound

_INSTANCE_UID, _ACQUISITION, _INSTANCE, _POSITION = 0x00080018, 0x00200012, 0x00200013, 0x00200032
_OWN = frozenset((_INSTANCE_UID, _ACQUISITION, _INSTANCE, _POSITION))
_SYNTAX, _CHARACTER_SET = 0x00020010, 0x00080005
# The private headers of a mosaic are read only for a mosaic, which is never a model for others.
_SHARED = frozenset((*map(int, TAGS), _SYNTAX, _CHARACTER_SET)) - _OWN - {*MOSAIC_TAGS}
# Others are learnt, at the price of a closer look at one more file.
_OFTEN_VARYING = [
    int(Tag(keyword))
    for keyword in (
        *("FileMetaInformationGroupLength", "MediaStorageSOPInstanceUID", "InstanceCreationTime"),
        *("AcquisitionTime", "ContentTime", "SliceLocation", "WindowCenter", "WindowWidth"),
        "LargestImagePixelValue",
    )
]
_META_GROUP, _ITEM_GROUP, _ITEM, _UNDEFINED = 2, 0xFFFE, 0xFFFEE000, 0xFFFFFFFF
_LONG_VRS = frozenset(each.encode() for each in EXPLICIT_VR_LENGTH_32)
_START = struct.Struct("<HH2s").unpack_from
_FIRST_READ, _LONGEST_HEADER = 1 << 16, 1 << 20


class _Element(NamedTuple):
    """Sequences and items of undefined length have no value: their elements follow them."""

    tag: int  # of the outermost element that holds it
    start: int
    length_at: int
    value_at: int
    end: int


class _Step(NamedTuple):
    same: bytes  # what every file has next
    width: int  # of the length that follows, before a value that varies
    own: int  # that value's tag if it is wanted, or else 0


class Repeats:
    """Reads the headers of one folder or archive."""

    def __init__(self) -> None:
        self._models: dict[tuple[bytes, ...], Header] = {}  # by all that a series' files share
        self._varying = {*_OWN, *_OFTEN_VARYING}
        self._previous: tuple[tuple[bytes, ...], set[bytes]] = (), set()
        self._expected: tuple[Header, list[_Step]] | None = None
        self._header_bytes = _FIRST_READ

    def read(self, file: StoredFile, stream: IO[bytes], start: bytes) -> Header | None:
        """As `read_header`. `start` was read from the stream already."""
        start += stream.read(self._header_bytes)
        if self._expected and (header := _follow(*self._expected, file, start)):
            return header
        return self._read_unexpected(file, rewound(file, stream, start))

    def _read_unexpected(self, file: StoredFile, stream: IO[bytes]) -> Header | None:
        data, elements = _split(stream, self._header_bytes)
        if not elements:
            return read_header(file, stream)
        *described, pixels = elements
        parts = [data[each.start : each.end] for each in described]
        shared = (
            *(part for each, part in zip(described, parts, strict=True) if each.tag in _SHARED),
            data[pixels.start : pixels.length_at],
        )
        if shared == self._previous[0]:
            pairs = zip(described, parts, strict=True)
            self._varying |= {each.tag for each, part in pairs if part not in self._previous[1]}
        self._previous = shared, set(parts)
        steps = _steps(data, elements, self._varying)
        if not (
            (model := self._models.get(shared)) and (header := _follow(model, steps, file, data))
        ):
            header = read_header(file, stream)
            if not (header and _is_model(header, steps, data)):
                return header
            model = self._models[shared] = header
        self._expected, self._header_bytes = (model, steps), pixels.value_at + 1024
        return header


def _is_model(header: Header, steps: list[_Step], data: bytes) -> bool:
    """Whether it is one plain slice, of which the short way gives just what pydicom gave."""
    if len(header.slices) > 1 or not header.slices[0].placed:
        return False
    again = _follow(header, steps, header.file, data)
    return again is not None and _own_facts(again) == _own_facts(header)


def _own_facts(header: Header) -> tuple[object, ...]:
    return header.instance_uid, header.pixel_span, header.slices[0].position, header.slices[0].rank


def _split(stream: IO[bytes], likely: int) -> tuple[bytes, list[_Element]]:
    """The start of a file, and its elements up to the pixel data; none if that is not in reach."""
    data = b""
    while len(data) < _LONGEST_HEADER and (more := stream.read(max(3 * len(data), likely))):
        data += more
        try:
            return data, _elements(data)
        except struct.error:  # the header goes on
            continue
    return data, []


def _elements(data: bytes) -> list[_Element]:
    """For little-endian files, be their types explicit or implicit."""
    at = MARK_BYTES if data[MARK_BYTES - 4 : MARK_BYTES] == b"DICM" else 0
    found: list[_Element] = []
    depth, outermost, explicit = 0, 0, None
    while True:
        group, number, vr = _START(data, at)
        tag, typed = group << 16 | number, vr.isalpha() and vr.isupper()
        if explicit is None and group != _META_GROUP:
            explicit = typed
        if group == _ITEM_GROUP or explicit is False:
            length_at, value_at = at + 4, at + 8
        elif not typed:
            return []
        else:
            length_at, value_at = (at + 8, at + 12) if vr in _LONG_VRS else (at + 6, at + 8)
        [length] = struct.unpack_from("<I" if value_at - length_at == 4 else "<H", data, length_at)
        if not depth:
            if tag <= outermost:
                return []
            outermost = tag
            if tag in PIXEL_KEYWORDS:
                return [*found, _Element(tag, at, length_at, value_at, value_at)]
        if length == _UNDEFINED:
            depth, length = depth + 1, 0
            length_at = value_at
        elif group == _ITEM_GROUP and tag != _ITEM:  # the end of an item or a sequence
            depth, length = depth - 1, 0
            length_at = value_at
        found.append(_Element(outermost, at, length_at, value_at, value_at + length))
        at = value_at + length


def _steps(data: bytes, elements: list[_Element], varying: set[int]) -> list[_Step]:
    steps, at = [], 0
    for each in elements:
        width = each.value_at - each.length_at
        if width and (each.tag in varying or each is elements[-1]):
            steps.append(_Step(data[at : each.length_at], width, each.tag * (each.tag in _OWN)))
            at = each.end
    return steps


def _follow(model: Header, steps: list[_Step], file: StoredFile, data: bytes) -> Header | None:
    at = start = length = 0
    values = {}
    for same, width, own in steps:
        if not data.startswith(same, at):
            return None
        start = at + len(same) + width
        length = int.from_bytes(data[start - width : start], "little")
        at = start + length
        if own:
            values[own] = data[start:at].strip(b" \0")
    if start > len(data):
        return None
    try:
        x, y, z = map(float, values[_POSITION].split(b"\\"))
        rank = int(values.get(_ACQUISITION) or 0), int(values.get(_INSTANCE) or 0), 0
        instance_uid = values.get(_INSTANCE_UID, b"").decode()
    except (KeyError, ValueError):  # an odd or absent value: pydicom copes
        return None
    one = model.slices[0]
    # Spelled out, since `dataclasses.replace` would take longer than all the above.
    moved = Slice(
        one.index, one.tiles, one.shape, one.steps, (x, y, z), one.thickness, one.placed,
        one.slope, one.intercept, one.component, one.echo, rank,
    )  # fmt: skip
    return Header(
        file, instance_uid, model.patient, model.study, model.sequence, model.syntax,
        model.pixel_options, (start, length), [moved],
    )  # fmt: skip
