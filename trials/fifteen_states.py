"""A robot's 15-state filter in plain Python: pose, its rates, and acceleration, with no Jacobian."""

import math
import tempfile
import warnings
from pathlib import Path

import numpy as np

import gating as g

NAMES = ("x", "y", "z", "roll", "pitch", "heading", "speed", "v", "w", "p", "q", "omega", "au", "av", "aw")
Q = np.array([0.05, 0.05, 0.06, 0.03, 0.03, 0.06, 0.025, 0.025, 0.04, 0.01, 0.01, 0.02, 0.01, 0.01, 0.015])
SENSORS = {"gps": g.Position(std=3), "wheels": g.Speed(std=0.05), "gyro": g.TurnRate(std=0.02)}
TOPICS = """
motion = { type = "ctrv", q = 0.5, q_turn = 0.1 }
sensors.gps = { type = "position", topic = "/fix", std = 3.0 }
sensors.wheels = { type = "speed", topic = "/husky_velocity_controller/odom", std = 0.05 }
sensors.gyro = { type = "turn-rate", topic = "/imu/data", std = 0.02 }
"""


def step(state, dt):
    x, y, z, roll, pitch, yaw, u, v, w, p, q, r, au, av, aw = state.tolist()
    c, s = math.cos(yaw), math.sin(yaw)
    pose = x + dt * (c * u - s * v), y + dt * (s * u + c * v), z + dt * w, roll + dt * p, pitch + dt * q
    return *pose, yaw + dt * r, u + dt * au, v + dt * av, w + dt * aw, p, q, r, au, av, aw


def model():
    motion = g.Motion(step, lambda dt: np.diag(Q * dt), angles=[5], names=NAMES)
    gps = g.LinearSensor(np.eye(2, 15), std=3)
    return g.Model(motion, SENSORS | {"gps": gps})


def read(bag):
    """The bag's rows, and a built-in model that takes them."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        (path := Path(folder, "model.toml")).write_text(TOPICS)
        return g.read_measurements(bag, path), g.load_model(path)
