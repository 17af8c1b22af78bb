"""What a job's events say: how far it is, how long is left, and why it stopped."""

import re
import time
from collections import defaultdict
from pathlib import Path

from trainer.events import Event, read_events

_RESUME = "Resume goes on from the last checkpoint."
_MEMORY = f"Close other programs, or train with a smaller batch or fewer members. {_RESUME}"
_CAUSES = {
    r"MemoryError|out of memory|(can't|cannot|unable to) allocate|bad_alloc": (
        f"The computer ran out of memory. {_MEMORY}"
    ),
    r"No space left|Disk quota|not enough space": f"The disk is full. Free some space. {_RESUME}",
    r"Cannot get the backbone": (
        "A network's starting weights could not be downloaded. Connect to the internet and "
        "resume, or fine-tune the bundled ensemble, which needs no download."
    ),
}
_KILLED = -9


class Status:
    """Follows a run folder's events, reading only what is new."""

    def __init__(self, out: Path) -> None:
        self._out, self._offset = out, 0
        self.stage = ""
        self.fraction = 0.0
        self.problems: list[Event] = []
        self.ending: Event | None = None  # "finished" or "failed"
        # member -> fold -> (phase, epoch) -> event; epochs redone after a resume replace their own
        self.epochs: dict[str, dict[object, dict[tuple[str, int], Event]]] = defaultdict(dict)
        self.epochs_read = 0
        self.latest_member = ""
        self._marks: list[tuple[float, float]] = []

    def update(self) -> None:
        events, self._offset = read_events(self._out, self._offset)
        for event in events:
            match event["kind"]:
                case "started":
                    self.stage, self.problems, self.ending, self._marks = "", [], None, []
                case "progress":
                    count = f" ({event['done']} of {event['total']})" * (event["total"] > 1)
                    self.stage, self.fraction = event["stage"] + count, event["fraction"]
                    self._marks.append((event["time"], self.fraction))
                case "epoch":
                    fit = self.epochs[event["member"]].setdefault(event["fold"], {})
                    fit[event["phase"], event["epoch"]] = event
                    self.epochs_read += 1
                    self.latest_member = event["member"]
                case "problem":
                    self.problems.append(event)
                case "finished" | "failed":
                    self.ending = event

    def seconds_left(self, now: float | None = None) -> float | None:
        """From the later half of this attempt, since a resumed run races through the first."""
        if not self._marks:
            return None
        (first, _), (last, reached) = self._marks[0], self._marks[-1]
        then, before = max(mark for mark in self._marks if mark[0] <= (first + last) / 2)
        if reached <= before or last - first < 5:
            return None
        left = (1 - reached) * (last - then) / (reached - before)
        return max(left - ((now or time.time()) - last), left / 2)


def duration(seconds: float) -> str:
    """No more exact than an estimate deserves."""
    if seconds < 90:
        return "about a minute" if seconds > 40 else "less than a minute"
    if seconds < 5400:
        minutes = seconds / 60
        return f"about {round(minutes) if minutes < 15 else 5 * round(minutes / 5)} minutes"
    return f"about {round(seconds / 3600)} hours"


def explain(reason: str, log: str, exit_status: int | None, rebooted: bool) -> str:
    """Why a job stopped, from its own last words if it had any.

    `exit_status` is unknown for a job that an earlier launch started.
    """
    last_lines = log.strip().splitlines()[-4:]
    for sign, plain in _CAUSES.items():
        if re.search(sign, reason or "\n".join(last_lines), re.IGNORECASE):
            return plain
    if reason:
        return reason
    if rebooted:
        return f"The computer was restarted during training. {_RESUME}"
    if exit_status in (None, _KILLED):
        return (
            "Training was ended from outside, without warning. The system does that when it runs "
            f"out of memory. {_MEMORY}"
        )
    if exit_status in (1, 2) and last_lines:
        return "Training could not go on:\n" + "\n".join(last_lines)
    return f"Training was interrupted or crashed (status {exit_status}). {_RESUME}"
