"""How anatomical measures vary with age in a bundle's normal class."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ad_viewer.imaging.measures import MEASURES, Side
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Settings

AGE_WINDOW = 7.5  # years either side
LEAST_VISITS = 20
CHART_PERCENTILES = (5, 25, 50, 75, 95)


class AgeNorm(Settings):
    """The log of a measure at one age, among `visits` visits within AGE_WINDOW of it."""

    visits: int
    mean: float
    spread: float


Norms = dict[str, dict[int, AgeNorm]]  # measure key -> whole years -> norm


@dataclass(frozen=True, eq=False)
class Curves:
    """For a chart: `values[percentile]` runs along `ages`, NaN where visits are too few."""

    ages: Array
    values: dict[int, Array]


@dataclass(frozen=True, eq=False)
class Standing:
    """Where a scan's measure stands for its age. Higher means more atrophy."""

    key: str
    title: str
    side: Side
    value: float
    unit: str
    percentile: float | None
    visits: int
    note: str  # why there is no percentile
    curves: Curves | None


def fit_norm(ages: Array, values: Array) -> dict[int, AgeNorm]:
    """A local straight line through the log values, at each age that enough visits support."""
    norm = {}
    for age in range(int(np.ceil(ages.min())), int(ages.max()) + 1):
        near = np.abs(ages - age) <= AGE_WINDOW
        if near.sum() >= LEAST_VISITS:
            design = np.stack([np.ones(near.sum()), ages[near] - age], axis=1)
            logs = np.log(values[near])
            line = np.linalg.lstsq(design, logs)[0]
            spread = max(float(np.std(logs - design @ line, ddof=2)), 1e-3)
            norm[age] = AgeNorm(
                visits=int(near.sum()), mean=round(line[0], 4), spread=round(spread, 4)
            )
    return norm


def standings(
    values: dict[str, float], norms: Norms, age: float | None, sides_known: bool
) -> tuple[Standing, ...]:
    sides = ("left", "right") if sides_known else ("both",)
    found = []
    for measure in MEASURES:
        if measure.side not in sides or measure.key not in values:
            continue
        value, by_age = values[measure.key], norms.get(measure.key, {})
        norm = None if age is None else by_age.get(round(age))
        percentile, note = None, ""
        if norm:
            share = NormalDist(norm.mean, norm.spread).cdf(np.log(value))
            percentile = float(np.clip(round(100 * share), 1, 99))
        elif not by_age:
            note = "This model has no age norms."
        elif age is None:
            note = "A percentile needs the age."
        else:
            note = f"Fewer than {LEAST_VISITS} reference visits near age {age:.0f}."
        found.append(
            Standing(
                key=measure.key,
                title=measure.title,
                side=measure.side,
                value=value,
                unit=measure.unit,
                percentile=percentile,
                visits=norm.visits if norm else 0,
                note=note,
                curves=_curves(by_age) if by_age else None,
            )
        )
    return tuple(found)


def _curves(by_age: dict[int, AgeNorm]) -> Curves:
    ages = np.arange(min(by_age), max(by_age) + 1)
    mean, spread = np.array(
        [
            (by_age[a].mean, by_age[a].spread) if a in by_age else (np.nan, np.nan)
            for a in ages.tolist()
        ]
    ).T
    z = NormalDist().inv_cdf
    return Curves(ages, {p: np.exp(mean + z(p / 100) * spread) for p in CHART_PERCENTILES})
