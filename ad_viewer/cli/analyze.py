"""`ad-viewer --analyze`: results on standard output, progress on standard error."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import closing
from dataclasses import replace

from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.analysis.batch.engine import (
    DEFAULT_OUT,
    RESULTS,
    TIMEOUT_SECONDS,
    Batch,
    Pace,
    run_batch,
    tally,
)
from ad_viewer.analysis.batch.journal import OutputError
from ad_viewer.analysis.batch.table import result_notes
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report.wording import percent
from ad_viewer.analysis.selection import parse_slices
from ad_viewer.imaging.formats.discovery import find_scans
from ad_viewer.models.manifest import BundleError, Manifest, read_manifest, verify_bundle
from ad_viewer.runtime.pool import PoolError


def analyze(arguments: Namespace) -> int:
    try:
        batch = _plan(arguments)
        cohort = None
        if arguments.labels:
            from trainer.evaluate import batch_labels  # only a label table needs the trainer

            cohort = batch_labels.read_labels(batch, arguments.labels, arguments.set)
            batch = batch_labels.with_labels(batch, cohort)
            for note in batch_labels.remarks(cohort):
                _say(note)
    except (BundleError, ValueError) as error:
        _say(f"ad-viewer: error: {error}")
        return 2
    try:
        records = _run(batch, arguments.json)
    except (OutputError, PoolError) as error:
        _say(f"ad-viewer: error: {error}")
        return 1
    counts = Counter(record["status"] for record in records)
    if not arguments.json and counts["scored"]:
        print("", *result_notes(batch.manifest), sep="\n")
    if cohort:
        _say(batch_labels.evaluate_batch(batch, cohort, records).summary)
    summary = tally(counts)
    _say(f"{summary}. The table is {batch.out / RESULTS}" if batch.out else f"{summary}.")
    return int(counts["scored"] < len(records))


def _plan(arguments: Namespace) -> Batch:
    """Raises ValueError or BundleError for a wrong call, before any scan is touched."""
    manifest = read_manifest(arguments.model)
    manifest.check_fusion(arguments.fusion)
    if arguments.slices is not None:
        parse_slices(arguments.slices).trained_levels(manifest.slicing)
    sources = find_scans(arguments.paths)
    if not sources:
        raise ValueError(f"No scans were found in {', '.join(arguments.paths)}.")
    wanted = {"heatmap": arguments.heatmaps, "report": arguments.report}
    outputs = frozenset(kind for kind, asked in wanted.items() if asked)
    batch = Batch(
        sources,
        arguments.model,
        manifest,
        out=arguments.out or (DEFAULT_OUT if outputs else None),
        outputs=outputs,
        slices=arguments.slices,
        fusion=arguments.fusion,
        age=arguments.age,
        jobs=arguments.jobs or 1,
        scheduler=arguments.scheduler,
        timeout=arguments.timeout or TIMEOUT_SECONDS,
    )
    if len(sources) == 1 and not (arguments.timeout or arguments.scheduler):
        # With no other scan for a worker to shield, it runs here, and torch starts loading now.
        warm_analyzer(batch.model.absolute(), manifest.identity)
        return replace(batch, timeout=None)
    verify_bundle(batch.model)
    return batch


def _run(batch: Batch, as_json: bool) -> list[Record]:
    records, pace, total = [], Pace(), len(batch.sources)
    with closing(run_batch(batch)) as results:
        for record in results:
            records.append(record)
            print(json.dumps(record) if as_json else _describe(record, batch.manifest), flush=True)
            if record["reused"]:
                _say(f"[{len(records)}/{total}] skipped: done before")
            elif total > 1:
                pace.tick()
                _say(f"[{len(records)}/{total}] {pace.time_left(total - len(records))}".strip())
    return records


def _describe(record: Record, manifest: Manifest) -> str:
    name = record["scan"] if record["scan"].isprintable() else ascii(record["scan"])
    if record["status"] != "scored":
        lines = [f"{name}: {record['status']}. {record['reason']}"]
    else:
        titles = manifest.class_titles
        lead = "inconclusive, nearest to" if record["inconclusive"] else "most like"
        chances = (f"{titles[key]} {percent(p)}" for key, p in record["probabilities"].items())
        lines = [f"{name}: {lead} {titles[record['label']]}", ", ".join(chances)]
    lines += [f"Warning: {warning}" for warning in record["warnings"]]
    lines += [
        f"{kind.title()}: {record[kind]}" for kind in ("heatmap", "report") if record.get(kind)
    ]
    return "\n    ".join(lines)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
