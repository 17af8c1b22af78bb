"""ANTsPy's side of the two visits' rows. Runs in the peers' environment and prints JSON.

python -m benchmarks.peers.change EARLIER LATER OUTLINE
"""

import json
import statistics
import sys
import tempfile

import ants
import numpy as np

from benchmarks.timing import warm_seconds


def percent(earlier: str, later: str, outline: str) -> float:
    """SyN as it comes: an affine and then a warp, whose determinants multiply."""
    fixed = ants.image_read(earlier)
    with tempfile.TemporaryDirectory() as folder:
        found = ants.registration(fixed, ants.image_read(later), "SyN", outprefix=f"{folder}/")
        warp, affine = found["fwdtransforms"]
        jacobian = ants.create_jacobian_determinant_image(fixed, warp).numpy()
        scale = np.linalg.det(ants.read_transform(affine).parameters[:9].reshape(3, 3))
    return float(100 * (scale * jacobian[ants.image_read(outline).numpy() > 0.5].mean() - 1))


if __name__ == "__main__":
    runs: list[float] = []
    seconds = warm_seconds(lambda: runs.append(percent(*sys.argv[1:])))
    print(json.dumps({"seconds": seconds, "percent": statistics.median(runs)}))
