"""Colours that mean the same in the window and in the report.

Warm is evidence of disease and blue is evidence for normal, so anatomy keeps to greens, violets
and greys.
"""

from typing import Literal

# What a heatmap is evidence of. It is "neither" where a model's classes include no normal one.
Tone = Literal["disease", "normal", "neither"]

# From weak to strong. Each deepens steadily, so the order survives colour blindness.
HEAT_STOPS: dict[Tone, tuple[tuple[int, int, int], ...]] = {
    "disease": ((255, 230, 90), (255, 190, 30), (255, 120, 0), (255, 20, 0)),
    "normal": ((130, 235, 255), (50, 200, 255), (0, 140, 255), (0, 60, 255)),
    "neither": ((255, 190, 255), (250, 120, 255), (215, 50, 255), (160, 0, 230)),
}
SEEN_OUTLINE = "#c9ced6"

# A volume against its norm, counted only in the direction of atrophy.
ABNORMAL = "#d94dff"
LOWEST_QUARTER = "#b9a5f0"
USUAL = "#5f9c78"

OUTLINE_COLOURS = {
    "hippocampus": "#4dff6a",
    "amygdala": "#e95cff",
    "temporal_horn": "#ffffff",
    "lateral_ventricle": "#ffffff",
    "third_ventricle": "#ffffff",
    "medial_temporal_cortex": "#9666ff",
    "thalamus": "#14b87f",
    "basal_ganglia": "#b35fd6",
    "temporal_cortex": "#2fb855",
    "parietal_cortex": "#8f70f0",
    "frontal_cortex": "#7fcf4a",
    "occipital_cortex": "#c95fd4",
    "cingulate_cortex": "#1fc996",
    "brainstem": "#b4c4b8",
    "cerebellum": "#8fa888",
    "white_matter": "#b8b8b8",
    "other_fluid": "#707078",
}  # by `Tissue.key`; where two meet, the earlier one draws the border

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_CLASS_COLOURS = ("#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#f0e442", "#d55e00")


def class_colour(index: int) -> str:
    """The colour of a bundle's class, by its place in the manifest."""
    return _CLASS_COLOURS[index % len(_CLASS_COLOURS)]
