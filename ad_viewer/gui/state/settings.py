"""What the app remembers between runs."""

from platformdirs import user_config_path
from PySide6.QtCore import QSettings


def open_settings() -> QSettings:
    path = user_config_path("ad-viewer", appauthor=False) / "settings.ini"
    return QSettings(str(path), QSettings.Format.IniFormat)
