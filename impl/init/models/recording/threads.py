"""Work that a block hands to other threads. Nothing records it there, so it must keep off the model."""

import functools
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

from torch import Tensor, nn

from impl.init.models import patch
from impl.init.models.block import Block, Undo
from impl.init.models.operators import Call, instances_in
from impl.init.models.recording.graph import storage_of
from impl.init.models.recording.recorder import Recorder, running
from impl.init.models.torch_private import FunctionMode


class _Errand(threading.local):
    guard: "_Guard | None" = None


_errand = _Errand()


class _Guard(FunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = weakref.ref(recorder)

    @property
    def recorder(self) -> Recorder | None:
        """None once the block has ended, which the thread may outlive."""
        recorder = self._recorder()
        return recorder if recorder is not None and recorder.is_open else None

    def begin(self, undo: Undo) -> None:
        undo.add(setattr, _errand, "guard", _errand.guard)
        _errand.guard = self
        super().begin(undo)

    def run(self, work: Callable[..., object], /, *args: object, **kwargs: object) -> object:
        with Block(self.begin):
            return work(*args, **kwargs)

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        call = Call(function, args, kwargs or {})
        result = call.run()
        if function is Tensor.__setitem__ or instances_in([result], Tensor):  # Not a look at its shape.
            check(call)
        return result


def check(call: Call) -> None:
    """Refuse it if this thread works for a block, and it takes that block's tensors."""
    recorder = _errand.guard and _errand.guard.recorder
    if recorder and any(map(recorder.owns, filter(None, map(storage_of, call.tensors())))):
        refuse(recorder, "work on its tensors")


def refuse(recorder: Recorder, work: str) -> NoReturn:
    recorder.refuse(f"{work} by another thread", "do that on the block's own thread, where it takes no time")


def _guard_thread(thread: threading.Thread) -> None:
    if running.recorder is not None:
        vars(thread)["run"] = functools.partial(_Guard(running.recorder).run, thread.run)


def _guard_task(
    submit: Callable[..., object], pool: object, work: object, /, *args: object, **kwargs: object
) -> object:
    if (recorder := running.recorder) is None:
        return submit(pool, work, *args, **kwargs)
    with Block(lambda undo: undo.add(setattr, running, "recorder", recorder)):
        running.recorder = None  # A worker that starts now will serve others too.
        return submit(pool, _Guard(recorder).run, work, *args, **kwargs)


def note_module(module: nn.Module) -> None:
    if _errand.guard is not None and (recorder := _errand.guard.recorder):
        recorder.foreign_modules[id(module)] = module


PATCHES = (
    patch.before_method(threading.Thread, "start", _guard_thread),
    patch.of_function(ThreadPoolExecutor.submit, _guard_task),
)
