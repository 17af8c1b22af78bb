"""What a run predicted for each scan, always by networks that never saw the scan's subject."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import decide
from ad_viewer.runtime.spreadsheet import write_csv
from trainer.study.people import Facts


@dataclass(frozen=True)
class Curve:
    """One fit's loss after each epoch."""

    training: list[float]
    validation: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Predictions:
    """n scans and k classes. In the optional arrays, NaN marks a scan that has no value."""

    classes: tuple[str, ...]
    ordered: bool  # the first class is the normal one; see `decide`
    scans: list[str]
    subjects: list[str]
    folds: Array  # (n,) their numbers or names
    labels: Array  # (n,) indices into `classes`
    members: dict[str, Array]  # name -> (n, k) probabilities
    rules: dict[str, Array]  # fusion rule -> (n, k)
    default_rule: str
    ages: Array | None = None  # (n,)
    baselines: dict[str, Array] = field(default_factory=dict)  # table column -> (n,)
    starting_model: Array | None = None  # (n, k) by the base bundle; any k if both are ordered
    repeats: list[dict[str, Array]] = field(default_factory=list)  # each: member or rule -> (n, k)
    curves: dict[str, list[Curve]] = field(default_factory=dict)  # member -> one curve a fit
    embeddings: dict[str, Array] = field(default_factory=dict)  # title -> (n, d)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # why -> scans
    facts: Facts | None = None
    study: dict[str, Any] = field(default_factory=dict)  # how it was done; see `study/methods.py`

    @property
    def probabilities(self) -> Array:
        return self.rules[self.default_rule]


def write_predictions(path: Path, predictions: Predictions) -> None:
    """`label` is the truth. A member's scores are its own, before the fusion."""
    p, count = predictions, len(predictions.scans)
    facts = p.facts or Facts.unknown(count)

    def scores(prefix: str, table: Array) -> dict[str, Any]:
        return {
            f"{prefix}p_{name}": table[:, c].round(6).tolist() for c, name in enumerate(p.classes)
        }

    ages = [None] * count if p.ages is None else [None if np.isnan(x) else x for x in p.ages]
    columns = {
        "scan": p.scans,
        "subject": p.subjects,
        "fold": p.folds.tolist(),
        "label": [p.classes[label] for label in p.labels],
        **scores("", p.probabilities),
        "predicted_label": [p.classes[label] for label in decide(p.probabilities, p.ordered)],
        "age": ages,
        **{name: getattr(facts, name).tolist() for name in ("sex", "session", "site", "scanner")},
    }
    for name, table in p.members.items():
        columns |= scores(f"{name}_", table)
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    write_csv(path, list(columns), rows)
