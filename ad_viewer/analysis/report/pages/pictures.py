"""The report's sections of the scan, in the radiological convention and in true proportions."""

from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable
from scipy import ndimage

from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.drawing.outlining import section_labels
from ad_viewer.analysis.drawing.palette import OUTLINE_COLOURS, SEEN_OUTLINE
from ad_viewer.analysis.drawing.sections import Space, outlines, tinted, to_grey, transformed
from ad_viewer.analysis.exports import outlines_of
from ad_viewer.analysis.findings import KeyImage
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.typesetting.blocks import (
    CAUTION,
    GREY,
    NOTE,
    WIDTH,
    Cell,
    Drawing,
    gap,
    note,
    table,
    text,
)
from ad_viewer.analysis.report.typesetting.fonts import BOLD, REGULAR
from ad_viewer.anatomy.structures import BY_KEY, SIDES
from ad_viewer.imaging.scan import PLANES, Array, Grid, Plane, Scan

_BODIES = np.array([0, -20, -14])  # in MNI: where medial temporal atrophy is rated
_FIELD = np.array([104, 46])  # millimetres of the head
_PIXELS_PER_MM = 5
_MOST_PIXELS = 900  # along a side: about 400 an inch
_APART, _KEY_HEIGHT = 2, 43  # millimetres of paper


def trace(canvas: Canvas, points: Iterable[Any]) -> Any:
    path, (first, *others) = canvas.beginPath(), points
    path.moveTo(*first)
    for point in others:
        path.lineTo(*point)
    return path


def _embedded(image: Image.Image) -> ImageReader:
    """ReportLab passes a JPEG through as it is, which is far quicker than its own packing."""
    image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
    image.save(packed := BytesIO(), "JPEG", quality=95, subsampling=0)
    packed.seek(0)
    return ImageReader(packed)


def _picture(
    pixels: Array,
    extent: Sequence[float],
    box: tuple[float, float],
    letters: Sequence[str],
    mirrored: bool,
    lines: Sequence[Array] = (),
    pen: tuple[str, Sequence[float]] = (SEEN_OUTLINE, (0.6, 1.2)),
    finish: Callable[[Canvas], None] | None = None,
) -> Flowable:
    """`pixels` are (across, up), and `lines` are in shares of them. `pen` is a colour and dash."""
    image = _embedded(Image.fromarray(pixels.swapaxes(0, 1)[::-1, :: -1 if mirrored else 1]))
    width, height = room = np.array(box) * mm
    size = np.array(extent) * min(room / extent)
    corner = (room - size) / 2

    def paint(canvas: Canvas) -> None:
        canvas.setFillColor("black")
        canvas.rect(0, 0, width, height, stroke=0, fill=1)
        canvas.drawImage(image, *corner, *size)
        canvas.setStrokeColor(pen[0])
        canvas.setDash(list(pen[1]))
        canvas.setLineWidth(0.6)
        canvas.setLineJoin(1)
        for line in lines:
            canvas.drawPath(trace(canvas, corner + abs(line - (mirrored, 0)) * size))
        places = (6, height / 2), (width - 6, height / 2), (width / 2, height - 6), (width / 2, 6)
        canvas.setFont(BOLD, 7.5)
        for (x, y), letter in zip(places, letters, strict=False):
            canvas.setFillColor("black")
            canvas.roundRect(x - 4, y - 4.5, 8, 9, 1.5, stroke=0, fill=1)
            canvas.setFillColor("white")
            canvas.drawCentredString(x, y - 2.7, letter)
        if finish:
            finish(canvas)

    return Drawing(*box, paint)


def hippocampi(contents: Contents, width: float) -> list[Flowable]:
    """One enlarged coronal section, bare and with the outlines behind the volumes."""
    result, scan, labels = contents.result, contents.scan, outlines_of(contents.result)
    if labels is None or result.to_mni is None:
        return []
    to_world = np.linalg.inv(result.to_mni)
    # The template gives the direction alone: its stretch would misshape the head.
    axes, stretch = np.linalg.qr(to_world[:3, [0, 2, 1]])
    axes *= np.sign(np.diag(stretch))
    columns, rows = _FIELD * _PIXELS_PER_MM
    affine = np.eye(4)
    affine[:3, :3] = axes / _PIXELS_PER_MM
    affine[:3, 3] = transformed(to_world, _BODIES) - affine[:3, :2] @ (columns - 1, rows - 1) / 2
    grid = Grid((columns, rows, 1), affine)
    found = section_labels(labels, grid)
    lines = [
        line
        for side in SIDES
        for line in outlines(
            ndimage.gaussian_filter(1.0 * (found == BY_KEY[f"hippocampus_{side}"].number), 1.2)
        )
    ]
    grey = to_grey(_cubic(scan, grid), contents.window)
    box = width, width * _FIELD[1] / _FIELD[0]

    def scale_bar(canvas: Canvas) -> None:
        length = 10 * width / _FIELD[0] * mm
        canvas.setFillColor("black")
        canvas.rect(0, 0, length + 6, 13, stroke=0, fill=1)
        canvas.setFillColor("white")
        canvas.rect(3, 2.5, length, 0.9, stroke=0, fill=1)
        canvas.setFont(REGULAR, 6)
        canvas.drawCentredString(3 + length / 2, 5.5, "1 cm")

    common = grey, _FIELD.tolist(), box, scan.edge_letters("coronal")[:2], True
    sides = "R is the patient's right." if scan.sides_known else "The sides are unknown."
    return [
        _picture(*common, finish=scale_bar),
        gap(1),
        _picture(*common, lines, (OUTLINE_COLOURS["hippocampus"], ())),
        gap(0.6),
        note(f"The hippocampi, coronal, without and with the outlines that were measured. {sides}"),
    ]


def _cubic(scan: Scan, grid: Grid) -> Array:
    """Enlarged five times, linear interpolation would show the voxels."""
    to_voxel = np.linalg.solve(scan.affine, grid.affine)
    corners = transformed(to_voxel, np.indices((2, 2, 1)).reshape(3, -1).T * grid.shape)
    low = np.clip(np.floor(corners.min(axis=0)) - 3, 0, np.array(scan.grid.shape) - 1).astype(int)
    high = np.maximum(np.ceil(corners.max(axis=0)) + 4, low + 1).astype(int)
    box = scan.volume[tuple(map(slice, low, high))]
    to_voxel[:3, 3] -= low
    return ndimage.affine_transform(box, to_voxel, 0, grid.shape, np.float32, cval=box.min())[
        ..., 0
    ]


def _section(
    contents: Contents, space: Space, plane: Plane, index: int, side: float, heatmap: Heatmap | None
) -> list[Flowable]:
    scan, lines = space.scan, []
    pixels = to_grey(space.section(plane, index), contents.window)
    if heatmap:
        heat = heatmap.sample(space.overlay_grid(plane, index))[..., 0]
        pixels, lines = tinted(pixels, heat, heatmap.tone), outlines(np.isfinite(heat))
    if (times := min(3, _MOST_PIXELS // 2 // max(pixels.shape))) > 1:  # or viewers show squares
        size = pixels.shape[1] * times, pixels.shape[0] * times
        pixels = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC))
    letters, mirrored = scan.edge_letters(plane), scan.is_mirrored(plane)
    made = [_picture(pixels, space.size(plane), (side, side), letters, mirrored, lines)]
    if title := scan.plane_title(plane):
        made.append(text(f"{title}, {space.position(plane, index)}", NOTE, GREY, align="centre"))
    return made


def _side(across: int) -> float:
    return (WIDTH - _APART * (across - 1)) / across


def _side_by_side(cells: Sequence[Cell], across: int) -> Flowable:
    return table([list(cells)], [_side(across) + _APART] * len(cells), padding=_APART)


def overview(contents: Contents) -> Flowable:
    """For a scan without outlines. A slab's middle may be empty, so what was scored comes first."""
    levels, space = contents.result.selection, contents.aligned
    if space and contents.result.status == "scored":
        spread = dict.fromkeys((levels[0], levels[len(levels) // 2], levels[-1]))
        slices = [(level.plane, level.index) for level in spread]
    else:
        space = Space.acquired(contents.scan)
        planes = [plane for plane in PLANES if space.count(plane) == 1][-1:] or PLANES
        slices = [(plane, space.count(plane) // 2) for plane in planes]
    return _side_by_side([_section(contents, space, *x, _side(3), None) for x in slices], 3)


def heated(
    contents: Contents, space: Space, slices: Sequence[tuple[Plane, int]], heatmap: Heatmap
) -> Flowable:
    across = max(len(slices), 5)
    cells = [_section(contents, space, *each, _side(across), heatmap) for each in slices]
    return _side_by_side(cells, across)


def key_images(contents: Contents, images: Sequence[KeyImage]) -> list[Flowable]:
    across = 3 if len(images) <= 3 else 4
    cells = [
        [_key_image(image, _side(across)), note(contents.discreet(image.caption)), gap(1)]
        for image in images
    ]
    starts = range(0, len(cells), across)
    return [_side_by_side(cells[start : start + across], across) for start in starts]


def _key_image(image: KeyImage, width: float) -> Flowable:
    try:
        with Image.open(BytesIO(image.png), formats=["PNG"]) as opened:
            pixels = np.asarray(opened.convert("RGB"))[::-1].swapaxes(0, 1)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return text("This key image is damaged, and cannot be shown.", NOTE, CAUTION)
    return _picture(pixels, pixels.shape[:2], (width, _KEY_HEIGHT), (), False)
