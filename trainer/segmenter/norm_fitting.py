"""Fitting the norms: NiChart's percentiles give the curves, and healthy adults their level.

NiChart measured with another segmenter, and from the age of 40. So its curves are carried on to 18
by the trend among younger adults, then shifted and widened to fit our volumes of the older ones.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.polynomial.chebyshev import chebfit, chebval

from ad_viewer.anatomy.norms import AGES, USUAL_HEAD_ML, Norm, age_scale
from ad_viewer.anatomy.structures import BY_KEY
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL
from ad_viewer.imaging.scan import Array
from trainer.segmenter.people import Person, read_rows

TABLE_FROM = 40  # years
_Z75, _Z95 = NormalDist().inv_cdf(0.75), NormalDist().inv_cdf(0.95)
# Millilitres. The table's low percentiles of these slits are even negative.
_FLOORS = {"temporal_horn": 0.4, "third_ventricle": 0.6}
_DEGREE = 4
_OTHER_SCANNERS = 1.1  # the level rests on one scanner's few people, so the spread allows for more

Measured = tuple[Person, dict[str, float]]  # with millilitres by key


@dataclass(frozen=True, eq=False)
class _Centiles:
    """One group's log volumes, at each of the table's ages."""

    ages: Array
    median: Array
    below: Array
    above: Array

    @property
    def variance(self) -> float:
        return float(np.mean(((self.below + self.above) / 2) ** 2))


def table_norms(data: Path, by_their_labels: list[Measured]) -> dict[str, Norm]:
    """Norms for NiChart's own segmenter, whose labels of young adults give the trend under 40."""
    rows = defaultdict(list)
    for row in read_rows(data / "centiles.csv"):
        columns = ("age", "p5", "p25", "p50", "p75", "p95")
        rows[row["group"], row["measure"]].append([float(row[column]) for column in columns])
    names = {row["name"]: row["centiles"] for row in read_rows(data / "structures.csv")}
    # The table has head size for both sexes together. Between them, it differs as the brain does.
    heads = {sex: _centiles(rows[sex, "TotalBrain"], 0) for sex in ("F", "M")}
    heads["all"] = _centiles(rows["per_icv", "ICV"], 0)
    norms = {}
    for key, name in (names | {BRAIN: "TotalBrain"}).items():
        if name:
            floor = _FLOORS.get(BY_KEY[key].tissue.key, 0) if key in BY_KEY else 0
            groups = {g: _centiles(rows[g, name], floor) for g in (*heads, "per_icv")}
            norms[key] = _from_table(key, floor, groups, heads, by_their_labels)
    return norms


def levelled(norms: dict[str, Norm], adults: list[Measured]) -> dict[str, Norm]:
    """Shifted so that these healthy adults lie round the median, and widened if they spread more.

    Never narrowed: one site's adults are more alike than all healthy people.
    """
    found = {}
    for key, norm in norms.items():
        people = [(p, volumes) for p, volumes in adults if key in volumes]
        shift = float(np.median([_excess(norm, key, *each) for each in people]))
        norm = norm.model_copy(update={"median": _raised(norm.median, shift)})
        z = [norm.deviation(v[key], p.age, p.sex, v[INTRACRANIAL]) for p, v in people]
        spreads = {}
        for name, sign in (("below", -1), ("above", 1)):
            spread = np.sqrt(np.mean([each**2 for each in z if sign * each >= 0]))
            spreads[name] = _raised(getattr(norm, name), np.log(max(spread, 1) * _OTHER_SCANNERS))
        found[key] = norm.model_copy(update=spreads)
    return found


def _raised(series: tuple[float, ...], by: float) -> tuple[float, ...]:
    return (round(float(series[0] + by), 5), *series[1:])


def _excess(norm: Norm, key: str, person: Person, volumes: dict[str, float]) -> float:
    return norm.excess(volumes[key], person.age, person.sex, volumes[INTRACRANIAL])


def _centiles(rows: list[list[float]], floor: float) -> _Centiles:
    table = np.array(sorted(rows))
    p5, p25, p50, _, p95 = np.log(np.maximum(table[:, 1:].T / 1000 + floor, 1e-3))
    below = (p50 - p25) / _Z75 if floor else (p50 - p5) / _Z95
    return _Centiles(table[:, 0], p50, below, (p95 - p50) / _Z95)


def _from_table(
    key: str,
    floor: float,
    groups: dict[str, _Centiles],
    heads: dict[str, _Centiles],
    people: list[Measured],
) -> Norm:
    scaled, head_variance = groups["per_icv"], heads["all"].variance
    # The variances of a volume, of head size and of their ratio give the slope between the two.
    # Fluid varies far too much for that, and is taken as proportional.
    per_head = 1.0
    if not (key in BY_KEY and BY_KEY[key].tissue.fluid):
        per_head = 0.5 + (groups["all"].variance - scaled.variance) / (2 * head_variance)
    narrower = np.sqrt(1 - (1 - per_head) ** 2 * head_variance / scaled.variance)

    def in_men(tables: dict[str, _Centiles]) -> float:
        men, women = tables["M"], tables["F"]
        return float(np.mean(men.median - np.interp(men.ages, women.ages, women.median)))

    # The table scales each head to the usual size in proportion; most structures grow less.
    typical_head = np.interp(scaled.ages, heads["all"].ages, heads["all"].median)
    median = scaled.median + (1 - per_head) * (typical_head - np.log(USUAL_HEAD_ML))
    ages = np.arange(AGES[0], AGES[1] + 1)

    def series(values: Array, degree: int, slope_before: float = 0) -> tuple[float, ...]:
        trend = slope_before * np.minimum(ages - TABLE_FROM, 0)
        known = ages <= scaled.ages.max()
        curve = np.interp(ages, scaled.ages, values) + trend
        return tuple(chebfit(age_scale(ages[known]), curve[known], degree).round(5).tolist())

    norm = Norm(
        floor=floor,
        median=series(median, _DEGREE),
        below=series(np.log(scaled.below * narrower), 2),
        above=series(np.log(scaled.above * narrower), 2),
        per_head=round(per_head, 4),
        male=round(in_men(groups) - per_head * in_men(heads), 4),
    )
    years = np.array([person.age for person, _ in people])
    # What the curve so far leaves unexplained, against the years by which a person is under 40.
    flat = np.interp(years, scaled.ages, median) - chebval(age_scale(years), norm.median)
    excess = np.array([_excess(norm, key, *each) for each in people]) - flat
    slope = float(np.polyfit(np.minimum(years - TABLE_FROM, 0), excess, 1)[0])
    return norm.model_copy(update={"median": series(median, _DEGREE, slope)})
