"""Unchanged model code through `impl`. The modules beside this one import torch, so they load on use."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from impl.core import arguments
from impl.core.torch_compat import disable_dynamo
from impl.core.torch_import import import_torch
from impl.rng.generator import LARGEST_SEED, Generator

Model = TypeVar("Model")


def override(seed: int | None = None) -> contextlib.AbstractContextManager[None]:
    """On this thread, send torch's uniform, normal, truncated normal and orthogonal fills through `impl`.

    Fills take successive calls of `Generator(seed)`; without a seed, the default seeding applies. A call
    with its own `generator=`, and other random operators such as dropout, stay torch's.

    Args:
        seed: An integer below 2**64, which fixes the values.

    >>> with impl.init.override(seed=0):
    ...     layer = torch.nn.Linear(2, 2)
    """
    import_torch()
    return _overriding(None if seed is None else arguments.integer("seed", seed, 0, LARGEST_SEED))


@contextlib.contextmanager
def _overriding(seed: int | None) -> Iterator[None]:
    from impl.init.models.rerouting import InOrder

    scope = InOrder(None if seed is None else Generator(seed))
    scope.begin()
    try:
        yield
    finally:
        scope.end()


@disable_dynamo
def initialize(
    model: Model,
    seed: int | None = None,
    fn: Callable[[Any], object] | None = None,
    *,
    keep: str | Iterable[str] = (),
) -> Model:
    """Run `fn` on every module, children first, with each tensor's stream taken from its name.

    So a rank that holds some layers or shards gets the bits of one process that holds them all. By default
    `fn` is the enclosing transformers model's `_init_weights`, else the module's `reset_parameters` or
    `_reset_parameters`. A tensor that nothing wrote is an error, unless `keep` names it or a module that
    holds it (shell patterns work); kept tensors are not written.

    Args:
        model: The root module.
        seed: An integer below 2**64, which fixes the values.
        fn: A function of one module.
        keep: Names of tensors to leave alone.

    >>> layer = impl.init.initialize(torch.nn.Linear(2, 2), seed=0)
    """
    import_torch()
    from impl.init.models.by_name import run

    run(model, seed, fn, keep)
    return model
