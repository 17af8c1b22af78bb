"""Fitting calibration and fusion to out-of-fold logits, and scoring them without their subjects."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import Calibration, Fusion, Rule, safe_log, softmax
from ad_viewer.models.manifest import Manifest
from trainer.data.splits import assign_folds, subject_weights
from trainer.fit.stackers import as_rule, fit_stacker
from trainer.recipes.schema import FusionOptions

_INNER_FOLDS = 3
_LEAST_AGES = 40  # subjects; with fewer, an allowance for age is mostly noise
_MOST_SCALE = 20.0
_MOST_PER_YEAR = 0.1  # logits, so that no birthday moves a probability by over 0.025
# Percentiles. A slope carried on through a cohort's few youngest would call the healthy young ill.
_AGES_FITTED = (20, 80)
_VOLUME_RIDGE = 4.0  # a prior of 0.5 logits for each standard deviation of a volume


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """What the members said of scans whose subjects they had not seen."""

    logits: Array  # (scan, member, class)
    labels: Array
    subjects: Array
    ages: Array  # NaN where unknown
    volumes: Array | None = None  # (scan, volume): the `volume_logs` of the fusion's, none unknown

    def __getitem__(self, rows: Array) -> "OutOfFold":
        parts = self.logits[rows], self.labels[rows], self.subjects[rows], self.ages[rows]
        return OutOfFold(*parts, None if self.volumes is None else self.volumes[rows])


def calibrate(
    scores: Array,
    labels: Array,
    weights: Array,
    ages: Array | None = None,
    volumes: Array | None = None,
) -> Calibration:
    """Temperature, class offsets and slopes for any `ages` and `volumes`, by maximum likelihood.

    The scale cannot be negative, so a member at chance or worse gives the class balance. Targets
    are softened as Platt's are, so a few well-separated scans do not give certainty. Nor can the
    slope: the same atrophy never looks better in someone younger.
    """
    classes = scores.shape[1]
    sizes = np.bincount(labels, weights, classes)
    targets = (np.eye(classes) * sizes[:, None] + 1 / classes) / (sizes[:, None] + 1)
    decades = np.zeros(len(scores)) if ages is None else (ages - ages.mean()) / 10
    first = np.eye(classes)[0]
    centre = scores.mean(axis=0)
    logs = np.zeros((len(scores), 0)) if volumes is None else volumes
    usual, spread = logs.mean(axis=0), logs.std(axis=0) + 1e-3
    standard, free = (logs - usual) / spread, classes * (1 + logs.shape[1])

    def loss(both: Array) -> tuple[float, Array]:
        x, per_volume = both[: 2 + classes], both[2 + classes :]
        given = x[1] * decades[:, None] * first + standard @ per_volume.reshape(-1, classes)
        found = softmax(x[0] * (scores - centre) + x[2:] + given)
        error = (found - targets[labels]) * weights[:, None]
        slopes = [(error * (scores - centre)).sum(), error[:, 0] @ decades, *error.sum(axis=0)]
        value = -(weights @ (targets[labels] * np.log(found + 1e-300))).sum()
        pull = _VOLUME_RIDGE * per_volume
        gradient = np.append(np.array(slopes) + 0.01 * x, (standard.T @ error).ravel() + pull)
        return value + 0.005 * x @ x + pull @ per_volume / 2, gradient

    bounds = [(0, _MOST_SCALE), (0, 10 * _MOST_PER_YEAR)] + [(None, None)] * free
    best = minimize(loss, np.eye(free + 2)[0], jac=True, method="L-BFGS-B", bounds=bounds).x
    x, per_volume = best[: 2 + classes], best[2 + classes :].reshape(-1, classes) / spread[:, None]
    per_year = 0.0 if ages is None else x[1] / 10
    bias = x[2:] - x[0] * centre - (0 if ages is None else per_year * ages.mean()) * first
    bias -= usual @ per_volume
    return Calibration(
        scale=x[0], bias=tuple(bias), per_year=per_year, per_volume=per_volume.tolist()
    )


def simplex_weights(members: Array, labels: Array, weights: Array) -> Array:
    """The members' weights, none negative and summing to 1, of least cross-entropy."""
    right = np.maximum(members[np.arange(len(labels)), :, labels], 1e-9)
    count, shares = right.shape[1], weights / weights.sum()
    found = minimize(
        lambda w: (-shares @ np.log(right @ w), -(shares / (right @ w)) @ right),
        np.full(count, 1 / count),
        jac=True,
        method="SLSQP",
        bounds=[(1e-9, 1)] * count,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-9,
    ).x
    return found / found.sum()


def inverse_covariance_weights(members: Array, labels: Array, weights: Array) -> Array:
    """The weights of least squared error, given how the members' errors go together.

    Negative ones are set to 0, so that the result stays a probability.
    """
    errors = members - np.eye(members.shape[2])[labels][:, None]
    covariance = np.einsum("s,smc,snc->mn", weights / weights.sum(), errors, errors)
    count = len(covariance)
    found = np.linalg.solve(covariance + 1e-6 * np.eye(count), np.ones(count)).clip(min=0)
    return found / found.sum()


def fit_fusion(
    data: OutOfFold, options: FusionOptions, ordered: bool, base: Manifest | None = None
) -> Fusion:
    """With too few known ages to fit an allowance for age, the `base` model's is kept."""
    labels, weights = data.labels, subject_weights(data.subjects)
    calibrations = tuple(calibrate(x, labels, weights) for x in data.logits.swapaxes(0, 1))
    bare = Fusion(ordered=ordered, members=calibrations, rules={}, default=options.default)
    members = bare.member_probabilities(data.logits)
    aged = np.isfinite(data.ages)
    wants_age = options.use_age and ordered
    use_age = wants_age and weights[aged].sum() >= _LEAST_AGES
    span = tuple(np.percentile(data.ages[aged], _AGES_FITTED).round()) if use_age else None
    kept = None
    if wants_age and not use_age and base and base.age_span:
        kept, span = base.fusion.rules[base.default_fusion].with_age, base.age_span
    last_steps: list[tuple[Array | None, str, str]] = [(None, "calibration", "with_age")]
    spans = {}
    if data.volumes is not None:
        last_steps.append((data.volumes, "with_volumes", "with_age_and_volumes"))
        columns = zip(options.volumes, data.volumes.T.tolist(), strict=True)
        spans = {name: (min(logs), max(logs)) for name, logs in columns}
    rules = {}
    for name in options.rules:
        rule = _fit_rule(name, options, members, labels, weights)
        fused = rule.apply(members, ordered)
        if rule.kind not in ("average", "vote"):  # a stacker is too sure of the scans it saw
            folds = assign_folds(data.subjects, labels, _INNER_FOLDS, 0)
            for held in (folds == fold for fold in np.unique(folds)):
                if len(set(labels[~held])) == members.shape[2]:
                    inner = _fit_rule(name, options, members[~held], labels[~held], weights[~held])
                    fused[held] = inner.apply(members[held], ordered)
        scores = safe_log(fused)
        fitted = {}
        for volumes, plain, with_age in last_steps:
            fitted[plain] = calibrate(scores, labels, weights, None, volumes)
            if use_age and span:
                ages, known = (
                    data.ages[aged].clip(*span),
                    None if volumes is None else volumes[aged],
                )
                fitted[with_age] = calibrate(scores[aged], labels[aged], weights[aged], ages, known)
            elif kept and span:
                usual = np.mean(data.ages[aged].clip(*span) if aged.any() else span)
                fitted[with_age] = _aged(fitted[plain], kept.per_year, float(usual))
        rules[name] = rule.model_copy(update=fitted)
    return bare.model_copy(update={"rules": rules, "ages": span, "volumes": spans})


def _aged(plain: Calibration, per_year: float, usual_age: float) -> Calibration:
    """The same as `plain` at the usual age."""
    bias = (plain.bias[0] - per_year * usual_age, *plain.bias[1:])
    return plain.model_copy(update={"bias": bias, "per_year": per_year})


def _fit_rule(
    name: str, options: FusionOptions, members: Array, labels: Array, weights: Array
) -> Rule:
    def average(shares: Array) -> Rule:
        return Rule(kind="average", weights=tuple(shares / shares.sum()))

    match name:
        case "mean":
            return average(np.ones(members.shape[1]))
        case "given":
            return average(np.array(options.weights))
        case "weighted":
            return average(simplex_weights(members, labels, weights))
        case "inverse_covariance":
            return average(inverse_covariance_weights(members, labels, weights))
        case "vote":
            return Rule(kind="vote")
        case "blend":
            parts = (
                _fit_rule(x, options, members, labels, weights) for x in ("weighted", "stacked")
            )
            return Rule(kind="blend", parts=tuple(parts))
    kind = options.stacker if name == "stacked" else name
    return as_rule(fit_stacker(kind, members, labels, weights))


@dataclass(frozen=True, eq=False)
class CrossFitted:
    members: Array  # (scan, member, class) probabilities
    rules: dict[str, Array]  # (scan, class)
    fusions: dict[int, Fusion]  # by the fold that each was fitted without


def cross_fit(
    data: OutOfFold,
    folds: Array,
    options: FusionOptions,
    ordered: bool,
    base: Manifest | None = None,
) -> CrossFitted:
    """Each fold's probabilities, from a calibration and fusion fitted on the other folds."""
    fusions = {
        int(k): fit_fusion(data[folds != k], options, ordered, base) for k in np.unique(folds)
    }
    return apply_fusions(data, folds, fusions)


def apply_fusions(data: OutOfFold, folds: Array, fusions: dict[int, Fusion]) -> CrossFitted:
    """Each fold's probabilities, by its own fusion. Only the rules that all of them have."""
    members = np.zeros(data.logits.shape)
    rules: dict[str, Array] = {}
    takes_age = all(fusion.takes_age for fusion in fusions.values())
    for fold in np.unique(folds):
        held, fusion = folds == fold, fusions[fold]
        members[held] = fusion.member_probabilities(data.logits[held])
        own = data[held]
        ages = own.ages if takes_age and np.isfinite(data.ages).any() else None
        for name, found in fused_by_rule(fusion, members[held], ages, own.volumes).items():
            rules.setdefault(name, np.zeros(members[:, 0].shape))[held] = found
    return CrossFitted(members, rules, fusions)


def fused_by_rule(
    fusion: Fusion, members: Array, ages: Array | None, volumes: Array | None
) -> dict[str, Array]:
    """Every rule on the image alone; then the default rule without volumes, and with `ages`."""
    found = {name: fusion.fuse(members, name, None, volumes) for name in fusion.rules}
    plain = found[fusion.default]
    if volumes is not None:
        found[f"{fusion.default} without volumes"] = fusion.fuse(members, fusion.default)
    if ages is not None:
        allowed = np.nan_to_num(ages).clip(*fusion.ages or (0, None))
        with_age = fusion.fuse(members, fusion.default, allowed, volumes)
        found[f"{fusion.default} with age"] = np.where(np.isfinite(ages)[:, None], with_age, plain)
    return found
