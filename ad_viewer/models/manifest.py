"""The bundle format: a folder with manifest.json, weights.safetensors and MODEL_CARD.md."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
from safetensors import SafetensorError
from safetensors.numpy import load

from ad_viewer.imaging.fingerprints import FINGERPRINT_BYTES
from ad_viewer.imaging.gate.likeness import Likeness
from ad_viewer.imaging.scan import Array
from ad_viewer.imaging.slicing.views import Settings, Slicing, View
from ad_viewer.models.fusion import REQUIRED_RULES, Fusion
from ad_viewer.models.later_fields import unused_later_fields
from ad_viewer.models.limits import check_shape
from ad_viewer.runtime.words import joined

FORMAT = 1
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
FINGERPRINTS = "fingerprints.safetensors"
MODEL_CARD = "MODEL_CARD.md"
MOST_MEGABYTES = {MANIFEST: 8, WEIGHTS: 8192, FINGERPRINTS: 256, MODEL_CARD: 1}

Confound = Literal["site", "age", "sex", "head_size"]
_AT_CHANCE = "This model measured no better than chance, so its answer says nothing of this scan."
_WIDEST = 8192  # units of a layer


class BundleError(Exception):
    """The folder is not a model that this version can use. The message says why."""


class MemberSpec(Settings):
    """The shape of one network. Several backbones make one member with joined features."""

    name: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    backbones: tuple[str, ...] = Field(min_length=1, max_length=8)  # timm names
    pretrained: bool = True  # start from ImageNet weights
    stride: int | None = Field(default=None, ge=2)  # cut the backbone after this downsampling
    pixels: int | None = Field(
        default=None, ge=32, le=1024
    )  # where it wants another size than the view's
    head: Literal["dense", "ordinal", "prototype"] = "dense"
    hidden: tuple[Annotated[int, Field(ge=1, le=_WIDEST)], ...] = Field(default=(), max_length=8)
    batch_norm: bool = False
    dropout: float = Field(default=0.2, ge=0, lt=1)
    embedding: int = Field(default=128, ge=2, le=_WIDEST)  # prototype heads
    views: tuple[str, ...] = ()  # the names of those it sees; with none of them there, it sees all
    looks_at: str = ""  # in words, for whoever reads its result
    black: float = Field(default=0, ge=0, lt=1)  # all that is darker is one black to it

    def views_in(self, slicing: Slicing) -> list[View]:
        return [view for view in slicing.views if view.name in self.views] or list(slicing.views)

    def check_sees(self, slicing: Slicing) -> None:
        """Any level may be chosen alone, and every member must then have an answer."""
        seen = {level for view in self.views_in(slicing) for level in slicing.levels_of(view)}
        if unseen := set(slicing.levels) - seen:
            raise ValueError(f"member {self.name} has no view of {min(unseen)}")


class Estimate(Settings):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f} to {self.high:.2f})"


class Provenance(Settings):
    """What a model's author says of it."""

    population: str = "the model's training cohort"
    class_notes: dict[str, str] = Field(default_factory=dict)  # shown after each class's name
    terms: str = ""
    acknowledgement: str = ""


class Card(Provenance):
    """What a reader must know to weigh a result. Figures are cross-validated by subject."""

    ages: tuple[float, float] | None = None
    subjects: dict[str, int] = Field(default_factory=dict)  # those scored, by class
    performance: dict[str, Estimate] = Field(default_factory=dict)
    confounded_by: tuple[Confound, ...] = ()  # its skill does not survive allowing for these

    @property
    def doubt(self) -> str:
        """Why its answers cannot be relied on, if its own evaluation showed that."""
        if self.confounded_by:
            names, several = confound_words(self.confounded_by), len(self.confounded_by) > 1
            return (
                f"This model is confounded by {names}. Its skill did not survive allowing for "
                f"{'them' if several else 'that'}, so do not rely on its answer."
            )
        if "auc" in self.performance and self.performance["auc"].low <= 0.5:
            return _AT_CHANCE
        return ""

    def holds_for(self, age: float) -> bool:
        return self.ages is not None and self.ages[0] <= age < self.ages[1] + 1


def confound_words(names: Iterable[str]) -> str:
    return joined(name.replace("_", " ") for name in names)


class Manifest(Settings):
    format: int = FORMAT
    name: str
    classes: tuple[str, ...] = Field(min_length=2, max_length=5)
    slicing: Slicing
    members: tuple[MemberSpec, ...] = Field(min_length=1)
    fusion: Fusion
    card: Card = Card()
    # Unused: percentiles belong to the segmenter. Those that a bundle stored are in its identity.
    norms: dict[str, dict[int, dict[str, int | float]]] = Field(default_factory=dict)
    likeness: Likeness | None = None  # bundles trained on pictures
    checksums: dict[str, str]  # file name -> SHA-256

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for kind, names in ("classes", self.classes), ("members", [m.name for m in self.members]):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {kind} are named {repeated[0]}")
        if missing := {*REQUIRED_RULES, self.fusion.default} - self.fusion.rules.keys():
            raise ValueError(f"the fusion rule {min(missing)} is missing")
        if self.checksums.keys() != {WEIGHTS, FINGERPRINTS}:
            raise ValueError(f"checksums must cover {WEIGHTS} and {FINGERPRINTS}")
        for member in self.members:
            member.check_sees(self.slicing)
        shape = (1, len(self.members), len(self.classes))
        try:
            fused = [
                self.fusion.probabilities(np.zeros(shape), rule, ages, volumes)
                for rule in self.fusion.rules
                for ages in (None, np.zeros(1))
                for volumes in (None, np.zeros((1, len(self.fusion.volumes))))
            ]
        except (ValueError, IndexError):
            fused = []
        if len(self.fusion.members) != shape[1] or np.shape(fused)[1:] != (1, shape[2]):
            raise ValueError("the fusion rules do not fit the members and classes")
        return self

    @cached_property
    def identity(self) -> str:
        dump = self.model_dump_json(exclude=unused_later_fields(self))
        return hashlib.sha256(dump.encode()).hexdigest()[:12]

    @property
    def class_titles(self) -> dict[str, str]:
        notes = self.card.class_notes
        return {c: f"{c} ({notes[c]})" if c in notes else c for c in self.classes}

    @property
    def ordered(self) -> bool:
        """Whether the first class is the normal one, and the others follow by severity."""
        return self.fusion.ordered

    @property
    def disease(self) -> str | None:
        """The class whose evidence stands for disease: the most severe, where there is an order."""
        return self.classes[-1] if self.ordered else None

    @property
    def age_span(self) -> tuple[float, float] | None:
        """The ages over which its allowance for age changes; None if it has no allowance."""
        return (self.fusion.ages or self.card.ages) if self.fusion.takes_age else None

    @property
    def fusion_rules(self) -> tuple[str, ...]:
        return tuple(self.fusion.rules)

    @property
    def default_fusion(self) -> str:
        return self.fusion.default

    def check_fusion(self, rule: str | None) -> None:
        """Raises ValueError for a rule that the model lacks. None stands for its default."""
        if rule not in (None, *self.fusion_rules):
            rules = ", ".join(self.fusion_rules)
            raise ValueError(f"The model has no fusion rule {rule!r}. It has: {rules}.")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_size(name: str, size: int) -> None:
    if size > (most := MOST_MEGABYTES[name]) * 2**20:
        raise BundleError(
            f"The model's {name} has {size / 2**20:,.1f} MB, over the {most:,} allowed."
        )


def read_manifest(folder: Path) -> Manifest:
    try:
        for path in (folder / name for name in MOST_MEGABYTES if (folder / name).exists()):
            if not path.is_file():  # reading a pipe might never end
                raise BundleError(f"The model is damaged: {path.name} is not a file.")
            check_size(path.name, path.stat().st_size)
        fields = json.loads((folder / MANIFEST).read_bytes())
        check_shape(fields)
    except OSError as error:
        inner = folder / "model"
        hint = f" Did you mean {inner}?" if (inner / MANIFEST).is_file() else ""
        raise BundleError(
            f"{folder} is not a model bundle: {MANIFEST}: {error.strerror}.{hint}"
        ) from error
    except ValueError as error:
        raise BundleError(f"The model's {MANIFEST} is damaged: {error}") from error
    except RecursionError as error:
        raise BundleError(f"The model's {MANIFEST} is damaged: it is nested too deep") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise BundleError(
            f"This model has format {version}, newer than the format {FORMAT} that this version "
            "of AD Viewer reads. Update AD Viewer."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BundleError(f"The model's {MANIFEST} is damaged: {where} {first['msg']}") from error


def read_fingerprints(folder: Path | None) -> Array:
    """Those of the bundle's training images; none without a bundle."""
    if not folder:
        return np.zeros((0, FINGERPRINT_BYTES), np.uint8)
    try:
        found = load((folder / FINGERPRINTS).read_bytes()).get("fingerprints")
    except SafetensorError as error:
        raise BundleError(f"The model's {FINGERPRINTS} is damaged: {error}") from error
    if found is None or (found.dtype, found.shape[1:]) != (np.uint8, (FINGERPRINT_BYTES,)):
        raise BundleError(f"The model's {FINGERPRINTS} is damaged: it holds no fingerprints.")
    return found


def verify_bundle(folder: Path) -> Manifest:
    """Read the manifest, and check that the files beside it are the ones it was written for."""
    manifest = read_manifest(folder)
    for name, expected in manifest.checksums.items():
        if not (folder / name).is_file():
            raise BundleError(f"The model is damaged: {name} is missing.")
        if checksum(folder / name) != expected:
            raise BundleError(f"The model is damaged: {name} does not match its checksum.")
    return manifest
