"""What the reader records of one visit: ratings, an impression, measurements and key images."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ad_viewer.imaging.scan import Plane

Point = tuple[float, float, float]  # in the scan's world
Tool = Literal["ruler", "angle", "evans", "callosal"]

POINTS_OF: dict[Tool, int] = {"ruler": 2, "angle": 3, "evans": 4, "callosal": 3}
TOOL_TITLES: dict[Tool, str] = {
    "ruler": "Distance",
    "angle": "Angle",
    "evans": "Evans index",
    "callosal": "Callosal angle",
}


@dataclass(frozen=True)
class Scale:
    """A visual rating. A rating is an index into `grades`."""

    key: str
    name: str  # as radiologists say it
    title: str  # in words that a referrer knows
    grades: tuple[str, ...]
    plane: Plane  # where it is read
    mni: Point


_MTA = (
    "no atrophy",
    "only the choroid fissure is widened",
    "the temporal horn is widened too, and the hippocampus slightly lower",
    "moderate loss of hippocampal height",
    "severe loss of hippocampal height",
)
_GCA = (
    "no atrophy",
    "mild: the sulci are opened",
    "moderate: the gyri have lost volume",
    "severe: knife-blade gyri",
)
_KOEDAM = (
    "no atrophy: closed parietal sulci",
    "mild widening of the parietal sulci",
    "substantial widening, and loss of the precuneus",
    "severe widening, with knife-blade gyri",
)
_FAZEKAS = (
    "no lesions",
    "punctate lesions",
    "lesions that begin to merge",
    "large confluent lesions",
)
SCALES = {
    scale.key: scale
    for scale in (
        Scale(
            "mta_right",
            "MTA right",
            "Medial temporal atrophy, right",
            _MTA,
            "coronal",
            (28, -20, -16),
        ),
        Scale(
            "mta_left",
            "MTA left",
            "Medial temporal atrophy, left",
            _MTA,
            "coronal",
            (-28, -20, -16),
        ),
        Scale("gca", "GCA", "Global cortical atrophy", _GCA, "axial", (0, -18, 42)),
        Scale("koedam", "Koedam", "Parietal atrophy (Koedam)", _KOEDAM, "sagittal", (-6, -56, 42)),
        Scale(
            "fazekas", "Fazekas", "White matter lesions (Fazekas)", _FAZEKAS, "axial", (0, -18, 26)
        ),
    )
}


@dataclass(frozen=True)
class Measurement:
    """An angle's vertex is its middle point. The Evans index is two lines: across the frontal
    horns, and across the inside of the skull."""

    tool: Tool
    plane: Plane
    points: tuple[Point, ...]
    aligned: bool = False  # drawn on the aligned view
    unit: str = "mm"

    @property
    def title(self) -> str:
        return TOOL_TITLES[self.tool]

    @property
    def complete(self) -> bool:
        return len(self.points) == POINTS_OF[self.tool]

    @property
    def value(self) -> float:
        steps = np.diff(self.points, axis=0)
        lengths = np.linalg.norm(steps, axis=1)
        if self.tool == "ruler":
            return float(lengths[0])
        if self.tool == "evans":  # whichever line was drawn first: the skull is the longer
            horns, skull = sorted(lengths[::2])
            return float(horns / max(skull, 1e-9))
        return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(*steps)), -steps[0] @ steps[1])))

    @property
    def text(self) -> str:
        if self.tool == "ruler":
            return f"{self.value:.1f} {self.unit}"
        return f"{self.value:.2f}" if self.tool == "evans" else f"{self.value:.0f}°"


@dataclass(frozen=True)
class KeyImage:
    """A view as the reader saw it. It carries side letters, and nothing of who the patient is."""

    png: bytes = field(repr=False)
    caption: str
    plane: Plane
    point: Point
    aligned: bool = False


@dataclass(frozen=True)
class Findings:
    ratings: dict[str, int] = field(default_factory=dict)  # by the keys of SCALES
    impression: str = field(default="", repr=False)
    measurements: tuple[Measurement, ...] = ()
    key_images: tuple[KeyImage, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.ratings or self.impression.strip() or self.measurements or self.key_images)
