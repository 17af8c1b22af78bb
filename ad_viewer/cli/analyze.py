"""`ad-viewer --analyze`: results on standard output, progress on standard error."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import closing
from dataclasses import fields

from ad_viewer.analysis.batch.engine import Control, Pace, tally
from ad_viewer.analysis.batch.job import Finished, Order, carry_out, plan
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.analysis.batch.outputs import ON_REQUEST
from ad_viewer.analysis.batch.table import IDENTITY, result_notes
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import percent
from ad_viewer.cli.courier import Courier
from ad_viewer.models.manifest import BundleError, Manifest
from ad_viewer.runtime.pool import PoolError

_FILE_TITLES = {"dicom": "DICOM"}


def analyze(arguments: Namespace) -> int:
    order = _order(arguments)
    try:
        courier = None if arguments.send is None else Courier(arguments)
        started = plan(order)
    except (BundleError, ValueError) as error:
        _say(f"ad-viewer: error: {error}")
        return 2
    _say(*started.remarks)
    batch, counts, pace = started.batch, Counter[str](), Pace()
    with_numbers = False
    try:
        with closing(carry_out(order, batch, Control())) as news:
            for item in news:
                if isinstance(item, Finished):
                    if not arguments.json and with_numbers:
                        print("", *result_notes(batch.manifest), sep="\n")
                    _sum_up(item, tally(counts))
                else:
                    counts[item["status"]] += 1
                    with_numbers |= bool(item["probabilities"] or item["measures"])
                    item = item | {"sent": courier.send(item)} if courier else item
                    text = json.dumps(item) if arguments.json else _describe(item, batch.manifest)
                    print(text, flush=True)
                    _show_progress(item, counts.total(), len(batch.sources), pace)
    except (OutputError, PoolError) as error:
        _say(f"ad-viewer: error: {error}")
        return 1
    if courier:
        _say(*courier.faults, courier.summary)
    return int(counts["scored"] < counts.total() or bool(courier and courier.unsent))


def _order(arguments: Namespace) -> Order:
    labels = None
    if arguments.labels:
        from trainer.evaluate.batch_labels import LabelTable  # only a table needs the trainer

        labels = LabelTable(arguments.labels, arguments.set)
    return Order(
        arguments.paths,
        arguments.model,
        arguments.out,
        frozenset(kind for kind, output in ON_REQUEST.items() if getattr(arguments, output.flag)),
        ScanOptions(**{each.name: getattr(arguments, each.name) for each in fields(ScanOptions)}),
        labels,
        arguments.jobs or 1,
        arguments.scheduler,
        arguments.timeout,
        here_if_alone=True,
        identity=arguments.identity,
    )


def _show_progress(record: Record, done: int, total: int, pace: Pace) -> None:
    if record["reused"]:
        _say(f"[{done}/{total}] skipped: done before")
    elif total > 1:
        pace.tick()
        _say(f"[{done}/{total}] {pace.time_left(total - done)}".strip())


def _sum_up(finished: Finished, counts: str) -> None:
    if finished.evaluation:
        _say(finished.evaluation.summary)
    _say(*finished.remarks)
    _say(f"{counts}. The table is {finished.table}" if finished.table else f"{counts}.")


def _describe(record: Record, manifest: Manifest) -> str:
    name = _printable(record["scan"])
    if record["status"] != "scored":
        lines = [f"{name}: {record['status']}. {record['reason']}"]
    else:
        titles = manifest.class_titles
        lead = "inconclusive, nearest to" if record["inconclusive"] else "most like"
        chances = (f"{titles[key]} {percent(p)}" for key, p in record["probabilities"].items())
        lines = [f"{name}: {lead} {titles[record['label']]}", ", ".join(chances)]
    if known := [
        record[key] for key in (*IDENTITY, "study_date", "series_description") if record.get(key)
    ]:
        lines.append(_printable(", ".join(known)))
    about_volumes = (record[key] for key in ("findings", "withheld", "measures_note"))
    lines += [x for x in (_hippocampi(record), *about_volumes) if x and x not in record["warnings"]]
    lines += [f"Warning: {warning}" for warning in record["warnings"]]
    lines += [
        f"{_FILE_TITLES.get(kind, kind.title())}: {record[kind]}"
        for kind in ON_REQUEST
        if record.get(kind)
    ]
    lines += [record["sent"]["message"]] if record.get("sent") else []
    return "\n    ".join(lines)


def _hippocampi(record: Record) -> str:
    """Without percentiles, the findings give these volumes."""
    sides = {"left": "left", "right": "right", "both": "mean of sides"}
    sizes = ", ".join(
        f"{title} {each['value']:.2f} mL (percentile {each['percentile']})"
        for side, title in sides.items()
        if (each := record["measures"].get(f"hippocampus_{side}")) and each["percentile"]
    )
    return sizes and f"Hippocampus: {sizes}."


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr, flush=True)
