"""The one way from a result to its DICOM files, for the window, the batch and `--send`."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import highdicom as hd
from pydicom.dataset import Dataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from ad_viewer.analysis.dicom import RESULT_FILES
from ad_viewer.analysis.dicom.key_pictures import key_pictures
from ad_viewer.analysis.dicom.origin import EQUIPMENT, MAKER, Origin
from ad_viewer.analysis.dicom.outlines import segmentation
from ad_viewer.analysis.dicom.structured_report import content_of, structured_report
from ad_viewer.analysis.findings import Findings
from ad_viewer.analysis.report.pages.contents import Contents
from ad_viewer.analysis.report.pages.document import make_pdf
from ad_viewer.analysis.result import Result
from ad_viewer.analysis.visits.change import Change, PastVisit
from ad_viewer.imaging.formats.dicom.originals import source_images
from ad_viewer.imaging.formats.sources import OUTPUT_MARKER
from ad_viewer.imaging.scan import Scan
from ad_viewer.runtime.files import atomic_folder

NOT_DICOM = "Only a scan that was read from DICOM has a study for its results to join."


def write_dicom(
    result: Result,
    scan: Scan,
    folder: Path,
    *,
    findings: Findings | None = None,
    change: Change | None = None,
    history: Sequence[PastVisit] = (),
) -> list[Path]:
    """Make `folder`, whole or not at all. It must be new, empty, or an earlier one of these.

    `findings`, `change` and `history` go into the PDF, as in `write_report`.
    Raises ValueError, UnreadableScanError (the source's headers are read again) or OSError.
    """
    if any(not _is_ours(file, folder) for file in (folder.iterdir() if folder.is_dir() else ())):
        raise ValueError("That folder holds other files. Choose a new one.")
    with warnings.catch_warnings(action="ignore"):  # pydicom's quote a sloppy source's values
        objects = dict(_objects(Contents(result, scan, False, findings, change, history)))
        with atomic_folder(folder) as scratch:
            (scratch / OUTPUT_MARKER).touch()
            for name, made in objects.items():
                made.save_as(scratch / name, enforce_file_format=True)
    return [folder / name for name in objects]


def _is_ours(file: Path, folder: Path) -> bool:
    named = file.name in (OUTPUT_MARKER, ".DS_Store", "Thumbs.db") or file.match(RESULT_FILES)
    return named and (folder / OUTPUT_MARKER).exists()


def _objects(contents: Contents) -> Iterator[tuple[str, Dataset]]:
    result, scan = contents.result, contents.scan
    images = source_images(result.scan)
    if images is None:
        raise ValueError(NOT_DICOM)
    first = images.datasets[0]
    if (
        images.grid.shape != scan.stored.shape
        or (first.get("SeriesInstanceUID") or "").strip() != scan.study.series_uid
    ):
        raise ValueError("The scan's files have changed since it was read. Open it again.")
    origin, anatomy, outlines = Origin(images, scan), result.visit.anatomy, None
    yield "ad-viewer-report.dcm", _document(origin, contents)
    for picture in key_pictures(origin, result):
        yield f"ad-viewer-picture-{picture.InstanceNumber}.dcm", picture
    if anatomy and anatomy.labels is not None and scan.sides_known:
        yield "ad-viewer-outlines.dcm", (outlines := segmentation(origin, anatomy))
    yield "ad-viewer-measurements.dcm", structured_report(origin, result, outlines)


def _reading(contents: Contents) -> list[object]:
    """What a report says beyond its result. An archive drops a report whose UID it knows, so one
    with a corrected impression must have another."""
    findings, change = contents.findings or Findings(), contents.change
    said: list[object] = [sorted(findings.ratings.items()), findings.impression.strip()]
    said += [(each.title, each.plane, each.text) for each in findings.measurements if each.complete]
    said += [(each.caption, each.png) for each in findings.key_images]
    if change:
        said += [change.status, change.reason, change.years, change.earlier.study.date]
        said += [change.notes, change.withheld]
        said += [(x.key, round(x.percent, 1), round(x.noise, 1)) for x in change.volumes.values()]
    return said + [(each.age, sorted(each.volumes.items())) for each in contents.history]


def _document(origin: Origin, contents: Contents) -> Dataset:
    """The PDF names nobody: the archive shows it under the header's patient."""
    pdf, study = make_pdf(contents), contents.scan.study
    made = hd.SOPClass(
        origin.study_uid,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        # Not the PDF's own bytes, which hold the time of day.
        **origin.series(1, content_of(contents.result), *_reading(contents)),
        **EQUIPMENT,
    )
    made.ConversionType = "WSD"
    made.AcquisitionDateTime = ""
    # So that an anonymiser knows that cleaning the header is not enough.
    traceable = study.date or study.accession or contents.findings or contents.change
    made.BurnedInAnnotation = "YES" if traceable else "NO"
    made.DocumentTitle = f"{MAKER} report. Research use only."
    made.ConceptNameCodeSequence = []
    made.SourceInstanceSequence = origin.references()
    made.MIMETypeOfEncapsulatedDocument = "application/pdf"
    made.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    made.EncapsulatedDocumentLength = len(pdf)
    return origin.stamp(made, "report")
