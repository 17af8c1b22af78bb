"""Where a person's volumes stand among healthy adults. Every table and chart shows these."""

from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

import numpy as np

from ad_viewer.anatomy.norms import AGES, Norm, bundled_norms
from ad_viewer.anatomy.structures import SIDES, TISSUES, Structure, Tissue
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL, Anatomy
from ad_viewer.imaging.scan import Array

CHART_PERCENTILES = (5, 25, 50, 75, 95)
ABNORMAL_SHARE = 5  # percent of healthy adults, on the one side that means atrophy
SIDES_UNKNOWN = "Left and right are unknown, so only their mean is given."
_ASYMMETRIES = ("hippocampus", "amygdala", "temporal_horn", "lateral_ventricle", "temporal_cortex")

Side = Literal["left", "right", "both"]  # "both" is their mean, where they cannot be told apart


@dataclass(frozen=True, eq=False)
class Reference:
    """The healthy adults of this sex and head size."""

    norms: tuple[Norm, ...]  # two for the mean of both sides
    sex: str
    head_ml: float

    def percentile(self, millilitres: float, age: float) -> float:
        z = fmean(norm.deviation(millilitres, age, self.sex, self.head_ml) for norm in self.norms)
        return 100 * NormalDist().cdf(z)

    def curves(self) -> tuple[Array, dict[int, Array]]:
        """Ages, and the volume at each of CHART_PERCENTILES along them."""
        ages = np.arange(AGES[0], AGES[1] + 1)
        return ages, {
            p: np.mean([n.volumes(p, ages, self.sex, self.head_ml) for n in self.norms], axis=0)
            for p in CHART_PERCENTILES
        }


@dataclass(frozen=True, eq=False)
class Standing:
    key: str
    title: str  # without the side
    value: float | None  # None where it cannot be trusted; `reason` says why
    unit: str = "mL"
    side: Side | None = None
    numbers: tuple[int, ...] = ()  # its labels in the label map
    reason: str = ""
    atrophy_is: Literal["low", "high"] | None = None  # which way is abnormal, if either is
    reference: Reference | None = None  # None where there is no norm
    percentile: int | None = None  # of the volume, from 1 to 99; it needs an age within AGES

    @property
    def abnormal(self) -> bool:
        return self.rank is not None and self.rank < ABNORMAL_SHARE

    @property
    def rank(self) -> int | None:
        """The percentile, turned so that low always means atrophy."""
        if self.percentile is None:
            return None
        return self.percentile if self.atrophy_is == "low" else 100 - self.percentile


def standings(
    anatomy: Anatomy, age: float | None, sex: str, sides_known: bool
) -> tuple[Standing, ...]:
    """The whole brain and head first, then each structure, then the ratios."""
    if anatomy.labels is None:
        return ()
    reader = _Reader(anatomy, age, sex)
    found = [
        reader.volume(BRAIN, [BRAIN], "Whole brain", "low"),
        reader.volume(INTRACRANIAL, [INTRACRANIAL], "Intracranial volume", None),
    ]
    for tissue in sorted(TISSUES[1:], key=lambda tissue: not tissue.paired):
        found += reader.structure(tissue, sides_known)
    by_key = {standing.key: standing for standing in found}
    sides: tuple[Side, ...] = SIDES if sides_known else ("both",)
    found += [_occupancy(by_key, side) for side in sides]
    found += [_asymmetry(by_key, key) for key in _ASYMMETRIES if sides_known]
    return tuple(found)


def missing_percentiles(age: float | None) -> str:
    """Why no volume has a percentile, or nothing if they have."""
    if age is None:
        return "Percentiles need the age."
    if not AGES[0] <= age < AGES[1] + 1:
        return f"Percentiles hold from {AGES[0]} to {AGES[1]} years."
    return ""


@dataclass(frozen=True)
class _Reader:
    anatomy: Anatomy
    age: float | None
    sex: str

    def structure(self, tissue: Tissue, sides_known: bool) -> list[Standing]:
        parts = [Structure(tissue, side) for side in (SIDES if tissue.paired else (None,))]
        way: Literal["low", "high"] = "high" if tissue.fluid else "low"
        if sides_known or not tissue.paired:
            return [
                self.volume(p.key, [p.key], tissue.title, way, p.side, (p.number,)) for p in parts
            ]
        keys, numbers = [p.key for p in parts], tuple(p.number for p in parts)
        return [
            self.volume(f"{tissue.key}_both", keys, tissue.title, way, "both", numbers),
            *(
                Standing(p.key, tissue.title, None, side=p.side, reason=SIDES_UNKNOWN)
                for p in parts
            ),
        ]

    def volume(
        self,
        key: str,
        parts: list[str],
        title: str,
        atrophy_is: Literal["low", "high"] | None,
        side: Side | None = None,
        numbers: tuple[int, ...] = (),
    ) -> Standing:
        volumes, withheld = self.anatomy.volumes, self.anatomy.withheld
        if reasons := [withheld[part] for part in parts if part in withheld]:
            return Standing(key, title, None, "mL", side, numbers, reasons[0], atrophy_is)
        value, curves = fmean(volumes[part] for part in parts), bundled_norms().curves
        reference = percentile = None
        if parts[0] in curves:
            norms = [curves[part] for part in parts]
            if self.anatomy.head_estimated:
                norms = [norm.unsure_of_head() for norm in norms]
            reference = Reference(tuple(norms), self.sex, volumes[INTRACRANIAL])
            if self.age is not None and not missing_percentiles(self.age):
                percentile = min(max(round(reference.percentile(value, self.age)), 1), 99)
        shown = round(value, 3)
        return Standing(
            key, title, shown, "mL", side, numbers, "", atrophy_is, reference, percentile
        )


def _occupancy(by_key: dict[str, Standing], side: Side) -> Standing:
    """The hippocampus's share of itself and its temporal horn, which widens as it shrinks."""
    tissue, horn = by_key[f"hippocampus_{side}"], by_key[f"temporal_horn_{side}"]
    value = None
    if tissue.value is not None and horn.value is not None:
        value = round(100 * tissue.value / (tissue.value + horn.value), 1)
    key, numbers = f"hippocampal_occupancy_{side}", tissue.numbers + horn.numbers
    reason = tissue.reason or horn.reason
    return Standing(key, "Hippocampal occupancy", value, "%", side, numbers, reason, "low")


def _asymmetry(by_key: dict[str, Standing], key: str) -> Standing:
    """Left less right, as a percentage of their mean."""
    left, right = (by_key[f"{key}_{side}"] for side in SIDES)
    value = None
    if left.value is not None and right.value is not None:
        value = round(200 * (left.value - right.value) / max(left.value + right.value, 1e-3), 1)
    title, numbers = f"{left.title} asymmetry", left.numbers + right.numbers
    return Standing(
        f"{key}_asymmetry", title, value, "%", None, numbers, left.reason or right.reason
    )
