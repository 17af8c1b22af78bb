"""A few sections with their outlines or heat, for any viewer to show as secondary captures."""

import textwrap
from collections.abc import Sequence

import highdicom as hd
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from pydicom.dataset import Dataset
from scipy import ndimage

from ad_viewer.analysis.dicom.origin import EQUIPMENT, MAKER, Origin, derived_uid
from ad_viewer.analysis.drawing.palette import OUTLINE_COLOURS, SEEN_OUTLINE
from ad_viewer.analysis.drawing.regions import key_levels
from ad_viewer.analysis.drawing.sections import Space, auto_window, plane_axes, tinted, to_grey
from ad_viewer.analysis.exports import outlines_of
from ad_viewer.analysis.report.volume_wording import by_title, explanation, listed
from ad_viewer.analysis.report.wording import RESEARCH_ONLY, SEEN_NOTE, evidence_for, headline
from ad_viewer.analysis.result import Result
from ad_viewer.anatomy.structures import BY_KEY, MEDIAL_TEMPORAL, SIDES, STRUCTURES, TISSUES
from ad_viewer.imaging.mni.template import BRAIN_CENTRE
from ad_viewer.imaging.resampling import Volume, transform
from ad_viewer.imaging.scan import Array, Grid, Plane, Scan

SIDE, FOOT = 640, 128  # pixels of the section, and of the words below it
FIELD_MM = 215
_OUTLINED = (*MEDIAL_TEMPORAL, "lateral_ventricle")
_FACING = {"coronal": ("L", "F"), "axial": ("L", "P"), "sagittal": ("P", "F")}  # right, down

_Drawn = tuple[Plane, Array]


def key_pictures(origin: Origin, result: Result) -> list[Dataset]:
    """None for a scan that has neither outlines nor a score."""
    pictures = [*_outlined(result, origin.scan), *_heated(result, origin.scan)]
    series, made = origin.series(2, *(pixels for _, pixels in pictures)), []
    for number, (plane, pixels) in enumerate(pictures, start=1):
        series["sop_instance_uid"] = derived_uid(series["series_instance_uid"], number)
        series["instance_number"] = number
        image = hd.sc.SCImage(
            pixels,
            "RGB",
            8,
            "PATIENT",
            origin.study_uid,
            patient_orientation=_FACING[plane],
            **series,
            **EQUIPMENT,
        )
        image.BodyPartExamined = "BRAIN"
        image.ImageType = ["DERIVED", "SECONDARY"]
        image.BurnedInAnnotation = "NO"  # the words on it identify nobody
        image.DerivationDescription = f"Aligned section, drawn by {MAKER}. {RESEARCH_ONLY}"
        image.SourceImageSequence = origin.references()
        made.append(origin.stamp(image, "key pictures"))
    return made


def _outlined(result: Result, scan: Scan) -> list[_Drawn]:
    outlines = outlines_of(result)
    numbers = [BY_KEY[f"hippocampus_{side}"].number for side in SIDES]
    if outlines is None or result.to_mni is None:
        return []
    hearts = [heart for n in numbers if (heart := outlines.heart_of([n])) is not None]
    if not hearts:
        return []
    hearts = list(transform(result.to_mni, np.array(hearts)))
    middle = np.mean(hearts, axis=0)
    cuts: list[tuple[Plane, Array]] = [("coronal", middle), ("axial", middle)]
    cuts += [("sagittal", heart) for heart in hearts]
    pictures = []
    for plane, point in cuts:
        axis = plane_axes(plane)[2]
        centre = np.where(np.arange(3) == axis, point, BRAIN_CENTRE)
        grid = _page_grid(plane, centre, np.linalg.inv(result.to_mni), np.ones(3))
        pixels, labels = _grey(scan, grid), outlines.on(grid)[0]
        for structure in (each for each in STRUCTURES[::-1] if each.tissue.key in _OUTLINED):
            edge = _rim(labels == structure.number)
            pixels[edge] = ImageColor.getrgb(OUTLINE_COLOURS[structure.tissue.key])
        side = (
            f", {'left' if point[0] < 0 else 'right'} side"
            if axis == 0 and scan.sides_known
            else ""
        )
        legend = [
            (tissue.title, OUTLINE_COLOURS[tissue.key])
            for tissue in TISSUES
            if tissue.key in _OUTLINED
        ]
        words = [explanation(each) for each in by_title(listed(result))["Hippocampus"]]
        pictures.append(
            (plane, _lettered(pixels, scan, plane, f"{plane.title()}{side}", words, legend))
        )
    return pictures


def _heated(result: Result, scan: Scan) -> list[_Drawn]:
    """The level of the selection that holds the most evidence."""
    if result.status != "scored" or not (space := Space.aligned(scan, result)):
        return []
    heatmap = result.heatmap()
    [level] = key_levels(space, heatmap, result.selection, 1)
    centre = space.slice_centre(level.plane, level.index)
    grid = _page_grid(level.plane, centre, space.grid.affine, space.spacing)
    heat = heatmap.sample(grid)[0]
    pixels = tinted(_grey(scan, grid), heat, heatmap.tone)
    dots = np.indices(heat.shape).sum(axis=0) % 6 < 2
    pixels[_rim(np.isfinite(heat)) & dots] = ImageColor.getrgb(SEEN_OUTLINE)
    found = "Evidence" if heatmap.has_evidence else "No evidence"
    title = f"{level.plane.title()}. {found} {evidence_for(heatmap)}"
    caution = "See the report's warnings." if result.warnings else ""
    words = [f"{headline(result)} {caution}", SEEN_NOTE]
    return [(level.plane, _lettered(pixels, scan, level.plane, title, words, []))]


def _page_grid(plane: Plane, centre: Array, to_world: Array, spacing: Array) -> Grid:
    """(1, row, column) as a radiologist reads it, round `centre` of a space with RAS axes."""
    across, up, through = plane_axes(plane)
    steps = -np.eye(3) * FIELD_MM / SIDE / spacing
    affine = np.eye(4)
    affine[:3, :3] = steps[:, [through, up, across]]
    affine[:3, 3] = centre - (steps[up] + steps[across]) * (SIDE - 1) / 2
    return Grid((1, SIDE, SIDE), to_world @ affine)


def _rim(inside: Array) -> Array:
    return inside & ~ndimage.binary_erosion(inside, border_value=1)


def _grey(scan: Scan, grid: Grid) -> Array:
    points = transform(grid.affine, np.moveaxis(np.indices(grid.shape, np.float32), 0, -1))
    window = auto_window(scan)
    values = Volume(scan.volume, scan.affine).at(points[0], outside=window[0])
    return np.repeat(to_grey(values, window)[..., None], 3, axis=2)


def _lettered(
    pixels: Array,
    scan: Scan,
    plane: Plane,
    title: str,
    words: Sequence[str],
    legend: Sequence[tuple[str, str]],
) -> Array:
    page = Image.new("RGB", (SIDE, SIDE + FOOT))
    page.paste(Image.fromarray(pixels))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(15)
    places = ((12, SIDE / 2), (SIDE - 12, SIDE / 2), (SIDE / 2, 14), (SIDE / 2, SIDE - 14))
    for place, letter in zip(places, scan.edge_letters(plane), strict=True):
        draw.text(place, letter, "white", font, "mm", stroke_width=2, stroke_fill="black")
    lines = [title, *(line for each in words for line in textwrap.wrap(each, 86))]
    draw.multiline_text((10, SIDE + 4), "\n".join(lines[:5]), "white", font, spacing=5)
    x = 10.0
    for name, colour in legend:
        draw.text((x, SIDE + 84), name, colour, font)
        x += draw.textlength(name, font) + 20
    draw.text((10, SIDE + FOOT - 22), f"{MAKER}. {RESEARCH_ONLY}", "#f0b84d", font)
    return np.array(page)
