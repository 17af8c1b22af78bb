"""Damage done to real scans on purpose. Each function takes a Scan and returns a new one."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from nibabel.eulerangles import euler2mat
from scipy import fft, ndimage

from ad_viewer.imaging.mni.template import sample_template
from ad_viewer.imaging.resampling import Volume, transform, translation
from ad_viewer.imaging.scan import Grid


def with_volume(scan, values, affine=None):
    affine = scan.affine if affine is None else affine
    return replace(scan, voxels=np.asarray(values, np.float32)[..., None], affine=affine)


def world_points(scan):
    indices = np.moveaxis(np.indices(scan.grid.shape, np.float32), 0, -1)
    return transform(scan.affine, indices)


def white_of(scan):
    """Roughly the brightness of white matter."""
    return np.percentile(scan.volume[scan.volume > scan.volume.mean()], 80)


def reduced(scan, mm):
    volume = Volume(scan.volume, scan.affine).reduced(mm)
    return with_volume(scan, volume.values, volume.affine)


def turned(scan, pitch=0, roll=0, yaw=0):
    """The head turned inside its field of view, and the 4x4 motion in world space."""
    centre = transform(scan.affine, np.array(scan.grid.shape) / 2)
    motion = translation(centre)
    motion[:3, :3] = euler2mat(*np.radians([yaw, roll, pitch]))
    motion = motion @ translation(-centre)
    margin = np.ceil(24 / scan.grid.spacing).astype(int)
    grid = Grid(tuple(scan.grid.shape + 2 * margin), scan.affine @ translation(-margin))
    values = Volume(scan.volume, motion @ scan.affine).on(grid, outside=0)
    return with_volume(scan, values, grid.affine), motion


def shaded(scan, strength):
    """A coil's field: a slope and a bright centre, each of about `strength` across the brain."""
    points = world_points(scan)
    x, y, z = np.moveaxis(points - points[scan.volume > scan.volume.mean()].mean(axis=0), -1, 0)
    field = (0.5 * x - 0.6 * y + 0.6 * z) / 160 + np.exp(-(x**2 + y**2 + z**2) / 70**2) / 2
    return with_volume(scan, scan.volume * np.exp(strength * field))


def noisy(scan, share):
    """Rician noise of `share` of white matter's brightness."""
    noise = np.random.default_rng(0).standard_normal((2, *scan.grid.shape), np.float32)
    noise *= share * white_of(scan)
    return with_volume(scan, np.hypot(scan.volume + noise[0], noise[1]))


def moving(scan, mm, seed=0):
    """The head jerks by about `mm` every few phase-encoding steps: blur and ghosts."""
    spectrum = fft.fftn(scan.volume.astype(np.float32))
    lines = spectrum.shape[1]
    shifts = (
        np.random.default_rng(seed).normal(0, mm, (lines // 4 + 1, 3)).repeat(4, axis=0)[:lines]
    )
    waves = np.meshgrid(
        *map(fft.fftfreq, scan.grid.shape, scan.grid.spacing), indexing="ij", sparse=True
    )
    for axis, wave in enumerate(waves):
        spectrum *= np.exp(2j * np.pi * wave * shifts[None, :, None, axis]).astype(np.complex64)
    return with_volume(scan, np.abs(fft.ifftn(spectrum)))


def jerked(scan, shift, axis=0, after=0.02):
    """One move by `shift` millimetres, as k-space passes `after` cycles a millimetre on `axis`."""
    waves = np.meshgrid(
        *map(fft.fftfreq, scan.grid.shape, scan.grid.spacing), indexing="ij", sparse=True
    )
    x, y, z = (
        np.exp(2j * np.pi * wave * mm).astype(np.complex64)
        for wave, mm in zip(waves, shift, strict=True)
    )
    turn = np.where(waves[axis] > after, x * y * z, 1)
    return with_volume(scan, np.abs(fft.ifftn(fft.fftn(scan.volume.astype(np.float32)) * turn)))


def blurred(scan, mm):
    sigmas = np.divide(mm, scan.grid.spacing)
    return with_volume(scan, ndimage.gaussian_filter(scan.volume.astype(np.float32), sigmas))


def with_gamma(scan, power):
    return with_volume(scan, np.abs(scan.volume, dtype=np.float32) ** power)


def resized(scan, scale):
    return replace(scan, affine=np.diag([scale, scale, scale, 1]) @ scan.affine)


def with_noisy_air(scan, darkest=0.0):
    """A ratio image, such as MP2RAGE, whose values start at `darkest` times white matter's."""
    values = scan.volume / white_of(scan)
    noise = np.random.default_rng(0).normal(0.55, 0.33, values.shape).clip(0, 1.2)
    signal = blurred(scan, 1.5).volume > 0.12 * white_of(scan)
    return with_volume(scan, np.where(signal, values, noise) + darkest)


def standardised(scan, outside=0.0):
    inside = ndimage.binary_fill_holes(blurred(scan, 4).volume > 0.25 * white_of(scan))
    tissue = scan.volume[inside]
    return with_volume(
        scan, np.where(inside, (scan.volume - tissue.mean()) / tissue.std(), outside)
    )


def without_fluid(scan):
    return with_volume(scan, scan.volume * (scan.volume > 0.38 * white_of(scan)))


def cut(scan, to_mni, point, *outwards):
    """Zeros beyond the plane through an MNI point; with several normals, beyond all of them."""
    beyond = (transform(to_mni, world_points(scan)) - np.float32(point)) @ np.float32(outwards).T
    return with_volume(scan, scan.volume * ~(beyond > 0).all(axis=-1))


def thickened(scan, mm, axis=2):
    """Thick slices, interpolated back to the scan's own thin ones."""
    factor = round(mm / scan.grid.spacing[axis])
    values = ndimage.uniform_filter1d(scan.volume.astype(np.float32), factor, axis)
    stretch = np.eye(4)
    stretch[axis, axis] = factor
    thick = values.take(np.arange(0, values.shape[axis], factor), axis)
    return with_volume(scan, Volume(thick, scan.affine @ stretch).on(scan.grid, outside=None))


def with_lesion(scan, to_mni, radius, brightness=0.35, centre=(36, -10, 20), mottle=0.0):
    """A ball in MNI space. `mottle` is the deviation of its patches, which are 6 mm across."""
    offsets = transform(to_mni, world_points(scan)) - np.float32(centre)
    inside = np.linalg.norm(offsets, axis=-1) < radius
    patches = np.random.default_rng(0).normal(brightness, mottle, (16, 16, 16))
    paint = ndimage.map_coordinates(patches, offsets[inside].T / 6 + 7.5, mode="nearest")
    deep = np.float32([[x, y, 32] for x in (-30, -26, 26, 30) for y in range(-30, 1, 5)])
    values = scan.volume.astype(np.float32)
    values[inside] = np.abs(paint) * np.median(Volume(values, to_mni @ scan.affine).at(deep))
    return with_volume(scan, values)


def with_wide_ventricles(scan, to_mni, mm):
    """Hydrocephalus: the ventricles' walls pushed out by about `mm`, and the skull left alone."""
    points = transform(to_mni, world_points(scan))
    source = points.copy()
    for side in (-1, 1):
        for centre in ((9, 14, 12), (12, -12, 22), (25, -42, 12)):
            away = points - np.multiply(centre, (side, 1, 1))
            distance = np.linalg.norm(away, axis=-1, keepdims=True) + 1e-3
            push = np.minimum(0.6 * distance, mm * np.exp(-((distance / 30) ** 2)))
            source -= away / distance * push
    return with_volume(scan, Volume(scan.volume, to_mni @ scan.affine).at(source, outside=0))


def remapped(scan, fluid, grey, white):
    """A stripped brain with another contrast: these brightnesses for the three tissues."""
    values = np.interp(scan.volume / white_of(scan), [0.3, 0.72, 0.98], [fluid, grey, white])
    return with_volume(scan, values * (scan.volume > 0))


def warped(scan, to_mni):
    """A stripped brain normalised to the template non-linearly, by ITK's demons."""
    grid = Grid((90, 108, 90), translation(np.array([-89, -125, -75])) @ np.diag([2, 2, 2, 1]))
    brain = Volume(scan.volume, to_mni @ scan.affine).on(grid, outside=0) / white_of(scan)
    template = sitk.GetImageFromArray(sample_template("t1", grid))
    image = sitk.GetImageFromArray(brain.astype(np.float32))
    demons = sitk.DiffeomorphicDemonsRegistrationFilter()
    demons.SetNumberOfIterations(25)
    demons.SetStandardDeviations(1.5)
    field = demons.Execute(template, sitk.HistogramMatching(image, template))
    result = sitk.Resample(image, sitk.DisplacementFieldTransform(field))
    return with_volume(scan, sitk.GetArrayFromImage(result), grid.affine)
