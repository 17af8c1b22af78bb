"""The log of unexpected errors. It tells where in the code they arose, and nothing about whom.

An exception's message is left out, since it may quote a path or a header with a patient's name.
"""

import platform
import traceback
from datetime import datetime
from pathlib import Path

from platformdirs import user_log_path

from ad_viewer import __version__

MAX_LOG_BYTES = 1_000_000


def log_file() -> Path:
    return user_log_path("ad-viewer", appauthor=False) / "errors.log"


def describe_crash(error: BaseException) -> str:
    lines = [
        f"{datetime.now():%Y-%m-%d %H:%M:%S} AD Viewer {__version__}, "
        f"Python {platform.python_version()}, {platform.platform()}"
    ]
    link: traceback.TracebackException | None = traceback.TracebackException.from_exception(error)
    cause: BaseException | None = error
    while link and cause:
        lines.append(f"{'caused by ' * (cause is not error)}{type(cause).__qualname__}")
        for frame in link.stack:
            place = "/".join(Path(frame.filename).parts[-3:])
            lines.append(f"  {place}:{frame.lineno} in {frame.name}")
        link, cause = link.__cause__ or link.__context__, cause.__cause__ or cause.__context__
    return "\n".join(lines) + "\n\n"


def log_crash(error: BaseException) -> str:
    """Append to the log, and return a sentence that says where it is."""
    file = log_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists() and file.stat().st_size > MAX_LOG_BYTES:
            file.replace(file.with_suffix(".old.log"))
        with file.open("a", encoding="utf-8") as log:
            log.write(describe_crash(error))
    except OSError as failure:
        return f"The log {file} cannot be written: {failure.strerror}."
    return f"The log is {file}. It holds no patient details."
