"""The second page: key images, and how the model and the image checks came to their answers."""

from collections import defaultdict
from typing import Any

from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from ad_viewer import __version__
from ad_viewer.analysis.drawing.heatmap import Heatmap
from ad_viewer.analysis.drawing.regions import key_levels, region_heats
from ad_viewer.analysis.drawing.sections import HEAT_THRESHOLD, Space, heat_scale
from ad_viewer.analysis.report import plain_wording, volume_wording, wording
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.pictures import heated, key_images
from ad_viewer.analysis.report.pages.volumes import other_changes
from ad_viewer.analysis.report.typesetting.blocks import (
    CAUTION,
    GREY,
    TABLE,
    WIDTH,
    Cell,
    Drawing,
    gap,
    heading,
    note,
    table,
    text,
)
from ad_viewer.analysis.result import Result

_KEY_SLICES = 5
_MOST_REGIONS = 3
_MEMBER = 28  # mm, for a member's name
_ABOUT_CHECKS = "These ask only whether the software can read the image. None is a finding."


def details(contents: Contents) -> list[Flowable]:
    result, made = contents.result, []
    if contents.findings and (images := contents.findings.key_images):
        made += [*heading("The reader's key images", 50), *key_images(contents, images)]
    made += [*other_changes(contents), *_ratios(result)]
    if result.status == "scored":
        made += [*_members(result), *_heat(contents)]
    return [*made, *_checks(result), *_terms(result)]


def _ratios(result: Result) -> list[Flowable]:
    ratios = [each for each in result.standings if each.unit == "%"]
    if not ratios:
        return []
    said = []
    for each in ratios:
        side = volume_wording.place(each)
        said.append(
            f"{volume_wording.name(each)} {volume_wording.amount(each)}{f' ({side})' * bool(side)}."
        )
    meaning = "Occupancy is the hippocampus's share of itself and its temporal horn. "
    meaning += "Asymmetry is left less right, as a share of their mean. " * result.visit.sides_known
    meaning += "These have no percentiles."
    return [*heading("Ratios of volumes"), text(" ".join(said)), note(meaning)]


def _members(result: Result) -> list[Flowable]:
    manifest, looks_at = result.manifest, wording.looks_at(result.manifest)
    titles = manifest.class_titles.values()
    rows: list[list[Cell]] = [
        ["Member", *(text(title, TABLE, GREY, align="right") for title in titles), ""]
    ]
    for name, chances in result.members.items():
        rows.append([text(name), *map(wording.percent, chances.values()), note(looks_at[name])])
    fused = map(wording.percent, result.probabilities.values())
    together = [text(chance, bold=True, align="right") for chance in fused]
    rule = note(f"Fusion rule: {wording.fusion_title(result.fusion).lower()}")
    rows.append([text("Together", bold=True), *together, rule])
    columns = [min(max(1.5 * len(title), 12) + 3, 105 / len(titles)) for title in titles]
    widths = [_MEMBER, *columns, WIDTH - _MEMBER - sum(columns)]
    commands: list[tuple[Any, ...]] = [
        ("ALIGN", (1, 0), (-2, -1), "RIGHT"),
        ("LEFTPADDING", (-1, 0), (-1, -1), 10),
    ]
    said = wording.headline(result), wording.agreement(result), wording.slices_used(result)
    return [
        *heading("The model's answer by member, each a neural network", 24),
        table(rows, widths, commands, ruled=True, headings=1),
        gap(1),
        text(" ".join(said)),
    ]


def _heat(contents: Contents) -> list[Flowable]:
    result, heatmap = contents.result, contents.result.heatmap()
    space = contents.aligned or Space.acquired(contents.scan)
    levels = key_levels(space, heatmap, result.selection, _KEY_SLICES)
    evidence = wording.evidence_for(heatmap)
    made = [
        *heading(f"Where the model looked for evidence {evidence}", 50),
        heated(contents, space, [(level.plane, level.index) for level in levels], heatmap),
        gap(0.8),
    ]
    if not heatmap.has_evidence:
        return [*made, note(f"The model found no such evidence. {wording.SEEN_NOTE}")]
    said = f"Colour shows what swayed the model. It marks no lesion. {wording.SEEN_NOTE}"
    hottest = [
        f"{region.name.lower()} "
        f"({', '.join(f'{side.lower()} {heat:.1f}' for side, heat in region.heat.items())})"
        for region in region_heats(result, heatmap)[:_MOST_REGIONS]
    ]
    if hottest:
        said += f" Most colour, where the mean is 1: {'; '.join(hottest)}."
    legend: list[Cell] = [note("weak"), _colour_bar(heatmap), note("strong"), note(said)]
    return [*made, table([legend], (7.5, 19, 12, WIDTH - 38.5))]


def _colour_bar(heatmap: Heatmap) -> Flowable:
    colours = heat_scale(heatmap.tone)[round(255 * HEAT_THRESHOLD) :: 8] / 255

    def paint(canvas: Canvas) -> None:
        step = 18 * mm / len(colours)
        for place, colour in enumerate(colours):
            canvas.setFillColorRGB(*colour)
            canvas.rect(place * step, 0, 18 * mm - place * step, 2 * mm, stroke=0, fill=1)

    return Drawing(18, 2.7, paint)


def _checks(result: Result) -> list[Flowable]:
    if not (quality := result.quality):
        return []
    title = f"Checks of the image. Quality {quality.grade}: {wording.GRADES[quality.grade]}"
    made = [*heading(title), text(_ABOUT_CHECKS)]
    if (fit := quality.named("Alignment")) and fit.grade == "C":
        # The others then measured the wrong places, and might seem to describe a lesion.
        return [*made, text(f"Failed: alignment. {fit.note}", TABLE, CAUTION)]
    for grade, verdict in (("C", "Failed"), ("B", "Borderline")):
        by_note = defaultdict(list)  # one fault may fail several checks
        for check in quality.checks:
            if check.grade == grade:
                by_note[check.note].append(check.name.lower())
        made += [
            text(f"{verdict}: {', '.join(names)}. {said}", TABLE, CAUTION)
            for said, names in by_note.items()
        ]
    # By name alone: a figure that is as it should be could only be misread.
    if passed := [check.name.lower() for check in quality.checks if check.grade == "A"]:
        made.append(note(f"Passed: {', '.join(passed)}."))
    return made


def _terms(result: Result) -> list[Flowable]:
    manifest, card = result.manifest, result.manifest.card
    said = [f"Model: {manifest.name}, identity {manifest.identity}; AD Viewer {__version__}."]
    glossary = ""
    if result.status == "scored":
        said += [wording.accuracy(manifest), *wording.limits(manifest)]
        glossary = plain_wording.glossary(
            manifest, " ".join([*said, *manifest.class_titles.values()])
        )
    small = (glossary, f"{card.terms} {card.acknowledgement}".strip())
    return [*heading("The model and its terms"), text(" ".join(said)), gap(0.6), *map(note, small)]
