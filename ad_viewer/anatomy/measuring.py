"""From an aligned scan to the volumes that can be trusted."""

import numpy as np
from scipy import ndimage

from ad_viewer.anatomy.extent import cut_areas, has_skull
from ad_viewer.anatomy.label_map import LEAD_STEPS, LabelMap
from ad_viewer.anatomy.network import HEAD_BOX
from ad_viewer.anatomy.norms import bundled_norms
from ad_viewer.anatomy.segmenter import Segmenter
from ad_viewer.anatomy.structures import BY_KEY, MEDIAL_TEMPORAL, STRUCTURES, Structure
from ad_viewer.anatomy.volumes import BRAIN, INTRACRANIAL, Anatomy
from ad_viewer.imaging.prepare import Prepared
from ad_viewer.imaging.resampling import Volume

CUT_OFF = "It is cut off: part of it lies outside the scan, or was blanked out."
MOVED = "The head moved during the scan, which doubles the edges of so small a structure."
ESTIMATED = (
    "The scan does not show the whole skull, so head size is estimated from how far the brain had "
    "to be scaled to fit the template."
)
_FLUID = BY_KEY["other_fluid"]
# Millilitres in a head of the template's size, from far below the worst atrophy to far above any
# healthy brain. Fluid has no such limits.
_POSSIBLE = {
    "brainstem": (15, 60),
    "cerebellum": (80, 260),
    "hippocampus": (0.9, 8),
    "amygdala": (0.15, 3),
    "medial_temporal_cortex": (1.5, 12),
    "temporal_cortex": (25, 120),
    "parietal_cortex": (25, 120),
    "frontal_cortex": (45, 200),
    "occipital_cortex": (20, 90),
    "cingulate_cortex": (5, 30),
    "white_matter": (130, 450),
    "thalamus": (4, 17),
    "basal_ganglia": (6, 25),
}
_STILL_MM = 2.0  # a larger move can change a hippocampus's volume by over 5%
_WHOLE_PONS = 30  # millilitres of brainstem, on the same scale
_ONE_PIECE = ("hippocampus", "amygdala", "thalamus")


def outlines(segmenter: Segmenter, prepared: Prepared) -> tuple[LabelMap, Volume, bool]:
    """The label map, the scan on its grid in MNI space, and whether that has a skull."""
    scan = Volume(prepared.sample(HEAD_BOX), HEAD_BOX.affine)
    skull = has_skull(scan)
    labels = segmenter.label(prepared, scan.values, skull)
    return labels, scan, skull and not prepared.quality.named("Mask")  # a mask takes the bone too


def measure(segmenter: Segmenter, prepared: Prepared) -> Anatomy:
    labels, scan, skull = outlines(segmenter, prepared)
    cuts, found = cut_areas(scan, labels.labels), labels.millilitres
    enlargement = abs(float(np.linalg.det(prepared.to_mni)))
    boxes = ndimage.find_objects(labels.labels, len(found))

    moved = (motion := prepared.quality.named("Motion")) and motion.value > _STILL_MM
    withheld = {}
    for structure in STRUCTURES:
        number = structure.number
        # A large structure may lose a sliver, as the tip of a lobe does at the edge of a scan.
        if cuts[number] > 0.1 + 0.03 * found[number]:
            withheld[structure.key] = CUT_OFF
        elif moved and structure.tissue.key in MEDIAL_TEMPORAL:
            withheld[structure.key] = MOVED
        elif fault := _fault(structure, labels, boxes[number - 1], found[number] * enlargement):
            withheld[structure.key] = f"Its outline is implausible: {fault}."
    if not skull:
        withheld[_FLUID.key] = "Without the skull, the fluid round the brain has no border."
    volumes = {s.key: float(found[s.number]) for s in STRUCTURES if s.key not in withheld}

    tissue = [structure for structure in STRUCTURES if not structure.tissue.fluid]
    lost = [structure.key for structure in tissue if withheld.get(structure.key, MOVED) != MOVED]
    if lost == ["brainstem"] and found[BY_KEY["brainstem"].number] * enlargement > _WHOLE_PONS:
        lost = []  # many scans end in the medulla, which is a thousandth or two of the brain
    if lost:
        cut = any(withheld[key] == CUT_OFF for key in lost)
        withheld[BRAIN] = CUT_OFF if cut else "The outline of one of its parts is implausible."
    else:
        volumes[BRAIN] = float(sum(found[structure.number] for structure in tissue))
    if _FLUID.key in withheld or withheld.get(BRAIN) == CUT_OFF:
        volumes[INTRACRANIAL] = bundled_norms().template_intracranial / enlargement
        return Anatomy(labels, volumes, withheld, ESTIMATED, head_estimated=True)
    return Anatomy(labels, volumes | {INTRACRANIAL: float(found.sum())}, withheld)


def _fault(
    structure: Structure, labels: LabelMap, box: tuple[slice, ...] | None, scaled_ml: float
) -> str:
    if structure.tissue.fluid:
        return ""
    least, most = _POSSIBLE[structure.tissue.key]
    if box is None or not least < scaled_ml < most:
        return f"it is {'smaller' if scaled_ml <= least else 'larger'} than in any brain"
    inside = labels.labels[box] == structure.number
    if np.median(labels.leads[box][inside]) < LEAD_STEPS:
        return "the network is unsure of most of it"
    if structure.tissue.key in _ONE_PIECE:
        sizes = np.bincount(ndimage.label(inside, np.ones((3, 3, 3)))[0][inside])
        if sizes.max() < 0.8 * sizes.sum():
            return "it falls into pieces"
    return ""
