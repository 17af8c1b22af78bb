"""Volumes, percentiles and probabilities as a DICOM measurement report (TID 1500)."""

from collections.abc import Sequence
from typing import Any

from highdicom import sr
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from ad_viewer.analysis.dicom import terms
from ad_viewer.analysis.dicom.origin import EQUIPMENT, MAKER, Origin, dataset, derived_uid
from ad_viewer.analysis.exports import to_json
from ad_viewer.analysis.report.volume_wording import basis, fault, findings
from ad_viewer.analysis.report.wording import RESEARCH_ONLY, accuracy, headline, limits
from ad_viewer.analysis.result import Result
from ad_viewer.anatomy.standings import Standing
from ad_viewer.anatomy.structures import BY_KEY, STRUCTURES
from ad_viewer.anatomy.volumes import INTRACRANIAL

_PERCENTILE = terms.own_term("percentile", "Percentile for age, sex and head size")
_MR_OF_HEAD = Code("24590-2", "LN", "MR Brain")


def content_of(result: Result) -> list[Any]:
    """What a report says, without the scan's path or noise in the last digits."""
    record = to_json(result)
    for key in ("scan", "members"):
        del record[key]
    record["probabilities"] = [round(p, 3) for p in result.probabilities.values()]
    return sorted(record.items())


def structured_report(origin: Origin, result: Result, outlines: Dataset | None) -> Dataset:
    series = origin.series(4, content_of(result), outlines.SOPInstanceUID if outlines else "")
    segments = {item.TrackingID: item for item in outlines.SegmentSequence} if outlines else {}

    def tracking(name: str) -> sr.TrackingIdentifier:
        uid = segments[name].TrackingUID if name in segments else origin.uid("tracking", name)
        return sr.TrackingIdentifier(uid, name)

    groups: list[Any] = [_verdict(result, tracking("result"))]
    for standing in result.standings:
        details: dict[str, Any] = {
            "measurements": _numbers(standing),
            "finding_sites": [_site(standing)],
        }
        group: Any
        if outlines and standing.key in segments:
            segment = sr.ReferencedSegment(
                outlines.SOPClassUID,
                outlines.SOPInstanceUID,
                segments[standing.key].SegmentNumber,
                source_series=sr.SourceSeriesForSegmentation(origin.series_uid),
            )
            group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                tracking(standing.key), referenced_segment=segment, **details
            )
        else:
            group = sr.MeasurementsAndQualitativeEvaluations(tracking(standing.key), **details)
        groups.append(_with_comments(group, [_remark(standing)]))
    observer = sr.ObserverContext(
        codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(derived_uid(MAKER), MAKER)
    )
    made = sr.ComprehensiveSR(
        [origin.stand_ins[0], *filter(None, [outlines])],
        sr.MeasurementReport(
            sr.ObservationContext(observer_device_context=observer), _MR_OF_HEAD, groups
        ),
        is_complete=True,
        coding_schemes=[terms.own_scheme()],
        **series,
        **EQUIPMENT,
    )
    made.pop("PertinentOtherEvidenceSequence", None)
    made.CurrentRequestedProcedureEvidenceSequence = [_evidence(origin, outlines)]
    return origin.stamp(made, "measurements")


def _verdict(result: Result, tracking: sr.TrackingIdentifier) -> Any:
    manifest = result.manifest
    numbers = [
        sr.Measurement(
            terms.own_term(f"probability-{index}", _meaning(f"Probability of {title}")),
            round(100 * result.probabilities[name], 1),
            terms.PERCENT,
        )
        for index, (name, title) in enumerate(manifest.class_titles.items())
        if result.probabilities
    ]
    used = f"age {result.age:g}" if result.age is not None else "an unknown age"
    comments = [RESEARCH_ONLY, headline(result), *result.warnings, findings(result), basis(result)]
    comments += [f"Analysed for {used} and sex {result.sex or 'unknown'}."]
    comments += [f"Model: {manifest.name} ({manifest.identity})."]
    comments += [*limits(manifest), accuracy(manifest, warned=True)] if numbers else []
    group = sr.MeasurementsAndQualitativeEvaluations(tracking, measurements=numbers or None)
    return _with_comments(group, comments)


def _meaning(text: str) -> str:
    """A code's meaning is one value of at most 64 bytes, and classes are named by users."""
    return " ".join(text.replace("\\", "/").split()).encode()[:64].decode(errors="ignore")


def _numbers(standing: Standing) -> list[sr.Measurement] | None:
    if standing.value is None:
        return None
    if standing.unit != "mL":
        kind = "asymmetry" if standing.side is None else "occupancy"
        title = "Left less right, over their mean" if kind == "asymmetry" else standing.title
        return [sr.Measurement(terms.own_term(kind, title), standing.value, terms.PERCENT)]
    mean = codes.SCT.Mean if standing.side == "both" else None
    found = [sr.Measurement(codes.SCT.Volume, standing.value, terms.MILLILITRES, derivation=mean)]
    if standing.percentile is not None:
        found.append(sr.Measurement(_PERCENTILE, standing.percentile, terms.PERCENT))
    return found


def _site(standing: Standing) -> sr.FindingSite:
    name = standing.key.rpartition("_")[0]
    tissues = [each.tissue for each in STRUCTURES if each.tissue.key in (name, standing.key)]
    if tissues or standing.key.startswith("hippocampal"):
        term = terms.tissue_term(tissues[0] if tissues else BY_KEY["hippocampus_left"].tissue)
    else:
        term = terms.INTRACRANIAL_TERM if standing.key == INTRACRANIAL else terms.BRAIN_TERM
    return sr.FindingSite(term, laterality=terms.SIDE_TERMS.get(standing.side or ""))


def _remark(standing: Standing) -> str:
    if standing.value is None:
        return f"Withheld. {standing.reason}"
    if standing.abnormal:
        return f"Abnormally {fault(standing)} for age."
    return ""


def _with_comments(group: Any, comments: Sequence[str | None]) -> Any:
    for comment in filter(None, comments):
        item = sr.TextContentItem(codes.DCM.Comment, comment, sr.RelationshipTypeValues.CONTAINS)
        group[0].ContentSequence.append(item)
    return group


def _evidence(origin: Origin, outlines: Dataset | None) -> Dataset:
    series = [
        dataset(
            SeriesInstanceUID=x.SeriesInstanceUID,
            ReferencedSOPSequence=x.ReferencedInstanceSequence,
        )
        for x in origin.references_by_series()
    ]
    if outlines:
        item = dataset(
            ReferencedSOPClassUID=outlines.SOPClassUID,
            ReferencedSOPInstanceUID=outlines.SOPInstanceUID,
        )
        series.append(
            dataset(SeriesInstanceUID=outlines.SeriesInstanceUID, ReferencedSOPSequence=[item])
        )
    return dataset(StudyInstanceUID=origin.study_uid, ReferencedSeriesSequence=series)
