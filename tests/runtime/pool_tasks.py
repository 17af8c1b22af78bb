"""What the tests give to a pool: its workers import functions by name."""

import os
import signal
import time
from pathlib import Path


def misbehave(how):
    print("noise on standard output", flush=True)
    if how == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "hang":
        time.sleep(600)
    if how == "raise":
        raise ValueError("bad item")
    if how == "unpicklable":
        return lambda: None
    return how


def about_worker(_):
    return os.getpid(), os.environ.get("OMP_NUM_THREADS")


def sign_in_and_hang(folder):
    Path(folder, str(os.getpid())).touch()
    time.sleep(600)


def analyze_or_misbehave(task):
    misbehave(Path(task.source).stem)
    from ad_viewer.analysis.batch.task import analyze_task

    return analyze_task(task)
