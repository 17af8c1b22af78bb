"""The structures that are outlined: their numbers in a label map, and their names."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")
FIRST_PAIRED = 10  # from this number on, the left one is even and the right one follows it


@dataclass(frozen=True)
class Tissue:
    """A structure, whichever its side."""

    number: int
    key: str
    title: str
    fluid: bool = False

    @property
    def paired(self) -> bool:
        return self.number >= FIRST_PAIRED


# In the order of the networks' outputs.
TISSUES = (
    Tissue(0, "outside", "Outside the brain"),
    Tissue(1, "other_fluid", "Sulci and cisterns", fluid=True),
    Tissue(2, "third_ventricle", "Third ventricle", fluid=True),
    Tissue(3, "brainstem", "Brainstem"),
    Tissue(4, "cerebellum", "Cerebellum"),
    Tissue(10, "hippocampus", "Hippocampus"),
    Tissue(12, "amygdala", "Amygdala"),
    Tissue(14, "temporal_horn", "Temporal horn", fluid=True),
    Tissue(16, "lateral_ventricle", "Lateral ventricle", fluid=True),
    Tissue(18, "medial_temporal_cortex", "Medial temporal cortex"),
    Tissue(20, "temporal_cortex", "Temporal cortex"),
    Tissue(22, "parietal_cortex", "Parietal cortex"),
    Tissue(24, "frontal_cortex", "Frontal cortex"),
    Tissue(26, "occipital_cortex", "Occipital cortex"),
    Tissue(28, "cingulate_cortex", "Cingulate cortex"),
    Tissue(30, "white_matter", "White matter"),
    Tissue(32, "thalamus", "Thalamus"),
    Tissue(34, "basal_ganglia", "Basal ganglia"),
)
MEDIAL_TEMPORAL = ("hippocampus", "amygdala", "temporal_horn")  # the finer network draws these
TISSUE_INDEX = {tissue.key: index for index, tissue in enumerate(TISSUES)}


@dataclass(frozen=True)
class Structure:
    tissue: Tissue
    side: Side | None

    @property
    def number(self) -> int:
        return self.tissue.number + (self.side == "right")

    @property
    def key(self) -> str:
        return f"{self.tissue.key}_{self.side}" if self.side else self.tissue.key


STRUCTURES = tuple(
    Structure(tissue, side)
    for tissue in TISSUES[1:]
    for side in (SIDES if tissue.paired else (None,))
)
BY_NUMBER = {structure.number: structure for structure in STRUCTURES}
BY_KEY = {structure.key: structure for structure in STRUCTURES}
NUMBERS = max(BY_NUMBER) + 1  # the length of a table that is indexed by label
