"""The report's paragraphs, headings and tables. What they are given is text, never markup."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from html import escape
from typing import Any, TypeAlias

from reportlab.lib.enums import TA_CENTER, TA_LEFT, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import CondPageBreak, Flowable, HRFlowable, Indenter, Paragraph, Table

from ad_viewer.analysis.report.typesetting.fonts import BOLD, REGULAR, printable, typeface
from ad_viewer.analysis.report.typesetting.shaping import ShapedParagraph, shape

INK, GREY, RULE, CAUTION, ACCENT = "#1a1f26", "#56606c", "#d3d8df", "#8f5200", "#1f4468"
ATROPHY, ATROPHY_TINT = "#7d1a99", "#f5e9fa"  # the palette's ABNORMAL, for paper
BODY, TABLE, NOTE = 9.0, 7.8, 7.0  # points
WIDTH = 184  # mm, as are all lengths that this module is given
_LABEL = 22
_ALIGNMENTS = {"left": TA_LEFT, "centre": TA_CENTER, "right": TA_RIGHT, "prose": TA_LEFT}

Cell: TypeAlias = Flowable | Sequence[Flowable] | str


@cache
def _style(size: float, colour: str, bold: bool, align: str) -> ParagraphStyle:
    return ParagraphStyle(
        "",
        fontName=BOLD if bold else REGULAR,
        fontSize=size,
        leading=size * 1.27,
        textColor=colour,
        alignment=_ALIGNMENTS[align],
        prose=align == "prose",  # it starts at the margin where its script does
    )


def text(
    words: str, size: float = TABLE, colour: str = INK, bold: bool = False, align: str = "left"
) -> Flowable:
    words, style = printable(words), _style(size, colour, bold, align)
    letters = typeface(style.fontName).letters
    if words.isascii() or all(
        c in letters and unicodedata.category(c)[0] not in "MC" for c in words
    ):
        return Paragraph(escape(words, quote=False), style)
    level, clusters = shape(words, style.fontName)
    return ShapedParagraph(level, [clusters], style)


def note(words: str) -> Flowable:
    return text(words, NOTE, GREY)


class Drawing(Flowable):
    """A box in which `paint` draws, in points from its lower left corner."""

    def __init__(self, width: float, height: float, paint: Callable[[Canvas], None]) -> None:
        super().__init__()
        self.width, self.height, self._paint = width * mm, height * mm, paint

    def draw(self) -> None:
        self._paint(self.canv)


def gap(height: float) -> Flowable:
    return Drawing(0, height, lambda _: None)


def rule(colour: str = RULE, above: float = 1.3, below: float = 1.3) -> Flowable:
    return HRFlowable("100%", 0.5, color=colour, spaceBefore=above * mm, spaceAfter=below * mm)


def heading(words: str, room: float = 14) -> list[Flowable]:
    """It moves to the next page unless there is `room` below it."""
    title = text(words, 9.5, ACCENT, bold=True)
    return [CondPageBreak((room + 8) * mm), gap(2.6), title, rule(ACCENT, 0.4, 1.1)]


def labelled(label: str, body: Iterable[Flowable], room: float) -> list[Flowable]:
    """With the label in the margin. Unlike a table's row, it flows on over any number of pages."""

    def paint(canvas: Canvas) -> None:
        title = text(label, BODY, ACCENT, bold=True)
        title.drawOn(canvas, 0, -title.wrap(_LABEL * mm, 0)[1])

    indent = _LABEL * mm
    return [
        CondPageBreak(room * mm),
        Drawing(0, 0, paint),
        Indenter(indent),
        *body,
        Indenter(-indent),
    ]


def table(
    rows: Sequence[Sequence[Cell]],
    widths: Sequence[float],
    commands: Iterable[tuple[Any, ...]] = (),
    *,
    ruled: bool = False,
    headings: int = 0,
    padding: float = 0.0,
) -> Table:
    """A string is drawn as it is, on one line: for our own figures and short words alone."""
    everywhere = (0, 0), (-1, -1)
    style: list[tuple[Any, ...]] = [
        ("FONT", *everywhere, REGULAR, TABLE, TABLE * 1.27),
        ("TEXTCOLOR", *everywhere, INK),
        ("VALIGN", *everywhere, "TOP"),
        ("LEFTPADDING", *everywhere, 0),
        ("RIGHTPADDING", *everywhere, padding * mm),
        ("TOPPADDING", *everywhere, 0.1 * ruled),
        ("BOTTOMPADDING", *everywhere, 0.5 * ruled),
    ]
    if ruled:
        style.append(("LINEBELOW", (0, max(0, headings - 1)), (-1, -1), 0.25, RULE))
    if headings:
        style.append(("TEXTCOLOR", (0, 0), (-1, headings - 1), GREY))
    columns = [width * mm for width in widths]
    return Table(
        rows, columns, style=[*style, *commands], repeatRows=headings, splitInRow=1, hAlign="LEFT"
    )


def marked(start: tuple[int, int], end: tuple[int, int]) -> list[tuple[Any, ...]]:
    """Commands that make a table's cells stand out as abnormal. A word must say so too."""
    return [
        ("BACKGROUND", start, end, ATROPHY_TINT),
        ("TEXTCOLOR", start, end, ATROPHY),
        ("FONTNAME", start, end, BOLD),
    ]
