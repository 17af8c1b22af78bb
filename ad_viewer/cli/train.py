"""`--train` and `--evaluate` at a terminal: progress, plain errors and exit statuses."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ad_viewer.models.manifest import BundleError
from ad_viewer.runtime.files import BUNDLED_MODEL
from ad_viewer.runtime.pool import PoolError, open_pool
from trainer.evaluate.existing_model import evaluate_bundle
from trainer.evaluate.metrics import headline_rows
from trainer.events import Event
from trainer.jobs.run_folder import RunFolder, open_run_folder
from trainer.jobs.stages import RunError, Stages
from trainer.recipes.loading import Recipe, RecipeError, load_recipe
from trainer.recipes.resuming import recipe_for_run
from trainer.run import TrainingRun


def train(
    data: Path,
    out: Path,
    labels: Path | None = None,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
    base: Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> int:
    def work(folder: RunFolder, stages: Stages, loaded: Recipe) -> None:
        TrainingRun(folder, stages, loaded, data, labels, base).run()

    return _execute(
        lambda: recipe_for_run(out, recipe, overrides, base), work, out, jobs, scheduler
    )


def evaluate(
    data: Path,
    out: Path,
    labels: Path | None = None,
    model: Path | None = None,
    overrides: Sequence[str] = (),
    jobs: int = 1,
    scheduler: str | None = None,
) -> int:
    bundle = model or BUNDLED_MODEL

    def work(folder: RunFolder, stages: Stages, loaded: Recipe) -> None:
        evaluate_bundle(folder, stages, loaded, data, labels, bundle)

    return _execute(lambda: load_recipe(None, overrides, bundle), work, out, jobs, scheduler)


def _execute(
    load: Callable[[], Recipe],
    work: Callable[[RunFolder, Stages, Recipe], None],
    out: Path,
    jobs: int,
    scheduler: str | None,
) -> int:
    # Names from users' tables are printed as they are, never as markup.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    try:
        recipe = load()
    except (RecipeError, BundleError) as error:
        console.print(f"ad-viewer: {error}")
        return 2
    try:
        display = _Display(console)
        with (
            display,
            open_run_folder(out, display.show) as folder,
            open_pool(jobs, scheduler) as pool,
        ):
            work(folder, Stages(pool, folder.log), recipe)
        metrics = json.loads((out / "metrics.json").read_bytes())
    except (RunError, BundleError, PoolError, OSError) as error:
        console.print(f"ad-viewer: {error}")
        return 1
    for title, figure in headline_rows(metrics):
        console.print(f"{title}: {figure}")
    for verdict in metrics["verdicts"]:
        console.print(verdict["text"])
    console.print(f"Report: {out / 'report.html'}")
    return 0


class _Display(Progress):
    def __init__(self, console: Console) -> None:
        title = TextColumn("{task.description}", markup=False)
        columns = (title, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
        super().__init__(*columns, console=console, transient=True, disable=not console.is_terminal)
        self._task = self.add_task("Starting", total=1)

    def show(self, event: Event) -> None:
        if event["kind"] == "progress":
            title = f"{event['stage']}: {event['done']} of {event['total']}"
            self.update(self._task, description=title, completed=event["fraction"])
            if self.disable and not event["done"]:
                self.console.print(event["stage"])
        elif event["kind"] == "note":
            self.console.print(event["message"])
        elif event["kind"] == "problem" and not event["fatal"]:  # fatal ones end the run, below
            self.console.print(f"{event['message']} {event['remedy']}")
