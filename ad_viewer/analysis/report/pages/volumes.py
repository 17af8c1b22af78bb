"""The first page's figures: volumes against healthy adults, and their change."""

from collections.abc import Sequence
from typing import Any

from reportlab.platypus import CondPageBreak, Flowable

from ad_viewer.analysis import change_wording
from ad_viewer.analysis.change import Change
from ad_viewer.analysis.report import volume_wording as words
from ad_viewer.analysis.report.pages.charts import percentile_charts
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.pictures import hippocampi
from ad_viewer.analysis.report.typesetting.blocks import (
    CAUTION,
    GREY,
    NOTE,
    WIDTH,
    gap,
    heading,
    marked,
    note,
    table,
    text,
)
from ad_viewer.analysis.result import Result
from ad_viewer.anatomy.standings import ABNORMAL_SHARE, Standing

_NAME, _SIDE = 38, (15.5, 6.5, 11)  # the columns; a side has an amount, a percentile and a word
_TABLE = _NAME + 2 * sum(_SIDE)
_PICTURES = WIDTH - _TABLE - 4
_MAIN_CHANGES = ("hippocampus_", "lateral_ventricle_", "brain")


def volume_section(contents: Contents) -> list[Flowable]:
    result = contents.result
    if not result.standings:
        return []
    sides = [[volume_table(result, _main(result)), "", hippocampi(contents, _PICTURES)]]
    made = [*heading("Volumes", 70), table(sides, (_TABLE, 4, _PICTURES)), gap(1)]
    made += [text(sentence, NOTE, CAUTION) for sentence in words.withheld(result)]
    if any(each.percentile is not None for each in result.standings):
        ends = f"Small is below percentile {ABNORMAL_SHARE}, wide above {100 - ABNORMAL_SHARE}."
        made.append(note(f"{words.basis(result)} {ends}"))
    elif basis := words.basis(result):
        made.append(note(basis))
    return made + percentile_charts(contents)


def _main(result: Result) -> list[Standing]:
    """In a fixed order, so that a reader who has seen one report knows where to look."""
    shown = set(words.listed(result))
    volumes = [each for each in result.standings if each in shown and each.unit == "mL"]
    return sorted(volumes, key=lambda each: each.side is None)


def volume_table(result: Result, standings: list[Standing]) -> Flowable:
    sides = ("Left", "Right") if result.visit.sides_known else ("Mean of sides", "")
    ranked = any(each.percentile is not None for each in standings)

    def headings(first: str, *others: str) -> list[str]:
        cells = [(title, "  percentile" * (ranked and bool(title)), "") for title in others]
        return [first, *(cell for three in cells for cell in three)]

    rows = [headings("", *sides)]
    commands: list[tuple[Any, ...]] = [
        ("ALIGN", (x, 1 - x % 3 % 2), (x, -1), "RIGHT") for x in (1, 2, 4, 5)
    ]
    commands += [("LEFTPADDING", (x, 0), (x, -1), 4) for x in (3, 6)]
    paired = True
    for title, parts in words.by_title(standings).items():
        if paired and parts[0].side is None:  # or it would stand under "Left"
            paired = False
            commands += [
                ("TEXTCOLOR", (0, len(rows)), (-1, len(rows)), GREY),
                ("TOPPADDING", (0, len(rows)), (-1, len(rows)), 3),
                *(("ALIGN", (x, len(rows)), (x, len(rows)), "LEFT") for x in (2, 5)),
            ]
            rows.append(headings("", "Whole", ""))
        row = [title]
        for each in parts:
            if each.abnormal:
                commands += marked((len(row), len(rows)), (len(row) + 2, len(rows)))
            row += [words.amount(each), str(each.percentile or ""), words.fault(each)]
        rows.append(row + [""] * (7 - len(row)))
    return table(rows, (_NAME, *_SIDE, *_SIDE), commands, ruled=True, headings=1)


def change_section(contents: Contents) -> list[Flowable]:
    change = contents.change
    keys = [key for key in change.volumes if key.startswith(_MAIN_CHANGES)] if change else []
    if not (change and keys):
        return []
    made = [CondPageBreak(12 * len(keys) + 18), gap(2), _change_table(change, keys)]
    return made


def other_changes(contents: Contents) -> list[Flowable]:
    """For the second page. The first one's summary has named any that are marked."""
    change = contents.change
    if not change or change.status != "compared":
        return []
    keys = [key for key in change.volumes if not key.startswith(_MAIN_CHANGES)]
    made = heading("Change in the other structures" if keys else "Change")
    made += [_change_table(change, keys), gap(1)] if keys else []
    made += [text(reason, NOTE, CAUTION) for reason in dict.fromkeys(change.withheld.values())]
    return [*made, note(change_wording.LEGEND)]


def _change_table(change: Change, keys: Sequence[str]) -> Flowable:
    signed = change_wording.signed_percent
    rates = ["A year", "Normal ageing", "Alzheimer's"] if change.has_rates else ["", "", ""]
    rows = [["Since the earlier visit", "Change", "Rescan noise", *rates, ""]]
    commands: list[tuple[Any, ...]] = [("ALIGN", (1, 0), (5, -1), "RIGHT")]
    commands.append(("LEFTPADDING", (6, 0), (6, -1), 12))
    for key in keys:
        row, verdict = change.volumes[key], change_wording.verdict(change, key)
        yearly = (change.per_year(key), row.usual_per_year, row.disease_per_year)
        cells = [change_wording.row_title(row), signed(row.percent), change_wording.noise_text(row)]
        cells += [signed(rate) if change.has_rates else "" for rate in yearly]
        if verdict.marked:
            commands += marked((1, len(rows)), (1, len(rows)))
            commands += marked((6, len(rows)), (6, len(rows)))
        rows.append([*cells, verdict.text])
    return table(rows, (44, 14, 22, 15, 23, 19, 47), commands, ruled=True, headings=1)
