"""What an ATen operator does to its arguments."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from impl.init.models.torch_private import parameters_of

T = TypeVar("T")

aten: Any = torch.ops.aten

_OVERWRITING = ("fill_", "zero_", "copy_", "_foreach_zero_", "_foreach_copy_")
_ALLOCATING = ("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided")


class Traits(NamedTuple):
    name: str = ""
    parameters: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    overwrites: bool = False
    """It sets every element of what it writes, whatever was there."""
    elementwise: bool = False
    random: bool = False
    allocates: bool = False
    is_view: bool = False
    reveals_values: bool = False
    """It may give a Python number, or a shape, that depends on the elements."""


@functools.cache
def traits_of(operator: Any) -> Traits:
    if (parameters := parameters_of(operator)) is None:
        return Traits()
    name, tags = operator.overloadpacket.__name__, operator.tags
    written = [] if torch.Tag.inplace_view in tags else [p for p in parameters if p.is_write]
    random = torch.Tag.nondeterministic_seeded in tags
    draws_in_place = random and name.endswith("_") and "relu" not in name and "dropout" not in name
    return Traits(
        name=name,
        parameters=tuple(parameter.name for parameter in parameters),
        written=tuple(parameter.name for parameter in written),
        overwrites=name in _OVERWRITING or draws_in_place or any(p.kwarg_only for p in written),
        elementwise=name in _OVERWRITING or torch.Tag.pointwise in tags,
        random=random,
        allocates=name in _ALLOCATING,
        is_view=operator.is_view,
        reveals_values=torch.Tag.data_dependent_output in tags or torch.Tag.dynamic_output_shape in tags,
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
        return dict(zip(self.traits.parameters, self.args, strict=False), **self.kwargs)

    def tensors(self) -> list[Tensor]:
        return instances_in([*self.args, *self.kwargs.values()], Tensor)

    def written(self) -> list[Tensor]:
        return instances_in(self._written_arguments(), Tensor)

    def sole_target(self) -> Tensor | None:
        """The tensor that it writes and returns, or None if it writes none or several."""
        targets = self._written_arguments()
        return targets[0] if len(targets) == 1 and isinstance(targets[0], Tensor) else None

    def _written_arguments(self) -> Sequence[object]:
        names = self.traits.written
        return self.args[:1] if names == ("self",) and self.args else [*map(self.named().get, names)]

    def draws(self) -> bool:
        """Attention and dropout are marked as random even where they are switched off."""
        if not self.traits.random:
            return False
        named = self.named()
        is_off = "dropout_p" in self.traits.parameters and not named.get("dropout_p")
        return not is_off and named.get("train") is not False

    def mapped(self, change: Callable[[Any], object], kind: type = Tensor) -> "Call":
        """The same call on `change(x)` for each tensor, or for each instance of another kind."""
        kwargs = {name: map_instances(value, kind, change) for name, value in self.kwargs.items()}
        return Call(self.operator, map_instances(self.args, kind, change), kwargs)

    def updated(self, **kwargs: object) -> "Call":
        return Call(self.operator, self.args, self.kwargs | kwargs)

    def on(self, first: Tensor) -> Any:
        return self.operator(first, *self.args[1:], **self.kwargs)

    def run(self) -> Any:
        return self.operator(*self.args, **self.kwargs)


def instances_in(values: Iterable[object], kind: type[T]) -> list[T]:
    """Those among the values, and in lists and tuples among them."""
    found = []
    for value in values:
        if isinstance(value, kind):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += instances_in(value, kind)
    return found


def map_instances(value: Any, kind: type, change: Callable[[Any], object]) -> Any:
    if isinstance(value, kind):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(map_instances(item, kind, change) for item in value)
    return value
