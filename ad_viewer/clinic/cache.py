"""Where fetched series are kept: a folder that only the user can read."""

import hashlib
import shutil
from pathlib import Path

from platformdirs import user_cache_path

from ad_viewer.imaging.formats.sources import split_source


def cache_folder() -> Path:
    return user_cache_path("ad-viewer", appauthor=False) / "archive"


def is_fetched(source: str) -> bool:
    return Path(source).absolute().is_relative_to(cache_folder())


def private_place(*names: str) -> Path:
    """A path in the cache. The names are hashed: an archive's words never steer a path."""
    root = cache_folder()
    root.mkdir(0o700, parents=True, exist_ok=True)
    root.chmod(0o700)
    return root.joinpath(*(hashlib.sha256(ascii(x).encode()).hexdigest()[:16] for x in names))


def forget_fetched() -> None:
    """Remove all that was fetched. Raises OSError if any of it stays."""
    if cache_folder().exists():
        shutil.rmtree(cache_folder())


def forget_series(source: str) -> None:
    """Remove one fetched series. Any other source is left alone. Raises OSError."""
    folder = split_source(source)[0].resolve()
    folder = folder.parent if folder.is_file() else folder
    if cache_folder().resolve() in folder.parents and folder.is_dir():
        shutil.rmtree(folder)


def needs_fetching(source: str) -> bool:
    """Whether it came from an archive, and the cache has been cleared since."""
    return is_fetched(source) and not split_source(source)[0].exists()
