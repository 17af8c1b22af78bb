"""How often the confound rule is right: on simulated cohorts, and on real ones through `--train`.

Usage: python -m benchmarks.studies.confounds simulate [COHORTS]
       python -m benchmarks.studies.confounds real OASIS_VOLUMES IXI_TABLE OUT

IXI_TABLE lists whole heads, relative to its folder, under `scan`, with `subject`, `age` and `sex`;
rows whose subject does not start with IXI are ignored. Each writes its table in docs/confounds.md.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import softmax
from ad_viewer.runtime.launch import self_command
from ad_viewer.runtime.spreadsheet import write_csv
from benchmarks.table import DOCS, replace_block
from trainer.bundle.model_card import table
from trainer.evaluate.cases import Cases
from trainer.evaluate.statistics import estimate, shown
from trainer.events import EVENTS
from trainer.jobs.run_folder import CACHE
from trainer.segmenter.people import read_rows
from trainer.study.confounds import check_confounds, confounded_by
from trainer.study.people import Facts

SIZES = (32, 160)
Row = dict[str, str]


class People:
    """Two sites, ages and sexes at random, and head sizes that follow sex."""

    def __init__(self, size: int, seed: int) -> None:
        self.random, self.size = np.random.default_rng([size, seed]), size
        self.site = np.arange(size) % 2
        self.age, self.male = self.random.uniform(55, 90, size), self.coin(0.5)
        self.head = 1350 + 170 * self.male + 120 * self.noise()

    def noise(self) -> Array:
        return self.random.normal(size=self.size)

    def coin(self, chance: float | Array) -> Array:
        return self.random.random(self.size) < chance

    def following(self, trait: Array, share: float) -> Array:
        """Labels that equal the trait for that share of the people."""
        return trait.astype(bool) ^ (self.random.permutation(self.size) >= share * self.size)

    def seeing(self, ill: Array, effect: float, also: float | Array = 0) -> tuple[Array, Array]:
        """The labels, and scores that they move by `effect` deviations: 1 gives an AUC of 0.76."""
        return ill, effect * ill + also + self.noise()

    def aged(self) -> Array:
        return self.coin(1 / (1 + np.exp((72.5 - self.age) / 5)))

    def at_sites(self, count: int) -> "People":
        self.site = self.random.integers(count, size=self.size)
        return self


SCENARIOS: dict[str, Callable[[People], tuple[Array, Array]]] = {
    "No skill; labels follow nothing": lambda p: p.seeing(p.coin(0.5), 0),
    "No skill; labels follow the site, 90%": lambda p: p.seeing(p.following(p.site, 0.9), 0),
    "Weak skill (AUC 0.61); labels follow nothing": lambda p: p.seeing(p.coin(0.5), 0.4),
    "Skill (AUC 0.76); labels follow nothing": lambda p: p.seeing(p.coin(0.5), 1),
    "Skill; 30 sites": lambda p: p.at_sites(30).seeing(p.coin(0.5), 1),
    "Skill; labels and scores follow age somewhat": lambda p: p.seeing(
        p.coin(0.5 + (p.age - 72.5) / 70), 1, p.age / 20
    ),
    "Skill; labels follow the site, 70%": lambda p: p.seeing(p.following(p.site, 0.7), 1),
    "Skill; labels follow the site, 90%": lambda p: p.seeing(p.following(p.site, 0.9), 1),
    "Sees only the site; labels follow it, 100%": lambda p: p.seeing(p.site > 0, 0, 4 * p.site),
    "Sees only the site; labels follow it, 90%": lambda p: p.seeing(
        p.following(p.site, 0.9), 0, 4 * p.site
    ),
    "Sees only the site; labels follow it, 70%": lambda p: p.seeing(
        p.following(p.site, 0.7), 0, 4 * p.site
    ),
    "Sees only age, to 4 years; labels follow it": lambda p: p.seeing(p.aged(), 0, p.age / 4),
    "Sees only sex; labels follow it, 80%": lambda p: p.seeing(
        p.following(p.male, 0.8), 0, 3 * p.male
    ),
}


def verdict(name: str, size: int, seed: int) -> str:
    people = People(size, seed)
    ill, scores = SCENARIOS[name](people)
    cases = Cases(("CN", "AD"), True, [f"{i:06}" for i in range(size)], ill.astype(int))
    fused = softmax(np.column_stack([0 * scores, scores - scores.mean()]))
    auc = estimate(cases.auc(fused, cases.weights))
    if not auc or auc["low"] <= 0.5:
        return "chance"
    known = {"site": people.site.astype(str), "sex": np.where(people.male, "M", "F")}
    facts = replace(Facts.unknown(size), **known, head_size=people.head)
    found = confounded_by(check_confounds(cases, fused, people.age, facts))
    return "confounded" if found else "endorsed"


def simulate(cohorts: int) -> None:
    rows = []
    for name in SCENARIOS:
        rows.append([name])
        for size in SIZES:
            found = [verdict(name, size, seed) for seed in range(cohorts)]
            shares = (100 * found.count(each) / cohorts for each in ("confounded", "endorsed"))
            rows[-1].append(" / ".join(f"{share:.0f}" for share in shares))
        print(*rows[-1], sep=" | ", flush=True)
    header = ("The model and the cohort", *(f"{size} people" for size in SIZES))
    replace_block(DOCS / "confounds.md", "simulated", table(header, rows))


def healthy_pairs(oasis: Path, ixi_table: Path) -> list[tuple[Row, Row]]:
    """Each IXI person with the healthy OASIS person of their sex who is nearest in age."""
    spare = [
        r for r in read_rows(oasis / "labels.csv") if r["label"] == "CN" and "MR1" in r["scan"]
    ]
    pairs = []
    for person in (row for row in read_rows(ixi_table) if row["subject"].startswith("IXI")):
        alike = [row for row in spare if row["sex"] == person["sex"]]
        match = min(alike, key=lambda row: abs(float(row["age"]) - float(person["age"])))
        spare.remove(match)
        pairs.append(
            (
                person | {"site": "IXI", "path": str(ixi_table.parent / person["scan"])},
                match | {"site": "OASIS", "path": str(oasis / match["scan"])},
            )
        )
    return pairs


def write_cohort(
    folder: Path, pairs: list[tuple[Row, Row]], share: float, sites: bool = True
) -> None:
    """IXI's people are called patients and OASIS's controls, but for 1 - `share` of each."""
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for people, labels in zip(zip(*pairs, strict=True), (("AD", "CN"), ("CN", "AD")), strict=True):
        swapped = random.permutation(len(people)) >= round(share * len(people))
        for person, swap in zip(people, swapped.tolist(), strict=True):
            scan = Path(person["path"]).absolute()
            if not (folder / scan.name).exists():
                (folder / scan.name).symlink_to(scan)
            rows.append(person | {"scan": scan.name, "label": labels[swap]})
    columns = ["scan", "subject", "label", "age", "sex"] + ["site"] * sites
    write_csv(folder / "labels.csv", columns, rows)


def train(data: Path, out: Path, *settings: str) -> list[str]:
    """Starts from the prepared scans of the runs beside it, which saves aligning them again."""
    if not out.exists():
        for cache in list(out.parent.glob(f"*/{CACHE}")):
            shutil.copytree(cache, out / CACHE, dirs_exist_ok=True)
            (out / EVENTS).touch()
    options = [word for setting in settings for word in ("--set", setting)]
    arguments = ["--train", "--data", data, "--recipe", "quick", "--out", out, *options]
    subprocess.run([*self_command(), *arguments], check=True)
    metrics = json.loads((out / "metrics.json").read_bytes())
    factor = next(name for name, found in metrics["confounds"].items() if found)
    found, named = metrics["confounds"][factor], ", ".join(metrics["confounded_by"])
    plain = "Better than chance" if metrics["better_than_chance"] else "No better than chance"
    return [
        str(metrics["subjects"]),
        shown(metrics["auc"]),
        f"{factor.replace('_', ' ')}: {found['alone']['value']:.2f}",
        f"{found['allowed_for']['value']:.2f}" if found["allowed_for"] else "not defined",
        f"Confounded by {named}" if named else plain,
    ]


def real(oasis: Path, ixi_table: Path, out: Path) -> None:
    pairs, rows = healthy_pairs(oasis, ixi_table), []
    for chosen in (pairs, pairs[:: len(pairs) // 16][:16]):
        for share in (1.0, 0.9, 0.5):
            name = f"sites-{2 * len(chosen)}-{100 * share:.0f}"
            write_cohort(out / "cohorts" / name, chosen, share)
            title = f"Healthy IXI and OASIS; labels follow the site, {share:.0%}"
            rows.append([title, *train(out / "cohorts" / name, out / name)])
    write_cohort(out / "cohorts/unnamed", pairs, 0.9, sites=False)
    title = "Healthy IXI and OASIS, 90%, with no site column"
    rows.append([title, *train(out / "cohorts/unnamed", out / "unnamed")])
    rows.append(["OASIS, `older`", *train(oasis, out / "older", "data.filter.cohort=older")])
    rows.append(["OASIS, with its young controls", *train(oasis, out / "everyone")])
    header = ("Cohort", "People", "AUC", "AUC of that alone", "Allowing for it", "Verdict")
    text = table(header, rows).replace("\\`", "`")
    print(text)
    replace_block(DOCS / "confounds.md", "real", text)


if __name__ == "__main__":
    if sys.argv[1] == "simulate":
        simulate(int(sys.argv[2]) if len(sys.argv) > 2 else 100)
    else:
        real(*map(Path, sys.argv[2:]))
