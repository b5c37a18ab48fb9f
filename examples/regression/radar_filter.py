"""The filter under test: a radar EKF, written in filterpy, that knows nothing of gating."""

import numpy as np
from filterpy.common import Q_continuous_white_noise
from filterpy.kalman import ExtendedKalmanFilter

DT = 0.5
Q_DENSITY = 0.5
VARIANCES = [4.0, 1e-5]


def expected(x):
    return np.array([np.hypot(x[0], x[2]), np.arctan2(x[2], x[0])])


def jacobian(x):
    r = np.hypot(x[0], x[2])
    return np.array([[x[0] / r, 0, x[2] / r, 0], [-x[2] / r**2, 0, x[0] / r**2, 0]])


def residual(z, predicted):
    difference = z - predicted
    difference[1] = (difference[1] + np.pi) % (2 * np.pi) - np.pi
    return difference


def make_filter(start):
    """The state is (x, vx, y, vy)."""
    kf = ExtendedKalmanFilter(dim_x=4, dim_z=2)
    kf.x, kf.R = np.array(start, float), np.diag(VARIANCES)
    kf.F = np.kron(np.eye(2), [[1, DT], [0, 1]])
    kf.Q = Q_continuous_white_noise(2, DT, Q_DENSITY, block_size=2)
    return kf


def step(kf, z):
    kf.predict()
    kf.update(z, jacobian, expected, residual=residual)
