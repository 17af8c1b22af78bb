"""Training one of the segmenter's networks. Each step has its own seed, so a run resumes."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ad_viewer.anatomy.network import TEMPORAL_BOX, UNet, cell_positions, to_cells
from ad_viewer.anatomy.structures import MEDIAL_TEMPORAL, TISSUE_INDEX, TISSUES
from ad_viewer.imaging.scan import Grid
from ad_viewer.runtime.files import atomic_path
from ad_viewer.runtime.precision import autocast
from trainer.segmenter.brains import Brain, load_brains
from trainer.segmenter.optimiser import Optimiser
from trainer.segmenter.patches import example, head_patch, pair
from trainer.segmenter.people import ANY_CORTEX, PROTOCOLS, RIGHT, read_people, vague_targets

_SECONDS_BETWEEN_CHECKPOINTS = 60
_SETTLED = 0.85  # of the steps; from here the batch norms are fixed, as they are in use
_PAIRS, _STEADY = 2, 1.5  # in a step of steadying, and the weight of their volumes' agreement
_VAGUE = torch.from_numpy(vague_targets()).float()
_PAIRED = torch.tensor([t.paired for t in TISSUES] + [False] * (RIGHT - len(TISSUES)))
_PAIRED[ANY_CORTEX] = True


@dataclass(frozen=True)
class Course:
    """What one network is shown. The protocols of a batch's examples are drawn by `shares`."""

    grid: Callable[[], Grid]
    steps: int
    batch: int
    shares: tuple[float, float, float]  # of PROTOCOLS
    judged: float  # the share of an example's cells that enter the loss
    stressed: tuple[str, ...] = ()
    tightening: int = 0  # further steps, in which no fluid counts as hippocampus or amygdala
    steadying: int = 0  # the last steps, on a good and a poor scan of the same piece of brain

    def rate(self, step: int) -> float:
        """As a share of the full learning rate. Each stage warms up, and ends at zero."""
        if step < self.steps:
            return min((step + 1) / 40, 1, (1 - step / self.steps) / 0.8)
        step, length = step - self.steps, self.tightening
        if step >= length:
            step, length = step - length, self.steadying
        return 0.25 * min((step + 1) / 40, 1 - step / length)


COURSES = {
    "head": Course(head_patch, 5000, 3, (0.55, 0.22, 0.23), 0.2, steadying=900),
    "temporal": Course(
        lambda: TEMPORAL_BOX,
        4000,
        4,
        (0.62, 0.1, 0.28),
        0.3,
        MEDIAL_TEMPORAL,
        tightening=900,
    ),
}


@dataclass(frozen=True)
class Lesson:
    """One network's training, as a worker process needs it."""

    name: str  # in COURSES
    data: Path
    out: Path


def trained_weights(lesson: Lesson) -> dict[str, Tensor]:
    people = [person for person in read_people(lesson.data) if not person.held_out]
    brains = load_brains(lesson.data, people, lesson.out / "brains")
    network = train(COURSES[lesson.name], brains, lesson.out / f"{lesson.name}.checkpoint")
    state = network.state_dict(prefix=f"{lesson.name}.")
    return {name: (x.half() if x.ndim > 1 else x).contiguous() for name, x in state.items()}


def train(course: Course, brains: list[Brain], checkpoint: Path) -> UNet:
    torch.manual_seed(0)
    network = UNet().to(memory_format=torch.channels_last_3d)
    # Each protocol draws a structure a little fatter or thinner. These offsets take that up, lest
    # the network tell protocols apart by their scanners and make volumes depend on the scanner.
    habits = torch.zeros(len(PROTOCOLS) - 1, len(TISSUES), requires_grad=True)
    optimiser, done = Optimiser(network, habits), 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load(saved["optimiser"])
        habits.data, done = saved["habits"], saved["done"]
    by_protocol = [[brain for brain in brains if brain.protocol == name] for name in PROTOCOLS]
    saved_at, losses = time.monotonic(), []
    total = course.steps + course.tightening + course.steadying
    for step in range(done, total):
        torch.manual_seed(step)
        network.train(step < _SETTLED * course.steps)
        loss = _step_loss(network, habits, course, by_protocol, step)
        loss.backward()
        optimiser.step(course.rate(step))
        losses.append(loss.item())
        if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS or step + 1 == total:
            state = {"network": network.state_dict(), "optimiser": optimiser.state()}
            with atomic_path(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save(state | {"habits": habits.detach(), "done": step + 1}, file)
            mean = sum(losses) / len(losses)
            print(
                f"{checkpoint.stem}: step {step + 1} of {total}, loss {mean:.3f}",
                file=sys.stderr,
            )
            saved_at, losses = time.monotonic(), []
    return network.eval()


def _step_loss(
    network: UNet, habits: Tensor, course: Course, brains: list[list[Brain]], step: int
) -> Tensor:
    paired = step >= course.steps + course.tightening
    count = _PAIRS if paired else course.batch
    protocols = torch.multinomial(torch.tensor(course.shares), count, replacement=True)
    grids = [course.grid() for _ in protocols]
    drawn = [brains[p][int(torch.randint(len(brains[p]), ()))] for p in protocols.tolist()]
    if paired:  # the good ones, then the poor ones
        examples = [each for half in zip(*map(pair, drawn, grids), strict=True) for each in half]
        protocols, grids = protocols.repeat(2), 2 * grids
    else:
        examples = [example(*each, step >= course.steps) for each in zip(drawn, grids, strict=True)]
    images, targets = map(torch.stack, zip(*examples, strict=True))
    cells = to_cells(targets).flatten(0, 3)
    each = len(cells) // len(examples)
    judged = torch.rand(each).repeat(len(examples)) if paired else torch.rand(len(cells))
    rows = torch.nonzero(judged < course.judged)[:, 0]
    with autocast(images.device):
        features = network(images, torch.cat([cell_positions(grid) for grid in grids]))
        logits = network.scores(features.index_select(0, rows))
    offsets = functional.pad(habits, (0, 0, 1, 0))[protocols[rows // each]]
    loss = _loss(logits, offsets.T[:, None], cells[rows].T.long(), course.stressed)
    return loss + _STEADY * _volume_gap(logits, course.stressed) if paired else loss


def _volume_gap(logits: Tensor, stressed: tuple[str, ...]) -> Tensor:
    """How far the volumes of the poor scans are from the good ones', as a share."""
    # Sharpened, since a volume counts the voxels that a tissue wins.
    chances = (2 * logits[: len(TISSUES)].float()).softmax(dim=0)
    good, poor = chances.unflatten(2, (2, _PAIRS, -1)).sum(dim=(1, 4))[2:].unbind(dim=1)
    gaps = (poor - good).abs() / (good.detach() + 300)
    weights = torch.ones(len(TISSUES))
    weights[[TISSUE_INDEX[key] for key in stressed]] = 10
    return gaps.mean(dim=1) @ weights[2:] / weights[2:].sum()


def _loss(logits: Tensor, offsets: Tensor, targets: Tensor, stressed: tuple[str, ...]) -> Tensor:
    """Cross-entropy of the set of right answers, a soft Dice, and the side."""
    kinds, right = (targets % RIGHT).flatten(), (targets >= RIGHT).flatten()
    tissues, side = logits.float().split(len(TISSUES))
    chances = (tissues + offsets).flatten(1).softmax(dim=0)
    count = len(TISSUES)
    # A row for each target, exact or vague, with the chance that the answer is among its own.
    vague = _VAGUE @ chances
    exact, row = kinds < count, kinds[None]
    hits = torch.where(
        exact, chances.gather(0, row.clamp(max=count - 1)), vague.gather(0, (row - count).relu())
    )[0]
    entropy = -(hits + 1e-7).log().mean()

    overlap = torch.zeros(RIGHT).index_add(0, kinds, hits)[:count]
    groups = (row - count + 1).relu() == torch.arange(len(_VAGUE) + 1)[:, None]
    claimed = groups.float() @ chances.T
    wrong = claimed[0] - overlap + (claimed[1:] * (1 - _VAGUE)).sum(dim=0)
    sizes = torch.bincount(kinds, minlength=RIGHT)[:count]
    dice = (2 * overlap + 20) / (overlap + wrong + sizes + 20)
    weights = (sizes > 0).float()
    weights[[TISSUE_INDEX[key] for key in stressed]] *= 6
    sides = nn.functional.binary_cross_entropy_with_logits(
        side.flatten(), right.float(), _PAIRED[kinds].float()
    )
    return entropy + (1 - dice) @ weights / weights.sum().clamp(min=1) + sides
