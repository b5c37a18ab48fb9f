"""The filter's steps over many tracks, whose beliefs lie in a row."""

from __future__ import annotations

import math
from typing import Any

from gating._kernels.algebra import copy, copy_vector
from gating._kernels.calls import allow_interrupt
from gating._kernels.compile import inline, kernel
from gating._kernels.fields import Array
from gating.filtering.driver import Driver
from gating.filters.diffuse import Conditioning
from gating.filters.mixture import log_add
from gating.filters.seam import ACCEPTED, STARTED, Belief


@inline
def anticipate(driver: Driver, belief: Belief, sensor: int, z: Array, width: int) -> bool:
    """Find ẑ and √S for a detection like z. False where they do not exist."""
    driver.load(sensor, z, width)
    driver.row.count()
    return bool(driver.kf.expect(belief, driver.sensors[sensor], driver.row) == ACCEPTED)


@kernel
def project(driver: Driver, beliefs: Belief, dt: Any, sensor: int, z: Any, roots: Any) -> None:
    """Predict each track, in place. Write its expected measurement to ``z``, and the root of S.

    A track that the sensor cannot see, such as one at range 0, expects NaN.
    """
    kf, width = driver.kf, z.shape[1]
    for k in range(len(dt)):
        allow_interrupt(k)
        if dt[k] > 0:
            kf.predict(beliefs[k * kf.slots], dt[k])
        if anticipate(driver, beliefs[k * kf.slots], sensor, z[k], width):
            copy_vector(kf.expected, z[k], width)
            copy(kf.S_root, roots[k], width, width)
        else:
            z[k, 0] = math.nan


@inline
def _load(driver: Driver, sensor: int, z: Any, noise: Any, k: int) -> None:
    """Take detection k, with its own root of R if ``noise`` has any."""
    driver.load(sensor, z[k], z.shape[1])
    if len(noise):
        copy(noise[k], driver.row.R_root, z.shape[1], z.shape[1])
    driver.row.count()


@kernel
def score(
    driver: Driver,
    beliefs: Belief,
    track: Any,
    sensor: int,
    z: Any,
    noise: Any,
    out: tuple[Any, Any, Any, Any],
) -> None:
    """Write ν, NIS, √S and the log-likelihood of ``z[k]`` for ``track[k]``. NIS is NaN where there is none."""
    kf, h, width = driver.kf, driver.sensors[sensor], z.shape[1]
    residual, nis, roots, log_likelihood = out
    for k in range(len(track)):
        allow_interrupt(k)
        _load(driver, sensor, z, noise, k)
        nis[k] = math.nan
        if kf.expect(beliefs[track[k] * kf.slots], h, driver.row) == ACCEPTED:
            kf.score(h, driver.row)
            nis[k], log_likelihood[k] = kf.nis, kf.log_likelihood
            copy_vector(kf.residual, residual[k], width)
            copy(kf.S_root, roots[k], width, width)


@kernel
def widen(driver: Driver, beliefs: Belief, track: Any, sensor: int, z: Any, c: float) -> None:
    """P ← P + c K S Kᵀ for each of these tracks, which expect ``z``."""
    for k in range(len(track)):
        allow_interrupt(k)
        belief = beliefs[track[k] * driver.kf.slots]
        if anticipate(driver, belief, sensor, z[k], z.shape[1]):
            driver.kf.inflate(belief, c)


@kernel
def correct(driver: Driver, beliefs: Belief, track: Any, sensor: int, z: Any, noise: Any) -> None:
    """Update ``track[k]`` on ``z[k]``."""
    for k in range(len(track)):
        allow_interrupt(k)
        _load(driver, sensor, z, noise, k)
        driver.update(beliefs[track[k] * driver.kf.slots], z[k, :0], z[:0])


@kernel
def blend(
    driver: Driver, beliefs: Belief, track: Any, branches: Belief, beta: Any, total: Any, W: Any
) -> None:
    """Mix branch k, of weight ``beta[k]``, into ``track[k]``. ``total`` has the weight that each track holds so far."""
    slots = driver.kf.slots
    for k in range(len(track)):
        allow_interrupt(k)
        held, both = total[track[k]], total[track[k]] + beta[k]
        for slot in range(slots if beta[k] > 0 else 0):
            # A mode's chance is Σ β μ, and a branch's share in that mode is in proportion to its β μ.
            belief, branch = beliefs[track[k] * slots + slot], branches[k * slots + slot]
            added = math.log(beta[k] / both) + branch.log_weight
            log_weight = log_add(math.log(held / both) + belief.log_weight, added) if held > 0 else added
            if added > -math.inf:
                belief.blend(branch, math.exp(added - log_weight), driver.kf.angles, W)
            belief.log_weight = log_weight if slot else 0.0
        total[track[k]] = both


@kernel
def initiate(
    driver: Driver, beliefs: Belief, room: Conditioning, variances: Any, sensor: int, z: Any, noise: Any
) -> None:
    """Let each detection replace what it measures of a newborn state. A failure leaves NaN in x."""
    h, row, width = driver.sensors[sensor], driver.row, z.shape[1]
    for k in range(len(z)):
        allow_interrupt(k)
        belief = beliefs[k * driver.kf.slots]
        _load(driver, sensor, z, noise, k)
        if room.linearise(belief, h, row) != STARTED:
            belief.x[0] = math.nan
            continue
        room.unknowns = width
        for i in range(driver.n):
            for j in range(width):
                room.D[i, j] = variances[i] * room.H[j, i]
        room.absorb(belief, h, row)
        belief.wrap(driver.kf.angles)
