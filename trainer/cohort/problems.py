"""What is wrong with a cohort, and what to do about it."""

import re
import shlex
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


def set_option(key: str, value: str) -> str:
    """The words to add to the command, quoted where a shell needs it."""
    return f"--set {shlex.quote(f'data.{key}={value}')}"


def without_options(text: str) -> str:
    """A remedy for someone who has controls for it, and no command line."""
    return re.sub(r" with( --set ('\S[^']*'|\S*[^\s.,;]))+", "", text)
