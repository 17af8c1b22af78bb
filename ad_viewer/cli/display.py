"""Why no window can open, in words: Qt itself would abort the process."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path

# The Debian and Ubuntu packages of the libraries that a desktop most often lacks.
PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def display_problem() -> str | None:
    if sys.platform != "linux":
        return None
    platform = os.environ.get("QT_QPA_PLATFORM")
    wayland = os.environ.get("WAYLAND_DISPLAY")
    if not (platform or wayland or os.environ.get("DISPLAY")):
        return "there is no display. Without one, use --analyze, --train or --evaluate."
    uses_x11 = platform == "xcb" or not (platform or wayland)
    package = find_spec("PySide6")
    if not (package and package.origin):
        return "PySide6 is not installed."
    qt = Path(package.origin).parent / "Qt"
    return missing_library(
        qt / ("plugins/platforms/libqxcb.so" if uses_x11 else "lib/libQt6Gui.so.6")
    )


def missing_library(library: Path) -> str | None:
    """Load a library that Qt is about to load anyway, and name what it lacks."""
    if not library.exists():  # a distribution's own Qt, which brings what it needs
        return None
    try:
        ctypes.CDLL(str(library))
    except OSError as raised:
        error = raised.__cause__ or raised  # PyInstaller wraps it in words of its own
        package = PACKAGES.get(Path(str(error).partition(":")[0]).name)
        remedy = f" On Debian or Ubuntu: sudo apt install {package}" if package else ""
        return f"the window needs a system library that cannot be loaded ({error}).{remedy}"
    return None
