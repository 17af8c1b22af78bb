"""Running one stage of a run on a pool, with progress events."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ad_viewer.runtime.pool import Pool, TaskFailure
from trainer.devices import DeviceNote
from trainer.events import EventLog

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_SECONDS_BETWEEN_EVENTS = 0.5


class RunError(Exception):
    """The run cannot go on. The message says why, in a user's words."""


@dataclass
class Stages:
    pool: Pool
    log: EventLog
    fraction: float = 0.0
    _told: set[DeviceNote] = field(default_factory=set, init=False)

    def announce(self, stage: str, done: int = 0, total: int = 1, share: float = 0.0) -> None:
        fraction = round(min(self.fraction + share * done / max(total, 1), 1.0), 4)
        self.log.emit("progress", stage=stage, done=done, total=total, fraction=fraction)

    def run(
        self,
        stage: str,
        share: float,
        function: Callable[[Item], Outcome],
        items: Sequence[Item],
        titles: Sequence[str] = (),
    ) -> list[Outcome]:
        """Outcomes in the order of `items`. `share` is the stage's part of the run's time.

        The first failure ends the run, under its item's title if `titles` are given.
        """
        outcomes: dict[int, Outcome] = {}
        self.announce(stage, 0, len(items))
        last = time.monotonic()
        for index, outcome in self.pool.run(function, items):
            if isinstance(outcome, TaskFailure):
                raise RunError(f"{titles[index] if titles else stage} failed: {outcome.reason}")
            if isinstance(outcome, DeviceNote) and outcome not in self._told:
                self._told.add(outcome)
                outcome.tell(self.log)
            outcomes[index] = outcome
            if len(outcomes) == len(items) or time.monotonic() - last > _SECONDS_BETWEEN_EVENTS:
                self.announce(stage, len(outcomes), len(items), share)
                last = time.monotonic()
        self.fraction += share
        return [outcomes[index] for index in range(len(items))]
