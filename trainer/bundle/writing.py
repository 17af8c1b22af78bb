"""Writing a bundle: weights, fingerprints, manifest and model card."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from ad_viewer.imaging.scan import Array
from ad_viewer.models.manifest import (
    FINGERPRINTS,
    MANIFEST,
    MODEL_CARD,
    WEIGHTS,
    Card,
    Estimate,
    Manifest,
    Provenance,
    checksum,
)
from ad_viewer.runtime.files import atomic_path, write_text
from trainer.bundle.model_card import model_card
from trainer.evaluate.metrics import Metrics
from trainer.fit.plan import Fit


def make_card(given: Provenance, base: Manifest | None, ages: Array, metrics: Metrics) -> Card:
    """A fine-tuned model still holds its base's weights, and so its terms and credit."""
    fields = given.model_dump()
    for key in ("terms", "acknowledgement") if base else ():
        parts = [fields[key], getattr(base and base.card, key)]
        fields[key] = " ".join(dict.fromkeys(filter(None, parts)))
    known = ages[np.isfinite(ages)]
    headline = metrics["first_against_rest"] if metrics["ordered"] else metrics
    figures = {name: headline[name] for name in ("auc", "balanced_accuracy")}
    # Unless it is measured afresh, what was wrong with the base is still taken to be wrong.
    inherited = base.card.confounded_by if base and not metrics["subjects"] else ()
    return Card(
        confounded_by=metrics["confounded_by"] or inherited,
        **fields,
        ages=(int(known.min()), int(known.max())) if 2 * len(known) > len(ages) else None,
        subjects=metrics["class_subjects"],
        performance={name: Estimate(**found) for name, found in figures.items() if found},
    )


def write_bundle(
    folder: Path,
    fits: Sequence[Fit],
    fingerprints: Array,
    fields: dict[str, Any],
    metrics: Metrics | None = None,
) -> None:
    """`fields` is the manifest without its checksums. The folder appears whole or not at all."""
    draft = folder.with_name(f".{folder.name}.part")
    weights = {
        f"{fit.plan.recipe.members[fit.member].name}.{name}": tensor
        for fit in fits
        for name, tensor in load(fit.path(".safetensors").read_bytes()).items()
    }
    # Sorted, so that their order says nothing of the cohort's.
    contents = {WEIGHTS: weights, FINGERPRINTS: {"fingerprints": np.unique(fingerprints, axis=0)}}
    for name, tensors in contents.items():
        with atomic_path(draft / name) as scratch:
            scratch.write_bytes(save(tensors))
    manifest = Manifest(**fields, checksums={name: checksum(draft / name) for name in contents})
    write_text(draft / MANIFEST, manifest.model_dump_json(exclude_none=True) + "\n")
    write_text(draft / MODEL_CARD, model_card(manifest, metrics))
    shutil.rmtree(folder, ignore_errors=True)  # this run's own, from an attempt that was killed
    draft.rename(folder)
