"""The samplers under `torch.nn.init`'s names and arguments."""

from __future__ import annotations

from impl.core import arguments
from impl.core.torch_compat import disable_dynamo
from impl.core.types import ArrayT
from impl.init.target import init_target
from impl.ops.random import laws
from impl.ops.random.normal import normal_law, truncated_normal_law
from impl.ops.random.uniform import uniform_law
from impl.rng.seeding import AnyGenerator, Operator


@disable_dynamo
def uniform_(
    tensor: ArrayT,
    a: float = 0.0,
    b: float = 1.0,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
) -> ArrayT:
    """The bits of `impl.uniform(low=a, high=b)`: `a <= x < b` as real numbers.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        a: The least value.
        b: The excluded bound.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.

    >>> bool(impl.init.uniform_(torch.empty(1000), -1, 1, seed=0).abs().max() <= 1)
    True
    """
    target = init_target(tensor)
    low, high = arguments.half_open("a", a, "b", b)
    try:
        law = uniform_law(target.view.dtype, low, high)
    except ValueError as error:
        raise _in_torchs_names(error, a, b) from None
    laws.draw(target, law, Operator.UNIFORM, seed, generator)
    return tensor


@disable_dynamo
def normal_(
    tensor: ArrayT,
    mean: float = 0.0,
    std: float = 1.0,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
) -> ArrayT:
    """The bits of `impl.normal(mean=mean, std=std)`.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        mean: The mean.
        std: The standard deviation.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.

    >>> round(impl.init.normal_(torch.empty(10**5), std=0.02, seed=0).std().item(), 2)
    0.02
    """
    target = init_target(tensor)
    law = normal_law(target.view.dtype, arguments.real("mean", mean), arguments.real("std", std))
    laws.draw(target, law, Operator.NORMAL, seed, generator)
    return tensor


@disable_dynamo
def trunc_normal_(
    tensor: ArrayT,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
) -> ArrayT:
    """The bits of `impl.truncated_normal(low=a, high=b)`. As in torch, `a` and `b` are values, not sigmas.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        mean: The mean before truncation.
        std: The standard deviation before truncation.
        a: The least value.
        b: The greatest value.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.

    >>> bool(impl.init.trunc_normal_(torch.empty(1000), a=0, b=1, seed=0).min() >= 0)
    True
    """
    target = init_target(tensor)
    window = tuple(map(arguments.real, ("mean", "std", "a", "b"), (mean, std, a, b), (0, 0, 1, -1)))
    try:
        law = truncated_normal_law(target.view.dtype, *window)
    except ValueError as error:
        raise _in_torchs_names(error, a, b) from None
    laws.draw(target, law, Operator.TRUNCATED_NORMAL, seed, generator)
    return tensor


def _in_torchs_names(error: ValueError, a: float, b: float) -> ValueError:
    return ValueError(f"{error} (the bounds low and high are a={a!r} and b={b!r})")
