"""The samplers under `torch.nn.init`'s names and arguments."""

from typing import Any

from impl import arguments
from impl.init.writing import target_of
from impl.interop import Array, eager
from impl.samplers import laws
from impl.samplers.normal import normal_law, truncated_normal_law
from impl.samplers.uniform import uniform_law
from impl.seeding import Operator


@eager
def uniform_(
    tensor: Array, a: float = 0.0, b: float = 1.0, generator: Any = None, *, seed: int | None = None
) -> Array:
    """The bits of `impl.uniform(low=a, high=b)`: `a <= x < b` as real numbers."""
    target = target_of(tensor)
    low, high = arguments.real("a", a), arguments.real("b", b)
    try:
        law = uniform_law(target.dtype, low, high)
    except ValueError as error:
        raise _in_torchs_names(error, a, b) from None
    return laws.draw(target, law, Operator.UNIFORM, seed, generator)


@eager
def normal_(
    tensor: Array, mean: float = 0.0, std: float = 1.0, generator: Any = None, *, seed: int | None = None
) -> Array:
    """The bits of `impl.normal(mean=mean, std=std)`."""
    target = target_of(tensor)
    law = normal_law(target.dtype, arguments.real("mean", mean), arguments.real("std", std))
    return laws.draw(target, law, Operator.NORMAL, seed, generator)


@eager
def trunc_normal_(
    tensor: Array,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
    *,
    seed: int | None = None,
) -> Array:
    """The bits of `impl.truncated_normal(low=a, high=b)`. As in torch, `a` and `b` are values, not sigmas."""
    target = target_of(tensor)
    window = tuple(map(arguments.real, ("mean", "std", "a", "b"), (mean, std, a, b)))
    try:
        law = truncated_normal_law(target.dtype, *window)
    except ValueError as error:
        raise _in_torchs_names(error, a, b) from None
    return laws.draw(target, law, Operator.TRUNCATED_NORMAL, seed, generator)


def _in_torchs_names(error: ValueError, a: float, b: float) -> ValueError:
    return ValueError(f"{error} (the bounds low and high are a={a!r} and b={b!r})")
