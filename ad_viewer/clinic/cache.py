"""Where fetched series are kept: a folder that only the user can read."""

import hashlib
import shutil
from pathlib import Path

from platformdirs import user_cache_path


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
