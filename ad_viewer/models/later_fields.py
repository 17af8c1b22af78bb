"""Keeps the identity of a stored bundle or run the same when its settings gain fields.

An identity is a digest of the settings' dump. A field that format 1 lacked is left out of it while
it has its default, so a new field needs no entry here, only a default that means "as before".
"""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

_MEMBER = "name backbones pretrained stride pixels head hidden batch_norm dropout embedding"
_PROVENANCE = "population class_notes terms acknowledgement"
# By class name: a record of what was released, to which nothing is ever added.
_FORMAT_1 = {
    "Manifest": "format name classes slicing members fusion card norms likeness checksums",
    "Slicing": "shape to_mni views pictures",
    "View": "name plane span step pick count crops contour channel smoothing mask_margin layout "
    "pixels default",
    "Crop": "centre side mirror",
    "MemberSpec": _MEMBER,
    "Fusion": "ordered members rules default",
    "Calibration": "scale bias per_year",
    "Rule": "kind weights layers trees parts calibration with_age",
    "Layer": "weight bias",
    "Tree": "feature threshold left right value",
    "Card": f"{_PROVENANCE} ages subjects performance",
    "Estimate": "value low high",
    "Likeness": "mean least",
    "Recipe": "name description seed folds repeats ordered keep_folds baselines data norms_filter "
    "slicing members augment training search fusion card",
    "CohortOptions": "scan_column label_column subject_column age_column sex_column classes "
    "label_map filter",
    "MemberRecipe": f"{_MEMBER} training",
    "Augment": "flip rotate shift zoom crop brightness contrast gamma bias noise blur strip copies",
    "Training": "head_epochs head_rate tune_epochs tune_rate tune_share optimiser batch draws bag "
    "ridge guide class_weights smote validation patience support query class_aware margin",
    "Search": "folds head_epochs head_rate tune_epochs tune_rate batch ridge dropout optimiser",
    "FusionOptions": "default stacker extra weights use_age",
    "Provenance": _PROVENANCE,
}


def unused_later_fields(value: object) -> dict[Any, Any]:
    """For the `exclude` of pydantic's dumps: later fields at their defaults, at any depth."""
    if isinstance(value, BaseModel):
        first = _FORMAT_1.get(type(value).__name__, "").split()
        return unused_later_fields(dict(value)) | {
            name: True
            for name, field in type(value).model_fields.items()
            if name not in first
            and getattr(value, name) == field.get_default(call_default_factory=True)
        }
    if isinstance(value, tuple | list):
        return unused_later_fields(dict(enumerate(value)))
    if isinstance(value, Mapping):
        return {key: found for key, part in value.items() if (found := unused_later_fields(part))}
    return {}
