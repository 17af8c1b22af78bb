"""`ad-viewer --self-test`: the sample scan through every part of this installation.

It reaches what is loaded by name, and so what a frozen build could lack. It needs no network.
"""

import os
import sys
import tempfile
import time
import traceback
from pathlib import Path


def self_test() -> int:
    with tempfile.TemporaryDirectory(prefix="ad-viewer-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        _leave_the_users_folders_alone(folder)
        from ad_viewer.cli.self_test import desktop, formats, hospital, reading
        from ad_viewer.gui.shell.app import make_app

        make_app()
        checks = {
            "File formats": formats.check_formats,
            "Dialogs": desktop.check_dialogs,
            "Window, two visits and their report": reading.check_two_visits,
            "Worklist": reading.check_worklist,
            "Batch, heatmap and report": desktop.check_batch,
            "Volumes and DICOM results": hospital.check_dicom_results,
            "Backbones": desktop.check_backbones,
            "Training": desktop.check_training,
        }
        failures = 0
        for title, check in checks.items():
            started = time.monotonic()
            try:
                outcome = f"ok: {check(Path(tempfile.mkdtemp(dir=folder)))}"
            except Exception as error:
                traceback.print_exc()
                outcome, failures = f"FAILED: {error}", failures + 1
            print(f"{title}: {outcome} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
    print("The self-test failed." if failures else "The self-test passed.")
    return int(failures > 0)


def _leave_the_users_folders_alone(scratch: Path) -> None:
    """Its settings, recent files, jobs and caches must not mix with the user's."""
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(scratch / kind.lower())
    os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(scratch)  # platformdirs, on Windows
    os.environ["HF_HUB_OFFLINE"] = "1"
