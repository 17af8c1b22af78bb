"""What the speed rows share: the peers, the last release, the inputs, and running a script."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ad_viewer.runtime.precision import PRECISION_VARIABLE
from benchmarks.speed.heads import raw_head, template_file

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "33dcb10"
OURS = (sys.executable, "-m", "benchmarks.speed.tuned")  # then the script's module
DISPLAY = ("xvfb-run", "-a", "-s", "-screen 0 1366x768x24 -noreset")


def output(*command: object, version: Path = ROOT) -> Any:
    """The JSON that a script prints, with the AD Viewer in that folder."""
    environment = os.environ | {"PYTHONFAULTHANDLER": "1", "PYTHONPATH": f"{version}:{ROOT}"}
    run = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, cwd=version
    )
    if run.returncode:
        raise SystemExit(f"{run.args} failed:\n{run.stdout}{run.stderr}")
    return json.loads(run.stdout[run.stdout.index("{") :])


def both_precisions(measure: Callable[[], Any]) -> tuple[Any, Any]:
    """As this processor runs it, and then without bf16."""
    usual = measure()
    with patch.dict(os.environ, {PRECISION_VARIABLE: "fp32"}):
        return usual, measure()


@dataclass
class Bench:
    home: Path  # for the peers' environment and the inputs
    shared: Path
    oasis: Path | None

    @cached_property
    def peers(self) -> Path:
        """The Python of an environment that lies over ours, so that both sides share one torch."""
        folder = self.home / "peers"
        python = folder / "bin/python"
        if not python.exists():
            venv.create(folder, with_pip=True)
        (site,) = folder.glob("lib/python*/site-packages")
        ours = sysconfig.get_path("purelib")
        (site / "project.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
        subprocess.run(
            [python, "-m", "pip", "install", "-qr", ROOT / "benchmarks/peers/requirements.txt"],
            check=True,
        )
        return python

    @cached_property
    def release(self) -> Path:
        """Its source, laid out as in its wheel."""
        if not (folder := self.home / RELEASE).exists():
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
            with tarfile.open(fileobj=BytesIO(archive)) as files:
                files.extractall(folder, filter="data")
            (folder / "resources").rename(folder / "ad_viewer/resources")
            shutil.rmtree(folder / "benchmarks")  # ours do the timing
        return folder

    def head(self, mm: float = 1, visit: int = 0) -> Path:
        return raw_head(self.home, mm, visit)

    def real_heads(self) -> list[Path]:
        """As scanners gave them: two at 1.5 T and 1 mm, and one at 3 T and 2 mm."""
        names = ("score/OAS1_0179_MR1_raw1.nii.gz", "score/OAS1_0352_MR1_raw1.nii.gz")
        scans = self.shared / "scans"
        return [*(scans / name for name in names), min(scans.glob("ixi/*.nii.gz"))]

    def peer_pipeline(self, task: str, *heads: Path) -> list[str | Path]:
        return [
            self.peers,
            "-m",
            "benchmarks.peers.pipeline",
            task,
            template_file(self.home),
            *heads,
        ]
