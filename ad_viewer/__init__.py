"""AD Viewer: browse a brain MRI and explain what a CNN ensemble sees in it. Research use only."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ad_viewer.analysis.result import Result

__version__ = "0.1.0"
__all__ = ["analyze"]


def analyze(
    scan: str | Path,
    model: str | Path | None = None,
    *,
    slices: str | None = None,
    fusion: str | None = None,
    age: float | None = None,
    sex: str | None = None,
) -> "Result":
    """Score one scan. A bad scan does not raise: see the result's `status` and `reason`.

    The options are those of `ad-viewer --analyze`. The model stays loaded between calls.
    """
    from ad_viewer.analysis.analyzer import warm_analyzer
    from ad_viewer.analysis.batch.options import sex_code
    from ad_viewer.models.manifest import read_manifest
    from ad_viewer.runtime.files import BUNDLED_MODEL

    sex = sex_code(sex) if sex else None
    bundle = Path(model or BUNDLED_MODEL).absolute()
    analyzer = warm_analyzer(bundle, read_manifest(bundle).identity)
    analyzer.wait_until_loaded()  # importing from two threads is not safe in a caller's process
    return analyzer.analyze(str(scan), slices, fusion, age, sex=sex)
