"""The words for a change between two visits, the same in the window, the PDF and the terminal."""

import math
from dataclasses import dataclass
from typing import Literal

from ad_viewer.analysis.visits.change import Change, VolumeChange
from ad_viewer.imaging.identity import DAYS_A_YEAR
from ad_viewer.runtime.words import counted

LEGEND = (
    "Change is in percent of the mean of the two volumes. Of 20 plain rescans, 19 stay "
    "within the noise. Faster than normal ageing means by more than the noise and the spread "
    "among healthy people can explain."
)
_SIDES = {"left": ", left", "right": ", right", "both": ", both sides", None: ""}


@dataclass(frozen=True)
class Verdict:
    # "atrophy" has no interval or no norm to be judged by; "reverse" goes against atrophy.
    kind: Literal["noise", "ageing", "faster", "atrophy", "reverse"]
    text: str

    @property
    def marked(self) -> bool:
        """Whether the row should catch the reader's eye."""
        return self.kind in ("faster", "atrophy")


def verdict(change: Change, key: str) -> Verdict:
    row = change.volumes[key]
    if not row.beyond_noise:
        return Verdict("noise", "Within rescan noise")
    beyond = f"{'Larger' if row.percent > 0 else 'Smaller'}, beyond rescan noise"
    if (row.percent > 0) != row.fluid:
        return Verdict("reverse", beyond)
    if not (change.years and change.has_rates) or row.usual_per_year is None:
        return Verdict("atrophy", beyond)
    # Healthy people range from no change to about twice the usual one.
    usual = abs(row.usual_per_year) * change.years
    if abs(row.percent) > usual + math.hypot(usual, row.noise):
        return Verdict("faster", "Faster than normal ageing")
    return Verdict("ageing", "Like normal ageing")


def row_title(row: VolumeChange) -> str:
    return row.title + _SIDES[row.side]


def signed_percent(value: float | None) -> str:
    """Such as "+1.2%". Nothing for None, and no sign on a zero."""
    if value is None:
        return ""
    return f"{value:+.1f}%" if round(value, 1) else "0.0%"


def noise_text(row: VolumeChange) -> str:
    return f"\N{PLUS-MINUS SIGN}{row.noise:.1f}%"


def interval_text(change: Change) -> str:
    """A sentence, which also says why there are no rates."""
    if change.years is None:
        return "The time between the visits is unknown, so no change a year is given."
    if change.has_rates:
        return f"The visits are {change.years:.1f} years apart."
    days = round(change.years * DAYS_A_YEAR)
    apart = f"{counted(days, 'day')} apart" if days else "on the same day"
    return f"The visits are {apart}, which is too close for a change a year."
