"""Coarse, approximate regions of the template, drawn by scripts/build_template.py."""

import numpy as np

from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.scan import Array

REGIONS = {
    1: "Hippocampus",
    2: "Amygdala",
    3: "Parahippocampal gyrus",
    4: "Temporal horn",
    5: "Lateral ventricle",
    6: "Third ventricle",
    7: "Fourth ventricle",
    8: "Thalamus",
    9: "Basal ganglia",
    10: "Insula",
    11: "Cingulate gyrus",
    12: "Frontal lobe",
    13: "Parietal lobe",
    14: "Temporal lobe",
    15: "Occipital lobe",
    16: "Cerebellum",
    17: "Brainstem",
    18: "White matter",
    19: "Hypothalamus",
}


def region_indices(mni_points: Array) -> Array:
    """Keys of `REGIONS` at (..., 3) points; 0 outside the brain. The side is the sign of x."""
    return stored_map("regions").at(np.asarray(mni_points), order=0, outside=0).astype(np.intp)
