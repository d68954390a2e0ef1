"""Unchanged model code through `impl`. The modules beside this one import torch, so they load on use."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import TypeVar

from impl.core import arguments
from impl.core.first_use import import_module
from impl.core.torch_compat import disable_dynamo
from impl.core.torch_import import import_torch
from impl.core.types import DeviceLike, Module
from impl.init.models.block import Block
from impl.init.models.errors import InitializationError
from impl.rng.generator import LARGEST_SEED
from impl.rng.seeding import AnyGenerator

__all__ = ["InitializationError", "deferred", "initialize", "override", "reset"]

Model = TypeVar("Model", bound=Module)


def override(seed: int | None = None) -> Block:
    """On this thread, send torch's uniform, normal, truncated normal and orthogonal fills through `impl`.

    A call with its own `generator=`, and other random operators such as dropout, stay torch's. Use it as a
    `with` block or as a decorator.

    Args:
        seed: Fills take successive calls of `Generator(seed)`. Without it they follow `torch.manual_seed`.

    >>> with impl.init.override(seed=1):
    ...     x = torch.rand(3)
    >>> torch.equal(x, impl.uniform(3, dtype=torch.float32, seed=1))
    True
    """
    mode = _load("dispatch_mode").InOrder
    seed = None if seed is None else arguments.integer("seed", seed, 0, LARGEST_SEED)
    return Block(lambda undo: mode(seed).begin(undo))


def deferred() -> Block:
    """Build modules without memory, and record what their constructors do, for `initialize` to replay.

    It takes the place of `torch.device("meta")`, on this thread. What cannot be recorded raises an
    `InitializationError`.

    >>> with impl.init.deferred():
    ...     layer = torch.nn.Linear(2, 2)
    ...     _ = torch.nn.init.constant_(layer.bias, 3)
    >>> layer.bias.is_meta
    True
    >>> impl.init.initialize(layer, seed=0, device="cpu").bias.tolist()
    [3.0, 3.0]
    """
    return Block(_load("recording.session").begin)


@disable_dynamo
def initialize(
    model: Model,
    seed: int | None = None,
    fn: Callable[[Module], object] | None = None,
    *,
    generator: AnyGenerator | None = None,
    device: DeviceLike | None = None,
    keep: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
) -> Model:
    """Give a model its first values, with each random stream taken from a tensor's name, and return it.

    So a rank that holds some layers or shards gets the bits of one process that holds them all. A model
    that was built under `deferred` gets what its constructor gives it. Any other gets `reset` on each
    module, if each class says how it is initialised.

    Args:
        model: A module, which may be sharded or wrapped, or be one stage of a pipeline.
        seed: From 0 to 2**64 - 1. With neither this nor `generator`, it follows `torch.manual_seed`.
        fn: Runs once on each module, children first and without grad, in place of any record.
        generator: An `impl.Generator` or a `torch.Generator`, which gives one call.
        device: Where to allocate the tensors that are on the meta device. Ties hold.
        keep: Names of tensors or modules, or shell patterns, that stay as they are.
        only: The same, for the tensors to initialise. All others stay as they are.

    It raises `InitializationError` if a tensor would not get its values. Without `fn`, the model is then
    untouched.

    >>> with impl.init.deferred():
    ...     model = torch.nn.Sequential(torch.nn.Embedding(5, 4))
    >>> weight = impl.init.initialize(model, seed=1, device="cpu")[0].weight
    >>> stream = impl.Generator(1).child("0.weight")
    >>> torch.equal(weight, impl.normal((5, 4), dtype=torch.float32, generator=stream))
    True
    """
    _load("initialization").run(model, seed, fn, generator, device, keep, only)
    return model


def reset(module: Module) -> None:
    """Run one module's own initializer, if it has one. Pass it to `initialize` as `fn`, or call it in yours.

    That is the enclosing transformers model's `_init_weights`, else the module's `reset_parameters`, else
    its `_reset_parameters`. Whatever else a constructor does is not repeated.

    Args:
        module: The module. Its children are not visited.

    >>> def fn(module):
    ...     impl.init.reset(module)
    ...     torch.nn.init.zeros_(module.bias)
    >>> impl.init.initialize(torch.nn.Linear(2, 2), seed=0, fn=fn).bias.tolist()
    [0.0, 0.0]
    """
    _load("by_name.mode").reset(module)


def _load(name: str) -> ModuleType:
    import_torch()
    return import_module(f"{__name__}.{name}")
