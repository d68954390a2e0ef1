"""Numbers, arrays and tensors as text that reads back to the same bits."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from impl.arrays.convert import as_array, signed_bits
from impl.arrays.view import describe, readable
from impl.core import dtypes
from impl.core.formats import FLOAT64, FORMATS, Format
from impl.core.torch_compat import disable_dynamo
from impl.core.torch_import import import_torch
from impl.core.types import Array, ArrayLike
from impl.ops import decimals
from impl.ops.convert import to_numpy

_WHOLE_PART = re.compile("[^.e]*")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Printable:
    """A record that shows each of its fields as `to_string` does."""

    @disable_dynamo
    def __repr__(self) -> str:
        lines = []
        for field in dataclasses.fields(self):
            prefix, value = f"    {field.name}=", getattr(self, field.name)
            lines.append(f"{prefix}{value if isinstance(value, int) else _text(value, prefix)},\n")
        return f"{type(self).__name__}(\n{''.join(lines)})"


@disable_dynamo
def to_string(x: ArrayLike | Printable) -> str:
    """Each float as the shortest decimal that reads back to its bits: `1`, `0.1`, `-0`, `3.39e+38`, `nan`.

    Arrays and tensors are laid out as NumPy does, under its print options other than those that round
    (`precision`, `floatmode`, `formatter`). Only the elements that are shown are read.

    Args:
        x: A number, an array, a tensor, a nested list or a `SelectedRows`.

    >>> impl.to_string(impl.cast(0.1))
    '0.1'
    """
    return repr(x) if isinstance(x, Printable) else _text(x)


def _text(values: ArrayLike, prefix: str = "") -> str:
    x = as_array(values)
    dtype = dtypes.checked(x.dtype, dtypes.REALS, "the dtype of x")
    if describe(x).location == "nowhere":
        return f"<meta tensor of shape {tuple(x.shape)} and dtype {dtype}>"
    readable(x)
    options = np.get_printoptions()
    is_abridged = x.ndim > 0 and math.prod(x.shape) > options["threshold"]
    patterns = _edges(x, options["edgeitems"]) if is_abridged else signed_bits(x)
    # Viewing the caller's own tensor from NumPy would fix the size of its storage for good.
    shown = patterns if isinstance(patterns, np.ndarray) else to_numpy(patterns.clone())
    formatter: Any = {}
    if dtype in FORMATS:
        texts = {
            pattern: _number(pattern, FORMATS[dtype], options) for pattern in set(shown.ravel().tolist())
        }
        formatter = {"int": _aligned(texts).get}
    else:
        shown = shown.view(dtype)
    threshold = 0 if is_abridged else options["threshold"]
    return np.array2string(shown, prefix=prefix, formatter=formatter, threshold=threshold)


def _edges(x: Array, items: int) -> Array:
    """The patterns at both ends of each axis, around one that stands for those left out."""
    kept = np.ix_(
        *(
            [*range(items), size - 1, *range(size - items, size)] if size > 2 * items else range(size)
            for size in x.shape
        )
    )
    if isinstance(x, np.ndarray):
        return signed_bits(x)[kept]
    return signed_bits(x)[tuple(import_torch().as_tensor(axis, device=x.device) for axis in kept)]


def _number(pattern: int, fmt: Format, options: Mapping[str, Any]) -> str:
    """`pattern` is signed."""
    magnitude, plus = pattern & (fmt.sign_bit - 1), options["sign"].strip("-")
    if fmt.is_nan(pattern % 2**fmt.width):
        return plus + options["nanstr"]
    sign = plus if pattern == magnitude else "-"
    if magnitude > fmt.top:
        return sign + options["infstr"]
    digits, power = decimals.shortest(magnitude, fmt)
    if power >= (16 if fmt is FLOAT64 else 6) or (power < -4 and not options["suppress"]):
        return f"{sign}{_with_point(digits, 0)}e{power:+03}"
    return sign + _with_point(digits, power)


def _with_point(digits: str, power: int) -> str:
    if power < 0:
        return "0." + "0" * (-power - 1) + digits
    return f"{digits[: power + 1]:0<{power + 1}}.{digits[power + 1 :]}".rstrip(".")


def _aligned(texts: dict[int, str]) -> dict[int, str]:
    """Padded to one width, with the units in one column."""
    wholes = {key: len(_WHOLE_PART.findall(text)[0]) for key, text in texts.items()}
    left = max(wholes.values(), default=0)
    right = max((len(text) - wholes[key] for key, text in texts.items()), default=0)
    return {key: (" " * (left - wholes[key]) + text).ljust(left + right) for key, text in texts.items()}
