"""How a state moves, how it is measured, and the two together."""

from gating.models.model import Model
from gating.models.motion import (
    ConstantAcceleration,
    ConstantVelocity,
    CoordinatedTurn,
    LinearMotion,
    Motion,
    RandomWalk,
)
from gating.models.sensors import LinearSensor, Position, Radar, RangeBearing, Sensor, Velocity

__all__ = [
    "ConstantAcceleration",
    "ConstantVelocity",
    "CoordinatedTurn",
    "LinearMotion",
    "LinearSensor",
    "Model",
    "Motion",
    "Position",
    "Radar",
    "RandomWalk",
    "RangeBearing",
    "Sensor",
    "Velocity",
]
