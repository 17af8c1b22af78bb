"""Write an evaluation: report.html, which needs no other file, metrics.json and predictions.csv."""

import json
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ad_viewer import __version__
from ad_viewer.runtime.files import write_text
from trainer.evaluate.metrics import Metrics, evaluate, headline_rows, shown
from trainer.evaluate.plots import draw_charts
from trainer.evaluate.predictions import Predictions, write_predictions


def write_evaluation(
    out: Path, predictions: Predictions, title: str, metrics: Metrics | None = None
) -> Metrics:
    metrics = metrics or evaluate(predictions)
    templates = Environment(
        loader=PackageLoader("trainer.evaluate"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["shown"] = shown
    page = templates.get_template("report.html").render(
        title=title,
        version=__version__,
        m=metrics,
        headline=headline_rows(metrics),
        charts=draw_charts(predictions, metrics),
    )
    write_predictions(out / "predictions.csv", predictions)
    write_text(out / "report.html", page)
    write_text(out / "metrics.json", json.dumps(metrics, indent=1, allow_nan=False) + "\n")
    return metrics
