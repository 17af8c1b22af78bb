"""Clears the paths that are remembered on disk."""

from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog

from ad_viewer.gui.state.settings import PATH_KEYS, open_settings


def forget_paths() -> None:
    """Raises OSError if a settings file cannot be rewritten."""
    # Qt also holds the last folder in memory, and any dialog writes it out as it is destroyed.
    QFileDialog().setDirectory(str(Path.home()))
    qt = QSettings(QSettings.Scope.UserScope, "QtProject")
    for settings, keys in (
        (open_settings(), PATH_KEYS),
        (qt, ("FileDialog/history", "FileDialog/lastVisited")),
    ):
        for key in keys:
            settings.remove(key)
        settings.sync()
        if settings.status() == QSettings.Status.AccessError:
            raise OSError(f"{settings.fileName()} cannot be written")
