"""A batch from the user's order to its evaluation: the one way, for `--analyze` and the dialog."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from ad_viewer.analysis.analyzer import warm_analyzer
from ad_viewer.analysis.batch.engine import TIMEOUT_SECONDS, Batch, BatchRun, Control
from ad_viewer.analysis.batch.listing import RESULTS
from ad_viewer.analysis.batch.options import ScanOptions
from ad_viewer.analysis.batch.outputs import ON_REQUEST, OUTPUTS
from ad_viewer.analysis.batch.table import identity_cells
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.selection import parse_slices
from ad_viewer.imaging.finding.discovery import search
from ad_viewer.models.manifest import read_manifest, verify_bundle

DEFAULT_OUT = Path("ad-viewer-results")


@dataclass(frozen=True)
class Evaluation:
    summary: str
    metrics: dict[str, Any] | None = None


class Labels(Protocol):
    """A label table. Reading one and measuring accuracy are the trainer's work."""

    path: Path

    def attach(self, batch: Batch, paths: Sequence[str | Path]) -> tuple[Batch, list[str]]:
        """The batch with each scan's label and options, and remarks. Raises ValueError."""

    def evaluate(self, run: BatchRun) -> Evaluation: ...


@dataclass(frozen=True)
class Order:
    paths: Sequence[str | Path]
    model: Path
    out: Path | None = None
    outputs: frozenset[str] = frozenset()  # keys of ON_REQUEST
    options: ScanOptions = field(default_factory=ScanOptions)
    labels: Labels | None = None
    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = None
    here_if_alone: bool = False  # whether a single scan may run in this process
    identity: bool = False  # whether rows name their patients


@dataclass(frozen=True)
class Started:
    batch: Batch
    remarks: list[str]


@dataclass(frozen=True)
class Finished:
    table: Path | None
    remarks: list[str]
    evaluation: Evaluation | None


def plan(order: Order) -> Started:
    """Raises ValueError or BundleError for a wrong order, before any scan is touched."""
    manifest, options = read_manifest(order.model), order.options
    manifest.check_fusion(options.fusion)
    if options.slices is not None:
        parse_slices(options.slices).trained_levels(manifest.slicing)
    found = search(order.paths, exclude=[order.labels.path] if order.labels else ())
    sources, remarks = found.sources, [found.account] if found.account else []
    if not sources:
        where = ", ".join(map(str, order.paths))
        raise ValueError(" ".join([f"No scans were found in {where}.", *remarks]))
    batch = Batch(
        sources,
        order.model,
        manifest,
        out=order.out or (DEFAULT_OUT if order.outputs else None),
        outputs=order.outputs.union(OUTPUTS.keys() - ON_REQUEST.keys()),
        options=options,
        identities={s: identity_cells(found.patient(s)) for s in sources if order.identity},
        jobs=order.jobs,
        scheduler=order.scheduler,
        timeout=order.timeout or TIMEOUT_SECONDS,
    )
    if order.here_if_alone and len(sources) == 1 and not (order.timeout or order.scheduler):
        # With no other scan for a worker to shield, it runs here, and torch starts loading now.
        warm_analyzer(batch.model.absolute(), manifest.identity)
        batch = replace(batch, timeout=None)
    else:
        verify_bundle(batch.model)
    batch, about_labels = order.labels.attach(batch, order.paths) if order.labels else (batch, [])
    return Started(batch, remarks + about_labels)


def carry_out(
    order: Order, batch: Batch, control: Control
) -> Generator[Record | Finished, None, None]:
    """A record a scan, then `Finished`. Raises OutputError or PoolError."""
    run = BatchRun(batch, control)
    with closing(run.records()) as records:
        yield from records
    remarks = []
    if run.table and run.table.name != RESULTS:
        remarks.append(
            f"{RESULTS} is your own, edited, or open in another program, so it was left as it is. "
            f"This run's table is {run.table.name}."
        )
    if run.replaced:
        remarks.append(
            f"The earlier results of {run.replaced:,} of these scans no longer apply. They are "
            "kept in the folder earlier."
        )
    read = [each.record for each in run.outcomes.values() if each.record["status"] != "failed"]
    if "dicom" in batch.outputs and (others := sum(not each.get("dicom") for each in read)):
        remarks.append(
            f"{others:,} of these scans did not come as DICOM, so no study can take their results."
        )
    labels = None if control.cancelled.is_set() else order.labels
    yield Finished(run.table, remarks, labels.evaluate(run) if labels else None)
