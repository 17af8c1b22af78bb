"""What a person reads about a result: its wording, and the PDF."""

from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.imaging.scan import Scan
from ad_viewer.runtime.files import atomic_path

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result


def write_report(result: "Result", scan: Scan, path: Path, show_patient: bool = False) -> None:
    """A refused scan gets a page too, with the reason and no probabilities."""
    # The window reads this package's wording at launch, long before it needs to draw a PDF.
    from ad_viewer.analysis.report.document import draw_document

    with atomic_path(path) as scratch:
        draw_document(result, scan, scratch, show_patient)
