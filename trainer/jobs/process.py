"""The training process: started so that it outlives the window and yields to it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ad_viewer.runtime.launch import self_command

NICENESS = 15


def start(arguments: Sequence[str], log: Path) -> subprocess.Popen[bytes]:
    flags, group = 0, None
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        flags |= subprocess.BELOW_NORMAL_PRIORITY_CLASS
    else:
        # A group of its own escapes the terminal's Ctrl+C. A session of its own would also get an
        # equal share of the processor from Linux's autogroups, whatever its niceness.
        group = 0
    with log.open("ab") as output:
        child = subprocess.Popen(
            [*self_command(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYINSTALLER_RESET_ENVIRONMENT": "1"},
            creationflags=flags,
            process_group=group,
        )
    if sys.platform != "win32":
        with suppress(psutil.Error):  # it has already ended, or was nicer to begin with
            psutil.Process(child.pid).nice(NICENESS)
    return child


def find(pid: int, arguments: Sequence[str]) -> psutil.Process | None:
    """The process, if it still runs that command: its number may have passed to another."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.cmdline()[-len(arguments) :] == list(arguments):
            return process
    return None


def stop(process: psutil.Process) -> None:
    """End it and its workers at once. Checkpoints are atomic, so there is nothing to wait for."""
    family = [process]
    with suppress(psutil.Error):
        process.suspend()  # so that it starts no worker while they are being listed
        family += process.children(recursive=True)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
