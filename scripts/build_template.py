"""Build resources/template.npz from the ICBM 2009a maps in nilearn's wheel.

Usage: python scripts/build_template.py NILEARN/datasets/data
"""

import sys
from itertools import pairwise
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from ad_viewer.imaging.mni.template import TEMPLATE_FILE
from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import atomic_path

CORNER = np.array([0, -118, -82])
HALF = Grid((84, 203, 176), translation(CORNER))  # 10 mm of air round the brain

Point = tuple[int, int, int]

# Model-labelled, in MNI millimetres of the right hemisphere.
LATERAL_VENTRICLE: list[Point] = [
    (4, 6, 4), (12, 24, 4), (9, 6, 17), (10, -16, 23), (20, -34, 18), (28, -44, 6), (28, -58, 4)
]  # fmt: skip
THIRD_VENTRICLE: list[Point] = [(0, -4, -5), (0, -20, 2)]


def drawn(*paths: list[Point]) -> Array:
    marks = np.zeros(HALF.shape, bool)
    for path in paths:
        for start, end in pairwise(path):
            marks[tuple(np.rint(np.linspace(start, end, 100) - CORNER).astype(int).T)] = True
    return marks


def tube(radii: tuple[float, float, float], *paths: list[Point]) -> Array:
    return ndimage.distance_transform_edt(~drawn(*paths), sampling=1 / np.array(radii)) <= 1


def main(source: Path) -> None:
    maps = {}
    for name, tag in {"t1": "t1", "grey": "gm", "white": "wm"}.items():
        image = nib.load(source / f"mni_icbm152_{tag}_tal_nlin_sym_09a_converted.nii.gz")
        maps[name] = Volume(image.dataobj.get_unscaled(), image.affine).on(HALF, outside=0)
    brain = maps["t1"] > 0
    maps["mask"] = brain * 255
    near = tube((10, 10, 9), LATERAL_VENTRICLE) & ~tube((4, 7, 9), THIRD_VENTRICLE)
    fluid = maps["grey"] / 255 + maps["white"] / 255 < 0.5
    ventricles = near & fluid & brain & (maps["t1"] < 130)
    distance = ndimage.distance_transform_edt
    maps["from_brain"] = distance(~brain)
    maps["from_edge"] = distance(brain)
    maps["from_ventricles"] = distance(~ventricles).clip(0, 20)
    with atomic_path(TEMPLATE_FILE) as scratch:
        stored = {name: np.rint(values).astype(np.uint8) for name, values in maps.items()}
        np.savez_compressed(scratch, corner=CORNER - [HALF.shape[0] - 1, 0, 0], **stored)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
