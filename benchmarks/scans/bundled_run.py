"""A finished `--recipe bundled` run, which scores each person by networks that did not see them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats

from ad_viewer.analysis.analyzer import Analyzer, Case
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Scan
from trainer.segmenter.people import read_rows


class Run:
    def __init__(self, folder: Path) -> None:
        self.rows = read_rows(folder / "predictions.csv")
        self._folds = {row["subject"]: folder / "folds" / row["fold"] for row in self.rows}
        self._final = folder / "model"
        self._load = cache(Analyzer)

    def analyzer(self, name: str) -> Analyzer:
        return self._load(self._folds.get(name[: len("OAS1_0000")], self._final))

    def case(self, path: Path, scan: Scan | None = None) -> Case:
        return Case(self.analyzer(path.name), work_up(str(path), scan or read_scan(path)))

    def result(self, path: Path, scan: Scan | None = None) -> Result:
        return self.case(path, scan).result()

    def normal(self, path: Path, scan: Scan | None = None) -> float:
        """P(CN), from the image alone; NaN for a refused scan."""
        return self.result(path, scan).probabilities.get("CN", np.nan)


def with_interval(values: Sequence[float], digits: int = 3) -> str:
    text = f"{np.mean(values):.{digits}f}"
    if len(values) < 5:
        return text
    low, high = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    return f"{text} ({low:.{digits}f} to {high:.{digits}f})"
