"""Kalman-filter gating and NIS consistency.

Names load on first use, so that ``import gating`` costs next to nothing.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

__version__ = "0.3.1"

_EXPORTS = {
    "association": ("associate",),
    "diagnostics": ("Monitor", "Verdict", "check"),
    "comparing.versions": ("compare",),
    "controls": ("Controls",),
    "estimates": ("Estimates",),
    "io.readers.estimates": ("read_estimates", "read_reference"),
    "errors": ("GatingError", "GatingWarning"),
    "filtering": ("Filter", "Run", "estimate", "smooth"),
    "filterpy": ("watch",),
    "gate": ("Gate",),
    "gaussian": ("Gaussian", "nis"),
    "innovations": ("Innovations",),
    "io.readers.logs": ("read_innovations",),
    "io.readers.measurements": ("read_measurements",),
    "io.formats.model_file": ("load_model",),
    "measurements": ("Measurements",),
    "models": ("Model",),
    "models.motions.constant_acceleration": ("ConstantAcceleration",),
    "models.motions.constant_velocity": ("ConstantVelocity",),
    "models.motions.coordinated_turn": ("CoordinatedTurn",),
    "models.motions.ctrv": ("CTRV",),
    "models.motions.linear": ("LinearMotion",),
    "models.motions.random_walk": ("RandomWalk",),
    "models.motions.unicycle": ("Unicycle",),
    "models.motions.user": ("Motion",),
    "models.sensors.bearing": ("Bearing",),
    "models.sensors.heading": ("Heading",),
    "models.sensors.landmark": ("Landmark",),
    "models.sensors.linear": ("LinearSensor",),
    "models.sensors.position": ("Position",),
    "models.sensors.radar": ("Radar",),
    "models.sensors.range": ("Range",),
    "models.sensors.range_bearing": ("RangeBearing",),
    "models.sensors.speed": ("Speed",),
    "models.sensors.spherical": ("Spherical",),
    "models.sensors.turn_rate": ("TurnRate",),
    "models.sensors.user": ("Sensor",),
    "models.sensors.velocity": ("Velocity",),
    "models.wander": ("Wander",),
    "reference": ("Reference",),
    "models.motions.switching": ("Switching",),
    "models.outliers": ("Outliers",),
    "presenting.results": ("report",),
    "simulation.monte_carlo": ("monte_carlo",),
    "simulation.scenario": ("load_scenario",),
    "tracking": ("Tracker",),
    "tracking.files": ("load_tracker",),
    "fitting": ("diagnose", "improve", "tune"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_MODULES = ("filterpy", "mahalanobis", "metrics", "plots", "stonesoup", "testing")
__all__ = sorted(_HOMES)

if _TYPE_CHECKING:
    from gating import filterpy as filterpy
    from gating import mahalanobis as mahalanobis
    from gating import metrics as metrics
    from gating import plots as plots
    from gating import stonesoup as stonesoup
    from gating import testing as testing
    from gating.association import associate as associate
    from gating.comparing.versions import compare as compare
    from gating.controls import Controls as Controls
    from gating.diagnostics import *  # noqa: F403
    from gating.errors import *  # noqa: F403
    from gating.estimates import Estimates as Estimates
    from gating.filtering import *  # noqa: F403
    from gating.filterpy import watch as watch
    from gating.fitting import *  # noqa: F403
    from gating.gate import Gate as Gate
    from gating.gaussian import Gaussian as Gaussian
    from gating.gaussian import nis as nis
    from gating.innovations import Innovations as Innovations
    from gating.io.formats.model_file import load_model as load_model
    from gating.io.readers.estimates import read_estimates as read_estimates
    from gating.io.readers.estimates import read_reference as read_reference
    from gating.io.readers.logs import read_innovations as read_innovations
    from gating.io.readers.measurements import read_measurements as read_measurements
    from gating.measurements import Measurements as Measurements
    from gating.models import *  # noqa: F403
    from gating.models.motions.constant_acceleration import ConstantAcceleration as ConstantAcceleration
    from gating.models.motions.constant_velocity import ConstantVelocity as ConstantVelocity
    from gating.models.motions.coordinated_turn import CoordinatedTurn as CoordinatedTurn
    from gating.models.motions.ctrv import CTRV as CTRV
    from gating.models.motions.linear import LinearMotion as LinearMotion
    from gating.models.motions.random_walk import RandomWalk as RandomWalk
    from gating.models.motions.switching import Switching as Switching
    from gating.models.motions.unicycle import Unicycle as Unicycle
    from gating.models.motions.user import Motion as Motion
    from gating.models.outliers import Outliers as Outliers
    from gating.models.sensors.bearing import Bearing as Bearing
    from gating.models.sensors.heading import Heading as Heading
    from gating.models.sensors.landmark import Landmark as Landmark
    from gating.models.sensors.linear import LinearSensor as LinearSensor
    from gating.models.sensors.position import Position as Position
    from gating.models.sensors.radar import Radar as Radar
    from gating.models.sensors.range import Range as Range
    from gating.models.sensors.range_bearing import RangeBearing as RangeBearing
    from gating.models.sensors.speed import Speed as Speed
    from gating.models.sensors.spherical import Spherical as Spherical
    from gating.models.sensors.turn_rate import TurnRate as TurnRate
    from gating.models.sensors.user import Sensor as Sensor
    from gating.models.sensors.velocity import Velocity as Velocity
    from gating.models.wander import Wander as Wander
    from gating.presenting.results import report as report
    from gating.reference import Reference as Reference
    from gating.simulation.monte_carlo import monte_carlo as monte_carlo
    from gating.simulation.scenario import load_scenario as load_scenario
    from gating.tracking import Tracker as Tracker
    from gating.tracking.files import load_tracker as load_tracker
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _import_module(f"gating.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'gating' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"gating.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES, "__version__"]
