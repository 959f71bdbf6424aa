"""A cluster that cannot do the work ends in a message, not in a traceback or a wait without end."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

import dask
import pytest
from distributed import Client, LocalCluster

import skaldkit as sk
from skaldkit import experiments
from skaldkit.errors import ClusterError
from skaldkit.workers import on_every_core

ROCKET = sk.sample.footage / "launch.mp4"


@contextmanager
def cluster_of(workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=workers, **options) as cluster,
        Client(cluster.scheduler_address, timeout=2) as client,
    ):
        yield cluster, client


class Fatal:
    """Ends the process that unpickles it."""

    def __call__(self, sequences):
        return sequences.sum(dim=(1, 2))

    def __reduce__(self):
        return os._exit, (1,)


@pytest.fixture(scope="module")
def tasks():
    return experiments.make_tasks(experiments.simulated(12, 20), "own", 2)


def test_a_cluster_with_no_workers(tmp_path, tasks, monkeypatch):
    monkeypatch.setenv("SKALDKIT_WORKER_WAIT_S", "0.5")
    with cluster_of(0) as (_, client):
        with pytest.raises(ClusterError, match=r"no worker.*dask worker"):
            sk.Library(tmp_path / "library").add(ROCKET, executor=client, progress=False)
        with pytest.raises(ClusterError, match="no worker"):
            experiments.sweep(tasks, executor=client, cache=tmp_path)


def test_a_scheduler_that_closes(tmp_path):
    with cluster_of(0) as (cluster, client), pytest.raises(ClusterError, match="scheduler closed"):
        threading.Timer(1, cluster.close).start()
        sk.Library(tmp_path / "library").add(ROCKET, executor=client, progress=False)


def test_a_file_that_kills_every_worker_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr("skaldkit.footage.indexing.index_file", lambda *_: os._exit(1))
    with cluster_of(1) as (_, client):
        report = sk.Library(tmp_path / "library").add(ROCKET, executor=client, progress=False)
    assert "workers kept dying" in report.skipped[ROCKET]


def test_a_process_pool_whose_worker_dies(tasks):
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        pytest.raises(ClusterError, match="worker died"),
    ):
        experiments.sweep(tasks, Fatal(), executor=pool)


def test_a_failure_on_one_core_drops_the_work_that_waits():
    begun, count = [], 50 * os.cpu_count()

    def work(span):
        begun.append(span)
        time.sleep(0.01)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        on_every_core(work, count, 1)
    on_every_core(len, 2, 1)  # which waits behind any that were left
    assert len(begun) < count / 2


def test_a_thread_that_is_at_work_when_the_main_one_ends_goes_on():
    program = """
import threading, time
from skaldkit.workers import aside, on_every_core

def work():
    with aside() as start:
        start(started.set)()
        for _ in range(5):
            start(time.sleep, 0.05)
            print(sum(on_every_core(sum, 4, 1)), start(abs, -1)())

started = threading.Event()
threading.Thread(target=work).start()
started.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == 5 * "6 1\n"


def test_work_that_is_shared_among_cores_goes_on_in_a_thread_that_outlives_the_main_one(tmp_path):
    program = """
import sys, threading, skaldkit as sk
from skaldkit.footage.encoder import load_encoder
from skaldkit.render.preview import preview

def late():
    threading.main_thread().join()
    print(len(load_encoder().embed_texts(["a dog", "a cat"])), len(detect(sys.argv[1])), preview(edit)[4:8])

detect, edit = sk.detect_shots, sk.Edit.from_cuts([(sys.argv[1], 0, 0.5)])
threading.Thread(target=late).start()
"""
    settings = os.environ | {"SKALDKIT_CACHE": str(tmp_path)}
    said = subprocess.check_output([sys.executable, "-c", program, ROCKET], env=settings, text=True)
    assert said == f"2 {len(sk.detect_shots(ROCKET))} b'ftyp'\n"
