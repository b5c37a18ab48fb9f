"""The filters. Each is one file, and answers to the methods of `seam.Filter`."""

from gating._kernels.function import Function
from gating.filters.extended import Extended
from gating.filters.robust import Robust
from gating.filters.seam import Filter
from gating.filters.switching import Interacting
from gating.filters.unscented import Unscented
from gating.models.model import Model

_METHODS = {"extended": Extended, "unscented": Unscented}


def filter_for(model: Model, f: Function, m: int, invariant: bool, gated: bool) -> Filter:
    """The filter that the model asks for. ``invariant`` says that its P depends on nothing but the steps."""
    kind, motion = _METHODS[model.method], model.motion

    def following(f: Function, invariant: bool) -> Filter:
        if any(sensor.outliers for sensor in model.sensors.values()):
            return Robust.over(kind.following(f, m), gated)
        return kind.following(f, m, invariant)

    if motion._mode_count == 1:
        return following(f, invariant)
    return Interacting.over([following(f[j], False) for j in range(motion._mode_count)], motion._lead())
