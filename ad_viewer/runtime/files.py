"""Where the app's own files are, and how to write one without ever leaving half of it."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

RESOURCES = Path(str(files("ad_viewer.resources")))
BUNDLED_MODEL = RESOURCES / "model"
SEGMENTER = RESOURCES / "segmenter"
SAMPLE_SCAN = RESOURCES / "sample.nii.gz"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it replaces `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.part{''.join(path.suffixes[-2:])}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder; it replaces `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch, old = (path.with_name(f".{uuid.uuid4().hex[:12]}.part.d") for _ in range(2))
    scratch.mkdir()
    try:
        yield scratch
        for file in scratch.iterdir():
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        if path.is_dir():
            path.rename(old)
        scratch.rename(path)
    finally:
        for leftover in (scratch, old):
            shutil.rmtree(leftover, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
