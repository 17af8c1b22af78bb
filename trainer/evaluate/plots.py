"""The report's charts, each as an SVG data address."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ad_viewer.imaging.scan import Array
from trainer.evaluate.metrics import Metrics
from trainer.evaluate.predictions import Curve, Predictions

COLOURS = ("#0072b2", "#e69f00", "#cc3311", "#009e73", "#aa4499")  # colour-blind safe
_MOST_EMBEDDED = 1000
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws class names in any script
    "svg.hashsalt": "report",  # the same run gives the same file
    "text.parse_math": False,
}


def draw_charts(predictions: Predictions, metrics: Metrics) -> dict[str, dict[str, str]]:
    """Section -> caption -> image."""
    overview = {"ROC curves": _roc, "Confusion": _confusion, "Calibration": _calibration}
    return {
        "overview": {
            caption: _render(partial(draw, metrics))
            for caption, draw in overview.items()
            if metrics["roc"] or (draw is _confusion and metrics["subjects"])
        },
        "learning": {
            member: _render(partial(_learning, curves))
            for member, curves in predictions.curves.items()
            if curves
        },
        "embeddings": {
            title: _render(partial(_embedding, predictions, points))
            for title, points in predictions.embeddings.items()
            if np.isfinite(points).all(axis=1).sum() > 3
        },
    }


def _render(draw: Callable[[Axes], None]) -> str:
    with rc_context(_STYLE):
        figure = Figure(figsize=(3.5, 3.3), layout="constrained")
        draw(figure.add_subplot())
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _unit_square(axes: Axes, x: str, y: str) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linestyle=":", linewidth=1)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x, ylabel=y)


def _roc(metrics: Metrics, axes: Axes) -> None:
    _unit_square(axes, "1 \N{MINUS SIGN} specificity", "Sensitivity")
    for name, colour in zip(metrics["classes"], COLOURS, strict=False):
        if name in metrics["roc"]:
            label = f"{name} ({metrics['by_class'][name]['auc']['value']:.2f})"
            axes.plot(*metrics["roc"][name], color=colour, label=label)
    axes.legend(title="Against the rest (AUC)", loc="lower right")


def _confusion(metrics: Metrics, axes: Axes) -> None:
    counts, classes = np.array(metrics["confusion"]), metrics["classes"]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(len(classes) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour, size=11)
    long = max(map(len, classes)) > 7
    ticks = range(len(classes))
    axes.set_xticks(ticks, classes, rotation=35 * long, ha="right" if long else "center")
    axes.set_yticks(ticks, classes)
    axes.set(xlabel="The model's answer", ylabel="Label", ylim=edges[[-1, 0]])


def _calibration(metrics: Metrics, axes: Axes) -> None:
    first, bins = metrics["classes"][0], metrics["calibration"]["bins"]
    _unit_square(axes, f"Predicted P({first})", f"Share labelled {first}")
    predicted, observed = ([each[key] for each in bins] for key in ("predicted", "observed"))
    axes.plot(predicted, observed, marker="o", color=COLOURS[0])


def _learning(curves: list[Curve], axes: Axes) -> None:
    for part, colour in zip(("training", "validation"), COLOURS, strict=False):
        runs = [losses for curve in curves if (losses := getattr(curve, part))]
        for index, losses in enumerate(runs):
            label = None if index else part.capitalize()
            epochs = range(1, len(losses) + 1)
            axes.plot(epochs, losses, ".-", color=colour, alpha=0.7, lw=1, ms=3, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.legend()


def _embedding(predictions: Predictions, points: Array, axes: Axes) -> None:
    from sklearn.manifold import TSNE

    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_EMBEDDED]
    perplexity = min(30, (len(rows) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init="random", max_iter=500, random_state=0)
    flat = tsne.fit_transform(points[rows])
    for index, (name, colour) in enumerate(zip(predictions.classes, COLOURS, strict=False)):
        x, y = flat[predictions.labels[rows] == index].T
        axes.scatter(x, y, s=10, color=colour, label=name)
    axes.set(xticks=[], yticks=[])
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)
