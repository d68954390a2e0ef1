"""The same memory as bits, as values, as an array or as a tensor."""

from typing import Any

import numpy as np

from impl import backends, dtypes, targets
from impl.formats import FORMATS
from impl.interop import Array, eager, import_torch, in_fake_mode, is_dtensor, is_tensor, loaded
from impl.layout import View


def as_array(x: Any, argument: str = "x") -> Array:
    """A dense tensor without its history, or else a NumPy array in this machine's byte order."""
    if is_tensor(x):
        if x.layout is not import_torch().strided or x.is_nested:
            raise TypeError(f"{argument} must be a dense tensor; got a sparse or nested one")
        x = x.detach() if x.requires_grad else x
        return x.resolve_neg() if x.is_neg() else x
    if type(x) is not np.ndarray and isinstance(x, loaded("numpy.ma", "MaskedArray") or ()):
        raise TypeError(f"{argument} is a masked array: pass its compressed() or its filled(value)")
    array = np.asarray(x)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


@eager
def to_bits(x: Any) -> Array:
    """The patterns of a float array or tensor, as unsigned integers in the same memory."""
    x = as_array(x)
    fmt = FORMATS[dtypes.checked(x.dtype, dtypes.FLOATS, "the dtype of x")]
    return reinterpret(x, f"uint{fmt.width}")


@eager
def from_bits(bits: Any, dtype: Any = "bfloat16") -> Array:
    """The values that integer patterns stand for: a tensor for a tensor or a torch dtype.

    Integers of the dtype's width, signed or not, are viewed. Others are copied, and must fit that width.
    """
    fmt = FORMATS[dtypes.checked(dtype, dtypes.FLOATS)]
    patterns = as_array(bits, "bits")
    if isinstance(bits, list | tuple) and not patterns.size:
        patterns = patterns.astype(np.int64)
    dtypes.checked(patterns.dtype, dtypes.INTEGERS, "the dtype of bits")
    if 8 * patterns.itemsize != fmt.width:
        patterns = _resized(patterns, fmt.width)
    values = reinterpret(patterns, fmt.name)
    return to_torch(values) if dtypes.is_torch_dtype(dtype) else values


@eager
def to_torch(x: Any) -> Array:
    """A tensor in the memory of an array, or a copy if that is read-only, reversed or misaligned."""
    if is_tensor(x):
        return x
    array = as_array(x)
    name = dtypes.checked(array.dtype, dtypes.REALS, "the dtype of x")
    irregular = any(stride < 0 or stride % array.itemsize for stride in array.strides)
    if irregular or not (array.flags.writeable and array.flags.aligned):
        array = array.copy()
    return reinterpret(import_torch().from_numpy(array.view(f"i{array.itemsize}")), name)


@eager
def to_numpy(x: Any) -> np.ndarray:
    """An array in the memory of a CPU tensor, or a copy from any other device."""
    x = as_array(x)
    if isinstance(x, np.ndarray):
        return x
    name = dtypes.checked(x.dtype, dtypes.REALS, "the dtype of x")
    check_readable(x)
    if in_fake_mode():
        raise ValueError("x is a real tensor inside FakeTensorMode: read it outside the mode")
    x = x.cpu()
    return (
        reinterpret(x, "int16").numpy().view(dtypes.NUMPY_DTYPES[name]) if name == "bfloat16" else x.numpy()
    )


def reinterpret(x: Array, dtype: str) -> Array:
    """The same bytes as another dtype of the same width."""
    return x.view(dtypes.NUMPY_DTYPES[dtype] if isinstance(x, np.ndarray) else getattr(import_torch(), dtype))


def check_readable(x: Array) -> None:
    """That this process holds every element of `x`."""
    if isinstance(x, np.ndarray):
        return
    backend = backends.name_for(x)
    if backend is None:
        raise ValueError(f"x has no values: it is a meta tensor of shape {tuple(x.shape)}")
    if backend != "host_copy":
        targets.check_storage(View(x), "x")
    elif is_dtensor(x):
        raise TypeError("x is a DTensor: pass x.full_tensor(), on every rank, or x.to_local()")


def signed_bits(x: Array) -> Array:
    """Both libraries can index, join and compare these, whatever the dtype, without changing a bit."""
    return reinterpret(x, f"int{8 * x.itemsize}")


def _resized(patterns: Array, width: int) -> Array:
    host = to_numpy(patterns)
    for extreme in (int(host.min(initial=0)), int(host.max(initial=0))):
        if not -(2 ** (width - 1)) <= extreme < 2**width:
            raise ValueError(f"bits must fit in {width} bits; got {extreme}")
    resized = host.astype(f"uint{width}")
    return to_torch(resized).to(patterns.device) if is_tensor(patterns) else resized
