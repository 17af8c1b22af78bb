"""Who was studied: what is known of each scan's person, and the table that a paper opens with."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ad_viewer.analysis.sizes import HEAD_SIZE, VOXEL_MM
from ad_viewer.imaging.scan import Array
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.tables import find_column
from trainer.data.dataset import column_values

UNKNOWN = "unknown"
_HEAD_COLUMNS = ("etiv", "icv", "tiv", "intracranial", "head size", "EstimatedTotalIntraCranialVol")


@dataclass(frozen=True, eq=False)
class Facts:
    """One value a scan. An unknown text is empty, and an unknown number NaN."""

    site: Array
    scanner: Array
    sex: Array
    session: Array
    geometry: Array  # what the image itself says of where it came from
    head_size: Array  # in one unit throughout

    def __getitem__(self, rows: Array) -> "Facts":
        return Facts(*(values[rows] for values in vars(self).values()))

    @classmethod
    def unknown(cls, scans: int) -> "Facts":
        blank = np.full(scans, "")
        return cls(blank, blank, blank, blank, blank, np.full(scans, np.nan))


def facts_of(
    cohort: Cohort, entries: Sequence[Entry], sizes: Sequence[Mapping[str, float]]
) -> Facts:
    """Head size is the table's, unless the scans' alignment gives it for more of them."""
    columns = filter(None, (find_column(cohort.columns, name) for name in _HEAD_COLUMNS))
    heads = [column_values(entries, column) for column in columns]
    heads.append(np.array([each.get(HEAD_SIZE, np.nan) for each in sizes], float))
    head = max(heads, key=lambda values: (values > 0).sum())  # tables write -4 for unknown
    texts = {
        name: np.array([getattr(entry, name) for entry in entries], str)
        for name in ("site", "scanner", "sex", "session")
    }
    geometry = np.array([_geometry(each) for each in sizes], str)
    return Facts(**texts, geometry=geometry, head_size=np.where(head > 0, head, np.nan))


def _geometry(sizes: Mapping[str, float]) -> str:
    if VOXEL_MM not in sizes:
        return ""
    return f"{sizes[VOXEL_MM]:.1f} mm {'head' if HEAD_SIZE in sizes else 'slab'}"


def describe_people(
    classes: Sequence[str], subjects: Sequence[str], labels: Array, ages: Array, facts: Facts
) -> list[dict[str, Any]]:
    """A summary for each class, then one of everyone, whose `class` is None.

    A subject's age is the mean over their scans; their sex and site are the first that is known.
    """

    def summary(name: str | None, rows: Array) -> dict[str, Any]:
        scans = defaultdict(list)
        for row in rows:
            scans[subjects[row]].append(row)
        known = ([ages[r] for r in own if np.isfinite(ages[r])] for own in scans.values())
        counts = {
            fact: Counter(
                next(filter(None, getattr(facts, fact)[own].tolist()), UNKNOWN)
                for own in scans.values()
            )
            for fact in ("sex", "site", "scanner")
        }
        return {
            "class": name,
            "subjects": len(scans),
            "scans": len(rows),
            "age": _spread([sum(own) / len(own) for own in known if own]),
            **{fact: dict(sorted(found.items())) for fact, found in counts.items()},
        }

    by_class = [summary(name, np.flatnonzero(labels == c)) for c, name in enumerate(classes)]
    return [*by_class, summary(None, np.arange(len(labels)))]


def _spread(values: list[float]) -> dict[str, float | None] | None:
    if not values:
        return None
    return {
        "known": len(values),
        "mean": float(np.mean(values)),
        "sd": float(np.std(values, ddof=1)) if len(values) > 1 else None,
        "least": float(min(values)),
        "most": float(max(values)),
    }


def exclusions_by_reason(cohort: Cohort) -> dict[str, list[str]]:
    found = defaultdict(list)
    for exclusion in sorted(cohort.exclusions, key=lambda exclusion: exclusion.name):
        found[exclusion.reason].append(exclusion.name)
    return dict(found)
