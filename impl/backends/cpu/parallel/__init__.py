"""Sharing a range of work among threads. No result depends on who did what."""

import os
from collections.abc import Callable

from impl.backends.cpu.parallel import openmp, pool
from impl.core.torch_import import loaded

_OPENMP_ADVANTAGE = 16  # torch's threads are awake, so this much less work is worth one.
_GRAINS_BETWEEN_SIGNALS = 64


def parallel_for(
    body: Callable[..., object],
    count: int,
    grain: int,
    arguments: tuple[object, ...] = (),
    for_tensor: bool = False,
    threads: int | None = None,
) -> None:
    """Call `body(start, stop, *arguments)` on pieces that cover `range(count)`, ascending in each thread.

    `grain` units are worth waking a thread for: about 50 microseconds. Nothing runs on once this has
    returned or raised. With `for_tensor`, `body` is a C function of one such argument, and may run on
    torch's threads.
    """
    if count < 2 or count * (_OPENMP_ADVANTAGE if for_tensor else 1) < 2 * grain:
        body(0, count, *arguments)
    elif for_tensor and openmp.is_usable():
        step = grain * _GRAINS_BETWEEN_SIGNALS * thread_count()
        for start in range(0, count, step):  # Ctrl-C gets through between two calls.
            openmp.run(body, start, min(start + step, count), -(-grain // _OPENMP_ADVANTAGE), *arguments)
    else:
        threads = min(threads or thread_count(), count // grain or 1)
        pool.run(body, count, grain, arguments, threads)


def thread_count() -> int:
    """The cores that this process may use, limited by torch's setting or else by `OMP_NUM_THREADS`."""
    cores = pool.core_count()
    if torch_threads := loaded("torch", "get_num_threads"):
        return min(cores, torch_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores
