"""Build resources/template.npz from the ICBM 2009a maps in nilearn's wheel.

Usage: python scripts/build_template.py NILEARN/datasets/data

No published atlas of the medial temporal lobe has terms that suit an MIT-licensed app, so the
regions are drawn here: model-labelled landmarks, grown through the template's own tissue maps.
Coordinates are MNI millimetres in the right hemisphere.
"""

import sys
from itertools import pairwise
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric

from ad_viewer.imaging.mni.atlas import REGIONS
from ad_viewer.imaging.mni.template import TEMPLATE_FILE
from ad_viewer.imaging.resampling import Volume, translation
from ad_viewer.imaging.scan import Array, Grid
from ad_viewer.runtime.files import atomic_path

CORNER = np.array([0, -118, -82])
HALF = Grid((84, 203, 176), translation(CORNER))  # 10 mm of air round the brain
Z = np.arange(HALF.shape[2]) + CORNER[2]
INDEX = {name: index for index, name in REGIONS.items()}

Point = tuple[int, int, int]

# Paths through each region's grey matter. Cortex goes to the region it reaches most easily.
# fmt: off
PATHS: dict[str, list[list[Point]]] = {
    "Hippocampus": [[(24, -12, -20), (27, -20, -15), (27, -28, -9), (25, -35, -2), (19, -38, 3)]],
    "Amygdala": [[(21, -5, -17), (26, -2, -21)]],
    "Thalamus": [
        [(5, -8, 4), (6, -22, 4), (14, -29, 7), (21, -27, 1)], [(6, -12, 14), (13, -24, 14)],
    ],
    "Hypothalamus": [[(3, 0, -12), (3, -8, -11)], [(4, 2, -16), (11, -3, -16)]],
    "Temporal horn": [[(32, -8, -24), (37, -16, -19), (39, -26, -11), (36, -36, -4)]],
    "Basal ganglia": [
        [(8, 10, -6), (12, 15, 5), (15, 5, 16), (18, -14, 22), (21, -26, 20)],
        [(16, 2, -6), (24, 4, -5), (29, -12, -3)],
    ],
    "Lateral ventricle": [[(2, 4, 8), (5, -8, 19), (14, -28, 20), (24, -36, 10), (27, -44, 8)]],
    "Parahippocampal gyrus": [
        [(22, 3, -33), (23, -8, -33), (23, -18, -28), (23, -28, -22), (23, -38, -13)],
        [(27, -2, -39), (29, -14, -33)], [(17, -36, -10), (20, -42, -7)],
    ],
    "Insula": [
        [(33, 22, 2), (38, 12, -4), (40, 0, -6), (39, -14, 2)], [(35, 10, 8), (36, -16, 12)],
    ],
    "Cingulate gyrus": [
        [(4, 30, -4), (5, 40, 10), (5, 28, 26), (4, 4, 36), (4, -20, 38), (5, -42, 32),
         (5, -50, 18), (7, -44, 7)],
    ],
    "Frontal lobe": [
        [(4, 20, -20), (4, 54, -12), (5, 58, 16), (5, 38, 42), (4, 6, 54), (4, -26, 58)],
        [(14, -24, 74), (36, -16, 62), (50, -6, 46), (60, 2, 26), (56, 8, 8), (50, 26, 0)],
        [(20, -24, 60), (36, -17, 47), (50, -4, 28), (46, 8, 6)],
        [(18, 14, -20), (30, 24, -20), (44, 30, -14), (30, 58, -8), (30, 44, 30), (30, 8, 56)],
        [(22, 6, -14), (6, 8, -14), (16, 44, -22)], [(46, 40, 10), (46, 18, 32)],
    ],
    "Parietal lobe": [
        [(16, -38, 74), (40, -28, 62), (54, -17, 48), (63, -11, 28), (58, -16, 17)],
        [(22, -35, 60), (39, -26, 50), (53, -14, 32), (44, -20, 19)],
        [(60, -32, 26), (58, -48, 32), (48, -64, 32), (34, -72, 42), (14, -72, 50)],
        [(5, -44, 58), (4, -56, 44), (5, -66, 32), (10, -60, 22)], [(34, -50, 50), (50, -38, 46)],
    ],
    "Temporal lobe": [
        [(30, 14, -36), (44, 18, -22), (52, 6, -8), (56, -10, 2), (58, -26, 10), (60, -44, 16)],
        [(46, -8, -6), (46, -20, 6), (42, -30, 12)], [(22, 6, -21), (32, 7, -23), (28, 6, -46)],
        [(54, 4, -30), (62, -24, -12), (58, -56, 4)],
        [(44, -4, -44), (54, -24, -28), (56, -42, -24), (52, -58, -18)],
        [(35, -6, -43), (39, -20, -30), (36, -34, -24), (35, -48, -19), (36, -58, -16)],
        [(44, -36, -25), (45, -54, -20)], [(28, -44, -16), (28, -54, -13)],
    ],
    "Occipital lobe": [
        [(14, -52, -3), (10, -66, -4), (8, -80, -8), (14, -98, -6), (10, -92, 24), (8, -80, 30)],
        [(22, -60, -9), (24, -76, -12), (26, -90, -14)], [(16, -62, 6), (6, -76, 12)],
        [(40, -72, -14), (48, -74, 0), (38, -82, 20), (24, -84, 34)],
    ],
    "Cerebellum": [
        [(2, -48, -6), (2, -60, -6), (2, -72, -16), (10, -84, -26), (30, -82, -27)],
        [(14, -42, -17), (16, -54, -16), (18, -68, -19), (36, -70, -25), (48, -62, -30)],
        [(22, -32, -28), (26, -44, -25), (30, -58, -24)],
        [(32, -36, -33), (42, -44, -32), (48, -52, -33), (46, -60, -48), (20, -70, -54)],
        [(22, -38, -46), (10, -50, -54), (2, -58, -36), (20, -52, -36)],
    ],
    "Brainstem": [
        [(0, -40, -68), (0, -34, -50), (0, -24, -34), (0, -26, -18), (2, -30, -7), (2, -37, -1)],
        [(10, -26, -34), (11, -20, -14), (10, -14, -10)], [(6, -38, -56), (6, -34, -24)],
    ],
}
# fmt: on


def drawn(*paths: list[Point]) -> Array:
    marks = np.zeros(HALF.shape, bool)
    for path in paths:
        for start, end in pairwise(path):
            marks[tuple(np.rint(np.linspace(start, end, 100) - CORNER).astype(int).T)] = True
    return marks


def tube(radii: tuple[float, float, float], *paths: list[Point]) -> Array:
    return ndimage.distance_transform_edt(~drawn(*paths), sampling=1 / np.array(radii)) <= 1


def grow_cortex(grey: Array, white: Array, brain: Array) -> Array:
    """Label the brain by the nearest path, where fluid is dear to cross: fissures are borders."""
    fluid = np.clip(1 - grey - white, 0, 1)
    cost = np.where(brain, 1 + white + 30 * fluid**2, 50)
    distances = [
        MCP_Geometric(cost).find_costs(np.argwhere(drawn(*paths)))[0] for paths in PATHS.values()
    ]
    return np.array([INDEX[name] for name in PATHS], np.uint8)[np.argmin(distances, axis=0)]


def draw_regions(grey: Array, white: Array, brain: Array) -> Array:
    regions = grow_cortex(grey, white, brain)
    fluid, pale = grey + white < 0.5, white > 0.5
    hindbrain = np.isin(regions, [INDEX["Cerebellum"], INDEX["Brainstem"]]) & (Z < -4)
    striatum = (
        tube((6, 8, 9), [(20, 13, -3), (26, 3, 2), (29, -10, 2)], [(19, 2, -1), (22, -6, -1)])
        | tube((6, 7, 7), [(9, 10, -6), (12, 15, 5), (15, 5, 16), (16, -12, 22)]) & ~pale
    )
    hippocampus = tube(
        (9, 6, 6.5), [(25, -12, -22), (27, -19, -17)], [(21, -14, -19), (23, -18, -16)]
    ) | tube((8, 5, 5.5), [(28, -20, -16), (28, -28, -10), (26, -35, -4), (20, -38, 2)])
    body = [(4, 6, 4), (12, 24, 4), (9, 6, 17), (10, -16, 23), (20, -34, 18), (28, -44, 6)]
    horn = [(30, -6, -24), (33, -13, -19), (35, -24, -12), (34, -34, -5)]
    shapes = {  # later ones are painted over earlier ones
        "White matter": pale & ~hindbrain,
        "Basal ganglia": striatum,
        "Thalamus": tube((9, 9, 8.5), [(8, -11, 7), (12, -20, 7), (16, -26, 6)]) & ~fluid,
        "Amygdala": tube((8, 5.5, 7.5), [(22, -4, -19), (24, -3, -22)]) & ~pale,
        "Hippocampus": hippocampus & (white < 0.6),
        "Temporal horn": tube((5, 4, 4), horn) & (grey + white < 0.75),
        "Lateral ventricle": tube((10, 10, 9), [*body, (28, -58, 4)]) & fluid,
        "Third ventricle": tube((4, 7, 9), [(0, -4, -5), (0, -20, 2)]) & fluid,
        "Fourth ventricle": tube((9, 6, 7), [(0, -40, -26), (0, -45, -36)]) & fluid,
    }
    for name, shape in shapes.items():
        regions[shape] = INDEX[name]
    return regions * brain


def main(source: Path) -> None:
    maps = {}
    for name, tag in {"t1": "t1", "grey": "gm", "white": "wm"}.items():
        image = nib.load(source / f"mni_icbm152_{tag}_tal_nlin_sym_09a_converted.nii.gz")
        maps[name] = Volume(image.dataobj.get_unscaled(), image.affine).on(HALF, outside=0)
    brain = maps["t1"] > 0
    maps["mask"] = brain * 255
    maps["regions"] = draw_regions(maps["grey"] / 255, maps["white"] / 255, brain)
    ventricles = (maps["regions"] == INDEX["Lateral ventricle"]) & (maps["t1"] < 130)
    distance = ndimage.distance_transform_edt
    maps["from_brain"] = distance(~brain)
    maps["from_edge"] = distance(brain)
    maps["from_ventricles"] = distance(~ventricles).clip(0, 20)
    with atomic_path(TEMPLATE_FILE) as scratch:
        stored = {name: np.rint(values).astype(np.uint8) for name, values in maps.items()}
        np.savez_compressed(scratch, corner=CORNER - [HALF.shape[0] - 1, 0, 0], **stored)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
