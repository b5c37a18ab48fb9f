"""Small dense linear algebra, on the top-left corners of the arrays given."""

from __future__ import annotations

import math

from gating._kernels.compile import inline, part
from gating._kernels.fields import LINE, WIDE, Array
from gating._kernels.vectors import add_scaled, inner


@inline
def whole_lines(count: int) -> int:
    return (count + LINE - 1) & -LINE


@inline
def copy(source: Array, target: Array, rows: int, columns: int) -> None:
    for i in range(rows):
        for j in range(columns):
            target[i, j] = source[i, j]


@inline
def copy_vector(source: Array, target: Array, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inline
def clear(target: Array, rows: int, columns: int) -> None:
    for i in range(rows):
        for j in range(columns):
            target[i, j] = 0.0


@inline
def multiply(A: Array, L: Array, out: Array, rows: int, n: int) -> None:
    """out = A L for lower-triangular L. A wide product passes over the zeros that fill most of an F or an H."""
    if n < WIDE:
        for i in range(rows):
            for j in range(n):
                total = A[i, j] * L[j, j]
                for k in range(j + 1, n):
                    total += A[i, k] * L[k, j]
                out[i, j] = total
        return
    clear(out, rows, n)
    for k in range(n):
        for i in range(rows):
            if A[i, k] != 0.0:
                add_scaled(out[i], A[i, k], L[k], LINE if k < LINE <= n else n)


@inline
def square(L: Array, out: Array, n: int) -> None:
    """out = L Lᵀ for lower-triangular L."""
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(j + 1):
                total += L[i, k] * L[j, k]
            out[i, j] = total
            out[j, i] = total


@inline
def dot(a: Array, b: Array, count: int) -> float:
    """In two sums, which halves the wait for each addition."""
    even, odd = 0.0, 0.0
    for k in range(count >> 1):
        even, odd = even + a[2 * k] * b[2 * k], odd + a[2 * k + 1] * b[2 * k + 1]
    return (even + a[count - 1] * b[count - 1] if count & 1 else even) + odd


@inline
def triangularise(W: Array, L: Array, rows: int, width: int, slope: int, padded: bool) -> None:
    """Find lower-triangular L with L Lᵀ = W Wᵀ by modified Gram-Schmidt, which overwrites W.

    Row i of W ends after ``width + slope * i`` columns. ``padded`` says that W is a `Scratch`, whose rows can be
    filled out with zeros for vector instructions.
    """
    for i in range(rows if padded else 0):
        for j in range(width + slope * i, whole_lines(width + slope * i)):
            W[i, j] = 0.0
    for i in range(rows):
        columns = whole_lines(width + slope * i) if padded else width + slope * i
        squared = inner(W[i], W[i], columns) if padded else dot(W[i], W[i], columns)
        norm = math.sqrt(squared)
        inverse = 1.0 / squared if squared > 1e-290 else 0.0
        L[i, i] = norm
        for j in range(i + 1, rows):
            overlap = inverse * (inner(W[j], W[i], columns) if padded else dot(W[j], W[i], columns))
            L[j, i] = overlap * norm
            L[i, j] = 0.0
            if padded:
                add_scaled(W[j], -overlap, W[i], columns)
            elif overlap != 0.0:
                for k in range(columns):
                    W[j, k] -= overlap * W[i, k]


@part
def retriangularise(W: Array, L: Array, rows: int, columns: int) -> None:
    """`triangularise` as a call, for rare paths."""
    triangularise(W, L, rows, columns, 0, False)


@inline
def whiten(L: Array, x: Array, out: Array, n: int) -> float:
    """Solve L out = x, and return the squared length of the solution."""
    total = 0.0
    for i in range(n):
        rest = x[i]
        for j in range(i):
            rest -= L[i, j] * out[j]
        out[i] = rest * (1.0 / L[i, i])  # so that the division need not wait for x
        total += out[i] * out[i]
    return total


@inline
def wrap(angle: float) -> float:
    """The same direction, within ±π."""
    if abs(angle) <= math.pi:
        return angle
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@part
def add_outer(L: Array, v: Array, n: int) -> None:
    """L Lᵀ ← L Lᵀ + v vᵀ for lower-triangular L, by Givens rotations, which overwrite v."""
    for j in range(n):
        if v[j] != 0.0:
            length = math.sqrt(L[j, j] ** 2 + v[j] ** 2)
            if not 1e-150 < length < 1e150:  # hypot is slow, but its squares cannot underflow or overflow
                length = math.hypot(L[j, j], v[j])
            c, s = L[j, j] / length, v[j] / length
            for i in range(j, n):
                L[i, j], v[i] = c * L[i, j] + s * v[i], c * v[i] - s * L[i, j]
