"""What an ATen operator does to its arguments."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from impl.init.models.torch_private import parameters_of

aten: Any = torch.ops.aten

_OVERWRITING = ("fill_", "zero_", "copy_", "_foreach_zero_", "_foreach_copy_")
_ALLOCATING = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")


class Traits(NamedTuple):
    names: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    overwrites: bool = False
    """It sets every element of what it writes, whatever was there."""
    elementwise: bool = False
    random: bool = False
    allocates: bool = False
    is_view: bool = False


@functools.cache
def traits_of(operator: Any) -> Traits:
    if (parameters := parameters_of(operator)) is None:
        return Traits()
    name, tags = operator.overloadpacket.__name__, operator.tags
    written = [] if torch.Tag.inplace_view in tags else [p for p in parameters if p.is_write]
    overwrites = name in _OVERWRITING
    return Traits(
        names=tuple(parameter.name for parameter in parameters),
        written=tuple(parameter.name for parameter in written),
        overwrites=overwrites or any(parameter.kwarg_only for parameter in written),
        elementwise=overwrites or torch.Tag.pointwise in tags,
        random=torch.Tag.nondeterministic_seeded in tags,
        allocates=name in _ALLOCATING,
        is_view=operator.is_view,
    )


class Call(NamedTuple):
    operator: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def traits(self) -> Traits:
        return traits_of(self.operator)

    def named(self) -> dict[str, Any]:
        """The arguments that were given. Trailing defaults are absent."""
        return dict(zip(self.traits.names, self.args, strict=False), **self.kwargs)

    def tensors(self) -> list[Any]:
        return _tensors_in([*self.args, *self.kwargs.values()])

    def written(self) -> list[Any]:
        named = self.named()
        return _tensors_in([named.get(name) for name in self.traits.written])

    def sole_target(self) -> Any:
        """The tensor that it writes and returns, or None if it writes none or several."""
        names = self.traits.written
        target = self.named().get(names[0]) if len(names) == 1 else None
        return target if isinstance(target, torch.Tensor) else None

    def mapped(self, change: Callable[[Any], Any]) -> "Call":
        """The same call on `change(tensor)` for each tensor."""

        def changed(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [changed(item) for item in value]
            return change(value) if isinstance(value, torch.Tensor) else value

        kwargs = {name: changed(value) for name, value in self.kwargs.items()}
        return Call(self.operator, tuple(map(changed, self.args)), kwargs)

    def on(self, first: Any) -> Any:
        return self.operator(first, *self.args[1:], **self.kwargs)

    def run(self) -> Any:
        return self.operator(*self.args, **self.kwargs)


def _tensors_in(values: list[Any]) -> list[Any]:
    items = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
    return [item for item in items if isinstance(item, torch.Tensor)]
