"""Cut the report's fonts down to what it needs, into resources/fonts.

    apt-get install fonts-noto-core fonts-noto-cjk fonts-droid-fallback
    python scripts/build_fonts.py /usr/share/fonts

Hints go, since a PDF is not drawn on a pixel grid. A letter comes from the first font that has it,
so the numbers in the names put the large fonts last.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from fontTools import subset

TARGET = Path(__file__).resolve().parents[1] / "resources/fonts"
SCRIPTS = """Arabic Armenian Bengali CanadianAboriginal Cherokee Devanagari Ethiopic Georgian
Gujarati Gurmukhi Hebrew Kannada Khmer Lao Malayalam MeeteiMayek Mongolian Myanmar NKo OlChiki Oriya
Sinhala Syriac Tamil Telugu Thaana Thai Tifinagh""".split()  # noqa: SIM905
ALL = range(0x110000)
SIGNS = [*range(0x2190, 0x2300), *range(0x2460, 0x2500), *range(0x25A0, 0x27C0)]
HANGUL = [*range(0x1100, 0x1200), *range(0xAC00, 0xD7A4)]


def cut(source: Path, name: str, codes: Iterable[int], features: Iterable[str] = ("*",)) -> None:
    options = subset.Options(
        hinting=False, layout_features=list(features), name_IDs=["*"], font_number=0
    )
    font, cutter = subset.load_font(str(source), options), subset.Subsetter(options)
    cutter.populate(unicodes=set(codes) & font.getBestCmap().keys())
    cutter.subset(font)
    subset.save_font(font, str(TARGET / name), options)


def main(fonts: Path) -> None:
    noto = fonts / "truetype/noto"
    (TARGET / "fallback").mkdir(parents=True, exist_ok=True)
    for weight in ("Regular", "Bold"):
        name = f"NotoSans-{weight}.ttf"
        cut(noto / name, name, ALL, ("ccmp", "mark", "mkmk"))
    for script in SCRIPTS:
        cut(noto / f"NotoSans{script}-Regular.ttf", f"fallback/1-{script}.ttf", ALL)
    cut(noto / "NotoSerifTibetan-Regular.ttf", "fallback/1-Tibetan.ttf", ALL)
    for kind in ("Math", "Symbols", "Symbols2"):
        cut(noto / f"NotoSans{kind}-Regular.ttf", f"fallback/2-{kind}.ttf", SIGNS, ())
    cut(fonts / "opentype/noto/NotoSansCJK-Regular.ttc", "fallback/3-Hangul.otf", HANGUL, ())
    cut(fonts / "truetype/droid/DroidSansFallbackFull.ttf", "fallback/4-Han.ttf", ALL, ())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
