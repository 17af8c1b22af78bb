"""What it costs to refuse small files that claim much: processor time and added memory.

    python -m benchmarks.speed.refusals FOLDER

The files are made in FOLDER, once. Each is read and put to the gate in a fresh process.
"""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from PIL import Image
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEGLSLossless

from ad_viewer.analysis.workup import work_up
from ad_viewer.imaging.readers import read_scan
from ad_viewer.imaging.scan import Array, UnreadableScanError
from benchmarks.timing import peak_mb
from tests.imaging.formats.hospital import images, write


def ball(side: int) -> Array:
    squares = np.linspace(-1, 1, side, dtype=np.float32) ** 2
    inside = squares[:, None, None] + squares[:, None] + squares < 0.8
    return inside * (100 + np.arange(side) % 50).astype(np.uint8)


def volume(make: Callable[[], Array], mm: float, path: Path) -> None:
    if path.suffix in (".nrrd", ".mha"):
        image = sitk.GetImageFromArray(make())
        image.SetSpacing([mm] * 3)
        sitk.WriteImage(image, path, True)
    else:
        kinds = {".mgz": nib.MGHImage, ".img": nib.AnalyzeImage}
        kinds.get(path.suffixes[-1 - (path.suffix == ".gz")], nib.Nifti1Image)(
            make(), np.diag([mm, mm, mm, 1])
        ).to_filename(path)


def zeros(*shape: int, kind: str = "u1", mm: float = 1) -> Callable[[Path], None]:
    return partial(volume, partial(np.zeros, shape, kind, "F"), mm)


def series(count: int, side: int, syntax: str, path: Path) -> None:
    for image in images(np.zeros((count, 1, 1)), PixelSpacing=[0.1, 0.1]):
        image.set_pixel_data(np.zeros((side, side), np.uint16), "MONOCHROME2", 16)
        if syntax == JPEGLSLossless:
            image.compress(syntax)
        image.file_meta.TransferSyntaxUID = syntax
        write([image], path)


def archive(count: int, size: int, path: Path) -> None:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for number in range(count):
                zipped.writestr(str(number), bytes(size))
        return
    with gzip.open(path, "wb", 6) as packed, tarfile.open(None, "w", packed) as tarred:
        for number in range(count):
            entry = tarfile.TarInfo(str(number))
            entry.size = size
            tarred.addfile(entry, io.BytesIO(bytes(size)))


FILES: dict[str, Callable[[Path], None]] = {
    **{
        f"{name}.{ending}": make
        for name, make in (
            ("ball-300-of-2.6mm", partial(volume, partial(ball, 300), 2.6)),
            ("zeros-1000", zeros(1000, 1000, 1000)),
        )
        for ending in ("nii.gz", "mgz", "img.gz", "nrrd", "mha")
    },
    "ball-160-of-2.6mm.nii.gz": partial(volume, partial(ball, 160), 2.6),
    "ball-512-of-0.8mm.nii.gz": partial(volume, partial(ball, 512), 0.8),
    "ball-512-of-0.7mm.nii.gz": partial(volume, partial(ball, 512), 0.7),
    "zeros-512-doubles.nii.gz": zeros(512, 512, 512, kind="f8"),
    "zeros-500-int16.nrrd": zeros(500, 500, 500, kind="i2"),
    "zeros-4d.nii.gz": zeros(100, 100, 100, 1000),
    "zeros-deflated-dicom": partial(series, 1, 16000, DeflatedExplicitVRLittleEndian),
    "zeros-jpeg-ls-dicom": partial(series, 50, 4000, JPEGLSLossless),
    "zeros-8000.png": lambda path: Image.new("P", (8000, 8000)).save(path),
    "zeros-4096.png": lambda path: Image.new("RGBA", (4096, 4096)).save(path),
    "zeros-2GB.zip": partial(archive, 20, 10**8),
    "zeros-2GB.tgz": partial(archive, 20, 10**8),
    "300000-files.zip": partial(archive, 300_000, 0),
}


def refuse(source: str) -> dict[str, object]:
    start, before = time.process_time(), peak_mb()
    try:
        reason = work_up(source, read_scan(source)).visit.refusal
    except UnreadableScanError as error:
        reason = str(error)
    return {"seconds": time.process_time() - start, "mb": peak_mb() - before, "reason": reason}


def main(folder: Path) -> None:
    for name, make in FILES.items():
        if not (path := folder / name).exists():
            folder.mkdir(parents=True, exist_ok=True)
            make(path)
        found = json.loads(
            subprocess.check_output([sys.executable, "-m", __spec__.name, "--one", path])
        )
        print(f"{name:26} {found['seconds']:4.1f} s {found['mb']:5} MB  {found['reason']}")


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        print(json.dumps(refuse(sys.argv[2])))
    else:
        main(Path(sys.argv[1]))
