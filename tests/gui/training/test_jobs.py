import json
import os
from pathlib import Path

import psutil
import pytest

from ad_viewer.models.library import list_models
from ad_viewer.runtime.files import BUNDLED_MODEL
from tests.gui.driving import PATIENCE, click
from tests.gui.training.steps import answer_next_question, words
from trainer.events import EVENTS
from trainer.jobs import process
from trainer.jobs.record import Job, jobs_folder, load_jobs
from trainer.jobs.status import Status, explain


@pytest.fixture
def submit(cohort, tmp_path):
    def add(centre, name, *more):
        out = tmp_path / name
        changes = ("data.label_column=Stage", "folds=2", "training.head_epochs=2")
        arguments = [
            *("--train", "--data", cohort, "--labels", cohort / "people.csv", "--out", out),
            *("--from", BUNDLED_MODEL, "--recipe", "quick"),
            *(word for change in changes for word in ("--set", change)),
            *more,
        ]
        job_id = centre.queue.add(name, list(map(str, arguments)), out)
        centre.show_jobs()
        centre.jobs.choose(job_id)
        return centre.jobs

    return add


def wait_for_work(qtbot, jobs):
    qtbot.waitUntil(lambda: "Preparing" in jobs.view.stage.text(), timeout=PATIENCE)
    return psutil.Process(jobs.job.pid)


def is_alive(member):
    try:
        return member.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_cancel_leaves_no_process_and_lets_the_next_job_start(qtbot, window, submit):
    centre = window.training
    jobs = submit(centre, "first", "--jobs", "2")
    first = jobs.job.id
    submit(centre, "second")
    assert [job.state for job in load_jobs()] == ["running", "queued"]
    jobs.choose(first)
    trainer = wait_for_work(qtbot, jobs)
    qtbot.waitUntil(lambda: len(trainer.children()) >= 2, timeout=PATIENCE)
    family = [trainer, *trainer.children(recursive=True)]
    if os.name == "posix":
        assert all(member.nice() >= process.NICENESS for member in family)

    click(jobs.cancel)
    qtbot.waitUntil(lambda: not any(map(is_alive, family)))
    assert [job.state for job in load_jobs()] == ["cancelled", "running"]
    second = psutil.Process(centre.queue.running.pid)
    click(jobs.resume)
    assert jobs.job.state == "queued"

    answer_next_question(window, "Stop training")
    assert window.close()
    qtbot.waitUntil(lambda: not is_alive(second))
    assert [job.state for job in load_jobs()] == ["cancelled", "cancelled"]


def test_a_killed_job_explains_itself_and_resumes_past_the_window(
    qtbot, asked, make_window, submit
):
    window = make_window()
    jobs = submit(window.training, "killed")
    wait_for_work(qtbot, jobs).kill()
    qtbot.waitUntil(jobs.resume.isVisible, timeout=PATIENCE)
    assert "out of memory" in words(jobs.view)

    click(jobs.resume)
    trainer = psutil.Process(jobs.job.pid)
    answer_next_question(window, "Cancel")
    assert not window.close()
    answer_next_question(window, "Keep training")
    assert window.close()
    assert is_alive(trainer)

    reopened = make_window()
    qtbot.waitUntil(lambda: "training" in vars(reopened), timeout=PATIENCE)
    centre = reopened.training
    assert centre.queue.running.pid == trainer.pid
    qtbot.waitUntil(lambda: centre.badge.text() == "Training finished", timeout=3 * PATIENCE)
    click(centre.badge)
    assert centre.jobs.use.isVisible()
    assert "than chance" in words(centre.jobs.view.results)
    qtbot.waitUntil(lambda: len(list_models()) == 2, timeout=PATIENCE)

    out = Path(centre.jobs.job.out)
    click(centre.jobs.forget)
    assert not load_jobs() and (out / "model").is_dir()


def test_a_job_that_its_data_stop_lists_the_problems(qtbot, window, submit):
    jobs = submit(window.training, "small", "--set", "folds=7")
    qtbot.waitUntil(jobs.resume.isVisible, timeout=PATIENCE)
    assert "too few for 7 folds" in words(jobs.view.problems)


def test_a_strangers_process_under_a_jobs_old_number_is_left_alone(window, tmp_path):
    Job("1", "old", ["--train"], str(tmp_path), pid=os.getpid()).enter("running")
    (jobs_folder() / "2.json").write_text("{damaged")
    assert [job.state for job in window.training.queue.jobs] == ["failed"]


@pytest.mark.parametrize(
    ("reason", "log", "exit_status", "rebooted", "said"),
    [
        ("Training failed: MemoryError: ", "", 1, False, "ran out of memory"),
        ("CUDA out of memory. Tried to allocate", "", 1, False, "ran out of memory"),
        ("", "ad-viewer: [Errno 28] No space left on device", 1, False, "disk is full"),
        ("Cannot get the backbone vgg16: offline", "", 1, False, "could not be downloaded"),
        ("", "Training", None, True, "restarted"),
        ("", "ad-viewer: /x holds another run", 1, False, "holds another run"),
        ("", "Training", -11, False, "crashed"),
    ],
)
def test_failures_in_plain_words(reason, log, exit_status, rebooted, said):
    assert said in explain(reason, log, exit_status, rebooted)


def test_time_left_ignores_the_work_that_a_resume_skips(tmp_path):
    marks = [(0, 0.0), (1, 0.5), *((1 + 10 * step, 0.5 + 0.01 * step) for step in range(1, 11))]
    events = [
        {"kind": "progress", "time": at, "stage": "Training", "done": 1, "total": 9, "fraction": f}
        for at, f in marks
    ]
    (tmp_path / EVENTS).write_text("".join(f"{json.dumps(event)}\n" for event in events))
    status = Status(tmp_path)
    status.update()
    assert status.stage == "Training (1 of 9)"
    assert status.seconds_left(now=101) == pytest.approx(400)
