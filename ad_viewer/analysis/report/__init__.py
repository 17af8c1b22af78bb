"""What a person reads about a result: its wording, and the PDF."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.runtime.files import atomic_path

if TYPE_CHECKING:  # the window reads this package's wording at launch, long before any PDF
    from ad_viewer.analysis.findings import Findings
    from ad_viewer.analysis.result import Result
    from ad_viewer.analysis.visits.change import Change, PastVisit
    from ad_viewer.imaging.scan import Scan


def write_report(
    result: Result,
    scan: Scan,
    path: Path,
    show_patient: bool = False,
    *,
    findings: Findings | None = None,
    change: Change | None = None,
    history: Sequence[PastVisit] = (),
) -> None:
    """A refused scan gets a report too, with the reason and no probabilities."""
    from ad_viewer.analysis.report.pages.contents import Contents
    from ad_viewer.analysis.report.pages.document import make_pdf

    pdf = make_pdf(Contents(result, scan, show_patient, findings, change, history))
    with atomic_path(path) as scratch:
        scratch.write_bytes(pdf)


def report_name(result: Result) -> str:
    """A file name to suggest, such as report_2024-03-18_5be1c07a.pdf. It names nobody."""
    study, source = result.visit.study, Path(result.scan).absolute()
    facts: list[object] = [str(source), study.uid, study.series_uid]
    with suppress(OSError):  # another scan may be saved under the same name tomorrow
        facts += [source.stat().st_size, source.stat().st_mtime_ns] if source.is_file() else []
    mark = hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]
    return f"report_{study.date}_{mark}.pdf" if study.date else f"report_{mark}.pdf"
