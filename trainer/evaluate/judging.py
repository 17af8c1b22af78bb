"""Which scans of a finished batch count towards a model's accuracy, and what it said of them.

`--evaluate`, `--analyze --labels` and the batch dialog all get their figures from here.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ad_viewer.analysis.batch.engine import BatchRun
from ad_viewer.analysis.batch.task import Traits
from ad_viewer.analysis.exports import Record
from ad_viewer.analysis.sizes import volume_logs
from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.words import counted
from trainer.cohort.grouping import assign_subjects
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import examples
from trainer.data.dataset import report_notes
from trainer.data.splits import assign_folds
from trainer.evaluate.predictions import Predictions
from trainer.study.baselines import baseline_values, check_measured
from trainer.study.methods import evaluation_study
from trainer.study.people import exclusions_by_reason, facts_of

_FOLDS = 5  # for a baseline that has to be fitted


class NothingToEvaluate(Exception):
    """No scan counts. The message says why."""


@dataclass(frozen=True)
class _Scored:
    entry: Entry
    record: Record
    traits: Traits


def judge(cohort: Cohort, run: BatchRun, baselines: Sequence[str]) -> tuple[Predictions, list[str]]:
    """Also returns what was found beyond the cohort's own notes: above all, who was left out."""
    manifest, options = run.batch.manifest, run.batch.options
    if not cohort.entries:
        raise NothingToEvaluate(
            f"No scan has one of the model's classes: {', '.join(manifest.classes)}. "
            "Map the labels to them with --set data.label_map.VALUE=CLASS."
        )
    notes: list[str] = []
    left_out: dict[str, list[str]] = defaultdict(list)  # why -> the scans' names
    scans = []
    for entry in sorted(cohort.entries, key=lambda entry: entry.name):
        outcome = run.outcomes[entry.source]
        record = outcome.record
        if outcome.traits:
            scans.append(_Scored(entry, record, outcome.traits))
        else:
            left_out[f"{record['status']}: {record['reason']}"].append(entry.name)
    subjects = _subjects(scans, manifest.slicing.pictures, notes)
    scans = _unseen(scans, subjects, left_out)
    scans = _on_the_same_slices(scans, left_out, notes)
    notes += [
        f"Left out, {counted(len(names), 'scan')} ({examples(names)}), {why}"
        for why, names in left_out.items()
    ]
    if not scans:
        raise NothingToEvaluate(" ".join(["No scan is left to measure accuracy on.", *notes]))
    if options.slices:
        notes.append(f"Exploratory: these figures are of the slices {options.slices}.")

    def table(rows: list[dict[str, float]]) -> Array:
        return np.array([[row[name] for name in manifest.classes] for row in rows])

    records = [scan.record for scan in scans]
    entries = [replace(x.entry, sex=x.entry.sex or x.record["sex"] or "") for x in scans]
    own = [record["members_before_fusion"] for record in records]
    members = {m.name: table([each[m.name] for each in own]) for m in manifest.members}
    stacked, rule = np.stack(list(members.values()), axis=1), records[0]["fusion"]
    sizes, fusion = [scan.traits.sizes for scan in scans], manifest.fusion
    volumes = volume_logs(sizes, list(fusion.volumes))
    rules = {name: fusion.fuse(stacked, name, None, volumes) for name in fusion.rules}
    if fusion.volumes:
        rules[f"{rule} without volumes"] = fusion.fuse(stacked, rule)
    if unmeasured := [
        e.name for e, logs in zip(entries, volumes, strict=True) if np.isnan(logs).any()
    ]:
        notes.append(
            f"The model's volumes are missing for {counted(len(unmeasured), 'scan')}, which the "
            f"networks alone judged: {examples(unmeasured)}."
        )
    if problems := check_measured(cohort, baselines, entries, sizes):
        raise NothingToEvaluate(" ".join(f"{each.message} {each.remedy}" for each in problems))
    if any(record["age_used"] for record in records):
        # Never the headline: where labels follow age, these would flatter a model that is blind.
        rules[f"{rule} with age"] = table([record["probabilities"] for record in records])
        notes.append(
            "The figures are of the image alone. Each scan's own result also allows for its age: "
            f"the report gives those under “{rule} with age”."
        )
    people = [subjects[entry.source] for entry in entries]
    labels = np.array([manifest.classes.index(entry.label) for entry in entries])
    folds = assign_folds(np.array(people), labels, _FOLDS, 0)
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(_FOLDS)]
    excluded = exclusions_by_reason(cohort) | left_out
    predictions = Predictions(
        manifest.classes,
        manifest.ordered,
        scans=[entry.name for entry in entries],
        subjects=people,
        folds=np.zeros(len(entries), int),
        labels=labels,
        members=members,
        rules=rules,
        default_rule=rule,
        ages=np.array([record["age"] for record in records], float),
        baselines=baseline_values(cohort, baselines, entries, sizes, np.array(people), splits),
        notes=[*report_notes(cohort), *notes],
        left_out=excluded,
        facts=facts_of(cohort, entries, sizes),
        study=evaluation_study(manifest, people, labels, sum(map(len, excluded.values()))),
    )
    return predictions, notes


def _subjects(scans: list[_Scored], pictures: bool, notes: list[str]) -> dict[str, str]:
    """By source. Scans that show one brain are one subject, whatever the table calls them."""
    if not scans:
        return {}
    prints = np.stack([scan.traits.fingerprint_array for scan in scans])
    sketches = np.stack([scan.traits.sketch_array for scan in scans]) if pictures else None
    grouping = assign_subjects([scan.entry for scan in scans], prints, sketches)
    notes += grouping.notes
    return {x.entry.source: name for x, name in zip(scans, grouping.subjects, strict=True)}


def _unseen(
    scans: list[_Scored], subjects: dict[str, str], left_out: dict[str, list[str]]
) -> list[_Scored]:
    """One scan that the model was trained on rules out all of that subject's."""
    seen = {subjects[scan.entry.source] for scan in scans if scan.record["trained_on"]}
    if seen:
        why = f"of {counted(len(seen), 'subject')} that the model was trained on."
        left_out[why] = [scan.entry.name for scan in scans if subjects[scan.entry.source] in seen]
    return [scan for scan in scans if subjects[scan.entry.source] not in seen]


def _on_the_same_slices(
    scans: list[_Scored], left_out: dict[str, list[str]], notes: list[str]
) -> list[_Scored]:
    """Judged on other slices than the rest, a scan could give away its site, and so its class."""
    counts = Counter(tuple(scan.traits.lacks) for scan in scans)
    usual = list(min(counts, key=lambda lacks: (-counts[lacks], len(lacks), lacks), default=()))
    if odd := [scan.entry.name for scan in scans if scan.traits.lacks != usual]:
        left_out["not covering the same default slices as most scans."] = odd
    if usual:
        notes.append(
            f"Exploratory: these scans lack the model's default slices {examples(usual)}, so the "
            "figures are of its other slices."
        )
    return [scan for scan in scans if scan.traits.lacks == usual]
