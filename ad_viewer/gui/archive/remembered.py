"""The archive that the user has set up."""

from pathlib import Path

from ad_viewer.clinic.archive import Archive
from ad_viewer.gui.state.settings import open_settings


def remembered_archive() -> Archive | None:
    settings = open_settings()
    settings.beginGroup("archive")

    def text(key: str) -> str:
        return str(settings.value(key, "", str))

    try:
        return Archive(
            text("title"),
            text("host"),
            int(text("port")),
            text("own_title"),
            text("tls") != "False",
            Path(text("authority")) if text("authority") else None,
            Path(text("certificate")) if text("certificate") else None,
            float(text("timeout")),
        )
    except ValueError:
        return None


def remember_archive(archive: Archive) -> None:
    settings = open_settings()
    for key, value in vars(archive).items():
        settings.setValue(f"archive/{key}", "" if value is None else str(value))
