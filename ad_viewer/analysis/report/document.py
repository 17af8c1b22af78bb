"""The one-page PDF report of a scan. It needs no display."""

import warnings
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from ad_viewer import __version__
from ad_viewer.analysis.heatmap import Heatmap
from ad_viewer.analysis.regions import key_levels, region_heats
from ad_viewer.analysis.report import wording
from ad_viewer.analysis.report.figures import (
    draw_colour_bar,
    draw_probabilities,
    draw_slice,
)
from ad_viewer.analysis.report.page import CAUTION, GREY, HALF, INK, INNER, MARGIN, RIGHT, Page
from ad_viewer.analysis.report.volume_section import write_volumes
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.sections import Space
from ad_viewer.imaging.scan import PLANES, Plane, Scan

_KEY_SLICES = 4
_SLICE_GAP = 1.5
_MOST_REGIONS = 3


def draw_document(result: Result, scan: Scan, path: Path, show_patient: bool) -> None:
    with warnings.catch_warnings():
        # A script that the font lacks is drawn as placeholders; the warning would quote a name.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        page = Page()
        _write_header(page, result, scan, show_patient)
        if result.status == "scored":
            _write_scored(page, result, scan)
        else:
            _write_refused(page, result, scan)
        if result.status == "scored" or result.standings:
            write_volumes(page, result, scan)
        _write_model(page, result)
        page.shrink_to_fit()
        about = {"Title": "AD Viewer report", "Creator": f"AD Viewer {__version__}"}
        page.figure.savefig(path, format="pdf", dpi=200, metadata=about)


def _write_header(page: Page, result: Result, scan: Scan, show_patient: bool) -> None:
    page.write(wording.RESEARCH_ONLY, 9, CAUTION, bold=True, right=True, advance=False)
    page.write("AD Viewer report", 15, bold=True)
    patient = scan.patient
    name = wording.scan_name(result.scan, None if show_patient else patient)
    facts = [f"Scan: {name}", scan.size_text]
    facts.append("Age not given" if result.age is None else f"Age {int(result.age)}")
    facts += [{"F": "Female", "M": "Male"}[result.sex]] if result.sex else []
    page.write("  |  ".join([*facts, f"Report made {date.today():%Y-%m-%d}"]), colour=GREY)
    if show_patient and (patient.name or patient.id):
        page.write(f"Patient: {patient.name or 'no name'}  |  ID: {patient.id or 'none'}")
    page.y += 3
    page.write(wording.headline(result), 11.5, bold=True)
    page.y += 1
    if result.status == "scored":
        page.write(wording.stage(result), 9)
        page.write(" ".join([wording.accuracy(result.manifest), *wording.limits(result.manifest)]))
    for warning in result.warnings:
        page.write(warning, colour=CAUTION)


def _write_scored(page: Page, result: Result, scan: Scan) -> None:
    top = page.y
    _write_probabilities(page, result)
    bottom, page.y = page.y, top
    _write_members(page, result)
    page.y = max(page.y, bottom)

    heatmap = result.heatmap()
    page.heading(f"Where the model found evidence {wording.evidence_for(heatmap)}")
    space = Space.aligned(scan, result) or Space.acquired(scan)
    levels = key_levels(space, heatmap, result.selection, _KEY_SLICES)
    _draw_slices(page, space, [(level.plane, level.index) for level in levels], heatmap)
    if heatmap.has_evidence:
        page.write("Weak", 7, GREY, advance=False)
        page.write("strong", 7, GREY, x=MARGIN + 34, advance=False)
        page.y += 0.7
        draw_colour_bar(page.axes(MARGIN + 8, 25, 2), heatmap)
        page.y -= 0.7
        page.write(wording.SEEN_NOTE, 7, GREY, right=True)
    else:
        page.write(
            f"No evidence {wording.evidence_for(heatmap)} in the dotted area.", colour=CAUTION
        )
    _write_regions(page, result, heatmap)


def _write_refused(page: Page, result: Result, scan: Scan) -> None:
    page.heading("The scan as acquired")
    space = Space.acquired(scan)
    planes = [plane for plane in PLANES if space.count(plane) == 1][-1:] or PLANES
    _draw_slices(page, space, [(plane, space.count(plane) // 2) for plane in planes], None)
    _write_quality(page, result)


def _write_probabilities(page: Page, result: Result) -> None:
    page.heading(f"Probabilities ({result.fusion} fusion)", width=HALF)
    row = 5.0
    draw_probabilities(
        page.axes(MARGIN + 36, 40, row * len(result.probabilities)), result.probabilities
    )
    for title in result.manifest.class_titles.values():
        top = page.y
        page.y += 0.6
        page.write(title, width=35)
        page.y = top + row
    page.write(wording.agreement(result), 7, GREY, width=HALF)
    page.write(wording.slices_used(result), 7, GREY, width=HALF)
    if quality := result.quality:  # a check that did not earn an A is among the warnings
        page.write(f"Quality {quality.grade}: {wording.GRADES[quality.grade]}.", 7, GREY)


def _write_members(page: Page, result: Result) -> None:
    page.heading("Members", RIGHT, HALF)
    classes = result.manifest.classes
    column, looks_at = 55 / len(classes), wording.looks_at(result.manifest)

    def write_row(name: str, cells: Iterable[str], colour: str) -> None:
        top, bottom = page.y, page.y
        for place, cell in enumerate((name, *cells)):
            page.y = top
            x, room = (HALF - 55 + column * (place - 1), column) if place else (0, HALF - 55)
            page.write(cell, 7.5, colour, x=RIGHT + x, width=room, right=place > 0)
            bottom = max(bottom, page.y)
        page.y = bottom

    write_row("", classes, GREY)
    for name, row in result.members.items():
        write_row(name, map(wording.percent, row.values()), INK)
        page.write(looks_at[name], 6.5, GREY, x=RIGHT, width=HALF)


def _draw_slices(
    page: Page, space: Space, slices: list[tuple[Plane, int]], heatmap: Heatmap | None
) -> None:
    across = _KEY_SLICES
    side = (INNER - _SLICE_GAP * (across - 1)) / across
    for place, (plane, index) in enumerate(slices):
        axes = page.axes(MARGIN + place * (side + _SLICE_GAP), side, side)
        draw_slice(axes, space, plane, index, heatmap)
    page.y += side + 4.5


def _write_regions(page: Page, result: Result, heatmap: Heatmap) -> None:
    hottest = [
        f"{region.name.lower()} "
        f"({', '.join(f'{side.lower()} {heat:.1f}' for side, heat in region.heat.items())})"
        for region in region_heats(result, heatmap)[:_MOST_REGIONS]
    ]
    if hottest and heatmap.has_evidence:
        page.write(f"Hottest (mean heat is 1): {'; '.join(hottest)}.", 7)


def _write_quality(page: Page, result: Result) -> None:
    if quality := result.quality:
        page.heading(f"Quality {quality.grade}: {wording.GRADES[quality.grade]}")
        for check in quality.checks:
            colour = INK if check.grade == "A" else CAUTION
            page.write(check.grade, 7.5, colour, bold=True, advance=False)
            page.write(f"{check.name}. {check.note}", 7.5, colour, x=MARGIN + 4, width=INNER - 4)
            page.y += 0.2


def _write_model(page: Page, result: Result) -> None:
    manifest = result.manifest
    page.heading("Model")
    page.write(f"{manifest.name}, identity {manifest.identity}; AD Viewer {__version__}.", 7.5)
    if result.status != "scored":
        page.write(" ".join(wording.limits(manifest)), 7.5)
    for text in (manifest.card.terms, manifest.card.acknowledgement):
        page.write(text, 6.5, GREY)
