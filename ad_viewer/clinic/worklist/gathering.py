"""The visits in folders, discs and batches' results: one scan of each study, from headers alone."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ad_viewer.analysis.batch.content import read_content
from ad_viewer.analysis.batch.journal import Line, OutputError
from ad_viewer.clinic.worklist.recognising import header_tells_visit, stamp_of, subject_folder
from ad_viewer.clinic.worklist.rows import Sighting, Summary
from ad_viewer.imaging.finding.discovery import Findings, resolve, search
from ad_viewer.imaging.finding.opening import Candidate, candidates_of
from ad_viewer.imaging.formats.sources import (
    JOURNAL,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    may_be_dicom,
    split_source,
)
from ad_viewer.imaging.scan import UnreadableScanError
from ad_viewer.models.library import list_models

if TYPE_CHECKING:
    from ad_viewer.imaging.formats.dicom.series import Series

Scans = dict[str, "Series | None"]
_BIDS_KINDS = ("anat", "dwi", "fmap", "func", "perf", "pet")


@dataclass
class Gathered:
    sightings: list[Sighting] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # by what they are, in words
    remarks: list[str] = field(default_factory=list)

    @property
    def account(self) -> str:
        """It names no file and no patient."""
        counts = ", ".join(f"{what} ({count:,})" for what, count in (+self.passed_over).items())
        return " ".join(filter(None, (counts and f"Not listed: {counts}.", *self.remarks)))


def gather(paths: Sequence[str], is_normal: Callable[[str], bool]) -> Gathered:
    """A batch's output folder stands for the scans that it analysed. `is_normal` tells the healthy
    class by its name, for results whose model is no longer on this computer."""
    gathered, folders = Gathered(), []
    for path in map(os.path.abspath, paths):
        if (journal := Path(path, JOURNAL)).is_file():
            _add_batch(gathered, journal, is_normal)
        else:
            folders.append(path)
    if folders:
        found = search(folders)
        gathered.sightings += _choose(found.scans, gathered.passed_over)
        gathered.remarks.append(found.account)
    return gathered


def _choose(scans: Scans, passed_over: Counter[str]) -> list[Sighting]:
    studies: dict[Hashable, Scans] = defaultdict(dict)
    files, pictures = [], []
    for source, series in scans.items():
        if not series and may_be_dicom(Path(source).name):  # one file stands for its series
            series = None if isinstance(named := _still_there(source), Path) else named
        if series:
            patient, study = series.headers[0].patient, series.headers[0].study
            key = patient.name, patient.id, patient.birth_date, study.date, study.uid
            studies[key][source] = series
        elif source.lower().endswith(PICTURE_SUFFIXES):
            pictures.append(source)
        elif source.lower().endswith(VOLUME_SUFFIXES):
            files.append(source)
        else:
            passed_over["files or folders that cannot be read"] += 1
    chosen = [Sighting(source) for source in _one_a_session(files, passed_over)]
    for series_of_study in studies.values():
        best = _best_of_study(series_of_study)
        chosen += [Sighting(one.source, one.patient, one.study) for one in best]
        if best:
            passed_over["other series of a listed study"] += len(series_of_study) - len(best)
        else:
            passed_over["studies without a T1"] += 1
    if not (files or studies):
        return list(map(Sighting, pictures))
    passed_over["pictures"] += len(pictures)  # beside scans, they are previews and logos
    return chosen


def _best_of_study(scans: Scans) -> list[Candidate]:
    found = candidates_of(Findings(scans, Counter()), Path(Path(next(iter(scans))).anchor))
    best = next(one for one in found if one.preselected)
    preview = best.preview
    if not preview or preview.sequence.modality not in ("MR", ""):
        return []
    if not (preview.sequence.t1 or preview.is_volume):
        return []
    if header_tells_visit(best.patient, best.study):
        return [best]
    # An anonymiser can give many people one study. Its series' numbers then come more than once.
    t1s = [one for one in found if one.preview and one.preview.sequence.t1] or [best]
    if len({one.study.series_number for one in found}) < len(found):
        return t1s
    return [best]


def _one_a_session(files: list[str], passed_over: Counter[str]) -> list[str]:
    """In BIDS, a session's first T1 without contrast. Any other file is a visit of its own."""
    alone, sessions = [], defaultdict(list)
    for source in files:
        if subject := subject_folder(source):
            entities = Path(source).name.split(".")[0].split("_")
            session = next((part for part in entities if part.startswith("ses-")), "")
            sessions[subject, session].append((source, entities))
        else:
            alone.append(source)
    raw = {subject.name for subject, _ in sessions if "derivatives" not in subject.parts}
    for (subject, _), members in sessions.items():
        t1s = [
            (any(part.startswith("ce-") for part in entities), source)
            for source, entities in members
            if entities[-1].lower() == "t1w"
        ]
        if "derivatives" in subject.parts and subject.name in raw:
            kept = []
        elif t1s:
            kept = [min(t1s)[1]]
        else:  # outside BIDS's own folders, a name says nothing for certain
            kept = [x for x, _ in members if Path(x).parent.name not in _BIDS_KINDS]
        alone += kept
        passed_over["other images of BIDS subjects"] += len(members) - len(kept)
    return alone


def _add_batch(gathered: Gathered, journal: Path, is_normal: Callable[[str], bool]) -> None:
    """It only reads: the folder may be on a disc, or in use by its batch."""
    lines: dict[str, Line] = {}
    try:
        with journal.open(encoding="ascii", errors="replace") as texts:
            for text in texts:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # cut by a kill
                    line = Line.parse(text)
                    if not line.failed or line.source not in lines:
                        lines[line.source] = line
    except OutputError:
        gathered.remarks.append("A newer AD Viewer wrote these results, so they cannot be read.")
        return
    scans: Scans = {}
    for source, line in lines.items():
        if line.failed:
            gathered.passed_over["scans that failed in the batch"] += 1
        elif (found := _still_there(source)) is None:
            gathered.passed_over["scans that are no longer where the batch found them"] += 1
        else:
            scans[source] = None if isinstance(found, Path) else found
    models = {each.manifest.identity: each.manifest for each in list_models() if each.manifest}
    changed = 0
    for seen in _choose(scans, gathered.passed_over):
        line = lines[seen.source]
        if not _unchanged(line, journal):
            gathered.sightings.append(seen)
            changed += 1
            continue
        record = line.record
        first = next(iter(record.get("probabilities") or ()), "")
        manifest = models.get(record["model"])
        ordered = manifest.ordered if manifest else is_normal(first)
        name = manifest.name if manifest else f"Model {record['model']}"
        typed = {
            fact: record[fact]
            for fact in ("age", "sex")
            if record.get(fact) not in (None, getattr(seen.patient, fact))
        }
        summary = Summary.of(record, name, first if ordered else None)
        gathered.sightings.append(replace(seen, result=summary, typed=typed))
    if changed:
        gathered.remarks.append(
            f"Changed since the batch, and listed without a result: {changed:,}."
        )


def _still_there(source: str) -> "Series | Path | None":
    with suppress(OSError, UnreadableScanError):
        return resolve(source) if stamp_of(source) else None
    return None


def _unchanged(line: Line, journal: Path) -> bool:
    """Where the journal kept no digest, the scan must at least be the older of the two."""
    if line.content:
        now = read_content(line.source, line.content)
        return now is not None and now.digest == line.content.digest
    path = split_source(line.source)[0]
    return not path.exists() or path.stat().st_mtime <= journal.stat().st_mtime
