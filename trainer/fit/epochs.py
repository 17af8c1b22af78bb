"""The training loop: the head alone, then with the top of the backbone."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.files import atomic_path
from trainer.fit.inputs import seed_torch
from trainer.fit.objective import Learner
from trainer.jobs.stages import RunError

SECONDS_BETWEEN_CHECKPOINTS = 60.0
Report = Callable[[str, int, float, float | None], None]  # phase, epoch, loss, validation loss


@dataclass
class History:
    """How far a fit has come. With the weights and the optimiser, it is a checkpoint."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    phase: str = "head"
    epoch: int = 0  # within the phase
    stale: int = 0  # epochs since the validation loss last fell
    best: dict[str, Tensor] = field(default_factory=dict)


class Loop:
    """Each epoch has a seed of its own, so a fit resumed from a checkpoint ends the same."""

    def __init__(
        self,
        learner: Learner,
        validation: Array,
        seed: list[int],
        checkpoint: Path | None = None,
        report: Report | None = None,
    ) -> None:
        self._learner, self._validation, self._seed = learner, validation, seed
        self._checkpoint, self._report = checkpoint, report
        self._saved_at = time.monotonic()
        self._history = History()

    def run(self) -> History:
        settings, saved = self._learner.settings, {}
        if self._checkpoint and self._checkpoint.exists():
            saved = torch.load(self._checkpoint, "cpu", weights_only=True)
            self._history = History(**saved["history"])
        if self._history.phase == "head":
            self._phase(settings.head_epochs, settings.head_rate, saved)
            saved = {}
            self._history = History(self._history.training, self._history.validation, "tune")
        if settings.tune_epochs:
            self._learner.unfreeze()
            self._phase(settings.tune_epochs, settings.tune_rate, saved)
        self._learner.store_prototypes()
        return self._history

    def _phase(self, epochs: int, rate: float, saved: dict[str, Any]) -> None:
        learner, history = self._learner, self._history
        opened = [p for p in learner.member.parameters() if p.requires_grad]
        optimiser: torch.optim.Optimizer = (
            torch.optim.Adam(opened, rate, fused=True)
            if learner.settings.optimiser == "adam"
            else torch.optim.RMSprop(opened, rate)
        )
        if saved:
            learner.member.load_state_dict(saved["weights"], strict=False)
            optimiser.load_state_dict(saved["optimiser"])
        history.best = history.best or self._snapshot()  # tuning must beat the frozen head
        while history.epoch < epochs and history.stale < learner.settings.patience:
            loss = self._epoch(optimiser, rate, epochs)
            history.epoch += 1
            history.training.append(loss)
            held_out = self._validate() if len(self._validation) else None
            if self._report:
                self._report(history.phase, len(history.training), loss, held_out)
            if self._checkpoint and time.monotonic() - self._saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                self._save(self._checkpoint, optimiser)
        if len(self._validation):
            learner.member.load_state_dict(history.best, strict=False)

    def _epoch(self, optimiser: torch.optim.Optimizer, rate: float, epochs: int) -> float:
        seed = [*self._seed, len(self._history.training)]
        seed_torch(seed)
        random = np.random.default_rng(seed)
        batches, total = self._learner.epoch(random), 0.0
        for step, batch in enumerate(batches):
            done = (self._history.epoch + (step + 0.5) / len(batches)) / epochs
            for group in optimiser.param_groups:  # a short warm-up, then a cosine to zero
                group["lr"] = rate * min(20 * done, (1 + math.cos(math.pi * done)) / 2)
            loss, penalty = self._learner.loss(batch, random)
            optimiser.zero_grad()
            (loss + penalty).backward()
            optimiser.step()
            total += loss.item() / len(batches)
        if not math.isfinite(total):
            raise RunError("The loss is no longer a number. Lower the learning rate.")
        return total

    def _validate(self) -> float:
        history, loss = self._history, self._learner.held_out_loss(self._validation)
        if loss < min(history.validation, default=math.inf):
            history.best, history.stale = self._snapshot(), 0
        else:
            history.stale += 1
        history.validation.append(loss)
        return loss

    def _snapshot(self) -> dict[str, Tensor]:
        """All that training can change."""
        member = self._learner.member
        opened = {name: p for name, p in member.named_parameters() if p.requires_grad}
        state = opened | member.heads.state_dict(prefix="heads.")
        return {name: tensor.detach().clone() for name, tensor in state.items()}

    def _save(self, path: Path, optimiser: torch.optim.Optimizer) -> None:
        state = {
            "history": vars(self._history),
            "weights": self._snapshot(),
            "optimiser": optimiser.state_dict(),
        }
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            torch.save(state, file)
        self._saved_at = time.monotonic()
