"""Whether a recipe's backbones can work and their weights can be had, found before any work.

It imports without torch: the checks run on a pool, whose workers are the ones to need the weights.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ad_viewer.models.manifest import read_manifest
from trainer.cohort.labelling import Cohort, Entry
from trainer.cohort.problems import Problem
from trainer.data.dataset import report_problems, slicing_for
from trainer.fit.plan import inherits
from trainer.jobs.stages import Stages
from trainer.recipes.resuming import begun_with
from trainer.recipes.schema import MemberRecipe, Recipe

# By the start of a timm name: the most similar of the widely mirrored networks.
_CLOSEST = {
    "vgg": "vgg16.tv_in1k",
    "mobilenet": "mobilenetv2_100.ra_in1k",
    "nasnet": "efficientnet_b0.ra_in1k",
    "tf_efficientnetv2": "tf_efficientnetv2_s.in21k_ft_in1k",
    "legacy_xception": "xception41.tf_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet34": "resnet34.a1_in1k",
}
_GENERAL = (
    "resnet50.a1_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "efficientnet_b0.ra_in1k",
    "resnet18.a1_in1k",
    "mobilenetv2_100.ra_in1k",
)
_OFFLINE = "Connect to huggingface.co, or fine-tune the bundled model, which needs no download."


@dataclass(frozen=True)
class Check:
    recipe: Recipe  # with the slicing that the cohort gets
    base: Path | None
    download: bool  # or only ask whether the hub has the weights

    @classmethod
    def of(
        cls, recipe: Recipe, entries: Sequence[Entry], base: Path | None, download: bool
    ) -> "Check":
        slicing = slicing_for(recipe.slicing, entries)
        return cls(recipe.model_copy(update={"slicing": slicing}), base, download)


@dataclass(frozen=True)
class Fault:
    """Why a member cannot start, with the stand-ins and the override that names them."""

    message: str
    advice: str = ""  # where there is no stand-in
    stand_ins: tuple[str, ...] = ()
    override: str = ""

    @property
    def problem(self) -> Problem:
        swap = f"Use {' and '.join(self.stand_ins)} instead with --set {shlex.quote(self.override)}"
        return Problem(self.message, swap if self.override else self.advice, fatal=True)


def require_backbones(
    stages: Stages, cohort: Cohort, recipe: Recipe, base: Path | None, out: Path
) -> None:
    """Fetch the weights, or raise RunError with every problem that is known so far."""
    if begun_with(out):
        return  # its members are settled, and a stand-in would make it another run
    check = Check.of(recipe, cohort.entries, base, download=cohort.usable)
    [faults] = stages.run("Checking the backbones", 0, find_faults, [check])
    if faults:
        cohort.problems += [fault.problem for fault in faults]
        report_problems(cohort, stages.log)


def find_faults(check: Check) -> list[Fault]:
    """One for each member that cannot start. This imports torch."""
    from trainer.fit.weights import backbone_fault, given_weights_fault, weights_fault

    recipe, given, faults = check.recipe, check.recipe.backbone_weights, []
    base = read_manifest(check.base) if check.base else None
    taken = {name.split(".")[0] for member in recipe.members for name in member.backbones}

    def fault_of(name: str, member: MemberRecipe, download: bool) -> str | None:
        sides = frozenset(member.pixels or view.pixels for view in member.views_in(recipe.slicing))
        from_hub = member.pretrained and not (given or inherits(member, base))
        return backbone_fault(name, member.stride, sides) or (
            weights_fault(name, download) if from_hub else None
        )

    def stand_in(name: str, member: MemberRecipe) -> str | None:
        """One that passes the same checks, and that the recipe does not have already."""
        closest = [other for start, other in _CLOSEST.items() if name.startswith(start)]
        for other in (*closest, *_GENERAL):
            family = other.split(".")[0]
            free = family not in taken or family == name.split(".")[0]
            if free and other != name and not fault_of(other, member, download=False):
                taken.add(family)
                return other
        return None

    for member in recipe.members:
        found = {n: why for n in member.backbones if (why := fault_of(n, member, check.download))}
        if found:
            swaps = {name: stand_in(name, member) for name in found}
            faults.append(_fault(member, " ".join(found.values()), swaps))
        elif given and not inherits(member, base) and (why := given_weights_fault(member, given)):
            faults.append(Fault(why, "Correct backbone_weights, or leave it out."))
    return faults


def _fault(member: MemberRecipe, message: str, swaps: dict[str, str | None]) -> Fault:
    found = {name: other for name, other in swaps.items() if other}
    if len(found) < len(swaps):
        return Fault(message, _OFFLINE)
    names = ",".join(found.get(name, name) for name in member.backbones)
    return Fault(message, "", tuple(found.values()), f"members.{member.name}.backbones={names}")
