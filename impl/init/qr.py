"""The Q of a Gaussian matrix's QR, where R has a positive diagonal. That choice makes its law uniform."""

import numpy as np

from impl.core.first_use import import_module

_PANEL = 96
_FEWEST_ELEMENTS = 1 << 11
_SPARE_DIMENSIONS = 32


def by_reflections(matrix: np.ndarray) -> np.ndarray:
    q, r = np.linalg.qr(matrix)
    q *= np.copysign(1.0, np.diagonal(r))
    return q


def in_place(columns: np.ndarray) -> None:
    """The same Q, to about 1e-13, from matrix products alone. `columns` is float64, in Fortran order.

    Gaussian columns are well conditioned while dimensions are left to spare. Only the last ones of a
    matrix that is almost square need more care.
    """
    linalg = import_module("scipy.linalg")
    blas, lapack = linalg.blas, linalg.lapack

    def project_out(basis: np.ndarray, rest: np.ndarray) -> None:
        blas.dgemm(-1.0, basis, blas.dgemm(1.0, basis, rest, trans_a=True), 1.0, rest, overwrite_c=True)

    def orthonormalise(part: np.ndarray) -> None:
        if part.shape[1] <= _PANEL:
            r, _ = lapack.dpotrf(blas.dsyrk(1.0, part, trans=True), overwrite_a=True)
            blas.dtrsm(1.0, r, part, side=True, overwrite_b=True)
            return
        left, right = np.hsplit(part, [part.shape[1] // 32 * 16])
        orthonormalise(left)
        project_out(left, right)
        orthonormalise(right)

    safe, last = np.hsplit(columns, [len(columns) - _SPARE_DIMENSIONS])
    orthonormalise(safe)
    if last.size:
        project_out(safe, last)
        project_out(safe, last)
        factors, scales, *_ = lapack.dgeqrf(last)
        last[...] = lapack.dorgqr(factors, scales)[0] * np.copysign(1.0, np.diagonal(factors))


def is_faster(rows: int, columns: int) -> bool:
    return rows >= 2 * _SPARE_DIMENSIONS and rows * columns >= _FEWEST_ELEMENTS
