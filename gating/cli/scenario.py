"""The demo's scenario and its simulator, which shares no arithmetic with the filter that it tests."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gating.io.documents import Document, Section, read_document
from gating.io.schemas import GateSpec, MotionSpec, SensorSpec, TrackerSpec


class Detection(Section):
    """``[detection]``."""

    probability: float
    clutter: float
    region: list[list[float]]


class Target(Section):
    """``[[targets]]``."""

    state: list[float]


class Scenario(Document):
    """Targets at nearly constant velocity in a plane, and one sensor of position."""

    seed: int
    scans: int
    dt: float
    motion: MotionSpec
    sensors: dict[str, SensorSpec]
    detection: Detection
    targets: list[Target]
    gate: GateSpec
    tracker: TrackerSpec


def load_shipped(name: str) -> Scenario:
    """Read a scenario that comes with the package."""
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package. In a checkout it lies beside it, and cannot be imported.
    home = package if (package / "scenarios").is_dir() else package.parent
    return read_document(home / "scenarios" / f"{name}.toml", Scenario)


def simulate(scenario: Scenario) -> tuple[list[tuple[float, NDArray[np.float64]]], NDArray[Any]]:
    """The scans, and the target behind each detection in turn (empty for clutter)."""
    rng = np.random.default_rng(scenario.seed)
    (sensor,) = scenario.sensors.values()
    q, std, dt = np.asarray(scenario.motion.q), np.asarray(sensor.std), scenario.dt
    position, velocity = np.hsplit(np.array([target.state for target in scenario.targets]), 2)
    low, high = np.transpose(scenario.detection.region)
    scans, truth = [], []
    for step in range(scenario.scans):
        seen = np.flatnonzero(rng.random(len(position)) < scenario.detection.probability)
        clutter = rng.uniform(low, high, (rng.poisson(scenario.detection.clutter), 2))
        z = np.vstack([position[seen] + std * rng.standard_normal((len(seen), 2)), clutter])
        names = np.array([*map(str, seen), *[""] * len(clutter)], object)
        order = rng.permutation(len(z))
        scans.append((step * dt, z[order]))
        truth.append(names[order])

        # White acceleration, integrated exactly: half the kick acts on position, plus a part of its own.
        kick, wander = np.sqrt(q * dt) * rng.standard_normal((2, *position.shape))
        position = position + dt * (velocity + kick / 2 + wander / np.sqrt(12))
        velocity = velocity + kick
    return scans, np.concatenate(truth)
