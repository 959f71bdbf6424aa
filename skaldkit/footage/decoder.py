"""Decoding in a process of its own, so that a file that hangs or crashes it costs that file alone."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from skaldkit.errors import FootageError, SkaldError
from skaldkit.footage.takes import Part, load_detector, read_parts
from skaldkit.media.photo import open_footage
from skaldkit.media.video import VideoInfo

DEADLINE_S = 60.0  # without a frame
START_DEADLINE_S = 900.0  # for loading, and perhaps downloading, a detector

Message = VideoInfo | Part | float  # a float is the time that decoding has reached, and the last is the end

_idle: list[Decoder] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def decode(path: Path, detector: str, side: int) -> Generator[Message]:
    """A video's description, then its parts, with reports of progress in between."""
    decoder = _take()
    try:
        yield from decoder.run(path, detector, side)
    finally:
        if decoder.ready:
            _idle.append(decoder)
        else:
            decoder.stop()


class Decoder:
    """A process that decodes one file after another, until its parent ends."""

    def __init__(self) -> None:
        settings = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        # Or else glibc returns each large array to the system, and a third of detecting goes to getting it back.
        settings |= {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        self.ready = True
        self._messages: queue.Queue[Any] = queue.Queue(maxsize=32)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def run(self, path: Path, detector: str, side: int) -> Iterator[Message]:
        assert self.process.stdin is not None
        self.ready, deadline_s = False, START_DEADLINE_S
        with suppress(OSError):  # if it has died, the reader says so
            pickle.dump((path, detector, side), self.process.stdin)
            self.process.stdin.flush()
        while True:
            try:
                message = self._messages.get(timeout=deadline_s)
            except queue.Empty:
                raise FootageError(
                    f"{path} hung the decoder for {deadline_s:g} s. Convert or repair it."
                ) from None
            if isinstance(message, EOFError):
                raise FootageError(f"{path} crashed the decoder. Convert or repair it.")
            self.ready = message is None or isinstance(message, SkaldError)
            if isinstance(message, SkaldError):
                raise message
            if message is None:
                return
            deadline_s = DEADLINE_S
            yield message

    def stop(self) -> None:
        self.process.kill()
        while self._reader.is_alive():
            with suppress(queue.Empty):
                self._messages.get(timeout=0.05)
        with suppress(OSError):
            self.process.communicate()

    def _read(self) -> None:
        assert self.process.stdout is not None
        with suppress(EOFError, pickle.UnpicklingError, OSError):
            while True:
                self._messages.put(pickle.load(self.process.stdout))
        self._messages.put(EOFError())


def serve() -> None:
    """The decoding process. It talks to its parent alone, over its standard input and output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what an interrupt means
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print must not reach the pipe
    reported = reached_s = 0.0

    def send(message: object) -> None:
        pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
        pipe.flush()

    def on_time(time_s: float) -> None:
        nonlocal reported, reached_s
        reached_s = time_s
        if time.monotonic() - reported > 0.25:
            reported = time.monotonic()
            send(time_s)

    while True:
        path, detector, side = pickle.load(sys.stdin.buffer)
        try:
            load_detector(detector)
            send(0.0)
            with open_footage(path, 2 * side) as video:
                send(video.info)
                for part in read_parts(video, detector, side, on_time):
                    send(part)
            send(reached_s)
            send(None)
        except SkaldError as error:
            send(error)
        except Exception as error:
            send(FootageError(f"Cannot decode {path}: {error!r}."))


def _take() -> Decoder:
    with suppress(IndexError):
        while (decoder := _idle.pop()).process.poll() is not None:
            decoder.stop()
        return decoder
    return Decoder()
