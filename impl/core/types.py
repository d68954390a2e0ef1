"""The types of arguments and results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, SupportsIndex, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

if TYPE_CHECKING:
    from torch import Generator as TorchGenerator
    from torch import Tensor as Tensor
    from torch import device as TorchDevice
    from torch import dtype as TorchDType
    from torch.nn import Module as Module
else:  # Stand-ins for annotations alone, since importing `impl` must not import torch.
    TorchGenerator, Tensor, TorchDevice, TorchDType = (
        type(name, (), {"__module__": "torch"}) for name in ("Generator", "Tensor", "device", "dtype")
    )
    Module = type("Module", (), {"__module__": "torch.nn"})

Array: TypeAlias = np.ndarray | Tensor
ArrayT = TypeVar("ArrayT", bound=Array)
ArrayLike: TypeAlias = npt.ArrayLike | Tensor

NumpyDType: TypeAlias = str | np.dtype | type
DTypeLike: TypeAlias = NumpyDType | TorchDType
DeviceLike: TypeAlias = str | int | TorchDevice
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | np.ndarray | Tensor
Rounding: TypeAlias = Literal["nearest", "toward_zero", "stochastic"]
ScaleRounding: TypeAlias = Literal["floor", "ceil", "rceil", "even"]
BlockFormatName: TypeAlias = Literal["mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "nvfp4"]

Sizes: TypeAlias = tuple[int, ...]
"""A shape, or strides."""

Stream: TypeAlias = tuple[int, int]
"""A sequence of random words: Philox's key, and the high half of its counter."""

__all__ = [
    "Array",
    "ArrayLike",
    "ArrayT",
    "BlockFormatName",
    "DTypeLike",
    "DeviceLike",
    "Module",
    "NumpyDType",
    "Rounding",
    "ScaleRounding",
    "ShapeLike",
    "Sizes",
    "Stream",
    "Tensor",
    "TorchDType",
    "TorchDevice",
    "TorchGenerator",
]
