"""MODEL_CARD.md: a bundle's purpose, measured performance, limits and terms."""

import re
from collections.abc import Iterable, Sequence

from ad_viewer.analysis.report.wording import RESEARCH_ONLY, limits
from ad_viewer.models.manifest import Manifest, confound_words
from trainer.evaluate.metrics import Metrics, shown

_HELD_OUT = {  # by the kind of design
    "random": "Cross-validated by subject on",
    "folds": "Cross-validated by subject, in folds that the label table gave, on",
    "site": "Cross-validated by leaving out one site at a time, on",
    "test": "Tested on a held-out part of",
}


def model_card(manifest: Manifest, metrics: Metrics | None) -> str:
    card, slicing = manifest.card, manifest.slicing
    members = [
        (m.name, m.looks_at or "every view", " + ".join(m.backbones), m.head)
        for m in manifest.members
    ]
    views = [
        (
            view.name,
            "whole pictures"
            if slicing.pictures
            else f"{len(levels)} {view.plane}, {levels[0].mm:g} to {levels[-1].mm:g} mm",
            "yes" if view.default else "no",
        )
        for view in slicing.views
        for levels in [slicing.levels_of(view)]
    ]
    parts = [
        f"# {_text(manifest.name)}",
        *([f"**{_text(card.doubt)}**"] if card.doubt else []),
        _text(" ".join([RESEARCH_ONLY, *limits(manifest)])),
        _text(f"Classes: {', '.join(manifest.class_titles.values())}."),
        "## Performance",
        *(_performance(metrics) if metrics and metrics["subjects"] else ["Not measured."]),
        "## Design",
        table(("Member", "Looks at", "Backbone", "Head"), members),
        table(("View", "Slices", "Default"), views),
        f"Fusion rules: {', '.join(manifest.fusion_rules)}. "
        f"The default is {manifest.default_fusion}.",
    ]
    if card.terms or card.acknowledgement:
        parts += [
            "## Terms and credit",
            *map(_text, filter(None, [card.terms, card.acknowledgement])),
        ]
    return "\n\n".join(parts) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(words: str) -> str:
    """Names come from users' tables, and must not become links, pictures or HTML."""
    return re.sub(r"([\\`*<>\[\]|])", r"\\\1", " ".join(words.split()))


def _performance(metrics: Metrics) -> list[str]:
    first, binary = metrics["classes"][0], metrics["first_against_rest"]
    baselines, unsure = metrics["baselines"], metrics["inconclusive"]
    blank = [""] * len(baselines)
    rows = [
        [f"AUC, {first} against the rest", shown(binary["auc"], digits=3)]
        + [shown(baseline["auc"]) for baseline in baselines.values()],
        *(
            [
                f"AUC, {pair}",
                shown(found, digits=3),
                *(shown(b["pairs"][pair]) for b in baselines.values()),
            ]
            for pair, found in metrics["pairs"].items()
        ),
    ]
    alone = {
        f"Balanced accuracy, {first} against the rest": binary["balanced_accuracy"],
        "Sensitivity": binary["sensitivity"],
        "Specificity": binary["specificity"],
        "Balanced accuracy, all classes": metrics["balanced_accuracy"],
        f"Calibration slope of P({first})": metrics["calibration"]["slope"],
        f"Brier score of P({first})": metrics["calibration"]["brier"],
        "Share called inconclusive": unsure["share"],
        f"Accuracy of the others, {first} or not": unsure["first_against_rest_accuracy_of_rest"],
    }
    rows += [[title, shown(found, digits=3), *blank] for title, found in alone.items()]
    parts = [
        *((f"Member {name}", found["auc"]) for name, found in metrics["members"].items()),
        *((f"Rule {name}", found["auc"]) for name, found in metrics["rules"].items()),
        *(
            (f"View {name} alone, {found['subjects']} subjects", found["auc"])
            for name, found in metrics["views"].items()
        ),
    ]
    confounds = [
        (confound_words([name]).capitalize(), shown(found["alone"]), shown(found["allowed_for"]))
        for name, found in metrics["confounds"].items()
        if found
    ]
    balance = ", ".join(f"{count} {name}" for name, count in metrics["class_subjects"].items())
    return [
        _text(
            f"{_HELD_OUT[metrics['study']['design']]} {metrics['subjects']} people ({balance}), "
            "with 95% bootstrap intervals, on the default slices and from the image alone. "
            "The probabilities assume that balance of classes."
        ),
        table(("Measure", "Model", *(f"{name} alone" for name in baselines)), rows),
        table(("Part", "AUC"), [(title, shown(found)) for title, found in parts]),
        *(
            [table(("Confound", "Its AUC alone", "The model's, allowing for it"), confounds)]
            * bool(confounds)
        ),
    ]
