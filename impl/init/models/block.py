"""A `with` block that Ctrl-C cannot leave half entered or half left."""

import contextlib
import functools
import weakref
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING, TypeAlias

Finish: TypeAlias = Callable[[BaseException | None], None]


class Undo:
    """Actions to take, last first. Add each before the change that it undoes, and make it safe to repeat."""

    def __init__(self) -> None:
        self.actions: list[Callable[[], object]] = []

    def add(self, action: Callable[..., object], *args: object) -> None:
        self.actions.append(functools.partial(action, *args))

    def run(self) -> None:
        while self.actions:
            self.actions[-1]()
            self.actions.pop()


class _GuardedExit:
    """An `__exit__` written in Python can be interrupted before its first line, and is never called again.

    But `with` looks it up before it enters, and holds the only reference until it leaves, by whatever way.
    So the death of that reference finishes the undoing.
    """

    def __get__(self, block: "Block | None", owner: type["Block"]) -> Callable[..., None]:
        if block is None:
            return owner.leave
        leave, undo = functools.partial(block.leave), block.undo
        if not undo.actions:
            block.guard = weakref.ref(leave, lambda _: undo.run())
        return leave


class Block(contextlib.ContextDecorator):
    """`begin` makes its changes. A function that it returns runs after they are undone, with any error."""

    def __init__(self, begin: Callable[[Undo], Finish | None]) -> None:
        self.undo = Undo()
        self.guard: object = None
        self._begin = begin
        self._finish: Finish | None = None

    def __enter__(self) -> None:
        if self.undo.actions:
            raise RuntimeError("this block is already running: make a new one to nest them")
        try:
            self._finish = self._begin(self.undo)
        except BaseException:
            self.undo.run()
            raise

    def leave(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.undo.run()
        finish, self._finish, self.guard = self._finish, None, None
        if finish is not None:
            finish(error)

    if TYPE_CHECKING:
        __exit__ = leave
    else:
        __exit__ = _GuardedExit()

    def commit(self) -> None:
        """Let the changes stand."""
        self.undo.actions.clear()

    def _recreate_cm(self) -> "Block":
        return Block(self._begin)
