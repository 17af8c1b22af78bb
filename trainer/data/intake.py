"""The first half of any run: find the cohort, prepare it, and list all that is wrong with it."""

from collections.abc import Sequence
from pathlib import Path

from ad_viewer.imaging.slicing.views import Slicing
from trainer.cohort.labelling import Cohort, Entry
from trainer.data.preparation import Sample, TileRequest, prepare_sample, source_stamp
from trainer.jobs.run_folder import digest
from trainer.jobs.stages import Stages


def cohort_identity(cohort: Cohort) -> str:
    """Changes with any scan's file, label, subject or age; not with the order of rows."""
    facts = [  # spelled out, so that a stored run's digest outlives new fields of Entry
        {
            "source": source_stamp(entry.source),
            "name": entry.name,
            "label": entry.label,
            "subject": entry.subject,
            "age": entry.age,
            "sex": entry.sex,
            "row": None,
        }
        for entry in cohort.entries
    ]
    return digest(sorted(facts, key=str))


def design_identity(cohort: Cohort) -> str:
    """Changes with what decides the folds and the confounds, beyond `cohort_identity`."""
    return digest(sorted((e.name, e.site, e.scanner, e.split) for e in cohort.entries))


def prepare_all(
    stages: Stages,
    share: float,
    entries: Sequence[Entry],
    slicing: Slicing,
    margin: float,
    cache: Path,
    measure: bool = False,
) -> list[Sample]:
    requests = [
        TileRequest(str(Path(e.source).absolute()), slicing, margin, cache, measure)
        for e in entries
    ]
    # A full disk or a killed worker is no fault of the scan, so it ends the run. Leaving the scan
    # out would change the folds, and the same command would no longer resume to the same result.
    titles = [f"Preparing {entry.name}" for entry in entries]
    return stages.run("Preparing scans", share, prepare_sample, requests, titles)
