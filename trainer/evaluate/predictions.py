"""What a run predicted for each scan, always by networks that never saw the scan's subject."""

from dataclasses import dataclass, field
from pathlib import Path

from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.spreadsheet import write_csv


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
    folds: Array  # (n,)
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
    left_out: dict[str, list[str]] = field(default_factory=dict)  # why -> labelled scans

    @property
    def probabilities(self) -> Array:
        return self.rules[self.default_rule]


def write_predictions(path: Path, predictions: Predictions) -> None:
    p = predictions
    header = ["scan", "subject", "fold", "label", *(f"p_{name}" for name in p.classes)]
    rows = [
        [scan, subject, int(fold), p.classes[label], *(round(float(x), 6) for x in probabilities)]
        for scan, subject, fold, label, probabilities in zip(
            p.scans, p.subjects, p.folds, p.labels, p.probabilities, strict=True
        )
    ]
    write_csv(path, header, (dict(zip(header, row, strict=True)) for row in rows))
