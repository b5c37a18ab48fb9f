"""The time to tune a robot with 60,000 inputs and 2,000 sightings: python -m benchmarks.robots"""

import time

import numpy as np

import gating as g

INPUTS, SIGHTINGS, PERIOD = 60_000, 2_000, 0.02
ODOMETRY_STD, CAMERA_STD = np.array([0.1, 0.05]), np.array([0.1, 0.02])

rng = np.random.default_rng(0)
t, t_seen = PERIOD * np.arange(INPUTS), np.sort(rng.uniform(0, PERIOD * INPUTS, SIGHTINGS))
u = g.Controls(t, rng.normal([1.0, 0.1], ODOMETRY_STD, (INPUTS, 2)))  # a circle of 10 m about (0, 10)
landmarks = (10j + 18 * np.exp(1j * np.arange(12)))[rng.integers(12, size=SIGHTINGS)]
seen = (landmarks - 10j * (1 - np.exp(0.1j * t_seen))) * np.exp(-0.1j * t_seen)
sightings = np.c_[abs(seen), np.angle(seen)] + rng.normal(0, CAMERA_STD, (SIGHTINGS, 2))
z = g.Measurements({"camera": (t_seen, sightings)}, args={"camera": np.c_[landmarks.real, landmarks.imag]})
model = g.Model(g.Unicycle(q=(0.01, 0), q_turn=0.001), {"camera": g.Landmark(std=[0.3, 0.03])})

print(f"The truth is q, q_turn = {ODOMETRY_STD**2 * PERIOD} and std = {CAMERA_STD}.")
for label, mode in (("first call", "scale"), ("scale", "scale"), ("diagonal", "diagonal")):
    start, cpu = time.perf_counter(), time.process_time()
    fit = g.tune(model, z, u=u, prior=g.Gaussian([0, 0, 0], 0.01), t0=0, Q=mode, R=mode)
    std = np.sqrt(fit.model.sensors["camera"].cov.diagonal())
    print(
        f"{label}: {time.perf_counter() - start:.2f} s ({time.process_time() - cpu:.2f} s of CPU), "
        f"{fit.model.motion}, std = {std}"
    )
