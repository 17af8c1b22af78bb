"""Time the PDF against the one page of release 0.1.0, each in a process of its own.

    python benchmarks/report.py [SCAN] [--repeats 9]

Both analyse the scan, and then write its report again and again. The first report includes the
import of its libraries. The full one adds a reading in three scripts, a change and key images.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from io import BytesIO
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "33dcb10"


def full_reading(result: Any, scan: Any) -> dict[str, Any]:
    from PIL import Image

    from ad_viewer.analysis.change import Change, VolumeChange
    from ad_viewer.analysis.findings import SCALES, Findings, KeyImage
    from ad_viewer.analysis.sections import Space, auto_window, to_grey

    space = Space.acquired(scan)
    grey = to_grey(space.section("coronal", space.count("coronal") // 2), auto_window(scan))
    Image.fromarray(grey).resize((900, 800)).convert("RGB").save(png := BytesIO(), "PNG")
    images = (KeyImage(png.getvalue(), "Coronal", "coronal", (0, 0, 0)),) * 3
    impression = "Medial temporal atrophy, worse on the left. No mass. 海马萎缩。 ضمور الحصين"
    volumes = {
        each.key: VolumeChange(each.key, each.title, each.side, -3, 2, -1.4)
        for each in result.standings
        if each.unit == "mL" and each.atrophy_is
    }
    return {
        "findings": Findings(dict.fromkeys(SCALES, 1), impression, (), images),
        "change": Change(result.visit, result.visit, "compared", years=2, volumes=volumes),
    }


def measure(scan_path: str, repeats: int, kind: str) -> dict[str, list[float]]:
    """Through the calls that both versions document."""
    import ad_viewer
    from ad_viewer.imaging.readers import read_scan

    result, scan = ad_viewer.analyze(scan_path, age=75), read_scan(scan_path)
    extras = full_reading(result, scan) if kind == "full" else {}
    times: dict[str, list[float]] = {"wall": [], "cpu": []}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(1 + repeats):
            wall, cpu = time.perf_counter(), time.process_time()
            from ad_viewer.analysis.report import write_report

            write_report(result, scan, Path(folder, "report.pdf"), **extras)
            times["wall"].append(time.perf_counter() - wall)
            times["cpu"].append(time.process_time() - cpu)
    return times


def unpack_release(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    (folder / "resources").rename(folder / "ad_viewer/resources")  # as in its wheel
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", nargs="?", default=str(ROOT / "resources/sample.nii.gz"))
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(options.scan, options.repeats, options.child)))
        return
    print("| Report | First | Later, median | First, CPU | Later, CPU |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, source, kind in (
            (f"{RELEASE}, one page", unpack_release(Path(folder)), "plain"),
            ("Both pages", ROOT, "plain"),
            ("Both pages, full", ROOT, "full"),
        ):
            command = [sys.executable, __file__, options.scan, f"--repeats={options.repeats}"]
            printed = subprocess.check_output(
                [*command, f"--child={kind}"], env=os.environ | {"PYTHONPATH": str(source)}
            )
            clocks = json.loads(printed.splitlines()[-1]).values()
            cells = (f"{x:.2f} s" for t in clocks for x in (t[0], statistics.median(t[1:])))
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
