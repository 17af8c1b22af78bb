"""Measure AD Viewer beside its peers, and write the table in docs/performance.md.

    python benchmarks/run.py [GROUP...] [--oasis DIR] [--home DIR] [--dry]

Linux only. Run it on a quiet machine.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
from heads import raw_head, template_file
from table import Row, markdown, publish
from timing import process_seconds

from ad_viewer.runtime.launch import self_command
from ad_viewer.runtime.pool import usable_cores

HERE = Path(__file__).parent
DISPLAY = ("xvfb-run", "-a", "-s", "-screen 0 1366x768x24 -noreset")
SIZES = (2, 1, 0.5)


def output(*command: object) -> Any:
    """The JSON that a script prints."""
    environment = os.environ | {"PYTHONFAULTHANDLER": "1"}  # so that a crash says where
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if run.returncode:
        raise SystemExit(f"{run.args} failed:\n{run.stdout}{run.stderr}")
    return json.loads(run.stdout[run.stdout.index("{") :])


@dataclass
class Bench:
    home: Path  # for the peers' environment and the inputs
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
        subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "peers.txt"], check=True)
        return python

    def head(self, mm: float = 1) -> Path:
        return raw_head(self.home, mm)

    def peer_pipeline(self, task: str, *heads: Path) -> list[str | Path]:
        return [self.peers, HERE / "peer_pipeline.py", task, template_file(self.home), *heads]


def warm(bench: Bench) -> Iterator[Row]:
    peer = output(*bench.peer_pipeline("warm", *map(bench.head, SIZES)))
    for mm in SIZES:
        ours = output(sys.executable, HERE / "pipeline.py", "warm", bench.head(mm))
        yield Row(
            f"Raw {mm:g} mm head to result, heatmaps and volumes, warm", "s", ours["seconds"],
            peer[bench.head(mm).name], ratio=5, note=f"peak {ours['peak_mb']} MB",
        )  # fmt: skip


def cold(bench: Bench) -> Iterator[Row]:
    def analyse() -> float:
        with tempfile.TemporaryDirectory() as out:  # a fresh one, or the run would be resumed
            options = ("--analyze", bench.head(), "--heatmaps", "--out", out)
            return process_seconds(*self_command(), *options)

    ours = sorted(analyse() for _ in range(3))[1]
    peer = process_seconds(*bench.peer_pipeline("cold", bench.head()))
    yield Row("Raw 1 mm head, from a cold command line", "s", ours, peer, ratio=2.5)


def alignment(bench: Bench) -> Iterator[Row]:
    ours = output(sys.executable, HERE / "pipeline.py", "align", bench.head())
    peer = output(*bench.peer_pipeline("align", bench.head()))
    yield Row(
        "Alignment and bias correction, 1 mm", "s", ours["seconds"], peer["seconds"], ratio=40,
        as_good=round(ours["fit"], 2) >= round(peer["fit"], 2),
        note=f"fit {ours['fit']:.3f} against {peer['fit']:.3f}",
    )  # fmt: skip


def ensemble(bench: Bench) -> Iterator[Row]:
    found = output(bench.peers, HERE / "networks.py", bench.head())
    for count, times in found["seconds"].items():
        work = f"Ensemble with Grad-CAM, {count} slice{'s' * (count != '1')}"
        if "bf16" in times:
            yield Row(f"{work}, bf16", "s", times["bf16"], times["eager"], ratio=4)
        yield Row(f"{work}, fp32", "s", times["fp32"], times["eager"], ratio=2.5)
        default = times.get("bf16", times["fp32"])
        yield Row(f"{work}, against ONNX Runtime", "s", default, times["onnx"], ratio=1)
    yield Row("Largest change of a probability by bf16", "", found["difference"], limit=0.01)


def training(bench: Bench) -> Iterator[Row]:
    for count in (20, 400):
        found = output(sys.executable, HERE / "training.py", bench.oasis, count)
        ours, peer = found["ours"], found["peer"]
        yield Row(
            f"Two-phase training, {found['scans']} scans", "s", ours["seconds"], peer["seconds"],
            ratio=3, as_good=count < 100 or ours["auc"] > peer["auc"] - 0.02,
            note=f"AUC {ours['auc']:.2f} against {peer['auc']:.2f}",
        )  # fmt: skip


def window(bench: Bench) -> Iterator[Row]:
    ours = output(*DISPLAY, sys.executable, HERE / "window.py", bench.head(), "--scans", 5)
    napari = output(*DISPLAY, bench.peers, HERE / "peer_viewer.py", "measure", bench.head())
    launch = ours["launch_to_first_image_s"]
    yield Row("Launch to first image", "s", launch, napari["launch_s"], ratio=2)
    one_plane = ours["next_slice_ms"]["single_acquired"]["median"]
    yield Row(
        "Next slice, overlay on, one plane", "ms", one_plane, napari["next_slice_ms"], ratio=3
    )
    for label, figures in (("1", ours), ("0.5", ours["half_millimetre"])):
        slowest = max(layout["median"] for layout in figures["next_slice_ms"].values())
        yield Row(f"Next slice in the slowest layout, {label} mm", "ms", slowest, limit=1000 / 60)
    for name, times in ours["switch_ms"].items():
        note = f"worst {times['worst']:.0f} ms"
        yield Row(f"Changing the {name}", "ms", times["median"], limit=50, note=note)
    for label, key in (("1", "first_scan"), ("0.5", "half_millimetre")):
        stall = ours[key]["longest_stall_ms"]
        yield Row(f"Longest stall while a {label} mm scan loads", "ms", stall, limit=100)
    yield Row("Opening a 1 mm head to its result, warm", "s", ours["warm_scan"]["to_result_s"])
    for process, limit in (("window", 400), ("worker", 1500)):
        yield Row(
            f"Peak memory of the {process}, 1 mm", "MB", ours["peak_mb"][process], limit=limit
        )


def batch(bench: Bench) -> Iterator[Row]:
    found = output(sys.executable, HERE / "batch.py", "--counts", 20, 400)
    for count in (20, 400):
        figures = found[f"{count}_scans"]
        note = f"peak {figures['peak_mb']} MB in all"
        yield Row(
            f"Batch of {count} heads at 2 mm, a scan", "s", figures["seconds_a_scan"], note=note
        )
    stall = max(found["10000_rows_ms"].values())
    yield Row("Longest stall of the batch dialog, 10,000 rows", "ms", stall, limit=100)


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    group.__name__: group for group in (warm, cold, alignment, ensemble, training, window, batch)
}


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", cpu)
    return (
        f"{usable_cores()} cores of an {name[1] if name else platform.machine()} "
        f"{'with' if 'avx512_bf16' in cpu else 'without'} bf16, Python "
        f"{platform.python_version()}, torch {version('torch')}, no graphics card in use."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--oasis", type=Path, help="the OASIS-1 volumes, for training")
    home = platformdirs.user_cache_path("ad-viewer-benchmarks")
    parser.add_argument("--home", type=Path, default=home, help="for the peers and the inputs")
    parser.add_argument("--dry", action="store_true", help="print, and leave the docs alone")
    arguments = parser.parse_args()
    names = arguments.groups or list(GROUPS)
    if unknown := set(names) - GROUPS.keys():
        parser.error(f"no group is named {', '.join(unknown)}")
    if "training" in names and not arguments.oasis:
        parser.error("the training group needs --oasis")
    arguments.home.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.home, arguments.oasis)
    for name in names:
        start = time.perf_counter()
        rows = list(GROUPS[name](bench))
        print(f"{name}, in {time.perf_counter() - start:.0f} s\n\n{markdown(rows)}\n", flush=True)
        if not arguments.dry:
            publish(name, rows, machine(), list(GROUPS))


if __name__ == "__main__":
    main()
