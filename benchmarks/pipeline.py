"""Our side of the scan rows. Prints JSON.

python benchmarks/pipeline.py warm|align HEAD
"""

import json
import sys
from pathlib import Path

from heads import fit_to_template
from timing import peak_mb, warm_seconds

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.imaging.mni.template import stored_map
from ad_viewer.imaging.prepare import prepare
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array
from ad_viewer.runtime.files import BUNDLED_MODEL


def warm(head: Path) -> dict[str, float]:
    analyzer = Analyzer(BUNDLED_MODEL)

    def analyse() -> None:
        result = analyzer.analyze(head)
        if result.status != "scored":
            raise SystemExit(result.reason)
        result.heatmap()

    return {"seconds": warm_seconds(analyse), "peak_mb": peak_mb()}


def align(head: Path) -> dict[str, float]:
    """From the file to a whole corrected brain in MNI space, which is what the peer delivers."""

    def aligned() -> Array:
        return prepare(read_scan(head)).sample(stored_map("t1").grid)

    return {"fit": fit_to_template(aligned()), "seconds": warm_seconds(aligned)}


if __name__ == "__main__":
    print(json.dumps({"warm": warm, "align": align}[sys.argv[1]](Path(sys.argv[2]))))
