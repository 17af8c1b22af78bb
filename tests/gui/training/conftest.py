import csv
import shutil

import pytest

from trainer.jobs import process
from trainer.jobs.record import load_jobs


@pytest.fixture(scope="session")
def cohort(oasis, tmp_path_factory):
    """Twelve real people whom the bundled model never saw: the oldest and the youngest of them."""
    folder = tmp_path_factory.mktemp("cohort é")
    with (oasis / "labels.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if r["cohort"] == "younger" and "MR1" in r["scan"]]
    rows.sort(key=lambda row: int(row["age"]))
    lines = ["File;Stage;Site"]
    for stage, chosen in (("young", rows[:6]), ("fifties", rows[-6:])):
        for row in chosen:
            shutil.copy(oasis / row["scan"], folder)
            lines.append(f"{row['scan']};{stage};A")
    (folder / "people.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(autouse=True)
def no_job_survives(nothing_left_running):
    """Also after a failed test. Tests of cancelling look for themselves, before this."""
    yield
    for job in load_jobs():
        if job.pid and (alive := process.find(job.pid, job.arguments)):
            process.stop(alive)
        job.record.unlink()
