"""How to start another copy of this app."""

import sys


def self_command() -> list[str]:
    """The command that takes `ad-viewer`'s arguments, whether frozen or run by Python."""
    if getattr(sys, "frozen", False):
        return [sys.executable]
    return [sys.executable, "-P", "-m", "ad_viewer"]  # -P: import nothing from the current folder
