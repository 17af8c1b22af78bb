"""Our side of the scan rows. Prints JSON.

python -m benchmarks.speed.pipeline HEAD
"""

import json
import sys
from pathlib import Path

from ad_viewer.analysis.analyzer import Analyzer
from ad_viewer.runtime.files import BUNDLED_MODEL
from benchmarks.timing import peak_mb, warm_seconds


def warm(head: Path) -> dict[str, float]:
    analyzer = Analyzer(BUNDLED_MODEL)

    def analyse() -> None:
        result = analyzer.analyze(head)
        if result.status != "scored":
            raise SystemExit(result.reason)
        result.heatmap()

    return {"seconds": warm_seconds(analyse), "peak_mb": peak_mb()}


if __name__ == "__main__":
    print(json.dumps(warm(Path(sys.argv[1]))))
