"""What can be chosen for each scan. The command line and the journal read this one list."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any


def positive(kind: type, most: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < most:
            limit = f" and below {most:g}" if math.isfinite(most) else ""
            raise ArgumentTypeError(f"must be above 0{limit}, not {text}")
        return kind(text)

    return number


class OptionError(ValueError, ArgumentTypeError):
    """A ValueError whose message argparse shows as it is."""


def sex_code(text: str) -> str:
    if (word := text.strip().upper()) not in ("F", "M", "FEMALE", "MALE"):
        raise OptionError(f"the sex must be F or M, not {text!r}")
    return word[0]


def _option(metavar: str, help: str, **for_argparse: Any) -> Any:
    return field(default=None, metadata={"metavar": metavar, "help": help, **for_argparse})


@dataclass(frozen=True)
class ScanOptions:
    """Each field is an option of `--analyze` and an argument of `Analyzer.analyze`.

    Where a label table has a role of the same name, such as age, the table's value comes first.
    """

    slices: str | None = _option("SPEC", "coronal:-30..-10 or entropy:N; a comma joins several")
    fusion: str | None = _option("NAME", "mean, vote, weighted or stacked (default: the model's)")
    age: float | None = _option("YEARS", "the age at the scan", type=positive(float, 125))
    sex: str | None = _option("F|M", "the sex, for the percentiles", type=sex_code)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
