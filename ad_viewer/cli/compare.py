"""`ad-viewer --compare`: the change between two visits, without a window."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ad_viewer.analysis.analyzer import Analyzer, Case
from ad_viewer.analysis.batch.job import DEFAULT_OUT
from ad_viewer.analysis.batch.table import IDENTITY, identity_cells
from ad_viewer.analysis.batch.task import output_stem
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.report import write_report
from ad_viewer.analysis.visits import change_wording as words
from ad_viewer.analysis.visits.change import Change
from ad_viewer.analysis.visits.change_exports import change_record, save_change_table, save_loss_map
from ad_viewer.analysis.visits.from_files import compare_files
from ad_viewer.analysis.workup import Workup
from ad_viewer.models.manifest import BundleError, verify_bundle
from ad_viewer.runtime.files import write_text

_FILES = {"json": ".json", "table": ".csv", "loss_map": "_loss.nii.gz", "report": ".pdf"}
_FILE_TITLES = {"json": "JSON", "table": "Table", "loss_map": "Map of loss", "report": "Report"}


def compare(arguments: Namespace) -> int:
    if arguments.report and not arguments.out:
        arguments.out = DEFAULT_OUT
    try:
        if arguments.report:
            verify_bundle(arguments.model)
    except BundleError as error:
        return _error(str(error), 2)
    change, later = compare_files(arguments.paths, arguments.years, arguments.age)
    record = change_record(change)
    if arguments.identity:
        for name, visit in (("earlier", change.earlier), ("later", change.later)):
            record[name] |= identity_cells(visit.patient)
    fault = None
    if arguments.out and later and change.status == "compared":
        try:
            _save(arguments, change, later, record)
        except (OSError, BundleError) as error:
            fault = f"the results could not be written: {getattr(error, 'strerror', '') or error}"
    print(json.dumps(record) if arguments.json else _describe(change, record), flush=True)
    return _error(fault, 1) if fault else int(change.status != "compared")


def _save(arguments: Namespace, change: Change, later: Workup, record: Record) -> None:
    """Each file enters the record once it is there. No other pair's files have the same names."""
    earlier, source = (str(Path(path).absolute()) for path in arguments.paths)
    made_from = json.dumps([earlier, record["years"], record["change"]])
    stem = f"change_{output_stem(source, later.scan, made_from)}"
    paths = {kind: arguments.out / (stem + ending) for kind, ending in _FILES.items()}
    save_change_table(change, paths["table"])
    record["table"] = str(paths["table"])
    if change.loss:
        save_loss_map(change.loss, later.scan, paths["loss_map"])
        record["loss_map"] = str(paths["loss_map"])
    if arguments.report:
        result = Case(Analyzer(arguments.model), later).result()
        age = result.age if arguments.age is None else arguments.age
        result = replace(result, age=age, sex=arguments.sex or result.sex)
        write_report(result, later.scan, paths["report"], arguments.identity, change=change)
        record["report"] = str(paths["report"])
    write_text(paths["json"], json.dumps(record, indent=1) + "\n")
    record["json"] = str(paths["json"])


def _describe(change: Change, record: Record) -> str:
    if change.status != "compared":
        return f"{change.status.capitalize()}. {change.reason}"
    rows: list[tuple[str, ...]] = [("", "Change", "A year", "Noise", "")]
    for key, row in change.volumes.items():
        percents = map(words.signed_percent, (row.percent, change.per_year(key)))
        said = words.verdict(change, key).text
        rows.append((words.row_title(row), *percents, words.noise_text(row), said))
    lines = ["{:30}{:>8}{:>8}{:>8}  {}".format(*row).rstrip() for row in rows]
    lines += ["", words.interval_text(change), *change.notes]
    if not change.years:
        lines.append("No dates tell the scans apart: give the time between them with --years.")
    for reason in dict.fromkeys(change.withheld.values()):
        keys = (key.replace("_", " ") for key, why in change.withheld.items() if why == reason)
        lines.append(f"No change for {', '.join(keys)}. {reason}")
    for which, visit in (("earlier", change.earlier), ("later", change.later)):
        if known := [record[which][key] for key in IDENTITY if record[which].get(key)]:
            lines.append(f"Patient of the {which} scan: {', '.join(known)!r}")
        lines += [f"Warning, {which} scan: {warning}" for warning in visit.warnings]
    lines += [f"{title}: {record[kind]}" for kind, title in _FILE_TITLES.items() if kind in record]
    return "\n".join([*lines, words.LEGEND, "Research use only."])


def _error(text: str, status: int) -> int:
    print(f"ad-viewer: error: {text}", file=sys.stderr)
    return status
