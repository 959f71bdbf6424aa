"""Indexing when processes hang, crash or are killed, the disk fills, and on a cluster."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from videos import drifting, stills, write_video

import skaldkit as sk
from skaldkit.errors import LibraryError
from skaldkit.footage import decoder, indexing


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for name in stills():
        write_video(folder / f"{name}.mp4", drifting(name, 8), rate=4)
    return folder


@pytest.fixture(scope="module")
def serial(footage, tmp_path_factory):
    library = sk.Library(tmp_path_factory.mktemp("serial") / "library")
    library.add(footage, progress=False)
    return library


def assert_same(library, serial):
    pd.testing.assert_frame_equal(library.shots, serial.shots, atol=0.02)
    assert (library.embeddings * serial.embeddings).sum(axis=1) == pytest.approx(1, abs=1e-3)
    assert library.thumbnails(library.shots.index) == serial.thumbnails(serial.shots.index)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(("fault", "reason"), [(signal.SIGSEGV, "crashed"), (signal.SIGSTOP, "hung")])
def test_a_file_that_crashes_or_hangs_the_decoder_costs_that_file_alone(
    tmp_path, footage, monkeypatch, fault, reason
):
    run, bad = decoder.Decoder.run, sk.sample.footage / "meadow.mp4"

    def run_with_fault(self, path, *settings):
        for message in run(self, path, *settings):
            if path == bad:
                self.process.send_signal(fault)
            yield message

    monkeypatch.setattr(decoder.Decoder, "run", run_with_fault)
    monkeypatch.setattr(decoder, "DEADLINE_S", 4)
    report = sk.Library(tmp_path / "library").add(
        [bad, footage / "rocket.mp4", footage / "towers.mp4"], progress=False
    )
    assert len(report.added) == 2
    assert list(report.skipped) == [bad]
    assert reason in report.skipped[bad]


def test_a_killed_run_keeps_whole_videos_and_the_next_carries_on(tmp_path, footage, serial):
    reader = sk.Library(tmp_path / "library")
    command = [
        sys.executable,
        "-m",
        "skaldkit",
        "index",
        footage,
        sk.sample.footage,
        "--library",
        reader.path,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(reader) > 0)
        children = psutil.Process(process.pid).children()
        process.kill()
    assert len(reader.embeddings) == len(reader.thumbnails(reader.shots.index)) > 0
    assert reader.add(footage, progress=False).unchanged
    assert reader.select(folder=footage).index.tolist() == serial.shots.index.tolist()
    wait_until(lambda: all(not child.is_running() or child.status() == "zombie" for child in children))


def test_an_interrupt_keeps_what_was_finished(tmp_path, footage, serial, monkeypatch):
    library = sk.Library(tmp_path / "library")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(indexing.tqdm, "update", lambda *_: len(library) and signal.raise_signal(signal.SIGINT))
        library.add(footage, progress=False)
    assert 0 < len(library) < len(serial)
    library.add(footage, progress=False)
    assert_same(library, serial)


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, footage, serial, monkeypatch):
    library, connect = sk.Library(tmp_path / "library"), sqlite3.connect

    def nearly_full(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 20")
        return database

    with monkeypatch.context() as patch, pytest.raises(LibraryError, match="disk is full"):
        patch.setattr(sqlite3, "connect", nearly_full)
        library.add(footage, progress=False)
    assert 0 < len(library) == len(library.thumbnails(library.shots.index)) < len(serial)
    library.add(footage, progress=False)
    assert_same(library, serial)


def test_two_writers_make_one_sound_library(tmp_path, footage, serial):
    together = threading.Barrier(2)

    def write(_):
        together.wait()
        return sk.Library(tmp_path / "library").add(footage, progress=False).skipped

    with ThreadPoolExecutor(2) as writers:
        assert list(writers.map(write, range(2))) == [{}, {}]
    assert_same(sk.Library(tmp_path / "library"), serial)


def test_many_readers_leave_memory_flat(sample_library):
    def read(times):
        for _ in range(times):
            sample_library.frames(sample_library.shots.index[3])
        return psutil.Process().memory_info().rss

    warm = read(20)
    assert read(100) - warm < 30e6


def test_a_cluster_makes_the_same_library_even_if_a_worker_is_killed(tmp_path, footage, serial):
    library = sk.Library(tmp_path / "library")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**options, silence_logs=50) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as caller,
    ):
        pids = client.run(os.getpid)
        adding = caller.submit(library.add, footage, executor=client, progress=False)

        def busy():
            return [
                worker
                for worker, keys in client.processing().items()
                if any("index_file" in key for key in keys)
            ]

        wait_until(busy)
        os.kill(pids[busy()[0]], signal.SIGKILL)
        assert (len(adding.result().added), adding.result().skipped) == (6, {})
    assert_same(library, serial)
