"""Two visits to their change, beside ANTsPy's SyN and its Jacobian."""

import tempfile
from functools import partial
from pathlib import Path

import change_losses as losses
import nibabel as nib
import numpy as np
import platformdirs
from bench import HERE, Bench, output
from change_pairs import measured, rescans_of, second_labels
from timing import warm_seconds

from ad_viewer.analysis.comparing import compare_visits
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.pool import usable_cores
from trainer.bundle.model_card import table

_CASES = {"Stripped, 1 mm": "0117", "Whole head, 1 x 1 x 1.25 mm": "0019"}
_KEY, _NUMBER, _LOSS = "hippocampus_left", 10, 5


def speed(shared: Path, peers: Path | None) -> str:
    peers = peers or Bench(platformdirs.user_cache_path("ad-viewer-benchmarks"), None).peers
    header = ["Pair", "ANTsPy", "From the files", "From two open visits", "Error: ANTsPy; ours"]
    rows = [[title, *_race(shared, person, peers)] for title, person in _CASES.items()]
    return f"The median of three warm runs, on {usable_cores()} cores:\n\n{table(header, rows)}"


def _race(shared: Path, person: str, peers: Path) -> list[str]:
    """ANTsPy is handed the hippocampus's outline, and we find our own."""
    first, second = rescans_of(shared, person)
    labels = second_labels(shared, person)
    later, _ = losses.changed(second.scan, labels, [_NUMBER], losses.radial, -_LOSS)
    outline = first.visit.anatomy.labels.on(first.scan.grid) == _NUMBER
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.nii") for name in ("earlier", "later", "outline")]
        images = (first.scan.volume, first.scan), (later.volume, later), (outline, first.scan)
        for path, (values, scan) in zip(files, images, strict=True):
            image = nib.Nifti1Image(values.astype(np.float32), scan.affine)
            image.set_qform(scan.affine, "scanner")
            nib.save(image, path)
        peer = output(peers, HERE / "change_peer.py", *files)
        whole = warm_seconds(lambda: compare_visits(*(measured(read_scan(f)) for f in files[:2])))
    compare = partial(compare_visits, first, measured(later))
    percent = compare().volumes[_KEY].percent
    errors = peer["percent"] + _LOSS, percent / (1 - percent / 200) + _LOSS
    return [
        f"{peer['seconds']:.0f} s",
        *(
            f"{each:.1f} s, {peer['seconds'] / each:.0f}x"
            for each in (whole, warm_seconds(compare))
        ),
        "{:+.1f}; {:+.1f} points".format(*errors),
    ]
