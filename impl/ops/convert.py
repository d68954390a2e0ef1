"""The same memory as bits, as values, as an array or as a tensor."""

from __future__ import annotations

import numpy as np

from impl.arrays.convert import as_array, reinterpret, signed_bits, tensor_of
from impl.arrays.kinds import is_tensor
from impl.arrays.view import readable
from impl.core import dtypes
from impl.core.formats import FORMATS, Format
from impl.core.torch_compat import disable_dynamo, in_fake_mode
from impl.core.types import Array, ArrayLike, DTypeLike, Tensor


@disable_dynamo
def to_bits(x: ArrayLike) -> Array:
    """The patterns of a float array or tensor, as unsigned integers in the same memory.

    Args:
        x: An array or tensor of any float dtype. One of under 8 bits gives a byte for each value.

    >>> hex(impl.to_bits(impl.cast(1.0)))
    '0x3f80'
    """
    values = as_array(x)
    fmt = FORMATS[dtypes.checked(values.dtype, dtypes.FLOATS, "the dtype of x")]
    return reinterpret(values, f"uint{8 * fmt.itemsize}")


@disable_dynamo
def from_bits(bits: ArrayLike, dtype: DTypeLike = "bfloat16") -> Array:
    """The values that integer patterns stand for: a tensor for a tensor or a torch dtype.

    Args:
        bits: Integers. Those of the dtype's size, signed or not, are viewed; others are copied if they fit.
        dtype: The float format.

    >>> impl.from_bits([0x3F80, 0xC000]).tolist()
    [1.0, -2.0]
    """
    fmt = FORMATS[dtypes.checked(dtype, dtypes.FLOATS)]
    patterns = as_array(bits, "bits")
    if isinstance(bits, list | tuple) and not patterns.size:
        patterns = np.empty(patterns.shape, np.int64)
    dtypes.checked(patterns.dtype, dtypes.INTEGERS, "the dtype of bits")
    if 8 * patterns.itemsize != fmt.width:
        patterns = _resized(patterns, fmt)
    values = reinterpret(patterns, fmt.name)
    return to_torch(values) if dtypes.is_torch_dtype(dtype) else values


@disable_dynamo
def to_torch(x: ArrayLike) -> Tensor:
    """A tensor in the memory of an array, or a copy if that is read-only, reversed or misaligned.

    Args:
        x: An array of any real dtype, bfloat16 included. A tensor is returned as it is.

    >>> impl.to_torch(impl.cast([1, 2]))
    tensor([1., 2.], dtype=torch.bfloat16)
    """
    if is_tensor(x):
        return x
    array = np.asarray(as_array(x))
    name = dtypes.checked(array.dtype, dtypes.REALS, "the dtype of x")
    irregular = any(stride < 0 or stride % array.itemsize for stride in array.strides)
    if irregular or not (array.flags.writeable and array.flags.aligned):
        array = array.copy()
    return tensor_of(reinterpret(array, name))


@disable_dynamo
def to_numpy(x: ArrayLike) -> np.ndarray:
    """An array in the memory of a CPU tensor, or a copy from any other device.

    Args:
        x: A tensor of any real dtype, bfloat16 included. Its storage can no longer be resized afterwards.

    >>> impl.to_numpy(torch.ones(2, dtype=torch.bfloat16)).dtype
    dtype(bfloat16)
    """
    values = as_array(x)
    if isinstance(values, np.ndarray):
        return values
    name = dtypes.checked(values.dtype, dtypes.REALS, "the dtype of x")
    readable(values)
    if in_fake_mode():
        raise ValueError("x is a real tensor inside FakeTensorMode: read it outside the mode")
    host = values.cpu()
    return reinterpret(signed_bits(host).numpy(), name) if name in dtypes.ADDED_TO_NUMPY else host.numpy()


def _resized(patterns: Array, fmt: Format) -> Array:
    host, least = to_numpy(patterns), -fmt.sign_bit if fmt.width >= 8 else 0
    for extreme in (int(host.min(initial=0)), int(host.max(initial=0))):
        if not least <= extreme < 2**fmt.width:
            raise ValueError(f"bits must fit in {fmt.width} bits; got {extreme}")
    if patterns.itemsize == fmt.itemsize:
        return patterns
    resized = host.astype(f"u{fmt.itemsize}")
    return to_torch(resized).to(patterns.device) if is_tensor(patterns) else resized
