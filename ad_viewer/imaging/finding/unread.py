"""Words for the files that a search passed over."""

from collections import Counter
from pathlib import Path

from ad_viewer.imaging.formats.sources import PICTURE_SUFFIXES
from ad_viewer.imaging.formats.storage import ARCHIVE_SUFFIXES

# What may well hold scans comes first, and is always named.
MAY_HOLD_SCANS = {
    "PAR/REC": (".par", ".rec"),
    "MINC": (".mnc", ".mnc.gz", ".mnc2"),
    "AFNI": (".head", ".brik", ".brik.gz"),
    "MRtrix": (".mif", ".mif.gz", ".mih"),
    "ECAT": (".v",),
    "GIPL": (".gipl", ".gipl.gz"),
    "VTK": (".vtk", ".vti"),
    "NumPy": (".npy", ".npz"),
    "HDF5": (".h5", ".hdf5"),
    "MATLAB": (".mat",),
    "NIfTI packed other than by gzip": (".nii.bz2", ".nii.xz", ".nii.zst"),
    "TIFF": (".tif", ".tiff"),
    "BMP, GIF or WebP": (".bmp", ".gif", ".webp"),
    "PNG or JPEG inside an archive": PICTURE_SUFFIXES,
    "7z or RAR": (".7z", ".rar"),
    "ISO disc image": (".iso",),
    "nested or empty archive": ARCHIVE_SUFFIXES,
}
HOLD_NO_SCANS = {
    "JSON": (".json",),
    "table": (".csv", ".tsv", ".xlsx", ".xls"),
    "PDF": (".pdf",),
    "text": (".txt", ".md", ".log", ".xml", ".htm", ".html"),
}
OTHER = "other"  # an unknown ending is never quoted: it may be part of a name


def format_of(path: Path) -> str:
    name = path.name.lower()
    formats = MAY_HOLD_SCANS | HOLD_NO_SCANS
    return next((each for each, endings in formats.items() if name.endswith(endings)), OTHER)


def passed_over_sentence(counts: Counter[str]) -> str:
    if not (total := counts.total()):
        return ""
    ranked = sorted(
        +counts, key=lambda each: (each == OTHER, each in HOLD_NO_SCANS, -counts[each], each)
    )
    listed = "; ".join(f"{counts[each]:,} {each}" for each in ranked)
    return f"{total:,} {'file was' if total == 1 else 'files were'} passed over: {listed}."
