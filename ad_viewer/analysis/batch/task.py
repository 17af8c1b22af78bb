"""One scan of a batch, from its file to its record and output files. It may run in a worker."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.analysis.batch.thumbnail import save_thumbnail
from ad_viewer.analysis.exports import Record, save_heatmap, to_json
from ad_viewer.analysis.result import Result
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Scan, UnreadableScanError

# Each kind of output file: the record's key for it, its folder and how its name ends.
OUTPUTS = {
    "heatmap": ("heatmaps", "_heatmap.nii.gz"),
    "report": ("reports", "_report.pdf"),
    "alignment": ("alignment", "_alignment.png"),
}


@dataclass(frozen=True)
class Task:
    name: str  # the source as given or found
    source: str  # absolute: a cluster's workers have another working folder
    model: Path
    identity: str
    slices: str | None
    fusion: str | None
    age: float | None
    out: Path | None
    outputs: frozenset[str]


def analyze_task(task: Task) -> Record:
    analyzer = warm_analyzer(task.model, task.identity)
    try:
        scan = read_scan(task.source)
    except UnreadableScanError as error:
        return to_json(Result.failed(task.name, str(error), analyzer.manifest))
    result = analyzer.analyze(task.name, task.slices, task.fusion, task.age, scan=scan)
    record = to_json(result)
    if task.out is None:
        return record
    stem = output_stem(task.source, scan)
    paths = {kind: task.out / folder / (stem + end) for kind, (folder, end) in OUTPUTS.items()}
    if "heatmap" in task.outputs and result.status == "scored":
        save_heatmap(result.heatmap(), scan, paths["heatmap"])
        record["heatmap"] = str(paths["heatmap"])
    if "report" in task.outputs:
        from ad_viewer.analysis.report import write_report

        write_report(result, scan, paths["report"])
        record["report"] = str(paths["report"])
    if result.to_mni is not None and not scan.picture:
        save_thumbnail(scan, result.to_mni, paths["alignment"])
        record["alignment"] = str(paths["alignment"])
    return record


def output_stem(source: str, scan: Scan) -> str:
    """The scan's name and a hash of its whole path, so that namesakes never collide."""
    name = re.sub(r"(?i)\.(nii|mg[hz]|hdr|img|dcm|png|jpe?g)(\.gz)?$", "", Path(source).name)
    identifying = [*re.findall(r"\w{3,}", scan.patient.name), scan.patient.id]
    if any(word and word.casefold() in name.casefold() for word in identifying):
        name = "dicom"  # scanners name their exports after the patient
    digest = hashlib.sha256(os.fsencode(source)).hexdigest()[:10]
    return re.sub(r"[^\w-]+", "_", name)[:48] + f"_{digest}"
