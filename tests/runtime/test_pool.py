import os
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from ad_viewer.runtime.pool import TaskFailure, open_pool, usable_cores
from tests.processes import has_ended, wait_until
from tests.runtime.pool_tasks import about_worker, misbehave, sign_in_and_hang


def test_one_job_without_a_time_limit_runs_in_this_process():
    with open_pool() as pool:
        assert next(pool.run(about_worker, [0]))[1][0] == os.getpid()
        assert list(pool.run(misbehave, ["raise"])) == [(0, TaskFailure("ValueError: bad item"))]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_item_costs_only_itself(jobs):
    items = ["a", "crash", "b", "raise", "unpicklable", "c"]
    with open_pool(jobs) as pool:
        outcomes = dict(pool.run(misbehave, items, timeout=60))
    assert [outcomes[index] for index in (0, 2, 5)] == ["a", "b", "c"]
    assert "crashed" in outcomes[1].reason
    assert "bad item" in outcomes[3].reason
    assert isinstance(outcomes[4], TaskFailure)


def test_a_hang_is_stopped_and_the_pool_goes_on():
    with open_pool() as pool:
        assert "took over 0.5 s" in next(pool.run(misbehave, ["hang"], timeout=0.5))[1].reason
        assert list(pool.run(misbehave, ["a"], timeout=60)) == [(0, "a")]


def test_workers_stay_warm_share_the_cores_and_end_with_the_pool(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with open_pool(1000) as pool:
        workers = {outcome for _, outcome in pool.run(about_worker, range(50))}
    assert sum(int(threads) for _, threads in workers) <= usable_cores()
    assert not any(psutil.pid_exists(pid) for pid, _ in workers)


def test_items_are_taken_only_as_slots_come_free():
    items = iter(range(1000))
    with open_pool(2) as pool:
        next(pool.run(misbehave, items))
    assert next(items) <= 2


def test_cancelling_ends_a_call_under_way(tmp_path):
    cancelled = threading.Event()
    watcher = threading.Thread(
        target=lambda: (wait_until(lambda: any(tmp_path.iterdir())), cancelled.set())
    )
    watcher.start()
    with open_pool() as pool:
        assert not list(pool.run(sign_in_and_hang, [tmp_path] * 3, 600, cancelled))
    watcher.join()
    [worker] = tmp_path.iterdir()
    assert has_ended(int(worker.name))


def test_a_busy_worker_does_not_outlive_a_killed_parent(tmp_path):
    script = (
        "import sys\n"
        "from ad_viewer.runtime.pool import open_pool\n"
        "from tests.runtime.pool_tasks import sign_in_and_hang\n"
        "with open_pool() as pool: list(pool.run(sign_in_and_hang, sys.argv[1:], 600))"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], cwd=root) as parent:
        try:
            worker = int(wait_until(lambda: next(tmp_path.iterdir(), None)).name)
        finally:
            parent.kill()
    assert wait_until(lambda: has_ended(worker))
