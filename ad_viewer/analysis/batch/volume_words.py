"""A record's volumes in a few words, for the terminal and for a table's cell."""

from collections import defaultdict

from ad_viewer.analysis.exports import Record

_SIDES = {"left": "left {}", "right": "right {}", "both": "{} (mean of both sides)"}


def measure_title(key: str) -> str:
    """`hippocampus_left` is the left hippocampus."""
    name, _, side = key.rpartition("_")
    title = _SIDES[side].format(name) if side in _SIDES else key
    return {"brain": "whole brain", "other_fluid": "sulci and cisterns"}.get(
        key, title.replace("_", " ")
    )


def hippocampi(record: Record) -> str:
    measures, parts = record.get("measures", {}), []
    for side in ("both",) if "hippocampus_both" in measures else ("left", "right"):
        if measure := measures.get(f"hippocampus_{side}"):
            size = "withheld" if measure["value"] is None else f"{measure['value']:.2f} mL"
            place = f" (percentile {measure['percentile']})" if measure["percentile"] else ""
            parts.append(f"{'mean of both sides' if side == 'both' else side} {size}{place}")
    return ", ".join(parts)


def abnormal(record: Record) -> str:
    """Which way each abnormal volume departs. Empty if none does, or none has a percentile."""
    by_way = defaultdict(list)
    for key, measure in record.get("measures", {}).items():
        if measure.get("abnormal"):
            by_way["Small" if measure["percentile"] < 50 else "Wide"].append(measure_title(key))
    return " ".join(f"{way} for age: {', '.join(names)}." for way, names in sorted(by_way.items()))


def withheld(record: Record) -> str:
    """Each reason once, after the volumes that it holds for."""
    by_reason = defaultdict(list)
    for key, measure in record.get("measures", {}).items():
        if measure.get("reason") and measure["unit"] == "mL":
            by_reason[measure["reason"]].append(measure_title(key))
    return " ".join(f"No volume for {_some(names)}. {why}" for why, names in by_reason.items())


def _some(names: list[str], limit: int = 4) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
