"""Measure AD Viewer beside its peers, and write the table in docs/performance.md.

    python -m benchmarks.speed [GROUP...] [--oasis DIR] [--home DIR] [--dry]

Linux only. Run it on a quiet machine.
"""

import argparse
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs

from ad_viewer.runtime.launch import self_command
from ad_viewer.runtime.pool import usable_cores
from benchmarks.speed import change
from benchmarks.speed.bench import DISPLAY, OURS, ROOT, Bench, both_precisions, output
from benchmarks.table import Row, markdown, publish
from benchmarks.timing import warm_seconds

SIZES = (2, 1, 0.5)
FRAME_MS = 1000 / 60


def paired(
    work: str, unit: str, runs: tuple[Any, Any], pick: Callable[[Any], float], **rest: Any
) -> Row:
    """A row from the two runs of `both_precisions`."""
    return Row(work, unit, pick(runs[0]), without_bf16=pick(runs[1]), **rest)


def slowest(layouts: dict[str, dict[str, float]]) -> float:
    return max(times["median"] for times in layouts.values())


def warm(bench: Bench) -> Iterator[Row]:
    peer = output(*bench.peer_pipeline("warm", *map(bench.head, SIZES)))
    for mm in SIZES:
        script = *OURS, "benchmarks.speed.pipeline", bench.head(mm)
        runs = both_precisions(partial(output, *script))
        yield paired(
            f"Raw {mm:g} mm head to probabilities, heatmaps and volumes, warm", "s", runs,
            lambda run: run["seconds"], peer=peer[bench.head(mm).name],
            ratio=5.5 if mm == 1 else None, note=f"peak {runs[0]['peak_mb']} MB",
        )  # fmt: skip


def real(bench: Bench) -> Iterator[Row]:
    heads = bench.real_heads()
    peer = output(*bench.peer_pipeline("warm", *heads))
    for head, title in zip(heads, ("atrophic 1 mm", "second 1 mm", "2 mm, 3 T"), strict=True):
        runs = both_precisions(partial(output, *OURS, "benchmarks.speed.pipeline", head))
        yield paired(
            f"The same for a real head: {title}", "s", runs, lambda run: run["seconds"],
            peer=peer[head.name], ratio=5.5 if "1 mm" in title else None,
        )  # fmt: skip


def cold(bench: Bench) -> Iterator[Row]:
    run = partial(subprocess.run, check=True, capture_output=True)

    def analyse() -> None:
        with tempfile.TemporaryDirectory() as out:  # a fresh one, or the run would be resumed
            run([*self_command(), "--analyze", bench.head(), "--heatmaps", "--out", out])

    runs = both_precisions(partial(warm_seconds, analyse))
    peer = warm_seconds(partial(run, bench.peer_pipeline("cold", bench.head())))
    yield paired("The 1 mm head, from a cold command line", "s", runs, float, peer=peer, ratio=3)


def answer(bench: Bench) -> Iterator[Row]:
    script = partial(
        output, *DISPLAY, sys.executable, "-m", "benchmarks.speed.first_answer", bench.head()
    )
    # In turns, since the difference is smaller than a machine's drift. The first round warms.
    rounds = [(*both_precisions(script), script(version=bench.release)) for _ in range(4)][1:]
    *runs, before = (
        {key: statistics.median(run[key] for run in side) for key in side[0]}
        for side in zip(*rounds, strict=True)
    )
    for key, when in (("warm", "in an open window"), ("cold", "from the launch")):
        work = f"Probabilities on screen, {when}"
        yield paired(work, "s", runs, lambda run, key=key: run[key], peer=before[key], ratio=1)


def two_visits(bench: Bench) -> Iterator[Row]:
    yield from change.rows(bench)


def compare(bench: Bench) -> Iterator[Row]:
    command = [*self_command(), "--compare", bench.head(1, 1), bench.head(1, 2), "--json"]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    runs = both_precisions(partial(warm_seconds, run))
    yield paired("Two 1 mm visits to their change, from a cold command line", "s", runs, float)


def discs(bench: Bench) -> Iterator[Row]:
    found = output(*OURS, "benchmarks.speed.dicom", bench.home / "dicom", "--json")
    yield from (Row(**row) for row in found.values())


def report(bench: Bench) -> Iterator[Row]:
    script = sys.executable, "-m", "benchmarks.speed.report", bench.head()
    before, ours = output(*script, "plain", version=bench.release), output(*script, "full")
    note = f"the first: {ours['first']:.2f} s against {before['first']:.2f} s"
    yield Row("The PDF, both pages", "s", ours["later"], before["later"], ratio=1, note=note)


def reading(bench: Bench) -> Iterator[Row]:
    heads = [bench.head(1, visit) for visit in range(1, 7)]
    runs = both_precisions(partial(output, *DISPLAY, *OURS, "benchmarks.speed.reading", *heads))
    for work, unit, pick, limit in (
        (
            "From choosing an earlier scan to the change on screen",
            "s",
            lambda x: x["to_change_s"],
            None,
        ),
        (
            "Next patient, on screen with the result",
            "ms",
            lambda x: x["next_patient_ms"]["median"],
            300,
        ),
        (
            "Scrolling two linked visits with outlines",
            "ms",
            lambda x: slowest(x["next_slice_ms"]),
            FRAME_MS,
        ),
        ("Peak memory with two visits: window", "MB", lambda x: x["peak_mb"]["window"], 500),
        ("Peak memory with two visits: worker", "MB", lambda x: x["peak_mb"]["worker"], 1500),
    ):
        yield paired(work, unit, runs, pick, limit=limit)


def worklist(bench: Bench) -> Iterator[Row]:
    stalls = output(*DISPLAY, *OURS, "benchmarks.speed.worklist")
    worst = max(stalls, key=stalls.get)
    note = worst.removesuffix("_ms").replace("_", " ")
    yield Row("Worklist of 10,000 visits: longest stall", "ms", stalls[worst], limit=100, note=note)


def window(bench: Bench) -> Iterator[Row]:
    ours = output(*DISPLAY, *OURS, "benchmarks.speed.window", bench.head(), "--scans", 5)
    napari = output(*DISPLAY, bench.peers, "-m", "benchmarks.peers.viewer", "measure", bench.head())
    launch = ours["launch_to_first_image_s"]
    yield Row("Launch to first image", "s", launch, napari["launch_s"], ratio=2)
    one_plane = ours["next_slice_ms"]["single_acquired"]["median"]
    yield Row(
        "Next slice, overlay on, one plane", "ms", one_plane, napari["next_slice_ms"], ratio=3
    )
    for label, figures in (("1", ours), ("0.5", ours["half_millimetre"])):
        work = f"Next slice in the slowest layout, {label} mm"
        yield Row(work, "ms", slowest(figures["next_slice_ms"]), limit=FRAME_MS)
    yield Row("Changing slices, class, member or rule", "ms", slowest(ours["switch_ms"]), limit=50)
    for label, key in (("1", "first_scan"), ("0.5", "half_millimetre")):
        stall = ours[key]["longest_stall_ms"]
        yield Row(f"Longest stall while a {label} mm scan loads", "ms", stall, limit=100)


def batch(bench: Bench) -> Iterator[Row]:
    cohorts = {
        "6 heads at 1 mm": sorted(bench.shared.glob("scans/score/OAS1_*_raw[12].nii.gz")),
        "40 heads at 2 mm": sorted(bench.shared.glob("anatomy/ixi/*[0-9].nii.gz"))[:40],
    }
    for title, scans in cohorts.items():
        runs = both_precisions(partial(output, *DISPLAY, *OURS, "benchmarks.speed.batch", *scans))
        for way in ("command line", "dialog"):
            note = f"peak {runs[0][way]['peak_mb']} MB in all"
            work = f"Batch of {title}, a scan: {way}"
            yield paired(work, "s", runs, lambda run, way=way: run[way]["seconds"], note=note)
    stall = max(run["stalls_ms"] for run in runs)
    yield Row("Longest stall of the batch dialog, 10,000 rows", "ms", stall, limit=100)


def training(bench: Bench) -> Iterator[Row]:
    for count in (20, 400):
        script = partial(output, *OURS, "benchmarks.speed.training", bench.oasis, count)
        runs, peer = both_precisions(partial(script, "ours")), script("peer")
        yield paired(
            f"Two-phase training, {peer['scans']} scans", "s", runs, lambda run: run["seconds"],
            peer=peer["seconds"], ratio=3,
            as_good=count < 100 or min(run["auc"] for run in runs) > peer["auc"] - 0.02,
            note=f"AUC {runs[0]['auc']:.2f} against {peer['auc']:.2f}",
        )  # fmt: skip


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    group.__name__: group
    for group in (
        *(warm, real, cold, answer, two_visits, compare, discs, report, reading, worklist),
        *(window, batch, training),
    )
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
    bench = Bench(arguments.home, ROOT.parent / "shared", arguments.oasis)
    for name in names:
        start = time.perf_counter()
        rows = list(GROUPS[name](bench))
        print(f"{name}, in {time.perf_counter() - start:.0f} s\n\n{markdown(rows)}\n", flush=True)
        if not arguments.dry:
            publish(name, rows, machine(), list(GROUPS))


if __name__ == "__main__":
    main()
