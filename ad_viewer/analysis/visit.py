"""All that is known of one scan without a bundle. Plain data: it holds outlines, but no image."""

from dataclasses import dataclass, field

from ad_viewer.anatomy.volumes import Anatomy
from ad_viewer.imaging.gate.verdict import Quality
from ad_viewer.imaging.identity import Patient, Study
from ad_viewer.imaging.scan import Array


@dataclass(frozen=True, eq=False)
class Visit:
    source: str = field(repr=False)  # as the user gave it, so it may hold the patient's name
    patient: Patient = field(default_factory=Patient)
    study: Study = field(default_factory=Study)
    warnings: tuple[str, ...] = ()  # the reader's
    sides_known: bool = True
    # A picture has neither of the next two. A refused volume has them if it got that far.
    to_mni: Array | None = None  # the scan's world -> MNI millimetres
    quality: Quality | None = None
    refusal: str | None = None  # why no model may judge it
    fingerprint: Array | None = None  # None when refused
    anatomy: Anatomy | None = None  # None until `Workup.measure` has run
