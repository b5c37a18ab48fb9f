"""A 15-state inertial filter that GNSS positions correct, in plain numpy. It stands for a filter of your own.

The error state is position, velocity, attitude, and the biases of the accelerometer and the gyro. The world's axes
are east, north and up. Run it as `python inertial.py FOLDER LOG.csv`, where the folder has `imu.csv` (t, ax, ay, az,
wx, wy, wz) and `gnss.csv` (t, x, y, z, std_x, std_y, std_z, vx, vy, vz). The vehicle must start at rest.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA_SHEET = {"accel": 7e-4, "gyro": 6.6e-5, "accel_walk": 7e-5, "gyro_walk": 6.6e-7, "gnss": 1.0}
"""Noise densities, in m/s²/√Hz, rad/s/√Hz and those over seconds, and a factor on the receiver's stated deviations."""
GRAVITY = np.array([0.0, 0.0, -9.80665])
POSITION, VELOCITY, ATTITUDE, ACCEL, GYRO = (slice(k, k + 3) for k in range(0, 15, 3))
I3 = np.eye(3)


class Result(NamedTuple):
    """One row for each fix. In an outage the fix is not used, and its residual is the drift."""

    t: np.ndarray
    residual: np.ndarray
    S: np.ndarray
    used: np.ndarray
    position: np.ndarray
    P: np.ndarray


def load(folder):
    return [np.loadtxt(Path(folder) / name, delimiter=",", skiprows=1) for name in ("imu.csv", "gnss.csv")]


def cross(v):
    return np.array([[0, -v[2], v[1]], [v[2], 0, -v[0]], [-v[1], v[0], 0]])


def rotation(v):
    """Rodrigues' formula."""
    angle, K = np.sqrt(v @ v) + 1e-30, cross(v)
    return I3 + np.sin(angle) / angle * K + 2 * (np.sin(angle / 2) / angle) ** 2 * K @ K


def start(imu, gnss):
    """The first fix to use, the attitude there and the gyro's bias: level from gravity, heading from pulling away."""
    first = np.argmax(np.hypot(gnss[:, 7], gnss[:, 8]) > 0.1) - 8
    rest = imu[imu[:, 0] < gnss[first, 0]]
    up = rest[:, 1:4].mean(axis=0) / np.linalg.norm(rest[:, 1:4].mean(axis=0))
    axis = np.cross(up, I3[2])
    level = rotation(axis * np.arccos(up[2]) / np.linalg.norm(axis))
    moving = np.argmax(np.hypot(gnss[:, 7], gnss[:, 8]) > 1.0)
    away = imu[(imu[:, 0] >= gnss[first, 0]) & (imu[:, 0] < gnss[moving, 0])]
    pushed = level @ away[:, 1:4].mean(axis=0)
    heading = np.arctan2(gnss[moving, 8], gnss[moving, 7]) - np.arctan2(pushed[1], pushed[0])
    return first, rotation(heading * I3[2]) @ level, rest[:, 4:7].mean(axis=0)


def run(imu, gnss, noise=DATA_SHEET, outages=False, steps=5):
    """``noise`` may also hold ``lag``: the seconds by which the IMU's stamps are late.

    With ``outages``, 5 s of every 20 have no fix. The IMU is averaged to ``steps`` readings between fixes.
    """
    first, C, gyro_bias = start(imu, gnss)
    stamps = imu[:, 0] - noise.get("lag", 0.0)
    fixes = gnss[first:][gnss[first:, 0] < imu[-1, 0] - 1]
    t = np.interp(np.arange((len(fixes) - 1) * steps + 1) / steps, np.arange(len(fixes)), fixes[:, 0])
    summed = np.cumsum(imu[:, 1:7] * np.gradient(stamps)[:, None], axis=0)
    middles = stamps + np.gradient(stamps) / 2
    readings = np.column_stack([np.diff(np.interp(t, middles, own)) / np.diff(t) for own in summed.T])

    p, v, accel_bias = fixes[0, 1:4].copy(), np.zeros(3), np.zeros(3)
    P = np.diag(np.array([0.05] * 3 + [0.05] * 3 + [0.02, 0.02, 0.3] + [0.2] * 3 + [1e-3] * 3) ** 2)
    densities = np.repeat([0, noise["accel"], noise["gyro"], noise["accel_walk"], noise["gyro_walk"]], 3)
    Q, F, rows = np.diag(densities**2), np.eye(15), []
    for k, fix in enumerate(fixes[1:]):
        dt = (fix[0] - fixes[k, 0]) / steps
        for reading in readings[k * steps : (k + 1) * steps]:
            half_turn = rotation((reading[3:] - gyro_bias) * dt / 2)
            C = C @ half_turn
            force = C @ (reading[:3] - accel_bias)
            p = p + v * dt + (force + GRAVITY) * dt**2 / 2
            v = v + (force + GRAVITY) * dt
            F[POSITION, VELOCITY] = I3 * dt
            F[VELOCITY, ATTITUDE] = -cross(force) * dt
            F[VELOCITY, ACCEL] = -C * dt
            F[ATTITUDE, GYRO] = -C * dt
            P = F @ P @ F.T + Q * dt
            C = C @ half_turn

        R = np.diag((noise["gnss"] * fix[4:7]) ** 2)
        residual, S = fix[1:4] - p, P[POSITION, POSITION] + R
        if used := not (outages and fix[0] - fixes[0, 0] > 40 and fix[0] % 20 >= 15):
            K = np.linalg.solve(S, P[POSITION]).T
            error = K @ residual
            p, v, C = p + error[POSITION], v + error[VELOCITY], rotation(error[ATTITUDE]) @ C
            accel_bias, gyro_bias = accel_bias + error[ACCEL], gyro_bias + error[GYRO]
            kept = np.eye(15) - K @ np.eye(3, 15)
            P = kept @ P @ kept.T + K @ R @ K.T
        rows.append((fix[0], residual, S, used, p, P[POSITION, POSITION]))
    return Result(*map(np.array, zip(*rows, strict=True)))


def drift(result):
    """At the end of the outages: the median level distance from the fix, and the share inside the 95% ellipse."""
    ends = np.flatnonzero(~result.used[:-1] & result.used[1:])
    error, S = result.residual[ends, :2], result.S[ends, :2, :2]
    nees = np.einsum("ni,nij,nj->n", error, np.linalg.inv(S), error)
    return np.median(np.linalg.norm(error, axis=1)), np.mean(nees < 5.991)


def write(result, path):
    """The log that `gating check` and `gating compare` read."""
    i, j = np.triu_indices(3)
    names = ["t", *(f"residual_{k}" for k in range(3)), *(f"S_{a}_{b}" for a, b in zip(i, j, strict=True))]
    table = np.column_stack([result.t, result.residual, result.S[:, i, j]])[result.used]
    np.savetxt(path, table, "%.9g", ",", header=",".join(names), comments="")


if __name__ == "__main__":
    write(run(*load(sys.argv[1])), sys.argv[2])
