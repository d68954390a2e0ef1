"""Classes drawn in proportion to their weights."""

import math
from typing import Any

import numpy as np

from impl import arguments, backends, dtypes, targets, views
from impl.casting import cast
from impl.formats import FLOAT64
from impl.interop import Array, eager, is_tensor
from impl.layout import View
from impl.maps.casts import rounding_program
from impl.samplers import laws, on_host
from impl.seeding import Operator, take_stream


@eager
def multinomial(
    weights: Any,
    num_samples: int,
    replacement: bool = True,
    *,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """`num_samples` class indices for one row of weights, or for each row of a matrix. int64 by default.

    Weights may have any real dtype and any sum. A class of weight 0 is never drawn. Without replacement,
    the classes come in the order drawn. The result is on the device of `weights`, unless another is named.
    """
    on_host.refuse_dtensor("weights", weights)
    on_host.refuse_dtensor("out", out)
    weights, samples = (
        views.as_array(weights, "weights"),
        arguments.integer("num_samples", num_samples, low=0),
    )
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
    target = targets.resolve((*batch, samples), dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    on_host.check_holds(target.dtype, "weights.shape[-1]", classes, classes - 1)
    if backends.name_for(weights) is None and target.backend is None:
        take_stream(Operator.MULTINOMIAL, seed, generator, target.result)
        return target.written()

    rows, host = math.prod(batch), _host_view(weights, target)
    job_for, categorical = backends.load("cpu.filling").job_for, backends.load("cpu.categorical")
    widening = job_for(
        rounding_program(dtypes.name_of(host.array.dtype), "float64", "nearest"), (0, 0), source=host.address
    )
    if (
        row := categorical.first_fault(widening, rows, classes, 1 if replacement else max(samples, 1))
    ) is not None:
        raise _fault(host.array[row] if batch else host.array, [row] if batch else [], samples)
    stream = take_stream(Operator.MULTINOMIAL, seed, generator, target.result)

    def make(address: int) -> None:
        categorical.draw(
            job_for(laws.WORDS, stream, out=address), widening, rows, classes, samples, replacement
        )

    return on_host.write_indices(target, make)


def _host_view(weights: Array, target: targets.Target) -> View:
    """Contiguous weights in host memory, which writing the target cannot disturb."""
    if dtypes.name_of(weights.dtype) not in dtypes.NUMPY_DTYPES:
        try:
            weights = cast(weights, "float64")
        except TypeError:
            raise TypeError(f"weights must hold floats or integers; got dtype {weights.dtype}") from None
    if (backend := backends.name_for(weights)) in ("cpu", "cuda"):
        view = View(weights)
        targets.check_storage(view, "weights")
        if backend == "cpu" and view.strides is None and not view.meets(target):
            return view
    return View(on_host.host_copy_of(weights, "weights"))


def _fault(weights: Array, index: list[int], samples: int) -> ValueError:
    """What is wrong with the row at `index`."""
    values = views.to_numpy(cast(weights, "float64"))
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
