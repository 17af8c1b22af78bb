"""An A4 page that is filled from the top down, in millimetres."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

WIDTH, HEIGHT, MARGIN = 210.0, 297.0, 15.0
INNER = WIDTH - 2 * MARGIN
INK, GREY, RULE, CAUTION = "#1a1f26", "#5b6572", "#d3d8df", "#9a5b00"
ATROPHY = "#8a1fa8"  # the palette's ABNORMAL, dark enough to read
HALF = INNER / 2 - 4
RIGHT = MARGIN + INNER - HALF
_POINT = 25.4 / 72
_LEADING = 1.35


def _wrap(text: str, font: FontProperties, width: float) -> list[str]:
    def fits(line: str) -> bool:
        return text_to_path.get_text_width_height_descent(line, font, False)[0] * _POINT <= width

    if fits(text := " ".join(text.split())):
        return [text]
    lines = [""]
    for word in text.split():
        if fits(joined := f"{lines[-1]} {word}".strip()):
            lines[-1] = joined
            continue
        while not fits(word):  # a long file name has no space to break at
            word = word[:-4] + "…"
        lines.append(word)
    return [line for line in lines if line]


class Page:
    def __init__(self) -> None:
        self.figure = Figure(figsize=(WIDTH / 25.4, HEIGHT / 25.4))
        self.y = MARGIN - 3  # of the next thing, from the top

    def write(
        self,
        text: str,
        size: float = 8,
        colour: str = INK,
        *,
        bold: bool = False,
        x: float = MARGIN,
        width: float = INNER,
        right: bool = False,
        advance: bool = True,
    ) -> None:
        """A paragraph, as plain text whatever signs it holds."""
        font = FontProperties(
            family=["DejaVu Sans"], size=size, weight="bold" if bold else "normal"
        )
        y = self.y
        for line in _wrap(text, font, width) if text else ():
            self.figure.text(
                (x + width * right) / WIDTH,
                1 - (y + size * _POINT) / HEIGHT,
                line,
                fontproperties=font,
                color=colour,
                ha="right" if right else "left",
                parse_math=False,
            )
            y += size * _POINT * _LEADING
        if advance:
            self.y = y

    def heading(self, text: str, x: float = MARGIN, width: float = INNER) -> None:
        self.y += 3
        self.write(text, 9, bold=True, x=x, width=width)
        ends, height = (x / WIDTH, (x + width) / WIDTH), 1 - (self.y + 0.3) / HEIGHT
        self.figure.add_artist(Line2D(ends, (height, height), color=RULE, linewidth=0.6))
        self.y += 1.8

    def axes(self, x: float, width: float, height: float) -> Axes:
        """A box at the present height; the caller moves on past it."""
        bottom = 1 - (self.y + height) / HEIGHT
        return self.figure.add_axes((x / WIDTH, bottom, width / WIDTH, height / HEIGHT))

    def shrink_to_fit(self) -> None:
        """Many members or warnings make the type smaller rather than run off the page."""
        scale = (HEIGHT - MARGIN / 2) / self.y
        if scale >= 1:
            return
        for axes in self.figure.axes:
            left, bottom, width, height = axes.get_position(original=True).bounds
            axes.set_position((left, 1 - (1 - bottom) * scale, width, height * scale))
        for text in self.figure.texts:
            text.set_y(1 - (1 - text.get_position()[1]) * scale)
            text.set_fontsize(float(text.get_fontsize()) * scale)
        for line in self.figure.artists:
            if isinstance(line, Line2D):
                line.set_ydata(1 - (1 - np.asarray(line.get_ydata(), float)) * scale)
