"""Whose scan this is, and when it was taken, as far as its header says."""

import datetime
from dataclasses import dataclass, field

DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Patient:
    """What identifies a person stays out of `repr`, and so out of logs."""

    name: str = field(default="", repr=False)
    id: str = field(default="", repr=False)
    age: float | None = None
    sex: str = ""  # "F", "M" or unknown
    birth_date: datetime.date | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Protocol:
    """The scanner and its settings. What the header does not give is empty or None."""

    maker: str = ""
    model: str = ""
    serial: str = field(default="", repr=False)
    tesla: float | None = None
    repetition_ms: float | None = None
    echo_ms: float | None = None
    inversion_ms: float | None = None
    flip_degrees: float | None = None


@dataclass(frozen=True)
class Study:
    """The examination and the series that a scan comes from. Only DICOM records them."""

    date: datetime.date | None = None
    uid: str = field(default="", repr=False)
    accession: str = field(default="", repr=False)
    series_uid: str = field(default="", repr=False)
    series_number: int | None = None
    series_description: str = ""
    contrast: bool = False  # whether the header records a contrast agent
    protocol: Protocol = field(default_factory=Protocol)
