"""A real Dask scheduler and two workers, each a process of its own, on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client

from ad_viewer.runtime import pool as pools
from ad_viewer.runtime.pool import PoolError, open_pool
from ad_viewer.runtime.spreadsheet import write_csv
from tests.commands import command, read_rows, run
from tests.processes import has_ended, wait_until
from tests.runtime.pool_tasks import misbehave, sign_in_and_hang

LOCAL_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def dask(*arguments):
    with subprocess.Popen([sys.executable, "-m", "dask", *arguments, *LOCAL_ONLY]) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask("scheduler", "--port", "0", "--scheduler-file", file))
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        workers = [stack.enter_context(dask("worker", address, *options)) for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def run_and_kill_a_busy_worker(cluster, *arguments):
    with subprocess.Popen(command(*arguments, "--scheduler", cluster.address)) as running:
        [child] = wait_until(psutil.Process(cluster.workers[0].pid).children)
        cluster.workers[0].kill()
        assert running.wait(600) == 0
    assert has_ended(child.pid)
    assert not psutil.Process(cluster.workers[1].pid).children()


def assert_same_table(found, expected, tolerance):
    assert len(found) == len(expected) > 0
    for row, other in zip(found, expected, strict=True):
        assert row.keys() == other.keys()
        for name in ("scan", "status", "subject", "fold"):
            assert row.get(name) == other.get(name)
        for name in (name for name in row if name.startswith("p_")):
            assert float(row[name]) == pytest.approx(float(other[name]), abs=tolerance)


@pytest.fixture
def equal_threads(monkeypatch):
    """The alignment's sums round differently on another number of threads, cluster or not."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.usefixtures("equal_threads")
def test_a_batch_matches_the_local_one_though_a_worker_is_killed(cluster, scans, tmp_path):
    arguments = ("--analyze", *sorted(scans.glob("ixi/*.gz"))[:4], "--slices", "entropy:2")
    run_and_kill_a_busy_worker(cluster, *arguments, "--out", tmp_path / "dask")
    run(*arguments, "--out", tmp_path / "local", "--jobs", 2, check=True)
    assert_same_table(*(read_rows(tmp_path / f"{x}/results.csv") for x in ("dask", "local")), 1e-6)


def test_a_quick_training_matches_the_local_one_though_a_worker_is_killed(cluster, oasis, tmp_path):
    rows = read_rows(oasis / "labels.csv")
    chosen = [[row for row in rows if row["label"] == label][:6] for label in ("CN", "AD")]
    write_csv(tmp_path / "labels.csv", ["scan", "label", "subject"], [*chosen[0], *chosen[1]])
    arguments = (
        *("--train", "--data", oasis, "--labels", tmp_path / "labels.csv", "--recipe", "quick"),
        *("--set", 'members=[{backbones=["mobilenetv2_100"], stride=8, pretrained=false}]'),
        *("--set", "folds=3"),
    )
    run_and_kill_a_busy_worker(cluster, *arguments, "--out", tmp_path / "dask")
    run(*arguments, "--out", tmp_path / "local", check=True)
    tables = (read_rows(tmp_path / f"{x}/predictions.csv") for x in ("dask", "local"))
    assert_same_table(*tables, 1e-3)


def test_bad_items_spare_the_workers_and_a_lost_scheduler_is_an_error(cluster, tmp_path):
    with open_pool(scheduler=cluster.address) as pool:
        outcomes = dict(pool.run(misbehave, ["crash", "a", "raise"]))
        assert "crashed" in outcomes[0].reason
        assert outcomes[1] == "a"
        assert "took over" in next(pool.run(misbehave, ["hang"], timeout=0.5))[1].reason
        assert [worker.poll() for worker in cluster.workers] == [None, None]

        def items():
            yield tmp_path
            cluster.scheduler.kill()

        with pytest.raises(PoolError, match="Lost the Dask scheduler"):
            list(pool.run(sign_in_and_hang, items()))


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(PoolError, match=address), open_pool(scheduler=address):
            pass
