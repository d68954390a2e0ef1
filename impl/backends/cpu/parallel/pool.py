"""A plain pool of threads, which is safe under fork, Ctrl-C and concurrent callers.

`ThreadPoolExecutor` would do, but an interrupt inside `submit` can leave its locks held for good.
"""

import collections
import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable

from impl.core.first_use import first_use
from impl.core.forks import on_fork

_jobs: queue.SimpleQueue[Callable[[], None]]
_workers: list[threading.Thread]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(
    body: Callable[..., object], count: int, grain: int, arguments: tuple[object, ...], threads: int
) -> None:
    """`parallel_for`, on the calling thread and up to `threads - 1` workers."""
    # Several pieces a thread even out busy cores; bounded ones let Ctrl-C through.
    piece = grain * min(max(count // (4 * threads * grain), 1), 16)
    waiting, errors = collections.deque(range(0, count, piece)), []

    def drain() -> None:
        while (start := _pop(waiting)) is not None:
            body(start, min(start + piece, count), *arguments)

    def assist(busy: threading.Lock) -> None:
        with busy:
            try:
                drain()
            except BaseException as error:
                errors.append(error)
                waiting.clear()

    if len(_workers) < threads - 1:
        _spawn(threads - 1)
    locks = [threading.Lock() for _ in _workers[: threads - 1]]
    try:
        for lock in locks:
            _jobs.put(functools.partial(assist, lock))
        drain()
        _wait_for(locks)
    except BaseException:
        waiting.clear()
        _wait_for(locks)
        raise
    if errors:
        raise errors[0]


def _pop(waiting: collections.deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _wait_for(locks: list[threading.Lock]) -> None:
    """A worker that has not begun need not be awaited: it will find nothing left."""
    for lock in locks:
        with lock:
            pass


@first_use
def _spawn(count: int) -> None:
    with contextlib.suppress(RuntimeError):  # The system grants no more threads, so the caller does more.
        while len(_workers) < count:
            worker = threading.Thread(target=_serve, name=f"impl-{len(_workers)}", daemon=True)
            worker.start()
            _workers.append(worker)


def _serve() -> None:
    while True:
        _jobs.get()()


def _reset() -> None:
    global _jobs, _workers
    _jobs, _workers = queue.SimpleQueue(), []


_reset()
on_fork(after_in_child=_reset)
