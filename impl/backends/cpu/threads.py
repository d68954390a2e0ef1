"""Sharing work that Python steers. A plain pool is safe under fork and concurrent callers."""

import collections
import contextlib
import os
from collections.abc import Callable
from concurrent import futures

from impl.interop import loaded

MOST_THREADS = 256


def thread_count() -> int:
    """The cores that this process may use, limited by torch's setting or else by `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if torch_threads := loaded("torch", "get_num_threads"):
        return min(cores, torch_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def share(
    work: Callable[[int, int, int], object], count: int, grain: int, threads: int | None = None
) -> None:
    """Call `work(thread, start, stop)` on pieces that cover `range(count)`, taken in ascending order.

    `grain` is the least that is worth a thread, and `thread` is below `threads`, or `thread_count()`.
    Nothing is still running when this returns or raises, Ctrl-C included.
    """
    if count < 2 * grain:
        if count:
            work(0, 0, count)
        return None
    threads = min(threads or thread_count(), count // grain)
    # Several pieces a thread even out busy cores; bounded ones let Ctrl-C through.
    piece = grain * min(max(count // (4 * threads * grain), 1), 16) if threads > 1 else 16 * grain
    starts = collections.deque(range(0, count, piece))

    def drain(thread: int) -> None:
        while (start := _next(starts)) is not None:
            work(thread, start, min(start + piece, count))

    if threads == 1:
        return drain(0)
    helpers = []
    try:
        with contextlib.suppress(RuntimeError):  # The pool closes when the main thread ends.
            for thread in range(1, threads):
                helpers.append(_pool.submit(drain, thread))
        drain(0)
    finally:
        starts.clear()
        _finish(helpers)


def _next(starts: collections.deque[int]) -> int | None:
    try:
        return starts.popleft()
    except IndexError:
        return None


def _finish(helpers: list[futures.Future[None]]) -> None:
    try:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        futures.wait([helper for helper in helpers if not helper.cancel()])
        raise


def _new_pool() -> None:
    global _pool
    _pool = futures.ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="impl")


_pool: futures.ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)
