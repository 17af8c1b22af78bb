"""The scanner's smooth shading, and the brightness of white matter."""

from functools import cache

import numpy as np

from ad_viewer.imaging.mni.probes import PROBES, Probes, polynomials, probes, regress
from ad_viewer.imaging.mni.tone import grey_level
from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Array, Grid

DEGREE = 4  # of the field's logarithm: enough for a 3 T coil, too stiff to follow anatomy
FLAT = 0.02  # change per millimetre, as a share, that pure tissue stays under
PLAIN_GREY = (0.58, 0.8)  # contrasts at which the fit tells white matter from grey
NO_CONTRAST = 0.94  # no T1: stretching it would only make a FLAIR look like one
FIELD_GRID = Grid((25, 29, 25), translation(np.array([-96, -132, -90])) @ np.diag([8, 8, 8, 1]))


def white_level(values: Array, where: Probes) -> float:
    """The commonest bright value where the template has white matter; ventricles do not move it."""
    values = values[where.white > 0.8]
    level = float(np.percentile(values, 70)) if values.size else 0.0
    for _ in range(10 if level > 0 else 0):
        weights = np.exp(-0.5 * ((values / level - 1) / 0.06) ** 2) + 1e-12
        level = float(np.average(values, weights=weights))
    return level


def estimate_field(head: Volume) -> Volume:
    """The field that divides a scan in MNI space to leave white matter at 1.

    It is fitted to pure white matter alone: flat places, at the top of the histogram. Grey matter
    and thin gyri darken with atrophy, and a field that followed them would hide it.
    """
    field = _fit_field(head)
    grey = grey_level(lambda points: head.at(points) / field.at(points))
    if PLAIN_GREY[0] <= grey <= PLAIN_GREY[1] or grey > NO_CONTRAST:
        return field
    power = float(np.log(np.clip(grey, *PLAIN_GREY)) / np.log(grey))
    field = _fit_field(Volume(np.maximum(head.values, 0) ** power, head.affine))
    return Volume(field.values ** (1 / power), field.affine)


@cache
def _model() -> tuple[Probes, Array, Array]:
    """The white-matter probes, and the field's terms there and on FIELD_GRID."""
    where = probes(PROBES)
    where = where[(where.white > 0.5) & (where.depth > 3)]
    nodes = transform(FIELD_GRID.affine, np.argwhere(np.ones(FIELD_GRID.shape)))
    return where, polynomials(where.points, DEGREE), polynomials(nodes, DEGREE)


def _fit_field(head: Volume) -> Volume:
    where, terms, grid_terms = _model()
    values, slopes = head.with_slopes(where.points)
    values = np.fmax(values, 1e-3)
    steepness = np.linalg.norm(slopes, axis=0) / values
    pure = where.white * (values > 1e-3) / (1 + (steepness / FLAT) ** 2) ** 2
    logs = np.log(values)
    stiffness = np.r_[1e-9, np.full(len(terms) - 1, 2e-4)]
    weights = pure * np.minimum(values / np.median(values), 1) ** 3
    # Close in on the peak from above. The field starts stiff, or it would bend into a lesion.
    for width in np.geomspace(0.25, 0.05, 12):
        field = regress(terms, logs, weights, stiffness * (width / 0.05) ** 3)
        residual = logs - field @ terms
        weights = pure * np.exp(-0.5 * (residual / np.where(residual > 0, 2 * width, width)) ** 2)
    inside = field @ terms
    # A polynomial runs wild outside the brain, where it has no data.
    smooth = np.clip(field @ grid_terms, inside.min() - 0.1, inside.max() + 0.1)
    level = white_level(np.exp(logs - inside), where)
    return Volume(level * np.exp(smooth).reshape(FIELD_GRID.shape), FIELD_GRID.affine)
