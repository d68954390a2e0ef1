"""A plain pool of threads, which is safe under fork, Ctrl-C and concurrent callers.

`ThreadPoolExecutor` would do, but an interrupt inside `submit` can leave its locks held for good.
"""

import collections
import contextlib
import functools
import os
import queue
import threading
from collections.abc import Callable, Iterable

from impl.core.first_use import first_use
from impl.core.forks import on_fork

_jobs: queue.SimpleQueue[Callable[[], None]]
_workers: list[threading.Thread]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run(action: Callable[[int], object], items: Iterable[int], threads: int) -> None:
    """Call `action` on each item, on the calling thread and on up to `threads - 1` workers."""
    waiting, errors = collections.deque(items), []

    def drain() -> None:
        while (item := _pop(waiting)) is not None:
            action(item)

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
