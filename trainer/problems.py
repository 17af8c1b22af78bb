"""What is wrong with a cohort, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """A fatal problem stops training; any other leaves some scans or rows out."""

    message: str
    remedy: str
    fatal: bool = False
    merge: tuple[str, str] | None = None  # (class, class to merge it into), where that is the cure


def examples(items: Sequence[str], limit: int = 8, separator: str = ", ") -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
