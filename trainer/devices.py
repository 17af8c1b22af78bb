"""Running a stage's jobs on the best device, and telling the user when a graphics card fails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ad_viewer.runtime.devices import DEVICE_VARIABLE
from trainer.events import EventLog

Job = TypeVar("Job")

_REMEDY = (
    "Close other programs that use the card, or install a torch and a driver that suit it. "
    f"{DEVICE_VARIABLE}=cpu keeps off it."
)


@dataclass(frozen=True)
class DeviceNote:
    """A job's outcome where it could not use the graphics card. It travels back from a worker."""

    message: str

    def tell(self, log: EventLog) -> None:
        log.emit("problem", message=self.message, remedy=_REMEDY, fatal=False)


def on_best_device(function: Callable[[Job], None], job: Job) -> DeviceNote | None:
    from ad_viewer.models.hardware import device_note, with_cpu_fallback  # brings torch along

    with_cpu_fallback(partial(function, job))
    return DeviceNote(note) if (note := device_note()) else None
