"""The DICOM images behind a scan, for results that must refer to them."""

from dataclasses import dataclass, field
from pathlib import Path

import pydicom
from pydicom.dataset import Dataset

from ad_viewer.imaging.finding.discovery import resolve
from ad_viewer.imaging.formats.dicom.headers import transfer_syntax
from ad_viewer.imaging.formats.dicom.selection import select_images
from ad_viewer.imaging.formats.dicom.stacking import layout_of
from ad_viewer.imaging.formats.gaps import OFF_GRID
from ad_viewer.imaging.formats.storage import Opener, rewound
from ad_viewer.imaging.readers import true_causes
from ad_viewer.imaging.scan import Grid


@dataclass(frozen=True)
class SourcePlane:
    dataset: int  # index into `SourceImages.datasets`
    frame: int | None  # DICOM's frame number, from 1; None in a single-frame image or a mosaic
    slice: int  # index along the grid's third axis
    exact: bool  # False where uneven spacing puts the image between two slices of the grid
    position: tuple[float, ...]  # of its first pixel, in DICOM's LPS millimetres


@dataclass(frozen=True, eq=False)
class SourceImages:
    """The images of the scan's first frame. A slice that was missing has no plane."""

    datasets: list[Dataset] = field(repr=False)  # whole headers without pixels, in slice order
    planes: list[SourcePlane]  # in slice order
    grid: Grid  # equals `Scan.stored`: (column, row, slice) -> RAS millimetres
    mosaic: bool  # each plane is only a tile of its image


@true_causes()
def source_images(source: str | Path) -> SourceImages | None:
    """None for a source that is not DICOM. Raises UnreadableScanError."""
    series = resolve(source)
    if isinstance(series, Path):
        return None
    selection = select_images(series.headers)
    spots, count, affine = layout_of(selection)
    images = [place[0] for place in selection.places]
    order = {header: n for n, header in enumerate(dict.fromkeys(each.header for each in images))}
    datasets = {}
    with Opener() as opener:
        for header in sorted(order, key=lambda each: each.file.version):
            with opener.stream(header.file) as stream:
                whole = rewound(header.file, stream)
                data = pydicom.dcmread(whole, stop_before_pixels=True, force=True)
            data.file_meta.TransferSyntaxUID = transfer_syntax(data)
            data.buffer = None  # it would keep the unpacked file in memory
            datasets[header] = data
    planes = [
        SourcePlane(
            order[header],
            each.index + 1 if each.tiles == 1 and "NumberOfFrames" in datasets[header] else None,
            round(spot),
            bool(abs(spot - round(spot)) <= OFF_GRID),
            each.position,
        )
        for (header, each), spot in zip(images, spots, strict=True)
    ]
    columns, rows, _ = selection.first.shape
    grid = Grid((columns, rows, count), affine)
    return SourceImages([datasets[each] for each in order], planes, grid, selection.first.tiles > 1)
