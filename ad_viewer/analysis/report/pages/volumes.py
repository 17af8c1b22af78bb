"""The first page's figures: volumes against healthy adults, and their change."""

from collections.abc import Sequence
from typing import Any

from reportlab.lib.units import mm
from reportlab.platypus import CondPageBreak, Flowable

from ad_viewer.analysis.report import volume_wording as words
from ad_viewer.analysis.report.pages.charts import percentile_charts
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.pictures import hippocampi
from ad_viewer.analysis.report.plain_wording import changes_in_figures
from ad_viewer.analysis.report.typesetting.blocks import (
    ATROPHY,
    CAUTION,
    GREY,
    INK,
    NOTE,
    TABLE,
    WIDTH,
    gap,
    heading,
    marked,
    note,
    table,
    text,
)
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visits import change_wording
from ad_viewer.analysis.visits.change import Change
from ad_viewer.anatomy.standings import ABNORMAL_SHARE

_NAME, _SIDE = 35, (15.5, 8, 10.5)  # the columns; a side has an amount, a percentile and a word
_TABLE = _NAME + 2 * sum(_SIDE)
_PICTURES = WIDTH - _TABLE - 4
_ROW = 3.75 * mm
_CHANGE_HEADINGS = (
    *("Since the earlier visit", "Change", "Rescan noise"),
    *("Per year", "in ageing", "in Alzheimer's", ""),
)
_MAIN_CHANGES = ("hippocampus", "lateral_ventricle", "brain")


def volume_section(contents: Contents) -> list[Flowable]:
    result = contents.result
    if not result.standings:
        return []
    ranked = any(each.percentile is not None for each in result.standings)
    sides = [[_volume_table(result), "", hippocampi(contents, _PICTURES)]]
    made = [
        *heading("Volumes and percentiles" if ranked else "Volumes", 80),
        table(sides, (_TABLE, 4, _PICTURES)),
        gap(1),
    ]
    made += [text(sentence, NOTE, CAUTION) for sentence in words.withheld(result)]
    if ranked:
        ends = f"Small is below percentile {ABNORMAL_SHARE}, wide above {100 - ABNORMAL_SHARE}."
        made.append(note(f"{words.basis(result)} {ends} A blank has no norm."))
    elif basis := words.basis(result):
        made.append(note(basis))
    changes = _main_changes(contents.change) if contents.change else []
    return made + percentile_charts(contents, _height_of(changes))


def _volume_table(result: Result) -> Flowable:
    """In a fixed order, so that a reader who has seen one report knows where to look."""
    listed = set(words.listed(result))
    volumes = [each for each in result.standings if each in listed and each.unit == "mL"]
    ranked = any(each.percentile is not None for each in volumes)
    sides = ("Left", "Right") if result.visit.sides_known else ("Mean of sides",)
    rows: list[list[str]] = []
    commands: list[tuple[Any, ...]] = [("ALIGN", (x, 0), (x, -1), "RIGHT") for x in (1, 2, 4, 5)]
    commands += [("LEFTPADDING", (x, 0), (x, -1), 4) for x in (3, 6)]
    for titles, paired in ((sides, True), (("Whole",), False)):
        y = len(rows)
        rows.append(["", *(x for title in titles for x in (title, "percentile" * ranked, ""))])
        commands += [
            ("TEXTCOLOR", (0, y), (-1, y), GREY),
            ("TOPPADDING", (0, y), (-1, y), 3 * (y > 0)),
        ]
        for x in (2, 5):
            commands += [("ALIGN", (x, y), (x, y), "LEFT"), ("LEFTPADDING", (x, y), (x, y), 8)]
        for title, parts in words.by_title([x for x in volumes if bool(x.side) == paired]).items():
            row = [title]
            for each in parts:
                if each.abnormal:
                    commands += marked((len(row), len(rows)), (len(row) + 2, len(rows)))
                row += [words.amount(each), str(each.percentile or ""), words.fault(each)]
            rows.append(row)
    rows = [row + [""] * (7 - len(row)) for row in rows]
    return table(rows, (_NAME, *_SIDE, *_SIDE), commands, ruled=True)


def _main_changes(change: Change) -> list[str]:
    sided = (f"{name}{side}" for name in _MAIN_CHANGES for side in ("", "_left", "_right", "_both"))
    return [key for key in sided if key in change.volumes]


def _height_of(changes: Sequence[str]) -> float:
    return (len(changes) + 1) * _ROW + 2 * mm if changes else 0


def change_section(contents: Contents) -> list[Flowable]:
    change = contents.change
    if not (change and (keys := _main_changes(change))):
        return []
    return [CondPageBreak(_height_of(keys)), gap(2), _change_table(change, keys)]


def other_changes(contents: Contents) -> list[Flowable]:
    """For the second page. The first one's summary has named any that are marked."""
    change = contents.change
    if not change or change.status != "compared":
        return []
    keys = [key for key in change.volumes if key not in _main_changes(change)]
    made = heading("Change in the other structures" if keys else "Change")
    for sentence, grave in changes_in_figures(change, keys):
        made.append(text(sentence, TABLE, ATROPHY if grave else INK))
    for reason in dict.fromkeys(change.withheld.values()):
        keys = [key for key, why in change.withheld.items() if why == reason]
        which = ", ".join(keys).replace("_both", "").replace("_", " ")
        made.append(text(f"Not compared: {which}. {reason}", NOTE, CAUTION))
    return [*made, note(change_wording.LEGEND)]


def _change_table(change: Change, keys: Sequence[str]) -> Flowable:
    signed = change_wording.signed_percent
    rows = [list(_CHANGE_HEADINGS)]
    commands: list[tuple[Any, ...]] = [("ALIGN", (1, 0), (5, -1), "RIGHT")]
    commands += [("RIGHTPADDING", (1, 0), (5, -1), 6), ("LEFTPADDING", (6, 0), (6, -1), 6)]
    for key in keys:
        row, verdict = change.volumes[key], change_wording.verdict(change, key)
        yearly = (change.per_year(key), row.usual_per_year, row.disease_per_year)
        cells = [change_wording.row_title(row), signed(row.percent), change_wording.noise_text(row)]
        cells += [signed(rate) if change.has_rates else "" for rate in yearly]
        if verdict.marked:
            commands += marked((1, len(rows)), (1, len(rows)))
            commands += marked((6, len(rows)), (6, len(rows)))
        rows.append([*cells, verdict.text])
    for column in (3, 4, 5):  # no heading over nothing
        rows[0][column] *= any(row[column] for row in rows[1:])
    return table(rows, (44, 15, 22, 19, 17, 22, 45), commands, ruled=True, headings=1)
