"""`--evaluate`, `--analyze --labels` and the dialog, on one cohort whose labels follow age."""

import json
import shutil

import nibabel as nib
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ad_viewer.cli.main import main
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.commands import json_lines, read_rows

AGES = dict(zip("abcdef", (94, 62, 92, 63, 90, 64), strict=True))


@pytest.fixture
def cohort(scans, tmp_path):
    data = tmp_path / "data/site"
    data.mkdir(parents=True)
    heads = sorted(scans.glob("ixi/*.gz"))
    for name, head in zip([*AGES, "unlabelled", "foreign"], heads, strict=False):
        shutil.copy(head, data / f"{name}.nii.gz")
    shutil.copy(heads[0], data / "copy.nii.gz")
    shutil.copy(scans / "score/OAS1_0179_MR1_raw1.nii.gz", data / "trained.nii.gz")
    shutil.copy(scans / "refuse/photo_rgb.jpg", data / "photo.jpg")
    nib.save(nib.Nifti1Image(np.zeros((4, 4, 4), np.int16), np.eye(4)), data / "cut.nii")
    (data / "cut.nii").write_bytes((data / "cut.nii").read_bytes()[:400])
    ages = AGES | dict.fromkeys(("copy", "trained", "photo", "cut"), 94)
    rows = [f"{name},{'CN' if age > 80 else 'ad'},{age}" for name, age in ages.items()]
    (data.parent / "labels.csv").write_text("\n".join(["scan,label,age", *rows, "foreign,FTD,70"]))
    return data.parent


def test_every_path_gives_the_same_figures(qtbot, cohort, tmp_path, capsys):
    table, first, second = str(cohort / "labels.csv"), tmp_path / "first", tmp_path / "second"
    assert main(["--evaluate", "--data", str(cohort), "--out", str(first)]) == 0
    main(["--analyze", str(cohort), "--labels", table, "--out", str(second), "--json"])
    printed = capsys.readouterr().out
    qtbot.addWidget(dialog := BatchDialog(BUNDLED_MODEL))
    dialog.form.folder.line.setText(str(cohort))
    dialog.form.labels.line.setText(table)
    dialog.show()
    qtbot.waitUntil(lambda: dialog.form.mapping.survey is not None, timeout=60_000)
    left_out = str(dialog.form.mapping.left_out.texts.rows)
    with qtbot.waitSignal(dialog.runner.ended, timeout=600_000):
        dialog.start.click()
    folders = first, second / "evaluation", cohort / "ad-viewer-results/evaluation"
    for name in ("metrics.json", "predictions.csv"):
        assert len({(folder / name).read_bytes() for folder in folders}) == 1

    metrics, rows = (
        json.loads((first / "metrics.json").read_bytes()),
        read_rows(first / "predictions.csv"),
    )
    assert (metrics["scans"], metrics["subjects"]) == (7, 6)  # the copy is no second person
    people = [row for row in rows if "copy" not in row["scan"]]
    records = {r["scan"].removeprefix(f"{cohort}/"): r for r in json_lines(printed)}
    normal = [row["label"] == "CN" for row in people]
    alone = roc_auc_score(normal, [float(row["p_CN"]) for row in people])
    aged = roc_auc_score(normal, [records[row["scan"]]["probabilities"]["CN"] for row in people])
    assert alone < aged
    assert metrics["auc"]["value"] == pytest.approx(alone)
    with_age = metrics["rules"][f"{metrics['default_rule']} with age"]
    assert with_age["auc"]["value"] == pytest.approx(aged)
    assert (records["site/foreign.nii.gz"]["age"], "fingerprint" in printed) == (70, False)

    page = (second / "evaluation/report.html").read_text()
    for words in ("cut.nii), failed", "photo.jpg), refused", "trained on", "unlabelled.nii", "FTD"):
        assert words in page
        assert words in dialog.accuracy.summary.text() + left_out
