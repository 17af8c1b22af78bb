"""What ageing would have done between two visits. The age can be typed after they are compared."""

from dataclasses import replace

from ad_viewer.analysis.visits.change import Change, VolumeChange
from ad_viewer.anatomy.change import ageing
from ad_viewer.anatomy.structures import SIDES


def at_age(change: Change, age: float | None) -> Change:
    """`age` is that at the later visit."""
    return replace(change, volumes={key: _rated(x, age) for key, x in change.volumes.items()})


def _rated(row: VolumeChange, age: float | None) -> VolumeChange:
    keys = [row.key.replace("both", side) for side in SIDES] if row.side == "both" else [row.key]
    usual = ageing.usual_per_year(keys, age, row.fluid)
    return replace(row, usual_per_year=usual, disease_per_year=ageing.disease_per_year(keys))
