"""Every key that a recipe can have. Plain data: it imports without torch."""

from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ad_viewer.analysis.sizes import VOLUME_NAMES
from ad_viewer.imaging.slicing.views import Settings, Slicing, View
from ad_viewer.models.fusion import REQUIRED_RULES
from ad_viewer.models.limits import MOST_ITEMS
from ad_viewer.models.manifest import MemberSpec, Provenance
from trainer.cohort.labelling import CohortOptions, Names

Stacker = Literal["logistic", "mlp", "forest", "boosting"]
ExtraRule = Literal["given", "inverse_covariance", "blend", Stacker]
ALL_VOLUMES = "volumes"  # in `baselines` and `fusion.volumes`, stands for the next
USUAL_VOLUMES = ("hippocampus", "amygdala", "temporal_horn", "lateral_ventricle", "temporal_cortex")


class Augment(Settings):
    """The largest random change of each kind; 0 turns it off."""

    flip: bool = False
    rotate: float = Field(default=0, ge=0, le=180)  # degrees
    shift: float = Field(default=0, ge=0, le=0.5)  # of the tile's side
    zoom: float = Field(default=0, ge=0, le=0.5)
    crop: float = Field(default=0, ge=0, le=0.5)  # of the side, cut off at a random place
    brightness: float = Field(default=0, ge=0, le=1)
    contrast: float = Field(default=0, ge=0, le=1)
    gamma: float = Field(default=0, ge=0, le=1)  # of its logarithm
    bias: float = Field(default=0, ge=0, le=1)  # a gain that changes across the tile
    noise: float = Field(default=0, ge=0, le=1)
    blur: float = Field(default=0, ge=0, le=0.1)  # Gaussian sigma, of the tile's side
    strip: float = Field(default=0, ge=0, le=1)  # the chance of removing thin bright scraps
    spoil: float = Field(
        default=0, ge=0, le=2
    )  # how often motion, coarse voxels and the like occur
    copies: int = Field(default=2, ge=0, le=100)  # augmented copies cached for the frozen phase

    @property
    def active(self) -> bool:
        return any(self.model_dump(exclude={"copies"}).values())


class Training(Settings):
    head_epochs: int = Field(default=20, ge=1)
    head_rate: float = Field(default=1e-3, gt=0)
    tune_epochs: int = Field(default=0, ge=0)  # 0 keeps the backbone frozen
    tune_rate: float = Field(default=1e-4, gt=0)
    tune_share: float = Field(default=0.2, gt=0, le=1)  # of the backbone's blocks, from the top
    optimiser: Literal["adam", "rmsprop"] = "adam"
    batch: int = Field(default=16, ge=2)
    draws: int = Field(default=4, ge=1)  # examples of each subject and view in an epoch
    bag: int = Field(default=1, ge=1)  # tiles averaged into one example
    ridge: float = Field(
        default=0.5, ge=0
    )  # the pull of the head's weights towards where they started
    guide: float = Field(default=0, ge=0)  # ordinal heads: the weight of each member's guide
    steady: float = Field(default=0, ge=0)  # the weight of agreement between two augmented copies
    class_weights: bool = False
    smote: bool = False
    validation: float = Field(
        default=0, ge=0, le=0.5
    )  # of the training subjects, for early stopping
    patience: int = Field(default=5, ge=1)
    support: int = Field(default=10, ge=1)  # this and the rest: prototype heads
    query: int = Field(default=15, ge=1)
    class_aware: bool = True
    margin: float = Field(default=1.0, ge=0)


class Guide(Settings):
    """Columns of the label table with volumes, whose weighted logs are a member's target."""

    left: Names = Field(min_length=1)
    right: Names
    weights: tuple[float, ...]  # one a column; negative where the volume falls with disease
    per: str | None = None  # the column with the head's size

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if not len(self.left) == len(self.right) == len(self.weights):
            raise ValueError("a guide needs as many left columns, right columns and weights")
        return self


class MemberRecipe(MemberSpec):
    guide: Guide | None = None  # without one, it is held to what the starting model said
    training: dict[str, Any] = Field(default_factory=dict)  # where it differs from [training]

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        """A bare timm name is a member, and a member is named after its first backbone."""
        fields = {"backbones": [value.strip()]} if isinstance(value, str) else value
        if (
            isinstance(fields, dict)
            and isinstance(names := fields.get("backbones"), list)
            and names
        ):
            return {"name": str(names[0]).split(".")[0], **fields}
        return fields

    @field_validator("training")
    @classmethod
    def _known_keys(cls, changes: dict[str, Any]) -> dict[str, Any]:
        return Training.model_validate(changes).model_dump(exclude_unset=True)

    @property
    def spec(self) -> MemberSpec:
        return MemberSpec.model_validate(self.model_dump(exclude={"training", "guide"}))

    def spec_in(self, slicing: Slicing) -> MemberSpec:
        """For a bundle. A member that sees other views than its own no longer looks at its part."""
        names = {view.name for view in slicing.views}
        lost = self.views and names.isdisjoint(self.views)
        return self.spec.model_copy(update={"views": (), "looks_at": ""} if lost else {})


class Search(Settings):
    """Values to try, in every combination, by cross-validation inside each training fold."""

    folds: int = Field(default=5, ge=2)
    head_epochs: tuple[int, ...] = ()
    head_rate: tuple[float, ...] = ()
    tune_epochs: tuple[int, ...] = ()
    tune_rate: tuple[float, ...] = ()
    batch: tuple[int, ...] = ()
    ridge: tuple[float, ...] = ()
    dropout: tuple[float, ...] = ()
    optimiser: tuple[Literal["adam", "rmsprop"], ...] = ()

    @property
    def candidates(self) -> list[dict[str, Any]]:
        grid = {key: tried for key, tried in self.model_dump(exclude={"folds"}).items() if tried}
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


class FusionOptions(Settings):
    default: str = "mean"
    stacker: Stacker = "logistic"  # what the rule `stacked` is
    extra: tuple[ExtraRule, ...] = ()
    weights: tuple[float, ...] = ()  # for the rule `given`
    use_age: bool = False
    volumes: Names = ()  # measured volumes that join the fusion

    @field_validator("volumes")
    @classmethod
    def _measured(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in (ALL_VOLUMES, *VOLUME_NAMES)]:
            known = ", ".join([ALL_VOLUMES, *VOLUME_NAMES])
            raise ValueError(f"{unknown[0]} is not a measured volume. Those are: {known}")
        groups = (USUAL_VOLUMES if name == ALL_VOLUMES else (name,) for name in names)
        return tuple(dict.fromkeys(name for group in groups for name in group))

    @property
    def rules(self) -> list[str]:
        given = ("given",) if self.weights else ()
        return list(dict.fromkeys([*REQUIRED_RULES, *self.extra, *given]))


class Recipe(Settings):
    name: str = "Custom ensemble"
    description: str = ""
    seed: int = Field(default=0, ge=0)
    folds: int = Field(default=5, ge=2, le=50)
    repeats: int = Field(default=1, ge=1, le=50)
    # auto: the table's split or fold column, or else at random. site: leave one site out.
    split: Literal["auto", "random", "site"] = "auto"
    ordered: bool | None = None  # unset: whether the first class has a name such as CN
    keep_folds: bool = False  # also write each fold's networks as a bundle
    baselines: Names = ()  # numeric columns of the table, or measured volumes, to compare with
    data: CohortOptions = CohortOptions()
    norms_filter: dict[str, Names] | None = None  # unused, but part of a stored run's identity
    backbone_weights: Path | None = None  # from `trainer.pretraining`, in place of ImageNet's
    slicing: Slicing = Slicing(views=(View(name="coronal"),))
    members: tuple[MemberRecipe, ...] = Field(min_length=1, max_length=MOST_ITEMS["members"])
    augment: Augment = Augment()
    training: Training = Training()
    search: Search = Search()
    fusion: FusionOptions = FusionOptions()
    card: Provenance = Provenance()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        fusion, count = self.fusion, len(self.members)
        if len({member.name for member in self.members}) < count:
            raise ValueError("two members have the same name")
        for member in self.members:
            member.check_sees(self.slicing)
        if fusion.default not in fusion.rules:
            raise ValueError(f"fusion.default must be one of: {', '.join(fusion.rules)}")
        weights = fusion.weights
        if "given" in fusion.rules and (
            len(weights) != count or min(weights) < 0 or not any(weights)
        ):
            raise ValueError(f"fusion.weights needs {count} weights, none negative and not all 0")
        for candidate in self.search.candidates:
            self.settings_of(self.members[0], candidate)
        return self

    def settings_of(
        self, member: MemberRecipe, candidate: dict[str, Any] | None = None
    ) -> tuple[MemberSpec, Training]:
        """A member's shape and training, with one of the search's candidates if given."""
        changes = member.training | (candidate or {})
        dropout = changes.pop("dropout", member.dropout)
        return (
            MemberSpec.model_validate(member.spec.model_dump() | {"dropout": dropout}),
            Training.model_validate(self.training.model_dump() | changes),
        )
