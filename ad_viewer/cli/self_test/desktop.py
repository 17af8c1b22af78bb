"""The checks that drive the real windows, workers and background job."""

import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
from PIL import Image

import ad_viewer
from ad_viewer import gui
from ad_viewer.analysis.batch.table import export_table
from ad_viewer.analysis.drawing.sections import auto_window, to_grey
from ad_viewer.cli.self_test.checking import PATIENCE_SECONDS, require, wait_for
from ad_viewer.gui.batch import BatchDialog
from ad_viewer.gui.shell.main_window import MainWindow
from ad_viewer.imaging.readers import read_scan
from ad_viewer.models.manifest import read_manifest
from ad_viewer.runtime.files import BUNDLED_MODEL, SAMPLE_SCAN
from ad_viewer.runtime.pool import TaskFailure, open_pool
from trainer.cohort.tables import read_table
from trainer.recipes.loading import builtin_recipes, load_recipe

TINY_TRAINING = (
    'members=[{backbones=["mobilenetv2_100"], stride=8, pretrained=false}]',
    *("folds=2", "training.head_epochs=2", "training.tune_epochs=1"),
    'fusion.extra=["mlp", "forest", "boosting"]',
)


def check_dialogs(_folder: Path) -> str:
    """Most are imported only on a click."""
    modules = [module.name for module in pkgutil.walk_packages(gui.__path__, f"{gui.__name__}.")]
    for name in modules:
        import_module(name)
    return f"{len(modules)} modules imported"


def check_batch(folder: Path) -> str:
    shutil.copy(SAMPLE_SCAN, folder)
    manifest = read_manifest(BUNDLED_MODEL)
    (folder / "labels.csv").write_text(f"scan,label\n{SAMPLE_SCAN.name},{manifest.classes[0]}\n")
    dialog = BatchDialog(BUNDLED_MODEL)
    try:
        dialog.show()
        dialog.form.folder.line.setText(str(folder))
        dialog.form.labels.line.setText(str(folder / "labels.csv"))
        for box in dialog.form.outputs.values():
            box.setChecked(True)
        dialog.start.click()
        wait_for(lambda: not dialog.runner.running)
    finally:
        dialog.close()
    require(dialog.status.text().startswith("Finished"), dialog.status.text())
    [record] = dialog.rows.records
    require(record["status"] == "scored", record["reason"])
    require(Path(record["report"]).read_bytes().startswith(b"%PDF"), "the report is no PDF")
    for kind in ("heatmap", "segmentation"):
        require(record[kind], f"there is no {kind}. {' '.join(record['warnings'])}")
        same_grid = read_scan(record[kind]).stored.shape == read_scan(SAMPLE_SCAN).stored.shape
        require(same_grid, f"the {kind} is not on the scan's grid")
    export_table(folder / "table.xlsx", manifest, [record])
    require(read_table(folder / "table.xlsx", ["scan"]).rows, "the xlsx table is empty")
    return "NIfTI, PDF, CSV and xlsx written"


def check_backbones(_folder: Path) -> str:
    recipes = [load_recipe(name) for name in builtin_recipes()]
    names = sorted({name for r in recipes for member in r.members for name in member.backbones})
    with open_pool() as pool:
        for index, outcome in pool.run(_build_backbone, names, PATIENCE_SECONDS):
            if isinstance(outcome, TaskFailure):
                raise RuntimeError(f"{names[index]}: {outcome.reason}")
    return f"{len(names)} built"


def check_training(folder: Path) -> str:
    """Teach a tiny network to tell the sample's coronal slices from its axial ones."""
    scan = read_scan(SAMPLE_SCAN)
    for plane, axis in (("coronal", 1), ("axial", 2)):
        (folder / "data" / plane).mkdir(parents=True)
        for index in np.linspace(0.2, 0.8, 8) * scan.grid.shape[axis]:
            section = to_grey(scan.volume.take(int(index), axis), auto_window(scan))
            picture = folder / "data" / plane / f"{plane}{int(index)}.png"
            Image.fromarray(section.T[::-1]).save(picture)
    out = folder / "run"
    arguments = ["--train", "--data", str(folder / "data"), "--recipe", "quick", "--out", str(out)]
    window = MainWindow(BUNDLED_MODEL)
    jobs = window.training.queue
    job_id = jobs.add("Self-test", [*arguments, *(f"--set={each}" for each in TINY_TRAINING)], out)
    try:
        wait_for(lambda: not jobs.jobs[0].active)
    finally:
        jobs.cancel(job_id)
        window.close()
    job = jobs.jobs[0]
    require(job.state == "finished", f"{job.reason}\n{job.log_tail()}")
    require((out / "report.html").is_file(), "there is no training report")
    result = ad_viewer.analyze(sorted(folder.glob("data/axial/*"))[0], out / "model")
    require(result.status == "scored", f"the new model does not score: {result.reason}")
    return "a background job made a model that scores"


def _build_backbone(name: str) -> None:
    from ad_viewer.models.backbones import Backbone

    Backbone(name, stride=None, pretrained=False)
