"""Two visits to their change, beside ANTsPy's SyN and its Jacobian."""

import json
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from ad_viewer.analysis.visits.comparing import compare_visits
from ad_viewer.analysis.visits.from_files import compare_files
from ad_viewer.imaging.readers import read_scan
from benchmarks.change import losses
from benchmarks.change.pairs import measured, rescans_of, second_labels
from benchmarks.speed.bench import OURS, Bench, both_precisions, output
from benchmarks.table import Row
from benchmarks.timing import warm_seconds

_CASES = {"stripped": "0117", "whole heads": "0019"}
_KEY, _NUMBER, _LOSS = "hippocampus_left", 10, 5
_AS_GOOD = 0.3  # points: one loss cannot tell two methods apart by less


def rows(bench: Bench) -> Iterator[Row]:
    for title, person in _CASES.items():
        yield _race(bench, title, person)


def _race(bench: Bench, title: str, person: str) -> Row:
    """ANTsPy is handed the hippocampus's outline, and we find our own."""
    first, second = rescans_of(bench.shared, person)
    labels = second_labels(bench.shared, person)
    later, _ = losses.changed(second.scan, labels, [_NUMBER], losses.radial, -_LOSS)
    outline = first.visit.anatomy.labels.on(first.scan.grid) == _NUMBER
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.nii") for name in ("earlier", "later", "outline")]
        images = (first.scan.volume, first.scan), (later.volume, later), (outline, first.scan)
        for path, (values, scan) in zip(files, images, strict=True):
            image = nib.Nifti1Image(values.astype(np.float32), scan.affine)
            image.set_qform(scan.affine, "scanner")
            nib.save(image, path)
        peer = output(bench.peers, "-m", "benchmarks.peers.change", *files)
        ours, plain = both_precisions(partial(output, *OURS, __name__, *files[:2]))
    errors = ours["percent"] + _LOSS, peer["percent"] + _LOSS
    note = "{:.1f} s if both are open; error {:+.1f} against {:+.1f} points"
    return Row(
        f"Two visits to their change, {title}", "s", ours["seconds"], peer["seconds"], ratio=15,
        as_good=abs(errors[0]) < abs(errors[1]) + _AS_GOOD,
        note=note.format(ours["open_seconds"], *errors), without_bf16=plain["seconds"],
    )  # fmt: skip


def from_files(files: list[str]) -> dict[str, float]:
    seconds = warm_seconds(partial(compare_files, files))
    compare = partial(compare_visits, *(measured(read_scan(file)) for file in files))
    percent = compare().volumes[_KEY].percent
    of_earlier = percent / (1 - percent / 200)
    return {"seconds": seconds, "open_seconds": warm_seconds(compare), "percent": of_earlier}


if __name__ == "__main__":
    print(json.dumps(from_files(sys.argv[1:])))
