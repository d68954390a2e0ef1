"""Threads do each unit once, never hang a process or its children, and leave torch's results alone."""

import functools
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import impl
from impl.backends.cpu.codegen import atomics
from impl.backends.cpu.codegen.pointers import pointer
from impl.backends.cpu.parallel import parallel_for, thread_count
from impl.backends.cpu.parallel.tasks import allocate, compile_task, free, run_task
from tests.support.processes import run_code

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and GNU OpenMP")


@functools.cache
def counting_task():
    def count(start, stop, arguments):
        counts, scratch_bytes = pointer(arguments, np.int64)[0], pointer(arguments, np.int64)[1]
        allocation, _ = allocate(scratch_bytes)
        if not allocation:
            return
        for unit in range(start, stop):
            atomics.fetch_add(counts + 8 * unit, 1)
        free(allocation)

    return compile_task(count)


def is_done_once(units, grain, for_tensor=False, scratch_bytes=8):
    counts = np.zeros(units + 1, np.int64)
    run_task(counting_task(), (counts.ctypes.data, scratch_bytes), units, grain, for_tensor)
    return (counts[:-1] == 1).all() and counts[-1] == 0


@pytest.fixture(params=[1, 2, 7])
def threads(request, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(request.param), raising=False)
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)


@pytest.mark.parametrize("for_tensor", [False, True])
@pytest.mark.parametrize(("units", "grain"), [(0, 1), (1, 1), (2, 1), (13, 2), (1000, 999), (20_003, 7)])
def test_each_unit_is_done_once(threads, units, grain, for_tensor):
    assert is_done_once(units, grain, for_tensor)


def test_callers_contend_for_the_threads(threads):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: is_done_once(20_000, 100, for_tensor=True), range(100)))


@pytest.mark.parametrize("for_tensor", [False, True])
def test_a_task_without_memory_raises(for_tensor):
    with pytest.raises(MemoryError):
        is_done_once(1000, 1, for_tensor, scratch_bytes=2**62)
    assert is_done_once(1000, 1, for_tensor)


def test_a_workers_error_reaches_the_caller():
    caller, began = threading.get_ident(), threading.Event()

    def work(start, stop):
        if threading.get_ident() == caller:
            began.wait()
        else:
            began.set()
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        parallel_for(work, 1000, 1, threads=2)


def test_an_interrupt_leaves_no_thread_working():
    caller, began, working = threading.get_ident(), threading.Event(), set()

    def work(start, stop):
        if threading.get_ident() == caller:
            began.wait()
            raise KeyboardInterrupt
        working.add(start)
        began.set()
        time.sleep(0.1)
        working.remove(start)

    with pytest.raises(KeyboardInterrupt):
        parallel_for(work, 1000, 1, threads=2)
    assert not working


@on_linux
@pytest.mark.parametrize("for_tensor", [False, True])
def test_a_signal_gets_through_a_long_task(for_tensor):
    def interrupt(*_):
        raise KeyboardInterrupt

    counts = np.zeros(1 << 23, np.int64)
    assert is_done_once(100, 1, for_tensor)
    before = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_task(counting_task(), (counts.ctypes.data, 8), len(counts), 256, for_tensor)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert not counts[-1]


def test_threads_follow_torch(threads):
    torch.set_num_threads(1)
    assert thread_count() == 1


@on_linux
def test_threads_follow_the_affinity_and_omp_num_threads():
    code = """
        import os
        from impl.backends.cpu.parallel import thread_count
        limited = thread_count()
        del os.environ["OMP_NUM_THREADS"]
        free = thread_count()
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(limited, free, thread_count())
    """
    assert run_code(code, OMP_NUM_THREADS="1").split() == ["1", str(len(os.sched_getaffinity(0))), "1"]


FORK = """
    import os, signal, torch
    torch.set_num_threads(2)
    {parent}
    if not os.fork():
        signal.alarm(120)
        {child}
        os._exit(0)
    assert os.wait()[1] == 0
    import impl
    print(impl.init.ones_(torch.empty(2**22)).sum().item())
"""
OURS, TORCHS = "import impl; impl.uniform(2**22, device='cpu')", "torch.ones(2**22).sum()"


@on_linux
@pytest.mark.parametrize(
    ("parent", "child"),
    [(OURS, f"{TORCHS}; {OURS}"), (TORCHS, OURS), (f"import impl; {TORCHS}", OURS)],
    ids=["we filled", "imported after", "imported before"],
)
def test_openmp_never_hangs_a_forked_child(parent, child):
    assert float(run_code(FORK.format(parent=parent, child=child))) == 2**22


@on_linux
@pytest.mark.parametrize(
    ("steps", "flushed"),
    [
        ("fill(); flush(True); fork(); multiply(); flush(False)", 0),
        ("fill(); threads(1); flush(True); fork(); threads(2); multiply(); flush(False)", 0),
        ("flush(True); fill(); flush(False)", 0),
        ("flush(True); multiply(); flush(False); fill(); fork(); flush(True)", 1),
    ],
    ids=["a fork", "a fork with one thread", "a fill", "threads that were flushing"],
)
def test_torchs_threads_flush_as_they_would_have(steps, flushed):
    code = f"""
        import os, numpy, torch, impl
        (threads := torch.set_num_threads)(2)
        subnormal = torch.from_numpy(numpy.full(2**20, 1e-40, "float32"))
        flush, fill = torch.set_flush_denormal, lambda: impl.uniform(2**22, device="cpu")
        multiply = lambda: (subnormal * 2).view(torch.int32).numpy()
        def fork():
            os.wait() if os.fork() else os._exit(0)
        {steps}
        print((multiply() == 0).mean())
    """
    assert float(run_code(code)) == flushed


def test_threads_serve_until_the_process_ends():
    code = """
        import atexit, threading, impl
        def late():
            print(impl.uniform(2**22, low=1, high=2).min())
        impl.uniform(2**22)
        atexit.register(late)
        threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()
    """
    assert run_code(code).split() == ["1", "1"]


def test_many_threads_give_the_same_bits(threads):
    expected = np.concatenate([impl.uniform(2**17, seed=1, offset=start) for start in range(0, 2**22, 2**17)])
    for device in (None, "cpu"):
        assert np.array_equal(impl.to_numpy(impl.uniform(2**22, seed=1, device=device)), expected)
