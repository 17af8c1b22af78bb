"""The fonts that ship with the app, so that a report is the same on every machine."""

import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import uharfbuzz as hb
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

from ad_viewer.runtime.files import RESOURCES

REGULAR, BOLD = "NotoSans-Regular", "NotoSans-Bold"
_FOLDER = RESOURCES / "fonts"
STEERING = frozenset("\u200b\u200c\u200d\u200e\u200f")  # unseen, but they join, part or turn text

for _name in (REGULAR, BOLD):
    registerFont(TTFont(_name, _FOLDER / f"{_name}.ttf"))


class Typeface:
    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self._face = hb.Face(path.read_bytes())  # HarfBuzz cannot open every path on Windows
        self.font = hb.Font(self._face)
        self.units = self._face.upem

    @cached_property
    def letters(self) -> frozenset[str]:
        return frozenset(map(chr, self._face.unicodes))


_load = cache(Typeface)


def typeface(name: str) -> Typeface:
    return _load(_FOLDER / f"{name}.ttf")


def typeface_for(letter: str, first: str = REGULAR) -> Typeface | None:
    return next((face for face in _in_order(first) if letter in face.letters), None)


def _in_order(first: str) -> Iterator[Typeface]:
    yield typeface(first)
    yield from map(_load, _fallbacks())


@cache
def _fallbacks() -> list[Path]:
    return sorted((_FOLDER / "fallback").glob("*.?tf"))


def printable(text: str) -> str:
    """One line in which every character can be drawn. One that no font has shows its number."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_stand_in, unicodedata.normalize("NFC", text)))
    return " ".join(filter(None, text.split(" ")))


@cache
def _stand_in(letter: str) -> str:
    kind = unicodedata.category(letter)
    if letter in STEERING or letter == "\N{NO-BREAK SPACE}":
        return letter
    if kind == "Cs":  # a byte of a file name that is not UTF-8
        return "\N{REPLACEMENT CHARACTER}"
    if kind == "Cc" or letter.isspace():
        return " "
    if kind == "Cf" or unicodedata.name(letter, "").startswith("VARIATION SELECTOR"):
        return ""
    return letter if typeface_for(letter) else f"[U+{ord(letter):04X}]"
