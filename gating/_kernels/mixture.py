"""A filter for measurements of which some share has much larger noise than the rest."""

from __future__ import annotations

import math

from gating._kernels import equations, step
from gating._kernels import layout as at
from gating._kernels.algebra import retriangularise
from gating._kernels.compile import inline, kernel
from gating._kernels.layout import Array, Core, unpack
from gating._kernels.sequence import Rows, load_row, move_mean_to


@inline
def _branch(core: Core, column: int) -> float:
    """Put the update's L⁺ at this column of TARGETS, and its shift of the mean in SHIFTS.

    Returns the log-density of the measurement, or NaN if there is none.
    """
    M, V, n, m = unpack(core)
    if not equations.refactorise(core):
        return math.nan
    V[at.SCALARS, at.NIS] = equations.score(core)
    for i in range(n):
        shift = 0.0
        for j in range(m):
            shift += M[at.GAIN, i, j] * V[at.WHITE, j]
        M[at.SHIFTS, i, column] = shift
        for j in range(n):
            M[at.TARGETS, i, column + j] = M[at.NEXT_ROOT, i, j]
    return equations.log_density(core)


@inline
def _merge(core: Core, wild: float) -> None:
    """The mean and covariance of the two updates, of which the second has weight ``wild``."""
    M, V, n, _ = unpack(core)
    a, b = math.sqrt(1 - wild), math.sqrt(wild)
    for i in range(n):
        for j in range(n):
            M[at.WIDE, i, j], M[at.WIDE, i, n + j] = a * M[at.TARGETS, i, j], b * M[at.TARGETS, i, n + j]
        M[at.WIDE, i, 2 * n] = a * b * (M[at.SHIFTS, i, 0] - M[at.SHIFTS, i, n])
        V[at.STATE, i] += (1 - wild) * M[at.SHIFTS, i, 0] + wild * M[at.SHIFTS, i, n]
    retriangularise(M[at.WIDE], M[at.ROOT], n, 2 * n + 1)
    equations.wrap_state(core)


@kernel
def run(core: Core, rows: Rows, share: float, factor: float, terms: Array, weights: Array) -> bool:
    """Write each row's log-likelihood, and the chance that its noise was ``factor`` times R."""
    M, V, n, m = unpack(core)
    log_good, log_bad, spread = math.log1p(-share), math.log(share), math.sqrt(factor)
    for k in range(len(rows.dt)):
        core.setup[at.ROW] = k
        terms[k] = weights[k] = 0.0
        if rows.dt[k] > 0:
            move_mean_to(core, rows, k)
            step.move_uncertainty(core)
        load_row(core, rows, k)
        if step.prepare(core, rows.sensor[k]) != at.ACCEPTED:
            continue
        good = log_good + _branch(core, 0)
        for i in range(m):
            if not math.isnan(V[at.MEASURED, i]):
                for j in range(i + 1):
                    M[at.NOISE, i, j] *= spread
        bad = log_bad + _branch(core, n)
        if not math.isfinite(good + bad):
            return False
        odds = math.exp(-abs(good - bad))
        terms[k] = max(good, bad) + math.log1p(odds)
        weights[k] = (1.0 if bad > good else odds) / (1 + odds)
        _merge(core, weights[k])
    return True
