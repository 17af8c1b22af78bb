"""What can be said of a series from its headers and one slice."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image as Picture

from ad_viewer.imaging.formats.dicom.selection import Image, select_images
from ad_viewer.imaging.formats.dicom.sequences import Acquisition
from ad_viewer.imaging.formats.dicom.series import Series
from ad_viewer.imaging.formats.dicom.stacking import is_negative, layout_of, read_pixels
from ad_viewer.imaging.formats.size_limits import check_picture_size
from ad_viewer.imaging.formats.storage import Opener
from ad_viewer.imaging.scan import Array, Grid, UnreadableScanError

THUMBNAIL_PIXELS = 128  # along the longer side
THINNEST_VOLUME_MM, THICKEST_SLICE_MM = 100, 2.5


@dataclass(frozen=True, eq=False)
class Preview:
    shape: tuple[int, int, int]  # columns, rows, slices
    spacing: tuple[float, ...]  # millimetres along those; empty if the header has no geometry
    frames: int
    contrast: bool  # by the header's record or by the series' name
    sequence: Acquisition
    middle: Image = field(repr=False)

    @property
    def is_volume(self) -> bool:
        """Whether it spans a head in thin slices of anatomy."""
        return (
            bool(self.spacing)
            and self.frames == 1
            and not self.sequence.flat
            and self.middle.slice.component in ("magnitude", "real")
            and self.spacing[2] <= THICKEST_SLICE_MM
            and self.spacing[2] * self.shape[2] >= THINNEST_VOLUME_MM
        )

    def thumbnail(self, opener: Opener) -> Array:
        """(row, column) bytes with square pixels, turned as a radiologist reads them."""
        check_picture_size(self.middle.slice.shape[:2], self.middle.header.file.packed_size)
        [(_, pixels)] = read_pixels([self.middle], opener)
        grey = np.nan_to_num(pixels.astype(np.float32).mean(axis=2))
        grey = -grey if is_negative(self.middle.header) else grey
        # In LPS, the picture runs to the left (+x) or back (+y), and down to the back or feet.
        across, down = self.middle.slice.steps * (1, 1, -1)
        if np.abs(across).argmax() > np.abs(down).argmax():
            grey, across, down = grey.T, down, across
        grey = grey[:: _sign(down), :: _sign(across)]
        low, high = np.quantile(grey, (0.01, 0.995))
        shown = ((grey - low) / ((high - low) or 1)).clip(0, 1) * 255
        sides = np.array(grey.shape[::-1]) * np.linalg.norm([across, down], axis=1)
        width, height = np.maximum(1, np.rint(sides / sides.max() * THUMBNAIL_PIXELS)).astype(int)
        return np.array(Picture.fromarray(shown.astype(np.uint8)).resize((width, height)))


def _sign(step: Array) -> int:
    return 1 if step[np.abs(step).argmax()] >= 0 else -1


def preview_of(series: Series) -> Preview:
    header = series.headers[0]
    spacing: tuple[float, ...] = ()
    try:
        selection = select_images(series.headers)
        _, count, affine = layout_of(selection)
        places = selection.places
        if selection.first.placed:
            spacing = tuple(Grid((1, 1, 1), affine).spacing.tolist())
    except UnreadableScanError:  # opening the series names the cause
        places = [[Image(each, one)] for each in series.headers for one in each.slices]
        count = len(places)
    middle = places[len(places) // 2][0]
    return Preview(
        (*middle.slice.shape[:2], count),
        spacing,
        min(map(len, places)),
        header.study.contrast or header.sequence.named_as_contrast,
        middle.header.sequence,
        middle,
    )
