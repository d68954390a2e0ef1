"""Classes drawn in proportion to their weights."""

from __future__ import annotations

import numpy as np

from impl.arrays.kinds import is_tensor, refuse_dtensor
from impl.arrays.transfer import download
from impl.arrays.view import View, describe, readable
from impl.arrays.widening import as_numbers
from impl.backends.selection import cpu_backend
from impl.core import arguments, dtypes
from impl.core.formats import FLOAT64
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, ArrayLike, DeviceLike, DTypeLike
from impl.maps.samplers import WORDS
from impl.ops.cast import cast
from impl.ops.convert import to_numpy
from impl.ops.random import indices
from impl.ops.target import Target, resolve
from impl.rng.seeding import AnyGenerator, Operator, take_stream


@disable_dynamo
def multinomial(
    weights: ArrayLike,
    num_samples: int,
    replacement: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """Class indices in proportion to one row of weights, or to each row of a matrix.

    Args:
        weights: A row or a matrix, of any real dtype and any sum. A class of weight 0 is never drawn.
        num_samples: How many classes to draw from each row.
        replacement: If False, no class repeats, and they come in the order drawn.
        dtype: Any integer dtype that holds the values; int64 by default.
        device: A torch device for the result; by default that of `weights`.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> impl.multinomial([0, 5, 0], 3, seed=0).tolist()
    [1, 1, 1]
    """
    refuse_dtensor("weights", weights)
    refuse_dtensor("out", out)
    weights = as_numbers(weights, "float64", "nearest", "weights")
    samples = arguments.integer("num_samples", num_samples, low=0)
    if not isinstance(replacement, bool | np.bool_):
        raise TypeError(f"replacement must be True or False; got {replacement!r}")
    if weights.ndim not in (1, 2) or not weights.shape[-1]:
        raise ValueError(
            f"weights must be a row or a matrix with at least one class; got shape {tuple(weights.shape)}"
        )
    *batch, classes = weights.shape
    if samples > classes and not replacement:
        raise ValueError(
            f"num_samples={samples} exceeds the {classes} classes of weights, without replacement"
        )
    if device is None and out is None and is_tensor(weights):
        device = weights.device
    target = resolve((*batch, samples), dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    indices.check_holds(target.view.dtype, "weights.shape[-1]", classes, classes - 1)
    if target.view.location == describe(weights, "weights").location == "nowhere":
        take_stream(Operator.MULTINOMIAL, seed, generator, target.result)
        return target.written()

    cpu, host = cpu_backend(), _on_the_host(weights, target)
    if (row := cpu.first_faulty_row(host, 1 if replacement else max(samples, 1))) is not None:
        raise _fault(host.array[row] if batch else host.array, [row] if batch else [], samples)
    stream = take_stream(Operator.MULTINOMIAL, seed, generator, target.result)
    return indices.write(target, lambda drawn: cpu.draw_classes(WORDS, stream, host, replacement, drawn))


def _on_the_host(weights: Array, target: Target) -> View:
    """Contiguous weights in host memory, which writing the target cannot disturb."""
    if dtypes.name_of(weights.dtype) not in dtypes.SEARCHABLE:
        try:
            weights = cast(weights, "float64")
        except TypeError:
            raise TypeError(f"weights must hold floats or integers; got dtype {weights.dtype}") from None
    view = readable(weights, "weights")
    is_ready = view.location == "host" and view.strides is None and not view.may_overlap(target.view)
    return view if is_ready else download(view)


def _fault(weights: Array, index: list[int], samples: int) -> ValueError:
    """What is wrong with the row at `index`."""
    values = to_numpy(cast(weights, "float64"))
    patterns = values.view(np.uint64)
    nonzero = patterns << 1 != 0
    if len(bad := np.flatnonzero(nonzero & (patterns >= FLOAT64.infinity))):
        return ValueError(
            f"weights must be finite and not negative; got {values[bad[0]]} at {[*index, int(bad[0])]}"
        )
    row = f"weights{index or ''}"
    if not nonzero.any():
        return ValueError(f"{row} must have a positive weight; got only zeros")
    return ValueError(
        f"num_samples={samples} exceeds the {nonzero.sum()} positive values of {row}, without replacement"
    )
