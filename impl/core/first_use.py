"""Importing and compiling on first use, so that neither a fork nor Ctrl-C can leave it half done."""

import ctypes
import functools
import importlib
import os
import signal
import threading
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import ParamSpec, TypeVar

from impl.core.forks import hold_across_fork

P = ParamSpec("P")
R = TypeVar("R")

_SIGACTION_BYTES = 256  # Room for any system's.

_lock = threading.RLock()
hold_across_fork(_lock)


def first_use(function: Callable[P, R]) -> Callable[P, R]:
    """Forks and signal handlers wait until `function` has ended. That takes time, so cache what it gives."""

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        with _lock:
            return _with_signals_deferred(functools.partial(function, *args, **kwargs))

    return guarded


@functools.cache
@first_use
def import_module(name: str) -> ModuleType:
    return importlib.import_module(name)


def _with_signals_deferred(action: Callable[[], R]) -> R:
    if threading.current_thread() is not threading.main_thread():  # Only that one runs handlers.
        return action()
    installed = {int(number): signal.getsignal(number) for number in signal.valid_signals()}
    handlers = {number: handler for number, handler in installed.items() if callable(handler)}
    pending: list[tuple[int, FrameType | None]] = []
    is_deferring = True

    def defer(number: int, frame: FrameType | None) -> None:
        if is_deferring:
            pending.append((number, frame))
        else:  # Another signal has kept this handler from being put back.
            handlers[number](number, frame)

    try:
        for number in handlers:
            _set_python_handler(number, defer)
        return action()
    finally:
        is_deferring = False
        for number, handler in handlers.items():
            if signal.getsignal(number) is defer:
                _set_python_handler(number, handler)
        for arrival in pending:
            defer(*arrival)


def _set_python_handler(number: int, handler: Callable[[int, FrameType | None], object]) -> None:
    """`signal.signal` alone would also displace what C code has put in front, as `faulthandler` does."""
    if os.name != "posix":
        signal.signal(number, handler)
        return
    sigaction, installed = ctypes.CDLL(None).sigaction, ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(number, None, installed)
    signal.signal(number, handler)
    sigaction(number, installed, None)
