"""Keeping locks usable in a forked child, where the thread that held one no longer exists."""

# These hold locks of their own across a fork. Imported first, they take them after ours: a thread that
# ours wait for may need them.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
from collections.abc import Callable
from typing import Protocol

IMPORTING_PROCESS = os.getpid()


class Lock(Protocol):
    def acquire(self) -> object: ...

    def release(self) -> None: ...


_locks: list[Lock] = []


def hold_across_fork(lock: Lock) -> None:
    """Have each fork wait for a reentrant lock. They are taken in the order in which they were given."""
    _locks.append(lock)


def on_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, on the systems that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def _acquire_all() -> None:
    for lock in _locks:
        lock.acquire()


def _release_all() -> None:
    for lock in _locks:
        lock.release()


on_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
