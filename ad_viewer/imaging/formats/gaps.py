"""Slices that are missing or blank: how they are mended, and how many a scored scan may lack."""

from dataclasses import replace

import numpy as np

from ad_viewer.imaging.scan import PLANES, Array, Scan

OFF_GRID = 0.2  # of a slice step; positions are stored rounded
SCORABLE_GAP_MM = 2.5  # the most anatomy that may be interpolated in one place
SCORABLE_MISSING_SHARE = 0.05
BRIDGED_GAP_MM = 10  # wider gaps stay empty, so that nobody reads invented anatomy

SAMPLES = 32  # along each side of a slice, in the search for blank ones
BLANK = 0.5  # of the signal on either side
SURVIVING_SHARE = 0.03  # anatomy, such as the fissure between the hemispheres, leaves more
WHOLE_HEAD_MM = 70  # what is thinner is a slab, and the space between its slices is padding


def fill_grid(grid: Array, slices: Array, spots: Array, step_mm: float) -> None:
    """Fill each slice of `grid` from `slices`, which lie at `spots` along its first axis."""
    for spot, after in enumerate(np.searchsorted(spots, range(len(grid))).clip(1, len(spots) - 1)):
        width = spots[after] - spots[after - 1]
        share = (spot - spots[after - 1]) / width
        if min(share, 1 - share) * width <= OFF_GRID:
            grid[spot] = slices[after - 1 + round(share)]
        elif (width - 1) * step_mm <= BRIDGED_GAP_MM:
            grid[spot] = (1 - share) * slices[after - 1] + share * slices[after]


def describe(spots: Array, step_mm: float, state: str, unmended: str) -> tuple[str, bool]:
    """The fault of a grid that has slices only at `spots`, and whether it may still be scored."""
    count = round(spots[-1]) + 1
    missing = count - len(spots)
    widest_mm = (np.diff(spots).max() - 1) * step_mm
    if missing > 0:
        fault = f"{missing} of {count} slices {'is' if missing == 1 else 'are'} {state}"
    else:
        fault = "the slices are unevenly spaced"
    remedy = "interpolated" if widest_mm <= BRIDGED_GAP_MM else f"left {unmended}"
    return (
        f"{fault}. The widest gap, {widest_mm:.1f} mm, is {remedy}.",
        widest_mm <= SCORABLE_GAP_MM + 1e-3 and missing <= SCORABLE_MISSING_SHARE * count,
    )


def mend_dropouts(scan: Scan) -> Scan:
    """Treat slices through the head that have lost their signal as missing. Mends in place."""
    if scan.frames > 1 or scan.colour is not None or scan.unscorable or min(scan.volume.shape) < 8:
        return scan
    for axis, step_mm in enumerate(scan.grid.spacing):
        slices = np.moveaxis(scan.volume, axis, 0)
        if not (runs := _blank_runs(slices, step_mm)):
            continue
        for before, after in runs:
            ends = np.array([0, after - before])
            fill_grid(slices[before : after + 1], slices[[before, after]], ends, step_mm)
        blank = [at for before, after in runs for at in range(before + 1, after)]
        spots = np.delete(np.arange(len(slices)), blank)
        fault, scorable = describe(spots, step_mm, "nearly blank", "blank")
        plane = f" in the {PLANES[axis]} plane" if scan.sides_known else ""
        message = f"The signal has dropped out{plane}: {fault}"
        reason = scan.unscorable if scorable else message
        scan = replace(scan, warnings=(*scan.warnings, message), unscorable=reason)
    return scan


def _blank_runs(slices: Array, step_mm: float) -> list[tuple[int, int]]:
    """The sound slices before and after each run whose signal falls and returns at a stroke."""
    down, across = (max(1, length // SAMPLES) for length in slices.shape[1:])
    sample = slices[:, ::down, ::across].astype(np.float32)
    air = np.median(sample[[0, -1]][:, [0, -1]][:, :, [0, -1]])
    signal = np.abs(sample - air).reshape(len(slices), -1)
    level = signal.mean(axis=1)
    in_head = level > 0.2 * np.quantile(level, 0.98)
    if np.count_nonzero(in_head) * step_mm < WHOLE_HEAD_MM:
        return []
    runs: list[tuple[int, int]] = []
    for before in np.flatnonzero(in_head[:-1] & (level[1:] < BLANK * level[:-1])):
        returns = np.flatnonzero(
            in_head[before + 1 :] & (BLANK * level[before + 1 :] > level[before + 1])
        )
        if not returns.size or (runs and before < runs[-1][1]):
            continue
        after = before + 1 + returns[0]
        expected = np.minimum(signal[before], signal[after])
        tissue = expected > expected.mean()
        surviving = signal[before + 1 : after, tissue] > BLANK * expected[tissue]
        if tissue.any() and surviving.mean(axis=1).max() < SURVIVING_SHARE:
            runs.append((int(before), int(after)))
    return runs
