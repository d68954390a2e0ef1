# Whether a result is an array or a tensor follows from the arguments. These overloads say how.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Sequence
from typing import Literal, NotRequired, SupportsFloat, SupportsIndex, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from impl import backends as backends
from impl import init as init
from impl.core.types import (
    ArrayLike,
    ArrayT,
    DeviceLike,
    DTypeLike,
    NumpyDType,
    Rounding,
    ShapeLike,
    Tensor,
)
from impl.ops.convert import to_numpy as to_numpy
from impl.ops.convert import to_torch as to_torch
from impl.ops.printing import to_string as to_string
from impl.ops.quantize import BlockScaled as BlockScaled
from impl.ops.quantize import quantize as quantize
from impl.ops.random.rows import SelectedRows as SelectedRows
from impl.ops.random.rows import uniform_rows as uniform_rows
from impl.ops.unique.array_api import UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from impl.rng.generator import Generator as Generator
from impl.rng.seeding import AnyGenerator
from impl.rng.seeding import manual_seed as manual_seed

__version__: str

class _Seeding(TypedDict, total=False):
    seed: SupportsIndex | None
    generator: AnyGenerator | None

class _Offset(_Seeding, total=False):
    offset: SupportsIndex

class _Cast(_Offset, total=False):
    saturate: bool | None

class _Uniform(_Offset, total=False):
    low: SupportsFloat
    high: SupportsFloat
    diag_num: SupportsIndex
    diag_step: SupportsIndex
    diag_val: SupportsFloat

class _Normal(_Offset, total=False):
    mean: SupportsFloat
    std: SupportsFloat

class _TruncatedNormal(_Normal, total=False):
    low: SupportsFloat | None
    high: SupportsFloat | None

class _Bernoulli(_Offset, total=False):
    p: SupportsFloat

class _Randint(_Seeding):
    low: NotRequired[SupportsIndex]
    high: SupportsIndex

class _Gamma(_Seeding):
    alpha: SupportsFloat
    beta: NotRequired[SupportsFloat]

class _Unique(TypedDict, total=False):
    equal_nan: bool
    sorted: bool
    index_dtype: DTypeLike

_Int: TypeAlias = SupportsIndex
_DType: TypeAlias = DTypeLike | None
_NumpyDType: TypeAlias = NumpyDType | None
_Device: TypeAlias = DeviceLike | None
_Shape: TypeAlias = ShapeLike | None
_Values: TypeAlias = np.ndarray | np.generic | float | Sequence[object]
"""What NumPy takes, other than a tensor."""

# fmt: off
@overload
def uniform(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
            **options: Unpack[_Uniform]) -> np.ndarray: ...
@overload
def uniform(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
            **options: Unpack[_Uniform]) -> Tensor: ...
@overload
def uniform(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
            **options: Unpack[_Uniform]) -> ArrayT: ...

@overload
def normal(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
           **options: Unpack[_Normal]) -> np.ndarray: ...
@overload
def normal(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
           **options: Unpack[_Normal]) -> Tensor: ...
@overload
def normal(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
           **options: Unpack[_Normal]) -> ArrayT: ...

@overload
def truncated_normal(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
                     **options: Unpack[_TruncatedNormal]) -> np.ndarray: ...
@overload
def truncated_normal(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
                     **options: Unpack[_TruncatedNormal]) -> Tensor: ...
@overload
def truncated_normal(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
                     **options: Unpack[_TruncatedNormal]) -> ArrayT: ...

@overload
def bernoulli(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
              **options: Unpack[_Bernoulli]) -> np.ndarray: ...
@overload
def bernoulli(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
              **options: Unpack[_Bernoulli]) -> Tensor: ...
@overload
def bernoulli(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
              **options: Unpack[_Bernoulli]) -> ArrayT: ...

@overload
def randint(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
            **options: Unpack[_Randint]) -> np.ndarray: ...
@overload
def randint(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
            **options: Unpack[_Randint]) -> Tensor: ...
@overload
def randint(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
            **options: Unpack[_Randint]) -> ArrayT: ...

@overload
def gamma(shape: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
          **options: Unpack[_Gamma]) -> np.ndarray: ...
@overload
def gamma(shape: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
          **options: Unpack[_Gamma]) -> Tensor: ...
@overload
def gamma(shape: _Shape = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
          **options: Unpack[_Gamma]) -> ArrayT: ...

@overload
def permutation(n: _Int, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
                **options: Unpack[_Seeding]) -> np.ndarray: ...
@overload
def permutation(n: _Int, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
                **options: Unpack[_Seeding]) -> Tensor: ...
@overload
def permutation(n: _Int, *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
                **options: Unpack[_Seeding]) -> ArrayT: ...

@overload
def shuffle(x: _Values, axis: int = ..., *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
            **options: Unpack[_Seeding]) -> np.ndarray: ...
@overload
def shuffle(x: ArrayLike, axis: int = ..., *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
            **options: Unpack[_Seeding]) -> Tensor: ...
@overload
def shuffle(x: ArrayLike, axis: int = ..., *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
            **options: Unpack[_Seeding]) -> ArrayT: ...

@overload
def random_crop(x: _Values, size: ShapeLike, *, dtype: _NumpyDType = ..., device: None = ..., out: None = ...,
                **options: Unpack[_Seeding]) -> np.ndarray: ...
@overload
def random_crop(x: ArrayLike, size: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: None = ...,
                **options: Unpack[_Seeding]) -> Tensor: ...
@overload
def random_crop(x: ArrayLike, size: ShapeLike, *, dtype: _DType = ..., device: _Device = ..., out: ArrayT,
                **options: Unpack[_Seeding]) -> ArrayT: ...

@overload
def multinomial(weights: _Values, num_samples: _Int, replacement: bool = ..., *, dtype: _NumpyDType = ...,
                device: None = ..., out: None = ..., **options: Unpack[_Seeding]) -> np.ndarray: ...
@overload
def multinomial(weights: ArrayLike, num_samples: _Int, replacement: bool = ..., *, dtype: _DType = ...,
                device: _Device = ..., out: None = ..., **options: Unpack[_Seeding]) -> Tensor: ...
@overload
def multinomial(weights: ArrayLike, num_samples: _Int, replacement: bool = ..., *, dtype: _DType = ...,
                device: _Device = ..., out: ArrayT, **options: Unpack[_Seeding]) -> ArrayT: ...

@overload
def cast(x: _Values, dtype: _NumpyDType = ..., rounding: Rounding = ..., *, out: None = ...,
         **options: Unpack[_Cast]) -> np.ndarray: ...
@overload
def cast(x: ArrayLike, dtype: _DType = ..., rounding: Rounding = ..., *, out: None = ...,
         **options: Unpack[_Cast]) -> Tensor: ...
@overload
def cast(x: ArrayLike, dtype: _DType = ..., rounding: Rounding = ..., *, out: ArrayT,
         **options: Unpack[_Cast]) -> ArrayT: ...

@overload
def to_bits(x: _Values) -> np.ndarray: ...
@overload
def to_bits(x: Tensor) -> Tensor: ...

@overload
def from_bits(bits: _Values, dtype: NumpyDType = ...) -> np.ndarray: ...
@overload
def from_bits(bits: ArrayLike, dtype: DTypeLike = ...) -> Tensor: ...

@overload
def unique(x: _Values, return_index: Literal[False] = ..., return_inverse: Literal[False] = ...,
           return_counts: Literal[False] = ..., axis: int | None = ...,
           **options: Unpack[_Unique]) -> np.ndarray: ...
@overload
def unique(x: Tensor, return_index: Literal[False] = ..., return_inverse: Literal[False] = ...,
           return_counts: Literal[False] = ..., axis: int | None = ...,
           **options: Unpack[_Unique]) -> Tensor: ...
@overload
def unique(x: _Values, return_index: bool = ..., return_inverse: bool = ..., return_counts: bool = ...,
           axis: int | None = ..., **options: Unpack[_Unique]) -> tuple[np.ndarray, ...]: ...
@overload
def unique(x: Tensor, return_index: bool = ..., return_inverse: bool = ..., return_counts: bool = ...,
           axis: int | None = ..., **options: Unpack[_Unique]) -> tuple[Tensor, ...]: ...

@overload
def unique_consecutive(x: _Values, return_inverse: Literal[False] = ..., return_counts: Literal[False] = ...,
                       axis: int | None = ...) -> np.ndarray: ...
@overload
def unique_consecutive(x: Tensor, return_inverse: Literal[False] = ..., return_counts: Literal[False] = ...,
                       axis: int | None = ...) -> Tensor: ...
@overload
def unique_consecutive(x: _Values, return_inverse: bool = ..., return_counts: bool = ...,
                       axis: int | None = ...) -> tuple[np.ndarray, ...]: ...
@overload
def unique_consecutive(x: Tensor, return_inverse: bool = ..., return_counts: bool = ...,
                       axis: int | None = ...) -> tuple[Tensor, ...]: ...

@overload
def unique_all(x: _Values, /) -> UniqueAllResult[np.ndarray]: ...
@overload
def unique_all(x: Tensor, /) -> UniqueAllResult[Tensor]: ...

@overload
def unique_counts(x: _Values, /) -> UniqueCountsResult[np.ndarray]: ...
@overload
def unique_counts(x: Tensor, /) -> UniqueCountsResult[Tensor]: ...

@overload
def unique_inverse(x: _Values, /) -> UniqueInverseResult[np.ndarray]: ...
@overload
def unique_inverse(x: Tensor, /) -> UniqueInverseResult[Tensor]: ...

@overload
def unique_values(x: _Values, /) -> np.ndarray: ...
@overload
def unique_values(x: Tensor, /) -> Tensor: ...
