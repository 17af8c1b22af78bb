"""What the app remembers between runs."""

from platformdirs import user_config_path
from PySide6.QtCore import QSettings

# Every key or group that holds a path to scans or results. "Forget" removes these.
PATH_KEYS = ("recent", "folders", "batch/folder", "batch/out", "batch/labels")


def open_settings() -> QSettings:
    path = user_config_path("ad-viewer", appauthor=False) / "settings.ini"
    return QSettings(str(path), QSettings.Format.IniFormat)
