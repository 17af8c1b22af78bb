"""How far a measured change can be from the truth. docs/change.md says how it was measured."""

import math
from dataclasses import dataclass

# Percent that 19 of 20 rescans stay within, from benchmarks/change. Five pairs are few, so the
# lobes share the widest of their limits, and no part of the brain has less than 1. The hippocampus
# has a little less than its limit, which one noisy pair sets: its band follows each pair's noise.
RESCAN_PERCENT = {
    "brain": 0.5,
    "hippocampus": 1.7,
    "amygdala": 2.3,
    "medial_temporal_cortex": 1.3,
    "temporal_cortex": 1.2,
    "parietal_cortex": 1.2,
    "frontal_cortex": 1.2,
    "occipital_cortex": 1.2,
    "cingulate_cortex": 1.0,
    "white_matter": 1.0,
    "thalamus": 1.7,
    "basal_ganglia": 1.0,
    "brainstem": 1.0,
    "cerebellum": 1.3,
}
# A fluid space varies by about as many millilitres, be it a slit or a cavern: these, and at
# least this percent.
RESCAN_FLUID = {
    "lateral_ventricle": (0.55, 2.0),
    "temporal_horn": (0.02, 5.0),
    "third_ventricle": (0.1, 3.0),
}
_LOCAL_PERCENT = 6.0  # of one voxel of the map
# Standard errors. The fit's own account of them is about a sixth too low, so this is not 1.96.
_ERRORS_IN_BAND = 2.3


@dataclass(frozen=True)
class Doubt:
    """A way in which a pair is worse than a plain rescan."""

    note: str
    factor: float = 1.0  # on the noise of rescans
    scale: float = 0.0  # percent by which the scanner may have resized everything


def noise_percent(tissue: str, millilitres: float, doubts: list[Doubt], error: float = 0) -> float:
    """`error` is the standard error in this very pair, where the registration gives one."""
    if tissue in RESCAN_FLUID:
        varying, least = RESCAN_FLUID[tissue]
        return _widened(max(100 * varying / millilitres, least), doubts)
    return max(_widened(RESCAN_PERCENT[tissue], doubts), _ERRORS_IN_BAND * error)


def local_noise_percent(doubts: list[Doubt]) -> float:
    return _widened(_LOCAL_PERCENT, doubts)


def _widened(percent: float, doubts: list[Doubt]) -> float:
    """Each doubt adds a variance of its own."""
    extra = sum((each.factor**2 - 1) * percent**2 + each.scale**2 for each in doubts)
    return math.sqrt(percent**2 + extra)
