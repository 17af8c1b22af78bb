"""What the brain's power spectrum tells of a scan: its true resolution, double edges and ghosts.

Every brain's spectrum falls off alike and smoothly, in any contrast and with any atrophy. Blur
steepens the fall. Thick slices cut a notch into it. A head that lay in two places puts stripes
across it, and one that never lay still makes each line of k-space differ from the next.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array

# An ellipsoid of MNI space that lies within any brain, so that scalp and masks have no say.
_CENTRE, _RADII = np.array([0.0, -20, 12]), np.array([64.0, 80, 58])
# Frequencies are in cycles per millimetre.
_BINS, _BIN_WIDTH, _PER_BIN = 20, 1 / 32, 3
_WAVES = (np.arange(_BINS * _PER_BIN) - (_BINS * _PER_BIN - 1) / 2) * _BIN_WIDTH / _PER_BIN
_LOWEST, _HIGHEST = 0.04, 0.31  # below lie shading and the ventricles' size
_OWN_VARIANCE = 1.6  # square millimetres: a sharp scan of a brain falls off as if blurred by this
_MOMENTS = (0.03, 0.06, 0.09, 0.125, 0.155, 0.19)  # how far from k-space's centre a move may fall
_LONGEST_MOVE_MM = 15
# Of the logarithm's deviation. Sound scans mimic a move by up to 0.3, and one of 2 mm gives 0.45.
_CLEAR_MOVE, _CLEAR_SLICES = 0.38, 0.45
_NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3)), np.float32)


@dataclass(frozen=True)
class _Pattern:
    mm: float
    strength: float  # how much of the spectrum it explains, as a deviation of the logarithm


class Spectrum:
    """Of a scan that lies in its own world. All lengths are true millimetres."""

    def __init__(self, scan: Volume, to_mni: Array) -> None:
        self._fine = _log_power(_windowed(scan.moved(to_mni)), scan.grid.spacing)
        logs = self._fine.reshape(-1, _PER_BIN, _BINS, _PER_BIN, _BINS, _PER_BIN).mean((1, 3, 5))
        centres = _WAVES.reshape(_BINS, -1).mean(axis=1).astype(np.float32)
        waves = np.stack(np.meshgrid(centres[_BINS // 2 :], centres, centres, indexing="ij"), -1)
        radii = np.linalg.norm(waves, axis=-1)
        held = (np.abs(waves) < 0.5 / scan.grid.spacing).all(axis=-1)
        held &= (radii > _LOWEST) & (radii < _HIGHEST)
        self._waves, self._radii, self._logs = waves, radii, logs = [
            each[held] for each in (waves, radii, logs)
        ]
        units = waves / radii[:, None]
        pairs = np.array([units[:, i] * units[:, j] for i in range(3) for j in range(i, 3)])
        self._smooth = np.linalg.qr(np.vstack([pairs, pairs * radii**2, np.log(radii), radii]).T).Q
        self._rest = logs - self._smooth @ (self._smooth.T @ logs)

    def blur_mm(self) -> float:
        """The sigma of the Gaussian that would make a sharp scan as soft."""
        squares = self._radii**2
        fall = self._logs + np.log(squares)
        # Coarse waves stand above the noise, and show a blur that is alike in all directions.
        coarse = self._radii < 0.17
        variances = [-np.polyfit(squares[coarse], fall[coarse], 1)[0] / (4 * np.pi**2)]
        variances[0] -= _OWN_VARIANCE
        fall = fall + 4 * np.pi**2 * _OWN_VARIANCE * squares
        for step in _NEIGHBOURS[14:]:  # slices may have been resampled at a slant
            along = np.abs(self._waves @ step) / np.linalg.norm(step)
            near = squares - along**2 < 0.11**2
            variances.append(_variance_along(along[near], fall[near]))
        return float(np.sqrt(max(*variances, 0)))

    def slice_mm(self) -> float:
        """The thickness of the slices that thinner ones were made from; 0 if there were none."""
        thick = self._thick_slices
        return thick.mm if thick.strength > max(_CLEAR_SLICES, self._move.strength) else 0.0

    def move_mm(self) -> float:
        """How far apart the two copies of each edge lie; 0 if edges are single."""
        move = self._move
        return move.mm if move.strength > max(_CLEAR_MOVE, self._thick_slices.strength) else 0.0

    def ghosting(self) -> float:
        """How much more unevenly the lines of k-space follow each other along one axis."""
        middle = len(_WAVES) // 2
        half = self._fine[:12, middle - 12 : middle + 12, middle - 12 : middle + 12]
        whole = np.concatenate([half[::-1, ::-1, ::-1], half])
        found = []
        for axis in range(3):
            lines = np.moveaxis(whole, axis, 0).reshape(24, 4, 6, 4, 6).mean(axis=(2, 4))
            bends = lines[:-4] + lines[4:] - 2 * lines[2:-2]
            found.append(np.var(bends - bends.mean(axis=0)) / 6)
        return float(np.sqrt(max(found) - min(found)))

    def _best(self, patterns: Array, parts: Array) -> tuple[int, float]:
        """The pattern that explains most of what is not smooth, within any one of the parts."""
        fits = patterns @ (parts * self._rest).T
        smooth = patterns @ (parts[:, None] * self._smooth.T).reshape(-1, len(self._rest)).T
        norms = patterns**2 @ parts.T - np.square(smooth).reshape(*fits.shape, -1).sum(axis=-1)
        strengths = (fits / np.sqrt(np.maximum(norms, 20) * len(self._rest))).max(axis=1)
        return int(strengths.argmax()), float(strengths.max())

    @cached_property
    def _move(self) -> _Pattern:
        parts = [self._radii > 0] + [np.abs(k) > least for k in self._waves.T for least in _MOMENTS]
        large = np.array([part for part in parts if part.mean() > 0.1], np.float32)
        # The cepstrum's peaks show the long moves. The short ones merge with the fall-off there.
        spread = np.zeros((32, 32, 32), np.complex64)
        spread[tuple(np.floor(self._waves / _BIN_WIDTH).astype(int).T)] = self._rest
        lags = np.mgrid[0:16, -15:16, -15:16].reshape(3, -1).T
        cepstrum = np.fft.fftn(spread)[tuple(lags.T)] * np.exp(-1j * np.pi * lags.sum(axis=1) / 32)
        lengths = np.linalg.norm(lags, axis=1)
        peaks = np.argsort(-cepstrum.real * (lengths < _LONGEST_MOVE_MM))[:20]
        moves = np.vstack([lags[peaks], lags[(lengths > 1) & (lengths < 3.2)]], dtype=np.float32)
        for step in (0.5, 0.2, 0):
            stripes = np.log(0.06 + np.cos(np.pi * (moves @ self._waves.T)) ** 2)
            index, strength = self._best(stripes, large)
            moves = moves[index] + step * _NEIGHBOURS
        return _Pattern(float(np.linalg.norm(moves[0])), strength)

    @cached_property
    def _thick_slices(self) -> _Pattern:
        sizes, notches = np.geomspace(2.5, 9, 25, dtype=np.float32), []
        for along in np.abs(self._waves.T):
            across = self._radii**2 - along**2
            # Slices fold the waves that they cannot hold onto those that they can.
            folded = np.abs(along - np.rint(along * sizes[:, None]) / sizes[:, None])
            gain = (self._radii**2 / (across + folded**2 + 0.02**2)) ** 1.5
            kept = np.square(np.sinc(along * sizes[:, None]))
            notches += [np.log(0.01 + gain * kept), np.log(0.01 + gain * kept**2)]  # steps, ramps
        index, strength = self._best(np.vstack(notches), np.ones((1, len(self._rest)), np.float32))
        return _Pattern(float(sizes[index % len(sizes)]), strength)


def _variance_along(waves: Array, fall: Array) -> float:
    """Of the blur in one direction, judged where a twentieth of the power is left."""
    steps = (waves / _BIN_WIDTH).astype(int)
    counts = np.bincount(steps)
    levels = np.bincount(steps, fall)[counts > 0] / counts[counts > 0]
    places = (np.flatnonzero(counts) + 0.5) * _BIN_WIDTH
    # A stripe is no loss of resolution: beyond it the power comes back.
    loss = np.minimum.accumulate((levels[:2].mean() - levels)[::-1])[::-1]
    return 3 / (2 * np.pi * float(np.interp(3, loss, places))) ** 2 if loss[-1] > 3 else 0


def _log_power(values: Array, spacing: Array) -> Array:
    """At _WAVES, whatever the voxels' size. The negative half along x would be a mirror image."""
    x, y, z = (
        np.exp(2j * np.pi * side * np.outer(np.arange(size), _WAVES)).astype(np.complex64)
        for side, size in zip(spacing, values.shape, strict=True)
    )
    x = np.ascontiguousarray(x[:, _WAVES > 0]).view(np.float32)
    amplitudes = (values.reshape(len(x), -1).T @ x).view(np.complex64)
    for matrix in (y, z):
        amplitudes = amplitudes.reshape(len(matrix), -1).T @ matrix
    return 2 * np.log(np.abs(amplitudes) + 1e-30).reshape(-1, len(_WAVES), len(_WAVES))


def _windowed(scan: Volume) -> Array:
    """The voxels of the ellipsoid, less their mean, fading out towards its surface."""
    ball = scan.moved(np.diag([*1 / _RADII, 1]) @ translation(-_CENTRE))
    middle = ball.indices(np.zeros(3))
    reach = np.linalg.norm(np.linalg.inv(ball.affine)[:3, :3], axis=1)
    low = (middle - reach).clip(0, np.array(ball.values.shape) - 1).astype(int)
    part = ball.cropped(tuple(map(slice, low, np.maximum(middle + reach, low).astype(int) + 1)))
    i, j, k = np.indices(part.grid.shape, np.float32, sparse=True)
    weights = np.ones(part.values.shape, np.float32)
    for a, b, c, d in part.affine[:3].tolist():
        weights -= np.square(a * i + b * j + (c * k + d))
    weights = np.square((weights * 1.6).clip(0, 1))
    values = np.array(part.values, np.float32, order="C")
    some = values[::3, ::3, ::3][weights[::3, ::3, ::3] > 0.5]
    mean = np.float32(np.nanmean(some)) if np.isfinite(some).any() else np.float32(0)
    values = values.clip(0, 2 * mean) - mean
    values[np.isnan(values)] = 0
    return values * weights
