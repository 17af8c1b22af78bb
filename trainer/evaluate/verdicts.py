"""What an evaluation's figures allow one to claim, in words."""

from typing import Any

from ad_viewer.models.manifest import confound_words
from trainer.evaluate.statistics import shown
from trainer.study.confounds import PLACES, confounded_by

Verdict = tuple[bool | None, str]  # good, poor or neither


def verdicts(metrics: dict[str, Any]) -> dict[str, Any]:
    """A claim holds only where its whole interval does. A confounded model earns none."""
    auc, start = metrics["auc"], metrics["starting_model"]
    above_chance = auc["low"] > 0.5 if auc else None
    gain = start and start["model_gain"]
    confounds = confounded_by(metrics["confounds"]) if above_chance else []
    found: list[Verdict] = []
    if not metrics["subjects"]:
        text = "Not measured: too few subjects are new to the starting model to score it honestly."
        found.append((False, text))
    elif above_chance is None:
        found.append((None, "These subjects cannot show whether the model tells classes apart."))
    elif confounds:
        found += _confounded(metrics, confounds)
    else:
        claim = "better than chance" if above_chance else "no better than chance on this evidence"
        text = f"The model is {claim}: its AUC is {shown(auc)}, where guessing gives 0.50."
        found += [(above_chance, text), *_comparisons(metrics)]
        found += _allowances(metrics["confounds"], metrics["subjects"]) if above_chance else []
    if above_chance and min(filter(None, metrics["class_subjects"].values())) < 10:
        text = "A class has fewer than 10 subjects, so even the intervals are uncertain."
        found.append((None, text))
    return {
        "confounded_by": confounds,
        "better_than_chance": above_chance and not confounds,
        "better_than_starting_model": gain["low"] > 0 and not confounds if gain else None,
        "verdicts": [{"good": good, "text": text} for good, text in found],
    }


def comparison(gain: dict[str, float]) -> str:
    if gain["high"] < 0:
        return "worse"
    return "better" if gain["low"] > 0 else "no better"


def _comparisons(metrics: dict[str, Any]) -> list[Verdict]:
    found: list[Verdict] = []
    if gain := metrics["starting_model"] and metrics["starting_model"]["model_gain"]:
        text = (
            f"It is {comparison(gain)} than the starting model: the AUC changed by {shown(gain)}."
        )
        found.append((gain["low"] > 0, text))
    for name, baseline in metrics["baselines"].items():
        if lead := baseline["model_gain"]:
            text = f"It is {comparison(lead)} than {name} alone, whose AUC is "
            found.append((lead["low"] > 0, f"{text}{shown(baseline['auc'])}."))
    return found


def _confounded(metrics: dict[str, Any], confounds: list[str]) -> list[Verdict]:
    text = (
        f"The model is confounded by {confound_words(confounds)}. Its AUC of "
        f"{shown(metrics['auc'])} does not show that it sees disease."
    )
    found: list[Verdict] = [(False, text)]
    for factor, each in metrics["confounds"].items():
        if each and each["confounded"]:
            name = confound_words([factor])
            alike = f"of {'one' if factor in (*PLACES, 'sex') else 'like'} {name}"
            left = f"No people {alike} differ in class, so the two cannot be told apart"
            if each["allowed_for"]:
                left = (
                    f"Among people {alike}, the model's is {each['allowed_for']['value']:.2f} "
                    f"(p {p_words(each['p'])})"
                )
            alone = f"{name.capitalize()} alone gives an AUC of {shown(each['alone'])}"
            stands_in = "Voxel size and coverage stand in for the site. " * (factor == PLACES[-1])
            found.append((False, f"{stands_in}{alone}. {left}."))
    return found


def _allowances(confounds: dict[str, Any], subjects: int) -> list[Verdict]:
    found: list[Verdict] = []
    left = []
    for name, each in confounds.items():
        if each and each["accounts_for_most"]:
            text = (
                f"Much of that AUC is owed to {confound_words([name])}. Allowing for it leaves "
                f"{shown(each['allowed_for'])}, which is the figure to go by."
            )
            found.append((False, text))
        elif each and each["allowed_for"]:
            some = f" (known for {each['subjects']})" * (each["subjects"] < subjects)
            left.append(f"{confound_words([name])} {each['allowed_for']['value']:.2f}{some}")
    checked = confounds | {"site": confounds["site"] or confounds["scanner"]}
    unchecked = [name for name in ("site", "age", "sex", "head_size") if not checked[name]]
    parts = [f"Its AUC, allowing for each in turn: {', '.join(left)}."] if left else []
    if unchecked:
        parts.append(f"Unknown or the same for all, so not checked: {confound_words(unchecked)}.")
    return [*found, (None, " ".join(parts))] if parts else found


def p_words(p: float) -> str:
    """Follows "p"."""
    return "< 0.001" if p < 0.001 else f"= {p:.3f}" if p < 0.1 else f"= {p:.2f}"
