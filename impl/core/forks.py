"""Keeping locks usable in a forked child, where the thread that held one no longer exists."""

import concurrent.futures.thread  # noqa: F401  (See `on_fork` at the end.)
import contextlib
import logging  # noqa: F401
import os
import threading
from collections.abc import Callable
from typing import Protocol

IMPORTING_PROCESS = os.getpid()


class Lock(Protocol):
    def acquire(self) -> object: ...

    def release(self) -> None: ...


class _Held(threading.local):
    locks: tuple[Lock, ...] = ()


_locks: list[Lock] = []
_held = _Held()


def hold_across_fork(lock: Lock) -> None:
    """Have each fork wait for a reentrant lock. They are taken in the order in which they were given."""
    _locks.append(lock)


def on_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, on the systems that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def _acquire_all() -> None:
    """Python forks whatever a hook raises, so after Ctrl-C it must go on waiting."""
    while len(_held.locks) < len(_locks):
        with contextlib.suppress(BaseException):
            lock = _locks[len(_held.locks)]
            lock.acquire()
            _held.locks += (lock,)


def _release_all() -> None:
    locks, _held.locks = _held.locks, ()
    for lock in locks:
        lock.release()


# `logging` and `concurrent.futures` hold locks of their own across a fork, which a thread that ours wait
# for may need. Since they are imported already, they take theirs after ours.
on_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
