"""The measured tables in docs/."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from ad_viewer.runtime.files import write_text

RESULTS = Path(__file__).parent / "speed/results.json"
DOCS = Path(__file__).parents[1] / "docs"


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: float
    peer: float | None = None
    ratio: float | None = None  # the least that peer / ours should be
    limit: float | None = None  # the most that ours should be
    as_good: bool = True  # whether our result matches the peer's in quality
    note: str = ""
    without_bf16: float | None = None  # ours again; None where no network runs

    def markdown(self) -> str:
        targets = [f"{self.ratio:g}x"] if self.ratio else []
        targets += [f"under {self._amount(self.limit)}"] if self.limit else []
        plain = "" if self.without_bf16 is None else self._outcome(self.without_bf16)
        peer = self._amount(self.peer) if self.peer else ""
        cells = [self.work, peer, ", ".join(targets), self._outcome(self.ours), plain, self.note]
        return f"| {' | '.join(cells)} |"

    def _outcome(self, ours: float) -> str:
        text = self._amount(ours) + (f", {self.peer / ours:.1f}x" if self.peer else "")
        slow = self.ratio and self.peer and self.peer / ours < self.ratio
        missed = slow or (self.limit and ours >= self.limit) or not self.as_good
        return f"**{text}, missed**" if missed else text

    def _amount(self, value: float) -> str:
        return (
            f"{value:.{'0f' if value >= 100 else '3g' if value >= 1 else '2g'}} {self.unit}".strip()
        )


def markdown(rows: list[Row]) -> str:
    head = ["| Work | Peer | Target | AD Viewer | Without bf16 | Note |", "|---" * 6 + "|"]
    return "\n".join([*head, *(row.markdown() for row in rows)])


def publish(name: str, rows: list[Row], machine: str, order: list[str]) -> None:
    """Replace one group's rows. Rows from another machine are dropped, so that none is mixed in."""
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    groups = saved["groups"] if saved.get("machine") == machine else {}
    groups[name] = [asdict(row) for row in rows]
    write_text(RESULTS, json.dumps({"machine": machine, "groups": groups}, indent=1) + "\n")
    table = markdown([Row(**row) for group in order for row in groups.get(group, [])])
    replace_block(DOCS / "performance.md", "table", f"{machine}\n\n{table}")


def replace_block(page: Path, name: str, text: str) -> None:
    """Put `text` between the page's `<!-- name -->` and `<!-- /name -->`."""
    before, _, after = re.split(f"<!-- /?{name} -->", page.read_text(encoding="utf-8"))
    write_text(page, f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}")
