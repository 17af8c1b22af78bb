"""How far a scan can be trusted: grade A, B (check it yourself) or C (refused)."""

from dataclasses import dataclass
from typing import Literal

from ad_viewer.imaging.scan import Array

Grade = Literal["A", "B", "C"]


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    grade: Grade
    note: str  # a sentence for the user, which quotes the value


@dataclass(frozen=True)
class Quality:
    grade: Grade  # the worst of the checks
    checks: tuple[Check, ...]

    def named(self, name: str) -> Check | None:
        return next((check for check in self.checks if check.name == name), None)


class Refusal(Exception):
    """The scan can be shown but not judged. `quality` and `to_mni` are set if it got that far."""

    def __init__(
        self, reason: str, quality: Quality | None = None, to_mni: Array | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.quality = quality
        self.to_mni = to_mni
