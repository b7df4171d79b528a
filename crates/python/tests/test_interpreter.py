"""Threads, signals and forks."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import OBJECT

import hsaco


@pytest.fixture
def no_switching() -> Iterator[None]:
    """Another thread runs only when this one gives up the GIL of its own accord."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("no_switching")
def test_another_thread_runs_during_work_and_its_ctrl_c_ends_that() -> None:
    errors: list[hsaco.Error] = []
    # Many seconds of work, and a fault that shows whether it came to its end.
    file = hsaco.open([*[Path(OBJECT).read_bytes()] * 20_000, b"no code"], jobs=1, on_error=errors.append)
    # A background job starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    started = threading.Lock()
    started.acquire()

    def interrupt() -> None:
        with started:
            os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        started.release()
        file.check()
    thread.join()
    assert errors == []
    assert hsaco.open(OBJECT).check() == []


def test_a_forked_process_can_demangle() -> None:
    # Names are remembered behind a lock, which a fork copies.
    name = "_Z1fI" + "1aI" * 8 + "i" + "E" * 8 + "Evv"
    assert hsaco.demangle(name).startswith("void f<a<a<")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(hsaco.demangle, [name]).get(timeout=120) == hsaco.demangle(name)
