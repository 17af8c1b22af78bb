"""One fit from start to end: search, early stopping, training and scoring."""

import json
from typing import Any

import numpy as np
from safetensors.torch import save

from ad_viewer.imaging.scan import Array
from ad_viewer.models.member import in_half_precision
from ad_viewer.runtime.files import atomic_path
from trainer.data.splits import assign_folds, hold_out
from trainer.events import EventLog
from trainer.fit.epochs import History, Loop
from trainer.fit.inputs import CachedFeatures
from trainer.fit.objective import Learner
from trainer.fit.plan import Fit


def run_fit(fit: Fit) -> None:
    """Write the fit's scores, and before them its weights if they are wanted."""
    plan = fit.plan
    chosen = _search(fit)
    learner, history = _train(fit, fit.train, chosen, outer=True)
    # A default view first: every scan has it, and it gives the embeddings.
    views = sorted(learner.views, key=lambda view: not view.default)
    logits, embeddings = learner.score(fit.test, views)
    frozen = CachedFeatures(plan, fit.member)
    before = [frozen.features(one, views[0]).mean(dim=0).cpu().numpy() for one in fit.test[:, None]]
    if fit.keeps_weights:
        learner.store_typical()
        with atomic_path(fit.path(".safetensors")) as scratch:
            scratch.write_bytes(save(in_half_precision(learner.member.state_dict())))
    with atomic_path(fit.path(".npz")) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            **{f"logits_{view.name}": logits[:, index] for index, view in enumerate(views)},
            before=np.array(before),
            after=embeddings,
            training=history.training,
            validation=history.validation,
            chosen=json.dumps(chosen),
        )
    fit.path(".checkpoint").unlink(missing_ok=True)


def _search(fit: Fit) -> dict[str, Any]:
    """The candidate with the least loss in a cross-validation of the training subjects."""
    plan, search = fit.plan, fit.plan.recipe.search
    candidates = search.candidates
    if len(candidates) == 1:
        return candidates[0]
    folds = assign_folds(plan.subjects[fit.train], plan.labels[fit.train], search.folds, fit.seed)

    def loss(candidate: dict[str, Any]) -> float:
        return sum(
            _train(fit, fit.train[folds != fold], candidate, outer=False)[0].held_out_loss(
                fit.train[folds == fold]
            )
            for fold in np.unique(folds)
        )

    return min(candidates, key=loss)


def _train(
    fit: Fit, scans: Array, candidate: dict[str, Any], outer: bool
) -> tuple[Learner, History]:
    plan = fit.plan
    spec, settings = plan.recipe.settings_of(plan.recipe.members[fit.member], candidate)
    held = hold_out(plan.subjects[scans], plan.labels[scans], settings.validation, fit.seed)
    learner = Learner(plan, fit.member, spec, settings, scans[~held])
    if not outer:
        return learner, Loop(learner, scans[held], fit.seed).run()
    log, fold = EventLog(plan.folder), "final" if fit.fold is None else fit.fold

    def report(phase: str, epoch: int, loss: float, validation: float | None) -> None:
        where = {"member": spec.name, "repeat": fit.repeat, "fold": fold, "phase": phase}
        log.emit("epoch", **where, epoch=epoch, loss=loss, validation=validation)

    return learner, Loop(learner, scans[held], fit.seed, fit.path(".checkpoint"), report).run()
