"""The user's choice to keep off the graphics card. Any process can read it, without Qt or torch."""

import os
from pathlib import Path

from platformdirs import user_config_path

from ad_viewer.runtime.files import write_text

DEVICE_VARIABLE = "AD_VIEWER_DEVICE"  # "cpu" or "auto"; it overrides the stored choice


def _stored_choice() -> Path:
    return user_config_path("ad-viewer", appauthor=False) / "cpu-only"


def cpu_forced() -> bool:
    if choice := os.environ.get(DEVICE_VARIABLE, "").strip():
        return choice.lower() == "cpu"
    return _stored_choice().exists()


def set_cpu_forced(forced: bool) -> None:
    """For every run that starts from now on."""
    if forced:
        write_text(_stored_choice(), "While this file exists, AD Viewer uses no graphics card.\n")
    else:
        _stored_choice().unlink(missing_ok=True)
