import subprocess
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from reportlab.platypus import SimpleDocTemplate

from ad_viewer.analysis.report.typesetting.blocks import text
from ad_viewer.analysis.report.typesetting.direction import embedding_levels, visual_order
from ad_viewer.analysis.report.typesetting.fonts import printable
from ad_viewer.analysis.report.typesetting.shaping import ShapedParagraph, shape
from tests.analysis.pdf import pdf_text

NAMES = [
    *("Nguyễn", "Łukasz", "Παπαδόπουλος", "Иванова", "山田太郎", "张伟", "やまだ", "김민준"),
    *("محمد", "כהן", "शर्मा", "สมชาย", "রহমান", "முருகன்", "ኃይሌ", "ბერიძე", "Պետրոսյան", "≥→"),
]


def typeset(words, path, size=24):
    SimpleDocTemplate(str(path)).build([text(words, size)])
    return path


def ink(path):
    subprocess.run(["pdftoppm", "-r", "50", "-gray", "-singlefile", path, path], check=True)
    return np.asarray(Image.open(f"{path}.pgm")) < 200


@pytest.mark.parametrize("name", NAMES)
def test_every_script_is_drawn_and_can_be_searched(name, tmp_path):
    assert all(number for each in shape(name)[1] for number, _, _ in each.glyphs)  # 0 is the box
    path = typeset(name, tmp_path / "name.pdf")
    assert pdf_text(path) == name
    assert ink(path).sum() > 10 * len(name)


def test_arabic_letters_join():
    def glyphs(word):
        return {number for each in shape(word)[1] for number, _, _ in each.glyphs}

    assert not glyphs("محمد") & glyphs("م ح د")


def test_a_vowel_sign_of_devanagari_goes_before_its_consonant():
    [syllable], [consonant] = shape("कि")[1], shape("क")[1]
    assert syllable.glyphs[1][0] == consonant.glyphs[0][0]


@pytest.mark.parametrize(
    ("typed", "shown"),
    [  # capitals stand for Hebrew letters; the orders are those of FriBidi
        ("name ABC DE, aged 74", "name ED CBA, aged 74"),
        ("ABC 12.5% DE.", ".ED 12.5% CBA"),
        ("ABC (mta 3) DE", "ED )mta 3( CBA"),
        ("ABC 2022-05-02 mri", "mri 2022-05-02 CBA"),
        ("see AB 12 CD now", "see DC 12 BA now"),
    ],
)
def test_both_directions_in_one_line(typed, shown):
    hebrew = typed.translate({ord("A") + n: 0x5D0 + n for n in range(26)})
    assert "".join(typed[i] for i in visual_order(embedding_levels(hebrew)[1])) == shown


def test_a_letter_that_no_font_has_shows_its_number():
    assert printable("a\U00013000b\udcffc\0d\u202ee") == "a[U+13000]b\ufffdc de"


@given(st.text(st.characters(max_codepoint=0x3000) | st.sampled_from(" ("), min_size=1))
def test_no_text_gives_a_box_or_leaves_its_column(typed):
    words = printable(typed * 5 + "x")
    level, clusters = shape(words)
    assert all(number for each in clusters for number, _, _ in each.glyphs)
    paragraph = ShapedParagraph(level, [clusters], text("x", 10).style)
    paragraph.wrap(100, 100)
    assert "".join(each.text for line in paragraph.lines for each in line) == words
    for line in paragraph.lines:
        assert sum(each.width for each in (line[:-1] if line[-1].text == " " else line)) <= 10.001


@pytest.mark.parametrize("start", ["", "漢 "])
def test_markup_stays_text(start, tmp_path):
    typed = f'{start}<b>a</b> &amp; <img src="x.png"/> <a href="x">(b\\) %s'
    assert pdf_text(typeset(typed, tmp_path / "markup.pdf", 9)) == typed


def test_a_letter_and_its_accent_are_one(tmp_path):
    assert pdf_text(typeset(unicodedata.normalize("NFD", "Müller"), tmp_path / "a.pdf")) == "Müller"
