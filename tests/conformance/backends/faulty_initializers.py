"""Faults in the initializers."""

import math

import numpy as np

from tests.conformance.backends.arithmetic import to
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference


@caught_by(
    {
        "init.scale[kaiming,normal]": "grossly wrong",
        "init.range[kaiming-fan_out]": "are outside",
    }
)
class ScalesByTheOtherFan(Reference):
    def _kaiming(self, law, shape, mode="fan_in", **keywords):
        return super()._kaiming(law, shape, mode="fan_out" if mode == "fan_in" else "fan_in", **keywords)


@caught_by({"init.fans[matrix]": "are (128, 64), not (64, 128)"})
class SwapsTheFans(Reference):
    def fans(self, shape):
        return super().fans(shape)[::-1]


@caught_by({"init.orthogonal[bfloat16,2x2]": "raised NotImplementedError"})
class RaisesFromItsQR(Reference):
    def orthogonal_(self, shape, *, dtype, **keywords):
        raise NotImplementedError(dtype)


@caught_by({"init.orthogonal[bfloat16,tall]": "the product of two rows or columns is off"})
class OnlyNormalisesColumns(Reference):
    def basis(self, matrix):
        return matrix / np.linalg.norm(matrix, axis=0)


@caught_by({"init.haar[bfloat16]": "np.diag(x) > 0"})
class KeepsTheSignsOfQR(Reference):
    def basis(self, matrix):
        return np.linalg.qr(matrix)[0]


@caught_by({"init.bilinear[bfloat16,4]": "not the outer product of [0.25, 0.75, 0.75, 0.25]"})
class SkewsTheBilinearKernel(Reference):
    def bilinear_(self, shape, *, dtype):
        size = shape[-1]
        at = np.arange(size**2)
        rows, columns = (1 - np.abs(i / math.ceil(size / 2) - 0.75) for i in (at / size, at % size))
        return to(np.broadcast_to((rows * columns).reshape(size, size), shape), dtype)


@caught_by({"init.dense[bfloat16]": "signs and sizes of random unit vectors"})
class ReflectsOnlyOnce(Reference):
    def basis(self, matrix):
        v = matrix[:, 0] / np.linalg.norm(matrix[:, 0])
        return (np.eye(len(v)) - 2 * np.outer(v, v))[:, : matrix.shape[1]]


@caught_by({"init.empty[float16]": "raised ValueError"})
class InfersTheColumnsOfNoRows(Reference):
    def orthogonal_(self, shape, **keywords):
        return super().orthogonal_(np.empty(shape).reshape(shape[0], -1).shape, **keywords)
