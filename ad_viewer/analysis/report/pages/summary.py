"""The top of the first page: all that a referrer needs, in words."""

from reportlab.platypus import Flowable

from ad_viewer.analysis.findings import SCALES, Findings
from ad_viewer.analysis.report import plain_wording, volume_wording
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.pictures import overview
from ad_viewer.analysis.report.redaction import WITHHELD
from ad_viewer.analysis.report.typesetting.blocks import (
    ACCENT,
    ATROPHY,
    BODY,
    CAUTION,
    GREY,
    INK,
    TABLE,
    gap,
    heading,
    labelled,
    note,
    rule,
    table,
    text,
)
from ad_viewer.analysis.report.typesetting.fonts import BOLD
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visits.change import Change
from ad_viewer.analysis.visits.change_wording import interval_text

_ANSWER = 8.5  # points: a little below the reader's own words


def summary(contents: Contents) -> list[Flowable]:
    result, findings = contents.result, contents.findings or Findings()
    refused = result.status != "scored" and not result.standings
    parts = {
        "Impression": _impression(contents, findings),
        "Reading": _ratings(findings) + _measurements(findings),
        "Volumes": [] if refused else _volumes(result),
        "Change": _change(contents, contents.change) if contents.change else [],
        "Analysis" if refused else "Model": _model(contents),
    }
    made: list[Flowable] = []
    for label, body in parts.items():
        if body:
            # An answer is never parted from the warning below it.
            room = 32 if label == "Model" else 14
            made += [rule() if made else rule(ACCENT), *labelled(label, body, room)]
    if not result.standings:
        made += [*heading("The scan", 62), overview(contents)]
    return made


def _impression(contents: Contents, findings: Findings) -> list[Flowable]:
    if not (typed := findings.impression.strip()):
        return [text("No reader has recorded an impression.", _ANSWER, GREY)]
    shown = contents.discreet(typed)
    lines = shown.splitlines()
    made = [
        text(line, BODY + 0.5, align="prose") if line.strip() else gap(1.5)
        for line, before in zip(lines, ["", *lines], strict=False)
        if line.strip() or before.strip()
    ]
    if shown != typed:
        made.append(note(f"{WITHHELD} stands for words that could identify the patient."))
    return made


def _ratings(findings: Findings) -> list[Flowable]:
    rows = [
        [scale.title, f"{grade} of {len(scale.grades) - 1}", text(scale.grades[grade])]
        for key, scale in SCALES.items()
        if (grade := findings.ratings.get(key)) is not None
    ]
    bold = [("FONTNAME", (1, 0), (1, -1), BOLD)]
    return [table(rows, (46, 13, 100), bold)] if rows else []


def _measurements(findings: Findings) -> list[Flowable]:
    said = []
    for each in filter(lambda each: each.complete, findings.measurements):
        where = f" ({each.plane})" if each.tool in ("ruler", "angle") and each.unit == "mm" else ""
        said.append(f"{each.title} {each.text}{where}.")
    return [text(f"Measured by the reader: {' '.join(said)}")] if said else []


def _volumes(result: Result) -> list[Flowable]:
    abnormal = any(each.abnormal for each in volume_wording.listed(result))
    return [text(volume_wording.findings(result), _ANSWER, ATROPHY if abnormal else INK)]


def _change(contents: Contents, change: Change) -> list[Flowable]:
    words, marked = plain_wording.change_summary(change)
    made = [text(contents.discreet(words), _ANSWER, ATROPHY if marked else INK)]
    if change.status == "compared":
        date = change.earlier.study.date
        earlier = f"the study of {date}" if date else "an earlier scan, which carries no date"
        if date and date == change.later.study.date and change.years:
            earlier = "an earlier scan, whose header has the same date as this one"
        made.append(text(f"Compared with {earlier}. {interval_text(change)}", TABLE, GREY))
        made += [text(contents.discreet(each), TABLE, CAUTION) for each in change.notes]
    return made


def _model(contents: Contents) -> list[Flowable]:
    """Each warning stands right under the answer, for it may undo it."""
    result = contents.result
    scored = result.status == "scored"
    answer = plain_wording.answer(result)
    if not scored:  # a reason may quote the header
        answer = contents.discreet(answer)
    made = [text(answer, _ANSWER, INK if scored else CAUTION, not scored)]
    for warning in result.warnings:
        if warning != result.reason:
            grave = warning == result.manifest.card.doubt
            words = warning.replace("Quality B:", "Image check:")
            made.append(text(words, _ANSWER if grave else TABLE, CAUTION, grave))
    if scored:
        made.append(text(plain_wording.weight_of_answer(result), TABLE, GREY))
    return made
