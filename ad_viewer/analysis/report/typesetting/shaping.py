"""A paragraph that needs more than one font, joined letters or two directions.

ReportLab's own has one font a span, and cannot embed every kind. So HarfBuzz shapes this one, its
glyphs are drawn as outlines, and unseen text lies over them for searching and copying.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any

import uharfbuzz as hb
from reportlab.lib.enums import TA_CENTER, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import getFont, registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from ad_viewer.analysis.report.typesetting.direction import embedding_levels, visual_order
from ad_viewer.analysis.report.typesetting.fonts import REGULAR, STEERING, Typeface, typeface_for

_LEAST_LEADING = 1.45  # of the size: many scripts stack marks above and below


@dataclass
class Cluster:
    """Characters that are drawn as one, and never parted. Lengths are in ems."""

    text: str
    level: int
    face: Typeface
    width: float = 0.0
    glyphs: list[tuple[int, float, float]] = field(default_factory=list)  # number, x, y


def shape(text: str, font_name: str = REGULAR) -> tuple[int, list[Cluster]]:
    """The paragraph's level, and its clusters in reading order. `text` must be `printable`."""
    base, levels = embedding_levels(text)
    clusters, start = [], 0
    for (face, level), run in groupby(zip(_faces(text, font_name), levels, strict=True)):
        end = start + len(list(run))
        clusters += _shape_run(text[start:end], face, level)
        start = end
    return base, clusters


def _faces(text: str, font_name: str) -> Iterator[Typeface]:
    face = typeface_for(" ", font_name)
    for letter in text:
        assert face
        # Several fonts have a script's marks and signs. They belong with the letter before.
        follows = not (letter.isascii() or letter.isalpha()) and letter in face.letters
        if not (follows or letter in STEERING):
            face = typeface_for(letter, font_name) or typeface_for(letter) or face
        yield face


def _shape_run(text: str, face: Typeface, level: int) -> list[Cluster]:
    buffer = hb.Buffer()
    buffer.add_codepoints(list(map(ord, text)))
    buffer.direction = "rtl" if level % 2 else "ltr"
    buffer.guess_segment_properties()
    hb.shape(face.font, buffer)
    starts = sorted({glyph.cluster for glyph in buffer.glyph_infos})
    ends = [*starts[1:], len(text)]
    found = {a: Cluster(text[a:b], level, face) for a, b in zip(starts, ends, strict=False)}
    for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True):
        cluster = found[glyph.cluster]
        x, y = cluster.width + place.x_offset / face.units, place.y_offset / face.units
        cluster.glyphs.append((glyph.codepoint, x, y))
        cluster.width += place.x_advance / face.units
    return list(found.values())


def _may_break(before: str, after: str) -> bool:
    if before in " \N{ZERO WIDTH SPACE}":
        return True
    wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in (before, after))
    clings = unicodedata.category(after) in ("Po", "Pe") or unicodedata.category(before) == "Ps"
    return wide and not clings


def _lines(clusters: list[Cluster], room: float) -> Iterator[list[Cluster]]:
    """A word that is longer than a line is parted between two clusters."""
    start = gap = 0
    width = 0.0
    for place, cluster in enumerate(clusters):
        if place and _may_break(clusters[place - 1].text[-1], cluster.text[0]):
            gap = place
        width += cluster.width
        while width > room and place > start and cluster.text != " ":
            end = gap if gap > start else place
            yield clusters[start:end]
            start, width = end, sum(each.width for each in clusters[end : place + 1])
    yield clusters[start:]


class ShapedParagraph(Flowable):
    def __init__(
        self, level: int, lines: list[list[Cluster]], style: ParagraphStyle, width: float = 0
    ) -> None:
        """`lines` are broken for `width`, and are broken anew for any other."""
        super().__init__()
        self.level, self.lines, self.style, self.width = level, lines, style, width
        self.leading = max(style.leading, style.fontSize * _LEAST_LEADING)

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        if width != self.width:
            clusters = [cluster for line in self.lines for cluster in line]
            self.lines = list(_lines(clusters, width / self.style.fontSize))
        self.width, self.height = width, len(self.lines) * self.leading
        return self.width, self.height

    def split(self, width: float, height: float) -> list[Flowable]:
        self.wrap(self.width or width, height)  # here ReportLab's width forgets the indent
        count = int(height // self.leading)
        parts = (self.lines[:count], self.lines[count:]) if count > 0 else ()
        return [ShapedParagraph(self.level, part, self.style, self.width) for part in parts if part]

    def draw(self) -> None:
        size, style = self.style.fontSize, self.style
        share = {TA_CENTER: 0.5, TA_RIGHT: 1}.get(style.alignment, 0)
        if self.level and (len(self.lines) > 1 or getattr(style, "prose", False)):
            share = 1
        self.canv.setFillColor(style.textColor)
        for number, line in enumerate(self.lines):
            line = line[:-1] if len(line) > 1 and line[-1].text == " " else line
            width = sum(cluster.width for cluster in line)
            self.canv.saveState()
            y = self.height - size - number * self.leading
            self.canv.transform(size, 0, 0, size, share * (self.width - width * size), y)
            ordered = [line[i] for i in visual_order([cluster.level for cluster in line])]
            _draw_glyphs(self.canv, ordered)
            _draw_unseen(self.canv, ordered, width)
            self.canv.restoreState()


def _draw_glyphs(canvas: Canvas, line: list[Cluster]) -> None:
    left = 0.0
    for cluster in line:
        for glyph, x, y in cluster.glyphs:
            name, units = f"{cluster.face.name}-{glyph}", cluster.face.units
            if not canvas.hasForm(name):  # each outline is stored once
                canvas.beginForm(name, -4 * units, -4 * units, 12 * units, 4 * units)
                cluster.face.font.draw_glyph_with_pen(glyph, pen := _Pen(canvas))
                pen.fill()
                canvas.endForm()
            canvas.saveState()
            canvas.transform(1 / units, 0, 0, 1 / units, left + x, y)
            canvas.doForm(name)
            canvas.restoreState()
        left += cluster.width


class _Pen:
    """HarfBuzz draws with these methods. A PDF has no quadratic curves."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.path = canvas, canvas.beginPath()
        self.at: Any = None

    def moveTo(self, point: Any) -> None:
        self.path.moveTo(*point)
        self.at = point

    def lineTo(self, point: Any) -> None:
        self.path.lineTo(*point)
        self.at = point

    def curveTo(self, first: Any, second: Any, point: Any) -> None:
        self.path.curveTo(*first, *second, *point)
        self.at = point

    def qCurveTo(self, pull: Any, point: Any) -> None:
        first, second = ([(end[i] + 2 * pull[i]) / 3 for i in (0, 1)] for end in (self.at, point))
        self.curveTo(first, second, point)

    def closePath(self) -> None:
        self.path.close()

    def fill(self) -> None:
        if self.at:
            self.canvas.drawPath(self.path, stroke=0, fill=1, fillMode=1)


@cache
def _unseen_font() -> TTFont:
    font = TTFont("Unseen", getFont(REGULAR).face.filename)
    font.face.name = b"Unseen"  # or ReportLab would take it for the regular font
    registerFont(font)
    return font


def _draw_unseen(canvas: Canvas, line: list[Cluster], width: float) -> None:
    text = "".join(cluster.text[:: -1 if cluster.level % 2 else 1] for cluster in line)
    # ReportLab's map back to Unicode has four digits.
    text = "".join(c if ord(c) <= 0xFFFF else "\N{REPLACEMENT CHARACTER}" for c in text)
    font = _unseen_font()
    for code in map(ord, text):
        font.face.charToGlyph.setdefault(code, font.face.charToGlyph[ord(" ")])
    written = canvas.beginText()
    written.setFont(font.fontName, 1)
    written.setTextRenderMode(3)
    written.setHorizScale(100 * width / (font.stringWidth(text, 1) or 1) or 100)
    written.textLine(text)
    canvas.drawText(written)
