"""What the worklist says of one visit. Plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ad_viewer.imaging.identity import Patient, Study

if TYPE_CHECKING:
    from ad_viewer.analysis.exports import Record

State = Literal["unread", "draft", "done"]
_HIPPOCAMPI = ("hippocampus_left", "hippocampus_right", "hippocampus_both")


@dataclass(frozen=True)
class Summary:
    """The last result of a visit."""

    status: str  # that of a `Result`
    label: str | None = None
    probability: float | None = None  # of not being normal; None if the model has no such class
    model: str = ""  # its name
    percentile: int | None = None  # of the hippocampus that stands lower
    volumes: dict[str, float] = field(default_factory=dict)  # mL, by the keys of `Standing`
    inconclusive: bool = False
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    measured: bool = True  # False if the reader went on before the volumes came

    @classmethod
    def of(cls, record: Record, model: str, normal: str | None) -> Summary:
        """From a line of `--json`, of any release. `normal` is the model's healthy class."""
        chances, measures = record.get("probabilities") or {}, record.get("measures") or {}
        ranks = (measures.get(key, {}).get("percentile") for key in _HIPPOCAMPI)
        return cls(
            record["status"],
            record.get("label"),
            1 - chances[normal] if normal in chances else None,
            model,
            min((rank for rank in ranks if rank is not None), default=None),
            {
                key: each["value"]
                for key, each in measures.items()
                if each["unit"] == "mL" and each["value"] is not None
            },
            bool(record.get("inconclusive")),
            record.get("reason"),
            tuple(record.get("warnings") or ()),
        )


@dataclass(frozen=True)
class Sighting:
    """A scan that was met in a folder or a batch. Its voxels have not been read."""

    source: str = field(repr=False)
    patient: Patient = field(default_factory=Patient)
    study: Study = field(default_factory=Study)
    result: Summary | None = None
    typed: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Listed:
    id: int  # never used again once its visit is removed
    patient_key: str  # equal for the visits of one person
    source: str = field(repr=False)  # absolute: where the scan was last seen
    patient: Patient
    study: Study
    state: State
    # "age" and "sex", each only if it was typed. None and "" mean typed as unknown.
    typed: Mapping[str, Any]
    result: Summary | None
    stamp: str  # of the source, when the scan was last seen there

    @property
    def age(self) -> float | None:
        """The typed one, or else the header's."""
        age: float | None = self.typed.get("age", self.patient.age)
        return age

    @property
    def sex(self) -> str:
        return str(self.typed.get("sex", self.patient.sex))
