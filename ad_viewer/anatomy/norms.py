"""The volumes of healthy adults, for age, sex and head size, as smooth curves."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.polynomial.chebyshev import chebval

from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Settings
from ad_viewer.runtime.files import SEGMENTER

NORMS = "norms.json"
AGES = (18, 95)
USUAL_HEAD_ML = 1430.0
_ESTIMATED_HEAD_ERROR = 0.06  # as measured between raw heads and their stripped brains


def age_scale(ages: Array | float) -> Array:
    """Ages on the curves' own axis, from -1 to 1."""
    return 2 * (np.asarray(ages, float) - AGES[0]) / (AGES[1] - AGES[0]) - 1


class Norm(Settings):
    """The distribution of log(millilitres + floor), once they are scaled to the usual head.

    It is half a normal on either side. The median and the logs of the two spreads are Chebyshev
    series in `age_scale`.
    """

    floor: float  # keeps the logarithm of a slit of fluid steady
    median: tuple[float, ...]
    below: tuple[float, ...]
    above: tuple[float, ...]
    per_head: float  # the power of head size that the volume follows
    male: float  # the log of its excess in men over women of the same head size
    blur: float = 0  # further scatter, in logs

    def excess(self, millilitres: float, age: float, sex: str, head_ml: float) -> float:
        """Over the median, in logs."""
        scaled = millilitres / self._scale(sex, head_ml)
        return float(np.log(scaled + self.floor) - chebval(age_scale(age), self.median))

    def deviation(self, millilitres: float, age: float, sex: str, head_ml: float) -> float:
        """In standard deviations from the median."""
        excess = self.excess(millilitres, age, sex, head_ml)
        return float(excess / self._spread(age, excess))

    def volumes(self, percentile: float, ages: Array, sex: str, head_ml: float) -> Array:
        """The curve of one percentile, in millilitres."""
        z = NormalDist().inv_cdf(percentile / 100)
        logs = chebval(age_scale(ages), self.median) + z * self._spread(ages, z)
        return np.maximum(np.exp(logs) - self.floor, 0) * self._scale(sex, head_ml)

    def unsure_of_head(self) -> "Norm":
        """Wider, by what a head size that is only estimated adds to the scatter."""
        return self.model_copy(update={"blur": self.per_head * _ESTIMATED_HEAD_ERROR})

    def _scale(self, sex: str, head_ml: float) -> float:
        by_sex = np.exp(self.male * {"M": 0.5, "F": -0.5}.get(sex, 0))
        return float(by_sex * (head_ml / USUAL_HEAD_ML) ** self.per_head)

    def _spread(self, ages: Array | float, direction: float) -> Array:
        series = self.above if direction > 0 else self.below
        return np.hypot(np.exp(chebval(age_scale(ages), series)), self.blur)


class Norms(Settings):
    curves: dict[str, Norm]  # by the key of a volume
    template_intracranial: float  # millilitres inside a skull that is scaled to the template


@cache
def bundled_norms() -> Norms:
    return Norms.model_validate_json((SEGMENTER / NORMS).read_bytes())
