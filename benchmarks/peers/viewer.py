"""napari's side of the window rows. Runs in the peers' environment, on a display; prints JSON.

python -m benchmarks.peers.viewer measure HEAD
"""

import json
import os
import subprocess
import sys

import napari
import nibabel as nib
import numpy as np
from qtpy.QtWidgets import QApplication

from benchmarks.timing import seconds, warm_seconds


def main(task: str, head: str) -> dict[str, float]:
    voxels = np.asarray(nib.load(head).dataobj).T
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.add_image(voxels)
    canvas, painted = viewer.window._qt_viewer.canvas, []
    canvas.events.draw.connect(lambda _: painted.append(True), position="last")

    def paint() -> None:
        painted.clear()
        canvas.native.update()
        while not painted:
            QApplication.processEvents()

    paint()
    if task == "launch":
        return {}
    heat = (voxels / voxels.max()).astype(np.float32)
    viewer.add_image(heat, colormap="inferno", opacity=0.5)
    paint()

    def step() -> None:
        viewer.dims.set_current_step(0, viewer.dims.current_step[0] + 1)
        paint()

    return {
        "next_slice_ms": 1000 * seconds(step, 40),
        "launch_s": warm_seconds(
            lambda: subprocess.run(
                [sys.executable, "-m", __spec__.name, "launch", head],
                check=True,
                capture_output=True,
            )
        ),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])), flush=True)
    os._exit(0)  # as our side does: closing is not timed
