"""Threads do each unit of a task once, whoever lends them, and never hang a process or its children."""

import functools
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch  # noqa: F401  (It lends the threads for a tensor.)

import impl
from impl.backends.cpu import atomics, crew, jit
from impl.backends.cpu.pointers import pointer
from impl.layout import address_of
from tests.support.processes import run_code


@functools.cache
def counting_task():
    def count(arguments, scratch, start, stop):
        counts, own = pointer(arguments, np.int64)[0], pointer(scratch, np.int64)
        for unit in range(start, stop):
            atomics.swap(scratch, unit)
            atomics.add(counts + 8 * unit, 1)
            atomics.add(counts + 8 * unit, own[0] - unit)  # Nothing, unless the scratch is shared.

    return jit.callback(count, crew.TASK, None)


def is_done_once(units, grain, for_tensor=False, weight=32):
    counts = np.zeros(units + 1, np.int64)
    crew.share(
        counting_task().address, crew.padded((address_of(counts),)), units, grain, 8, weight, for_tensor
    )
    return (counts[:-1] == 1).all() and counts[-1] == 0


@pytest.fixture(params=[1, 2, 7])
def threads(request, monkeypatch):
    monkeypatch.setattr(crew, "thread_count", lambda: request.param)
    crew._crew.counted_until = 0
    yield request.param
    crew._crew.counted_until = 0


@pytest.mark.parametrize("for_tensor", [False, True])
@pytest.mark.parametrize(("units", "grain"), [(0, 1), (1, 1), (2, 1), (13, 2), (1000, 999), (100_003, 7)])
def test_each_unit_is_done_once(threads, units, grain, for_tensor):
    assert is_done_once(units, grain, for_tensor)


def test_helpers_fall_asleep_and_wake_at_any_moment(threads):
    for pause in impl.uniform(1500, high=2e-4, dtype="float64", seed=1):
        until = time.perf_counter() + pause
        while time.perf_counter() < until:
            pass
        assert is_done_once(3000, 100)
    assert crew._crew.hired >= threads


def test_callers_contend_for_the_helpers(threads):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: is_done_once(20_000, 100, for_tensor=True), range(200)))


def test_torchs_threads_are_borrowed_only_by_the_main_one_and_within_the_limit():
    code = """
        import torch
        from concurrent.futures import ThreadPoolExecutor
        from impl.backends.cpu import crew
        def borrows(allowed):
            crew.thread_count = lambda: allowed
            return crew._Crew().choose(2, 1, True, 0.0)[2] > 0
        torch.set_num_threads(3)
        print(borrows(3), borrows(2), ThreadPoolExecutor().submit(borrows, 3).result())
    """
    assert run_code(code) == "True False False\n"


def test_repeated_stalls_end_the_borrowing_for_a_while():
    members = crew._Crew()
    members.note_stall(1.0, 1.004)
    members.note_stall(2.0, 2.004)
    assert members.borrows_after < 0
    members.note_stall(2.005, 2.009)
    assert 2.009 < members.borrows_after < 3


def test_a_signal_gets_through_a_long_task():
    def interrupt(*_):
        raise KeyboardInterrupt

    counts = np.zeros(1 << 23, np.int64)
    assert is_done_once(100, 1)
    before = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, 0.005)
    try:
        with pytest.raises(KeyboardInterrupt):
            crew.share(counting_task().address, crew.padded((address_of(counts),)), len(counts), 16, 8)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert not counts[-1]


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


@pytest.mark.parametrize(
    ("parent", "child"),
    [(OURS, f"{TORCHS}; {OURS}"), (TORCHS, OURS), (f"import impl; {TORCHS}", OURS)],
    ids=["we borrowed", "imported after", "imported before"],
)
def test_openmp_never_hangs_a_forked_child(parent, child):
    assert float(run_code(FORK.format(parent=parent, child=child))) == 2**22


def test_the_process_may_end_while_helpers_are_awake():
    code = (
        "import atexit, impl; atexit.register(lambda: print(impl.uniform(2**22).size)); impl.uniform(2**22)"
    )
    assert int(run_code(code)) == 2**22
