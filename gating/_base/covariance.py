"""Covariance matrices: the forms they may be given in, and their triangular factors.

Every tolerance here applies to the correlation matrix, so no result depends on units.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gating._base.arguments import Bools, Floats, floats
from gating.errors import GatingError

_ASYMMETRY = 1e-5  # admits a matrix that was logged in single precision
_NEGATIVE = 1e-9  # an eigenvalue this far below zero is not rounding
_NULL = 1e-14
_MANY = 1000  # rows that repay solving once, for the unit vectors


def expand(value: ArrayLike, name: str, size: int | None = None) -> Floats:
    """Return a new square matrix. A scalar or a vector means a diagonal."""
    array = floats(value, name)
    if array.ndim == 0:
        array = np.full(size or 1, array)
    if array.ndim == 1:
        array = np.diag(array)
    n = size or len(array)
    if array.shape != (n, n) or n == 0:
        raise GatingError(
            f"{name} must be a scalar, {n} variances or a {n}×{n} matrix, but has shape {np.shape(value)}."
        )
    return array.copy()


def expand_rows(value: ArrayLike, name: str, count: int, size: int, *, by_row: bool = False) -> Floats:
    """Return (count, size, size) from one covariance, or from a matrix or variances for each row.

    A (size, size) array for ``size`` rows is one matrix, unless ``by_row`` says otherwise.
    """
    array = floats(value, name, missing=True)
    if array.shape == (count, size, size):
        return array
    shared = array.shape in ((), (size,), (size, size))
    if array.shape in ((count,), (count, size)) and (by_row or not shared):
        stack = np.zeros((count, size, size))
        stack[:, range(size), range(size)] = array if array.ndim == 2 else array[:, None]
        return stack
    if shared:
        return np.broadcast_to(expand(array, name, size), (count, size, size))
    raise GatingError(
        f"{name} must have shape ({count}, {size}, {size}), ({count}, {size}) for variances, or "
        f"({size}, {size}) for all rows alike, but has shape {array.shape}."
    )


def masked(stack: Floats, present: Bools) -> Floats:
    """Put the identity where components are absent, so that they drop out of a distance."""
    if present.all():
        return stack
    return np.where(present[..., :, None] & present[..., None, :], stack, np.eye(stack.shape[-1]))


def root(cov: Floats, name: str, *, singular: bool = False) -> Floats:
    """Return lower-triangular L with L Lᵀ = ``cov``, for one matrix or a stack.

    ``singular`` admits a positive semi-definite matrix.
    """
    variances = np.diagonal(cov, axis1=-2, axis2=-1)
    if cov.ndim == 2 and np.count_nonzero(cov) == len(cov) and variances.min() > 0:
        return np.diag(np.sqrt(variances))
    if cov.shape[-1] == 1 and (cov > 0).all():
        return np.sqrt(cov)
    _refuse(np.isnan(cov).any(axis=(-2, -1)), name, "it holds NaN")
    _refuse((variances < 0).any(axis=-1), name, "it has a negative variance")
    std = np.sqrt(variances)
    outer = std[..., :, None] * std[..., None, :]
    _refuse((abs(cov - cov.mT) > _ASYMMETRY * outer).any(axis=(-2, -1)), name, "it is not symmetric")
    try:
        return np.asarray(np.linalg.cholesky(cov), dtype=np.float64)
    except np.linalg.LinAlgError:
        pass
    values, vectors = np.linalg.eigh(cov / np.where(outer > 0, outer, 1))
    impossible = (values[..., 0] < -_NEGATIVE) | ((outer == 0) & (cov != 0)).any(axis=(-2, -1))
    _refuse(impossible, name, "it is not positive semi-definite (its correlations are impossible)")
    if not singular:
        worst = values[..., 0] == values[..., 0].min()
        _refuse(worst, name, "it is singular (some combination of components has no variance)")
    half = std[..., :, None] * vectors * np.sqrt(np.where(values > _NULL, values, 0))[..., None, :]
    lower = np.asarray(np.linalg.qr(half.mT, mode="r")).mT
    signs = np.where(np.diagonal(lower, axis1=-2, axis2=-1) < 0, -1.0, 1.0)
    return np.ascontiguousarray(lower * signs[..., None, :])


def roots(stack: Floats) -> tuple[Floats, Bools]:
    """The Cholesky factors of many small matrices, an entry at a time, and which of the matrices have one."""
    count, m = len(stack), stack.shape[-1]
    S, L, good = np.moveaxis(stack, 0, -1), np.zeros((m, m, count)), np.ones(count, bool)
    with np.errstate(all="ignore"):
        for i in range(m):
            for j in range(i + 1):
                rest = S[i, j] - np.einsum("kn,kn->n", L[i, :j], L[j, :j]) if j else S[i, 0]
                L[i, j] = rest / L[j, j] if j < i else np.sqrt(rest)
                good &= (
                    abs(S[i, j] - S[j, i]) <= _ASYMMETRY * np.sqrt(S[i, i] * S[j, j]) if j < i else rest > 0
                )
    return np.moveaxis(L, -1, 0), good


def _refuse(bad: Bools | np.bool_, name: str, reason: str) -> None:
    if bad.any():
        where = f" in row {np.argmax(bad)}" if bad.size > 1 else ""
        raise GatingError(f"{name}{where} is not a usable covariance: {reason}.")


def whiten(lower: Floats, x: Floats) -> Floats:
    """Solve L w = x by forward substitution, over any leading axes of either."""
    if lower.ndim == x.ndim == 2 and len(x) > max(_MANY, len(lower)):
        return x @ whiten(lower, np.eye(len(lower)))
    out = np.empty_like(x, float, shape=np.broadcast_shapes(x.shape, lower.shape[:-1]))
    for i in range(x.shape[-1]):
        known = np.einsum("...j,...j->...", lower[..., i, :i], out[..., :i])
        out[..., i] = (x[..., i] - known) * (1 / lower[..., i, i])  # rounded as in the filter
    return out


def whiten_rows(residual: Floats, stack: Floats, name: str) -> Floats:
    """Whiten each residual by its own covariance. NaN components are left out, and stay NaN."""
    present = ~np.isnan(residual)
    stack = masked(stack, present)
    lower, good = roots(stack) if stack.ndim == 3 and len(stack) > _MANY else (stack, np.False_)
    white = whiten(lower if good.all() else root(stack, name), np.where(present, residual, 0))
    white[np.broadcast_to(~present, white.shape)] = np.nan
    return white


def log_determinant(lower: Floats) -> Floats:
    """ln det(L Lᵀ)."""
    return np.asarray(2 * np.log(lower.diagonal(0, -2, -1)) @ np.ones(lower.shape[-1]))


def finite(variances: ArrayLike) -> Any:
    """A row's covariance, with the largest float in place of infinity: both mean "not measured"."""
    with suppress(TypeError, ValueError):
        if np.isposinf(array := np.asarray(variances, float)).any():
            return np.minimum(array, np.finfo(float).max)
    return variances


def root_of(value: ArrayLike, name: str, size: int) -> Floats:
    """The root of a noise in any of its forms, which may be singular."""
    if type(value) is float:
        return np.eye(size) * value**0.5
    return root(expand(value, name, size), name, singular=True)
