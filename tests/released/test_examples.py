"""The examples of docs/cli.md run as printed: today's, and those that 0.1.0 showed."""

import json
import re
import shlex
from pathlib import Path

import nibabel as nib
import pytest

from ad_viewer.analysis.exports import to_json
from ad_viewer.cli.main import main
from ad_viewer.runtime.files import SAMPLE_SCAN
from tests.analysis.pdf import pdf_text
from tests.commands import json_lines, read_rows

HERE = Path(__file__).parent
PAGES = (HERE / "cli_examples.md", HERE.parents[1] / "docs/cli.md")
NEED_A_SERVER = {"--scheduler", "--send"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


COMMANDS = dict.fromkeys(
    line
    for page in PAGES
    for block in blocks(page, "sh")
    for line in block.splitlines()
    if NEED_A_SERVER.isdisjoint(line.split())
)
PROGRAMS = dict.fromkeys("\n".join(blocks(page, "python")) for page in PAGES)


@pytest.fixture(scope="module")
def small_head():
    head = nib.load(SAMPLE_SCAN).slicer[::2, ::2, ::2]
    return nib.Nifti1Image(head.get_fdata(dtype="float32"), head.affine)


@pytest.fixture(autouse=True)
def readers_folder(small_head, tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("study").mkdir()
    for name in ("scan.nii.gz", "study/a.nii.gz"):
        small_head.to_filename(name)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command(line, capsys):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "ad-viewer"
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert printed
    if {"--analyze", "--json"} <= set(arguments):
        for page in PAGES:
            assert json_lines(printed)[0].keys() >= json.loads(blocks(page, "json")[0]).keys()
    if {"--analyze", "--out"} <= set(arguments):
        out = Path(arguments[arguments.index("--out") + 1])
        assert {row["status"] for row in read_rows(out / "results.csv")} == {"scored"}
        assert any(out.rglob("*.pdf")) == ("--report" in arguments)
        assert any(out.rglob("*_heatmap.nii.gz")) == ("--heatmaps" in arguments)
        assert any(out.rglob("*_segmentation.nii.gz")) == ("--segmentation" in arguments)


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_the_python_examples(program, small_head):
    names = {}
    exec(program, names)
    assert names["result"].status == "scored"
    assert names["record"] == to_json(names["result"])
    assert nib.load("heatmap.nii.gz").shape == small_head.shape
    assert "Age 74" in pdf_text(Path("report.pdf"))
