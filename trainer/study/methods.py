"""How a study was done: its folds, seed, versions and starting model, and a paragraph to cite."""

import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import metadata
from typing import Any

import numpy as np

from ad_viewer import __version__
from ad_viewer.imaging.slicing.views import Slicing, View
from ad_viewer.models.fusion import Fusion
from ad_viewer.models.manifest import Manifest
from ad_viewer.runtime.words import counted, joined
from trainer.data.dataset import Dataset
from trainer.recipes.schema import Augment, MemberRecipe, Recipe, Training
from trainer.study.design import TEST, VALIDATION, Design
from trainer.study.people import Facts, describe_people

CITED_LIBRARIES = ("torch", "timm", "scikit-learn", "scipy", "numpy")
_RULES = {
    "mean": "averaged",
    "given": "averaged with fixed weights",
    "vote": "counted as votes",
    "weighted": "averaged with the weights of least cross-entropy",
    "inverse_covariance": "averaged with weights from the inverse covariance of their errors",
    "blend": "fused by the mean of a weighted average and a stacker",
    "logistic": "stacked by logistic regression",
    "mlp": "stacked by a multilayer perceptron",
    "forest": "stacked by a random forest",
    "boosting": "stacked by gradient boosting",
}
_AUGMENTS = {
    "flip": "flips",
    "rotate": "rotations",
    "shift": "shifts",
    "zoom": "zooms",
    "crop": "crops",
    "bias": "shading",
    "strip": "simulated skull stripping",
    "spoil": "simulated acquisition faults",
}
_STATISTICS = (
    "A subject's probabilities were the mean over their scans, and 95% intervals came from a "
    "bootstrap of whole subjects within each class. Where site, scanner, age, sex or head size "
    "were known and varied, the AUC was also taken within strata of each, and tested by permuting "
    "the labels within strata."
)


def training_study(
    recipe: Recipe,
    dataset: Dataset,
    design: Design,
    facts: Facts,
    fusion: Fusion,
    base: Manifest | None,
    excluded: int,
) -> dict[str, Any]:
    classes, subjects, labels = dataset.classes, dataset.subjects, dataset.labels

    def fold(name: str, rows: Any) -> dict[str, Any]:
        sizes = {c: len(set(subjects[rows & (labels == k)])) for k, c in enumerate(classes)}
        return {"name": name, "class_subjects": sizes}

    folds = [fold(name, (design.folds[0] == k) & design.new) for k, name in enumerate(design.names)]
    sentences = [
        _cohort(classes, subjects.tolist(), labels, excluded),
        _preparation(dataset.slicing),
        _networks(recipe, base),
        *_training(recipe),
        _fusion(recipe, fusion),
        _design(design, recipe, base is not None and not dataset.scored.all()),
        _STATISTICS,
    ]
    return _common(sentences) | {
        "design": design.kind,
        "folds": folds + [fold(TEST, design.test & design.new)] * (design.kind == "test"),
        "repeats": len(design.folds),
        "seed": recipe.seed,
        "starting_model": _start(recipe, base),
        "cohort": describe_people(classes, subjects.tolist(), labels, dataset.ages, facts),
    }


def evaluation_study(
    manifest: Manifest, subjects: Sequence[str], labels: Any, excluded: int
) -> dict[str, Any]:
    sentences = [
        _cohort(manifest.classes, subjects, labels, excluded),
        _preparation(manifest.slicing),
        f"They were scored by the model {_named(manifest)}, which was not changed. People whom it "
        "was trained on were recognised from their images and excluded.",
        _STATISTICS,
    ]
    return _common(sentences) | {"design": "external", "model": _named(manifest)}


def _common(sentences: Iterable[str]) -> dict[str, Any]:
    versions = {"AD Viewer": __version__, "Python": platform.python_version()}
    for name in CITED_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # a frozen app may carry no metadata
            versions[name] = metadata.version(name)
    used = joined([f"{name} {version}" for name, version in versions.items()])
    return {
        "methods": " ".join([*filter(None, sentences), f"We used {used}."]),
        "versions": versions,
    }


def _named(manifest: Manifest) -> str:
    return f"“{manifest.name}” ({manifest.identity})"


def _cohort(classes: Sequence[str], subjects: Sequence[str], labels: Any, excluded: int) -> str:
    people = np.array(subjects)
    sizes = [f"{len(set(people[labels == c]))} {name}" for c, name in enumerate(classes)]
    return (
        f"We studied {counted(len(people), 'scan')} of {counted(len(set(people)), 'subject')} "
        f"({', '.join(sizes)})"
        + (f", after excluding {counted(excluded, 'scan')}." if excluded else ".")
    )


def _preparation(slicing: Slicing) -> str:
    views = joined([_view(slicing, view) for view in slicing.default_views])
    if slicing.pictures:
        return f"The input was {views}."
    return (
        "T1-weighted scans were aligned to the ICBM 2009a template with 12 parameters, unless they "
        "were slabs in MNI space already, scaled to white matter and checked for quality. The "
        f"input was {views}."
    )


def _view(slicing: Slicing, view: View) -> str:
    levels = slicing.levels_of(view)
    what = counted(len(levels), f"{view.plane} slice")
    if view.pick == "entropy" and view.count < len(levels):
        what = f"the {view.count} of highest entropy among {what}"
    what += f" from {levels[0].mm:g} to {levels[-1].mm:g} mm"
    details = [
        f"{view.channel} matter maps" * (view.channel != "intensity"),
        f"{counted(len(view.crops), 'crop')} of each" * bool(view.crops),
        "cropped to the head" * view.contour,
        f"smoothed with a sigma of {view.smoothing:g} voxels" * bool(view.smoothing),
        "as one mosaic" * (view.layout == "mosaic"),
        f"{view.pixels} pixels square",
    ]
    return f"{'each picture' if slicing.pictures else what} ({', '.join(filter(None, details))})"


def _start(recipe: Recipe, base: Manifest | None) -> str:
    inherited = {member.name for member in base.members} if base else set()

    def start(member: MemberRecipe) -> str:
        if base and member.name in inherited:
            return f"the model {_named(base)}"
        if recipe.backbone_weights:
            return f"the weights in {recipe.backbone_weights.name}"
        return "timm's pretrained weights" if member.pretrained else "random weights"

    return joined(list(dict.fromkeys(map(start, recipe.members))))


def _networks(recipe: Recipe, base: Manifest | None) -> str:
    members = [
        f"{' joined with '.join(member.backbones)}"
        + f" cut at stride {member.stride}" * bool(member.stride)
        + f" with {'an' if member.head == 'ordinal' else 'a'} {member.head} head"
        + " that also learned measured volumes"
        * bool(member.guide and _settings(recipe, member).guide)
        for member in recipe.members
    ]
    return (
        f"The ensemble had {counted(len(members), 'member')} ({'; '.join(members)}), "
        f"started from {_start(recipe, base)}."
    )


def _settings(recipe: Recipe, member: MemberRecipe) -> Training:
    return recipe.settings_of(member)[1]


def _training(recipe: Recipe) -> list[str]:
    alike: dict[str, list[str]] = {}
    for member in recipe.members:
        alike.setdefault(_schedule(_settings(recipe, member)), []).append(member.name)
    found = [
        f"{'Each' if len(alike) == 1 else f'For {joined(names)}, the'} head was trained {how}."
        for how, names in alike.items()
    ]
    grid = recipe.search.model_dump(exclude={"folds"})
    tried = [f"{k.replace('_', ' ')} ({', '.join(map(str, v))})" for k, v in grid.items() if v]
    if tried:
        found.append(
            f"In place of those values, {recipe.search.folds}-fold cross-validation within each "
            f"training set chose the {joined(tried)}."
        )
    return [*found, _augmentation(recipe.augment)]


def _schedule(s: Training) -> str:
    optimiser = {"adam": "Adam", "rmsprop": "RMSprop"}[s.optimiser]
    parts = [
        f"on its frozen backbone for {counted(s.head_epochs, 'epoch')} ({optimiser}, peak rate "
        f"{s.head_rate:g}, batches of {s.batch})",
        f"then with the top {s.tune_share:.0%} of the backbone for "
        f"{counted(s.tune_epochs, 'epoch')} (peak rate {s.tune_rate:g})" * bool(s.tune_epochs),
        "with classes weighted to balance" * s.class_weights,
        "with SMOTE" * s.smote,
        f"stopping early on {s.validation:.0%} of the training subjects" * bool(s.validation),
    ]
    return ", ".join(filter(None, parts))


def _augmentation(augment: Augment) -> str:
    used = augment.model_dump(exclude={"copies"})
    names = [_AUGMENTS.get(key, key) for key, value in used.items() if value]
    return f"Training images were augmented with {joined(names)}." if names else ""


def _fusion(recipe: Recipe, fusion: Fusion) -> str:
    rule = recipe.fusion.stacker if fusion.default == "stacked" else fusion.default
    text = f"Members' probabilities were calibrated and {_RULES[rule]}"
    if fusion.volumes:
        names = joined([name.replace("_", " ") for name in fusion.volumes])
        text += (
            f", then combined by penalised logistic regression with the volumes of {names}, each "
            "as the log of its share of the intracranial volume"
        )
    return text + "." + " The figures do not use the model's allowance for age." * fusion.takes_age


def _design(design: Design, recipe: Recipe, some_known: bool) -> str:
    count, strata = len(design.names), "class and site" if design.by_site else "class"
    at_random = f"{count}-fold cross-validation by subject, stratified by {strata}"
    given = f"cross-validation in the {count} folds that the table's column {design.column} gave"
    if design.kind == "test":
        inner = given if design.given else f"{at_random}, among the others"
        inner = "the validation subjects" if design.names == [VALIDATION] else inner
        text = (
            f"Performance was measured on the subjects that the table's column {design.column} "
            f"held out. Calibration and fusion were fitted on {inner}, and the final networks "
            "were trained on all but the held-out subjects"
        )
    else:
        sites = f"leaving out each of {count} sites in turn"
        how = {"random": at_random, "folds": given, "site": sites}[design.kind]
        text = (
            f"Performance was measured by {how}. Each fold's calibration and fusion were fitted on "
            "the other folds' out-of-fold scores"
        )
    repeated = f" It was repeated {len(design.folds)} times; the figures are of the first."
    return (
        f"{text} (seed {recipe.seed})."
        + repeated * (len(design.folds) > 1)
        + " Scans of one subject, and copies recognised from their images, stayed on one side."
        + " Subjects whom the starting model was trained on were not scored." * some_known
    )
