"""Times the PDF, in whichever version PYTHONPATH names. Prints JSON.

    python -m benchmarks.speed.report SCAN plain|full

The first report includes the import of its libraries. A full one adds a reading in three scripts,
a change and key images.
"""

import json
import sys
import tempfile
from io import BytesIO
from pathlib import Path
from typing import Any

from benchmarks.timing import seconds


def full_reading(result: Any, scan: Any) -> dict[str, Any]:
    from PIL import Image

    from ad_viewer.analysis.drawing.sections import Space, auto_window, to_grey
    from ad_viewer.analysis.findings import SCALES, Findings, KeyImage
    from ad_viewer.analysis.visits.change import Change, VolumeChange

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


def measure(scan_path: str, kind: str) -> dict[str, float]:
    """Through the calls that both versions document."""
    import ad_viewer
    from ad_viewer.imaging.readers import read_scan

    result, scan = ad_viewer.analyze(scan_path, age=75), read_scan(scan_path)
    extras = full_reading(result, scan) if kind == "full" else {}

    def write() -> None:
        from ad_viewer.analysis.report import write_report

        write_report(result, scan, Path(folder, "report.pdf"), **extras)

    with tempfile.TemporaryDirectory() as folder:
        return {"first": seconds(write), "later": seconds(write, 5)}


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
