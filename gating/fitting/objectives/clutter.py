"""The likelihood of one target among false detections, as a sum of Gaussians.

Each hypothesis has a child that missed, and one for each detection near it. The children of one detection
are merged. One more weight stands for the target having gone. All weights are relative to pure clutter.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gating._kernels.algebra import copy_vector
from gating._kernels.calls import allow_interrupt
from gating._kernels.compile import inline, kernel, part
from gating._kernels.fields import Array
from gating.filtering.driver import Driver, carry, widen
from gating.filters.seam import ACCEPTED, Belief

HYPOTHESES, POOL = 24, 96
"""The most that are kept, and the room for them and their children."""
WINDOW, INNER = 50.0, 16.0
"""Limits on NIS: for detections that count at all, and for those that the target itself may have made."""
_SURVIVAL = 0.999  # of a target, from one scan to the next
_PRUNE = 1e-4  # the weight under which a hypothesis is dropped
_CONVINCED = 9.0  # the log-likelihood ratio at which a seed is a target
_PATIENCE = 25  # scans of each sensor that a seed has to get there, and as many again for each 3 of its score
_SETTLING = 3  # scans after that which are not scored

# Columns of Work.tally, by sensor. Each is summed over scans, weighted by the chance that the target is there.
LOOKS, DETECTIONS, IN_WINDOW, IN_INNER, ROOT_DET = range(TALLIES := 5)
# Columns of a table of targets: the detection or prior that starts it, and its first, first scored and last scans.
SEED, FIRST, SCORED, END = range(4)


class Scene(NamedTuple):
    """Scans in time order, end to end. Each scan's detections are sorted by their first component."""

    dt: Array
    sensor: Array
    edges: Array
    z: Array
    detection: Array  # by sensor: Pd
    density: Array  # of clutter
    sight: Array  # the least and greatest value of each component that it sees
    noise: Array  # optional, by row of z: the root of its own R, or NaN for the sensor's
    args: Array  # optional, by scan: the sensor's argument
    reach: Array  # by sensor
    place: Array  # by scan: the sensor's, on the axes of the position


class Work(NamedTuple):
    """The hypotheses, heaviest first, and after them their children. Their beliefs lie in a pool, in that order."""

    weight: Array
    source: Array  # each child's detection, or −1
    path: Array  # by scan: the detection that is likelier the target's than not, or −1
    owner: Array  # by detection: whether a target has it
    tally: Array
    W: Array  # room to merge two beliefs


@inline
def _first_at_least(z: Array, low: int, high: int, value: float) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if z[middle, 0] < value else (low, middle)
    return low


@inline
def _sees(driver: Driver, scene: Scene, belief: Belief, k: int) -> bool:
    sensor, squared = scene.sensor[k], 0.0
    for i in range(scene.place.shape[1]):
        squared += (belief.x[i] - scene.place[k, i]) ** 2
    if squared > scene.reach[sensor] ** 2:
        return False
    for i in range(driver.m):
        low, value = scene.sight[sensor, i, 0], driver.kf.expected[i]
        if driver.sensors[sensor].angles[i] and math.isfinite(low):
            value = low + (value - low) % (2 * math.pi)
        if value < low or value > scene.sight[sensor, i, 1]:
            return False
    return True


@part
def _expect(driver: Driver, scene: Scene, belief: Belief, sensor: int, j: int) -> bool:
    """Find ẑ and √S for row j of z. False where they do not exist."""
    row, h = driver.row, driver.sensors[sensor]
    driver.load(sensor, scene.z[j], driver.m)
    if len(scene.noise) and not math.isnan(scene.noise[j, 0, 0]):
        for a in range(driver.m):
            for b in range(driver.m):
                row.R_root[a, b] = scene.noise[j, a, b] * h.row_scale
    row.count()
    return bool(driver.kf.expect(belief, h, row) == ACCEPTED)


@part
def _branch(
    driver: Driver, scene: Scene, work: Work, pool: Belief, k: int, h: int, used: int, alive: float
) -> int:
    """Predict hypothesis h to scan k, and add its children to the pool. Returns the pool's new end."""
    sensor, missed, low, high = scene.sensor[k], HYPOTHESES + h, scene.edges[k], scene.edges[k + 1]
    kf, row, function, slots = driver.kf, driver.row, driver.sensors[sensor], driver.kf.slots
    parent, spare = pool[missed * slots], pool[POOL * slots]
    carry(pool[h * slots], parent, slots)
    if scene.dt[k] > 0:
        kf.predict(parent, scene.dt[k])
    weight = work.weight[missed] = work.weight[h] * _SURVIVAL
    work.source[missed] = -1
    if len(scene.args):
        copy_vector(scene.args[k], function.arg, scene.args.shape[1])
    # After the detections, z has a row for each sensor, of zeros padded with NaN, and with its typical noise.
    if not (
        _expect(driver, scene, parent, sensor, scene.edges[-1] + sensor) and _sees(driver, scene, parent, k)
    ):
        return used
    work.weight[missed] *= 1 - scene.detection[sensor]
    counted = alive if h == 0 else 0.0
    work.tally[sensor, LOOKS] += counted
    work.tally[sensor, ROOT_DET] += counted * math.exp(kf.log_det / 2)
    reach = math.inf if function.angles[0] or len(scene.noise) else math.sqrt(WINDOW) * kf.S_root[0, 0]
    for j in range(_first_at_least(scene.z, low, high, kf.expected[0] - reach), high):
        if scene.z[j, 0] > kf.expected[0] + reach:
            break
        copy_vector(scene.z[j], row.z, kf.m)
        if len(scene.noise) and not _expect(driver, scene, parent, sensor, j):
            continue
        kf.score(function, row)
        nis = kf.nis
        if not nis < WINDOW:
            continue
        work.tally[sensor, IN_WINDOW] += counted
        work.tally[sensor, IN_INNER] += counted * (nis < INNER)
        child = weight * scene.detection[sensor] * math.exp(kf.log_likelihood) / scene.density[sensor]
        slot = HYPOTHESES + work.source[0]
        while slot < used and work.source[slot] != j:
            slot += 1
        if child < _PRUNE * 0.01 or slot == POOL:
            continue
        carry(parent, spare, slots)
        kf.correct(spare)
        if slot == used:
            used, work.source[slot], work.weight[slot] = used + 1, j, child
            carry(spare, pool[slot * slots], slots)
        else:
            work.weight[slot] += child
            for i in range(slots):
                pool[slot * slots + i].blend(spare[i], child / work.weight[slot], kf.angles, work.W)
    return used


@part
def _advance(
    driver: Driver, scene: Scene, work: Work, pool: Belief, k: int, count: int, gone: float
) -> tuple[int, float, float]:
    """Take scan k. Returns the new count of hypotheses, the chance that the target has gone, and the log-ratio."""
    allow_interrupt(k)
    used, work.source[0] = HYPOTHESES + count, count
    for h in range(count):
        used = _branch(driver, scene, work, pool, k, h, used, 1 - gone)
    gone += (1 - gone) * (1 - _SURVIVAL)
    total = gone
    for slot in range(HYPOTHESES, used):
        total += work.weight[slot]
    count, work.path[k] = 0, -1
    for slot in range(HYPOTHESES, used):
        work.weight[slot] /= total
        if work.source[slot] >= 0:
            work.tally[scene.sensor[k], DETECTIONS] += work.weight[slot]
            if work.weight[slot] > 0.5:
                work.path[k] = work.source[slot]
    while count < HYPOTHESES:
        best = HYPOTHESES
        for slot in range(HYPOTHESES + 1, used):
            if work.weight[slot] > work.weight[best]:
                best = slot
        if not work.weight[best] > _PRUNE * (1 - gone / total):
            break
        carry(pool[best * driver.kf.slots], pool[count * driver.kf.slots], driver.kf.slots)
        work.weight[count], work.weight[best], count = work.weight[best], 0.0, count + 1
    return count, gone / total, math.log(total)


@kernel
def follow(
    driver: Driver, scene: Scene, work: Work, pool: Belief, starts: Belief, targets: Array, terms: Array
) -> None:
    """Write each target's log-likelihood ratio at each of its scored scans, end to end."""
    row = 0
    for target in targets:
        carry(starts[target[SEED] * driver.kf.slots], pool, driver.kf.slots)
        count, gone, work.weight[0] = 1, 0.0, 1.0
        for k in range(target[FIRST], target[END]):
            term = 0.0
            if gone < 1 - 1e-12 and count:
                count, gone, term = _advance(driver, scene, work, pool, k, count, gone)
            if k >= target[SCORED]:
                terms[row], row = term, row + 1


@kernel
def discover(
    driver: Driver,
    scene: Scene,
    work: Work,
    pool: Belief,
    starts: Belief,
    seeds: Array,
    targets: Array,
    most: int,
) -> int:
    """Try each seed, a row of (detection, next scan), as a new target. Returns how many of ``targets`` it filled.

    A target is scored only after it has proved itself. Its seed is replaced by its state then, widened.
    It ends where it runs into one found before.
    """
    found, start, slots = 0, 0, driver.kf.slots
    for seed in range(len(seeds)):
        if work.owner[seeds[seed, 0]]:
            continue
        carry(starts[seed * slots], pool, slots)
        work.weight[0] = 1.0
        first = k = seeds[seed, 1]
        count, gone, score, scored, shared = 1, 0.0, 0.0, -1, 0
        while k < len(scene.dt) and count and gone < 1 - _PRUNE and shared < 3:
            if scored < 0 and (
                score < -3 or k - first > _PATIENCE * len(scene.density) * (1 + max(score, 0) / 3)
            ):
                break
            count, gone, term = _advance(driver, scene, work, pool, k, count, gone)
            if work.path[k] >= 0:
                shared = shared + 1 if work.owner[work.path[k]] else 0
            score, k = score + term, k + 1
            if scored < 0 and score > _CONVINCED and k - first > 2 and count:
                start, scored = k, k + _SETTLING
                carry(pool, starts[seed * slots], slots)
                widen(starts[seed * slots], 2.0, slots, driver.moving)
        if 0 <= scored < k - shared:
            for j in range(first, k):
                if work.path[j] >= 0:
                    work.owner[work.path[j]] = True
            row = targets[found]
            row[SEED], row[FIRST], row[SCORED], row[END] = seed, start, scored, k - shared
            found, most = found + 1, most - (k - scored)
            if found == len(targets) or most <= 0:
                break
    return found
