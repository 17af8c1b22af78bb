"""The coded terms of the segmentation and the structured report."""

from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.sr.coding import Code

from ad_viewer.analysis.dicom.origin import MAKER, derived_uid
from ad_viewer.anatomy.structures import Tissue

_OWN = "99ADVIEWER"
# The others are groupings of our own, which no standard term describes exactly.
_SNOMED = {
    "third_ventricle": "49841001",
    "brainstem": "119238007",
    "cerebellum": "113305005",
    "hippocampus": "5366008",
    "amygdala": "4958002",
    "temporal_horn": "53118009",
    "lateral_ventricle": "66720007",
    "white_matter": "68523003",
    "thalamus": "42695009",
}
SIDE_TERMS = {"left": Code("7771000", "SCT", "Left"), "right": Code("24028007", "SCT", "Right")}
BRAIN_TERM = Code("12738006", "SCT", "Brain")
INTRACRANIAL_TERM = Code("128319008", "SCT", "Intracranial structure")
MILLILITRES = Code("mL", "UCUM", "mL")
PERCENT = Code("%", "UCUM", "%")


def own_term(value: str, meaning: str) -> Code:
    return Code(value, _OWN, meaning)


def own_scheme() -> CodingSchemeIdentificationItem:
    return CodingSchemeIdentificationItem(_OWN, name=MAKER, uid=derived_uid(_OWN))


def tissue_term(tissue: Tissue) -> Code:
    if tissue.key in _SNOMED:
        return Code(_SNOMED[tissue.key], "SCT", tissue.title)
    return own_term(f"structure-{tissue.number}", tissue.title)
