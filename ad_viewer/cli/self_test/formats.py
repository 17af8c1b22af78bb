"""Write a piece of the sample scan in each format, and read it back."""

import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import SimpleITK as sitk
from PIL import Image

from ad_viewer.cli.self_test.checking import require
from ad_viewer.imaging.readers import read_scan
from ad_viewer.runtime.files import SAMPLE_SCAN

DICOM_ENCODINGS = {
    "plain": pydicom.uid.ImplicitVRLittleEndian,
    "RLE": pydicom.uid.RLELossless,
    "JPEG": pydicom.uid.JPEGLosslessSV1,
    "JPEG-LS": pydicom.uid.JPEGLSLossless,
    "JPEG2000": pydicom.uid.JPEG2000Lossless,
}


def check_formats(folder: Path) -> str:
    piece = np.array(read_scan(SAMPLE_SCAN).volume[40:104, 60:124, 80:81], np.uint8)
    files = []
    for name in ("a.nii", "a.nii.gz", "a.mgz", "a.hdr"):
        nib.save(nib.Nifti1Image(piece, np.eye(4)), folder / name)
        files.append(folder / name)
    for name in ("a.png", "a.jpg"):
        Image.fromarray(piece[:, ::-1, 0].T).save(folder / name, quality=100)
        files.append(folder / name)
    for name in ("a.nrrd", "a.mha"):
        sitk.WriteImage(sitk.GetImageFromArray(piece[::-1, ::-1].T), folder / name, True)
        files.append(folder / name)
    for encoding in DICOM_ENCODINGS:
        files.append(_write_dicom(piece, folder / encoding / f"{encoding}.dcm", encoding))
    for kind in ("zip", "gztar"):
        files.append(Path(shutil.make_archive(str(folder / "a"), kind, folder / "plain")))
    for file in files:
        error = np.abs(read_scan(file).volume.astype(int) - piece).max()
        require(error <= 3 * (file.suffix == ".jpg"), f"{file.name} was read with other values")
    return f"{len(files)} read back"


def _write_dicom(piece: np.ndarray, file: Path, encoding: str) -> Path:
    file.parent.mkdir()
    writer = sitk.ImageFileWriter()
    if encoding in ("JPEG", "JPEG2000"):
        writer.UseCompressionOn()
        writer.SetCompressor(encoding)
    writer.SetFileName(str(file))
    writer.Execute(sitk.GetImageFromArray(piece[::-1, ::-1].T.astype(np.uint16)))  # RAS to LPS
    data = pydicom.dcmread(file)
    if encoding in ("RLE", "JPEG-LS"):
        data.compress(DICOM_ENCODINGS[encoding])
        data.save_as(file)
    syntax = data.file_meta.TransferSyntaxUID
    require(syntax == DICOM_ENCODINGS[encoding], f"{encoding} was written as {syntax.name}")
    return file
