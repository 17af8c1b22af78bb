"""One scan of a batch, from its file to its record and output files. It may run in a worker."""

import base64
import re
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ad_viewer import __version__
from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.analysis.batch.content import Content, read_content, segmenter_identity, short_hash
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.analysis.batch.outputs import OUTPUTS
from ad_viewer.analysis.exports import Record, to_json
from ad_viewer.analysis.report.privacy import identifies
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.sizes import sizes_of
from ad_viewer.imaging.fingerprints import sketch_picture
from ad_viewer.imaging.formats.sources import DICOM_SUFFIXES, PICTURE_SUFFIXES, VOLUME_SUFFIXES
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, Scan, UnreadableScanError

_ENDINGS = VOLUME_SUFFIXES + PICTURE_SUFFIXES + DICOM_SUFFIXES
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, _ENDINGS))})$", re.IGNORECASE)


@dataclass(frozen=True)
class Task:
    name: str  # the source as given or found
    source: str  # absolute: a cluster's workers have another working folder
    model: Path
    identity: str
    options: ScanOptions
    out: Path | None
    outputs: frozenset[str]
    volumes: bool = True

    @property
    def settings(self) -> str:
        """Changes with anything but the scan that could change the result."""
        options = sorted(self.options.given.items())
        scope = () if self.volumes else ("without volumes",)
        return short_hash(self.identity, segmenter_identity(), options, __version__, *scope)


@dataclass(frozen=True)
class Traits:
    """What an evaluation needs of a scored scan beyond its record. It is never printed."""

    fingerprint: str  # in base 64, as is the next
    sketch: str = ""  # pictures only
    lacks: list[str] = field(default_factory=list)  # the default levels that it does not cover
    sizes: dict[str, float] = field(default_factory=dict)  # see `sizes_of`

    @property
    def fingerprint_array(self) -> Array:
        return np.frombuffer(base64.b64decode(self.fingerprint), np.uint8)

    @property
    def sketch_array(self) -> Array:
        return np.frombuffer(base64.b64decode(self.sketch), "<f4")


@dataclass(frozen=True)
class Outcome:
    record: Record
    content: Content | None = None  # what it was made from, if that is certain
    traits: Traits | None = None


def analyze_task(task: Task) -> Outcome:
    analyzer = warm_analyzer(task.model, task.identity)
    content = read_content(task.source) if task.out else None
    try:
        scan = read_scan(task.source, every_frame=False)
    except UnreadableScanError as error:
        return Outcome(to_json(Result.failed(task.name, str(error), analyzer.manifest)))
    if content and read_content(task.source, content) != content:  # it changed while being read
        content = None
    result = analyzer.analyze(task.name, scan=scan, volumes=task.volumes, **task.options.given)
    record, anatomy = to_json(result), result.visit.anatomy
    if anatomy and anatomy.note in result.visit.warnings:  # measuring failed: try again next time
        content = None
    if task.out:
        result = replace(result, visit=replace(result.visit, source=task.source))  # for DICOM
        made_from = task.settings, content.digest if content else uuid.uuid4().hex
        stem = output_stem(task.source, scan, *made_from)
        for kind, output in OUTPUTS.items():
            if kind in task.outputs and output.applies(result):
                path = task.out / output.folder / (stem + output.ending)
                output.write(result, scan, path)
                record[kind] = str(path)
    return Outcome(record, content, _traits(result, scan))


def output_stem(source: str, scan: Scan, *made_from: str) -> str:
    """The scan's name and a hash, so that no result's files overwrite another's."""
    name = _SUFFIX.sub("", Path(source).name)
    if identifies(name, scan.patient):
        name = "dicom"  # scanners name their exports after the patient
    return re.sub(r"[^\w-]+", "_", name)[:48] + f"_{short_hash(source, *made_from)[:10]}"


def _traits(result: Result, scan: Scan) -> Traits | None:
    def packed(values: Any, kind: str) -> str:
        return base64.b64encode(np.asarray(values, kind).tobytes()).decode()

    if result.status != "scored":
        return None
    slicing = result.manifest.slicing
    lacks = set(slicing.default_levels).difference(result.covered) if result.partial else ()
    return Traits(
        packed(result.visit.fingerprint, "u1"),
        packed(sketch_picture(scan.volume[:, :, 0]), "<f4") if slicing.pictures else "",
        [str(level) for level in sorted(lacks)],
        sizes_of(result.visit),
    )
