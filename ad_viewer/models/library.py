"""The models on this computer: the bundled one, and a folder of trained and imported ones."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from platformdirs import user_data_path

from ad_viewer.models.manifest import (
    FINGERPRINTS,
    MANIFEST,
    MODEL_CARD,
    WEIGHTS,
    BundleError,
    Manifest,
    check_size,
    read_manifest,
    verify_bundle,
)
from ad_viewer.runtime.files import BUNDLED_MODEL, atomic_path

BUNDLE_FILES = (MANIFEST, WEIGHTS, FINGERPRINTS, MODEL_CARD)
_RUN = "run.txt"  # in the library only: the training folder that a model came from


@dataclass(frozen=True)
class Model:
    path: Path
    manifest: Manifest | None
    fault: str = ""  # why there is no manifest


def folder_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title))[:40] or "model"


def library_folder() -> Path:
    return user_data_path("ad-viewer", appauthor=False) / "models"


def list_models() -> list[Model]:
    models = []
    for path in [BUNDLED_MODEL, *sorted(library_folder().glob("[!.]*/"))]:
        try:
            models.append(Model(path, read_manifest(path)))
        except BundleError as error:
            models.append(Model(path, None, str(error)))
    return models


def add_model(source: Path) -> Path:
    """Copy in a bundle's folder, its manifest, a training folder or an exported zip file.

    The copy is verified before it is listed. Raises BundleError or OSError.
    """
    library_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=library_folder()) as scratch:
        copy = Path(scratch) / "model"
        copy.mkdir()
        origin = None
        if source.is_dir() or source.name == MANIFEST:
            origin = _copy_folder(source if source.is_dir() else source.parent, copy)
        else:
            _unpack(source, copy)
        manifest = verify_bundle(copy)
        if not (copy / MODEL_CARD).is_file():
            raise BundleError(f"The model is damaged: {MODEL_CARD} is missing.")
        target = library_folder() / f"{folder_name(manifest.name)}-{manifest.identity}"
        try:
            verify_bundle(target)
        except BundleError:  # it is new, or this mends a damaged copy
            shutil.rmtree(target, ignore_errors=True)
            copy.rename(target)
    if origin and (origin.parent / "predictions.csv").is_file():
        with atomic_path(target / _RUN) as note:
            note.write_bytes(os.fsencode(origin.parent.absolute()))
    return target


def run_of(model: Model, others: Iterable[Path] = ()) -> Path | None:
    """The training folder that made the model: the one it was added from, or one of `others`."""
    places = list(others)
    with suppress(OSError, ValueError):
        places.insert(0, Path(os.fsdecode((model.path / _RUN).read_bytes())))
    for place in places:
        with suppress(BundleError):  # the folder may be gone, or hold another run by now
            if (
                model.manifest
                and read_manifest(place / "model").identity == model.manifest.identity
            ):
                return place
    return None


def export_model(model: Path, target: Path) -> None:
    verify_bundle(model)
    with atomic_path(target) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name in BUNDLE_FILES:
            archive.write(model / name, name)


def remove_model(model: Path) -> None:
    if model.parent != library_folder():
        raise BundleError("Only a model that was added to the library can be removed.")
    shutil.rmtree(model)


def _copy_folder(folder: Path, copy: Path) -> Path:
    """Returns the bundle's own folder."""
    if (folder / "model" / MANIFEST).is_file():
        folder = folder / "model"
    read_manifest(folder)
    for name in BUNDLE_FILES:
        if (folder / name).is_file():
            shutil.copyfile(folder / name, copy / name)
    return folder


def _unpack(source: Path, copy: Path) -> None:
    """Only a bundle's own files come out, under their own names, whatever the archive holds."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = {PurePosixPath(info.filename).name: info for info in archive.infolist()}
            wanted = {name: members[name] for name in BUNDLE_FILES if name in members}
            if MANIFEST not in wanted:
                raise BundleError(f"{source.name} is not a model: it holds no {MANIFEST}.")
            for name, info in wanted.items():
                check_size(name, info.file_size)
            for name, info in wanted.items():
                with archive.open(info) as packed, (copy / name).open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BundleError(f"{source.name} is damaged, or not a zip file: {error}.") from error
