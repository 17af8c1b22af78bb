"""What the measuring scripts share."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall-clock time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def warm_seconds(work: Callable[[], object]) -> float:
    """The median of three runs after one that is not counted. Both sides of a row are timed so."""
    work()
    return seconds(work, 3)


def peak_mb() -> int:
    """This process's peak resident memory, from Linux's account of it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
