"""A scan's volumes in its own millilitres, and why any is withheld."""

from dataclasses import dataclass, field

from ad_viewer.anatomy.label_map import LabelMap

BRAIN = "brain"  # all tissue, without the ventricles
INTRACRANIAL = "intracranial"


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Keys are those of `Structure`, with BRAIN and INTRACRANIAL. A slab or a picture has none."""

    labels: LabelMap | None = None
    volumes: dict[str, float] = field(default_factory=dict)  # those that can be trusted
    withheld: dict[str, str] = field(default_factory=dict)  # a sentence for each of the others
    note: str = ""  # why there are no volumes at all, or how head size was estimated
    head_estimated: bool = False
