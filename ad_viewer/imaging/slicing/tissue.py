"""Tissue classes from T1 intensities."""

import numpy as np

from ad_viewer.imaging.scan import Array

WHITE_PERCENTILE = 85  # within the brain's mask this is white matter, however great the atrophy


def white_level(values: Array) -> float:
    return max(float(np.percentile(values, WHITE_PERCENTILE)), 1e-6)


def tissue_levels(values: Array) -> Array:
    """Intensities of fluid, grey and white matter by 3-means, for values with white near 1."""
    counts, edges = np.histogram(values.clip(0, 1.2), bins=120, range=(0, 1.2))
    bins = (edges[1:] + edges[:-1]) / 2
    levels = np.array([0.2, 0.6, 1.0])
    for _ in range(12):
        nearest = np.abs(bins[:, None] - levels).argmin(axis=1)
        # Each level counts itself once, so that a class without voxels stays where it is.
        totals = np.bincount(nearest, counts * bins, 3) + levels
        levels = totals / (np.bincount(nearest, counts, 3) + 1)
    return levels


def tissue_map(image: Array, mask: Array, tissue: str) -> Array:
    """Each pixel's share of "grey" or "white" matter, mixing neighbouring classes linearly."""
    shares = (0, 1, 0) if tissue == "grey" else (0, 0, 1)
    return np.interp(image, tissue_levels(image[mask]), shares).astype(np.float32)
