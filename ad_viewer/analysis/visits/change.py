"""What changed between two visits of one person. Plain data: it needs no torch."""

import datetime
from dataclasses import dataclass, field
from typing import Literal

from ad_viewer.analysis.visit import Visit
from ad_viewer.imaging.scan import Array

SHORTEST_YEARS = 0.4  # divided by less, noise alone would look like a rate of disease


@dataclass(frozen=True)
class VolumeChange:
    key: str  # that of a `Standing`
    title: str  # without the side
    side: Literal["left", "right", "both"] | None
    percent: float  # of the mean of its two volumes, so that a swap only turns the sign
    noise: float  # percent: 19 of 20 rescans differ by less
    usual_per_year: float | None = None  # signed percent, in normal ageing; None where unknown
    disease_per_year: float | None = None  # percent, in Alzheimer's disease
    fluid: bool = False  # then atrophy makes it grow

    @property
    def beyond_noise(self) -> bool:
        return abs(self.percent) > self.noise


@dataclass(frozen=True, eq=False)
class LossMap:
    percent: Array  # 3D: the local change in volume of tissue, negative where it was lost
    affine: Array  # voxel index -> the later scan's world


@dataclass(frozen=True, eq=False)
class Change:
    """All but `status`, `reason` and the visits are empty unless `status` is "compared"."""

    earlier: Visit
    later: Visit
    status: Literal["compared", "refused", "failed"]
    reason: str | None = None
    years: float | None = None  # the window sets it with `replace` where no dates give it
    volumes: dict[str, VolumeChange] = field(default_factory=dict)
    to_earlier: Array | None = None  # 4x4: the later scan's world -> the earlier scan's
    loss: LossMap | None = None
    notes: tuple[str, ...] = ()  # such as why the noise band is wider
    withheld: dict[str, str] = field(default_factory=dict)  # why a key is not in `volumes`

    @property
    def has_rates(self) -> bool:
        return self.years is not None and self.years >= SHORTEST_YEARS

    def per_year(self, key: str) -> float | None:
        """None where the interval is unknown, or too short for a rate to mean anything."""
        return self.volumes[key].percent / self.years if self.years and self.has_rates else None


@dataclass(frozen=True)
class PastVisit:
    """Another visit of the same person, as a point on the percentile charts."""

    age: float
    volumes: dict[str, float]  # millilitres, by the keys of `Standing`
    date: datetime.date | None = None
