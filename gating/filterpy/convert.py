"""From a Saver to a log, from a linear filter to a model, and the tuned noise back again."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from gating._base import covariance
from gating.errors import GatingError, GatingWarning
from gating.filterpy.kinds import LINEAR, kind_of
from gating.filterpy.recording import Entry, entry, log_from
from gating.filterpy.saved import suspect_in, traps_in
from gating.filterpy.traps import broadcast_trap, fading_memory
from gating.innovations import Innovations
from gating.models import Model
from gating.models.motions.linear import LinearMotion
from gating.models.sensors.linear import LinearSensor


def to_innovations(saver: Any) -> Innovations:
    """The log in a filterpy ``Saver`` that was saved after each update.

    A save after ``update(None)``, or with no update since the last, is a missing row. Sensors can be told
    apart only by their number of components.
    """
    if not hasattr(saver, "_kf"):
        raise GatingError(f"Expected a filterpy Saver, got {type(saver).__name__}.")
    kind = kind_of(saver._kf)
    if not len(saver) or not {"y", "S", "z"} <= set(saver.keys):
        raise GatingError(
            "The Saver holds no y, S and z. Call save() after each update, and ignore none of them."
        )
    entries, last = [], None
    for k, (y, S, z) in enumerate(zip(saver["y"], saver["S"], saver["z"], strict=True)):
        fresh = np.asarray(z, object).flat[0] is not None
        # The gain follows from S, so where only the gain has changed, S is an earlier update's.
        stale = bool(
            last and "K" in saver.keys and np.array_equal(S, last[1]) and not np.array_equal(y, last[0])
        )
        stale = stale and np.abs(saver["K"][k] - saver["K"][k - 1]).max() > 1e-6 * np.abs(saver["K"][k]).max()
        if fresh and (stale or not np.any(S)):
            raise GatingError(
                f"At save {k}, S is not that update's. update_sequential and update_steadystate do not refresh it. "
                "Use update, or log each residual and its S for Innovations.from_arrays."
            )
        if fresh and not (last and np.array_equal(y, last[0]) and np.array_equal(S, last[1])):
            entries.append(entry(np.size(y), k, y, S, z))
        else:
            entries.append(Entry(None, k))
        last = (y, S)
    sizes = list(dict.fromkeys(own.sensor for own in entries if own.sensor)) or [1]
    names = {size: "sensor" if len(sizes) == 1 else f"sensor{i}" for i, size in enumerate(sizes, 1)}
    updates = [own.t for own in entries if own.sensor]
    for trap in (traps := traps_in(saver, kind, updates)):
        warnings.warn(trap, GatingWarning, stacklevel=2)
    entries = [own._replace(sensor=own.sensor or sizes[0]) for own in entries]
    return log_from(entries, names, None, traps, suspect_in(saver, kind, updates))


def _require_linear(kf: Any) -> None:
    if kind_of(kf) != LINEAR:
        raise GatingError(
            f"Only a {LINEAR} converts. For a {type(kf).__name__}, write Model(Motion(f, Q), Sensor(h, cov=R))."
        )


def _factor(value: Any, n: int) -> Any:
    """filterpy multiplies by ``np.dot``, to which a bare number is that multiple of the identity."""
    return value if np.ndim(value) else value * np.eye(n)


def to_model(kf: Any) -> Model:
    """The F, Q, B, H and R of a filterpy ``KalmanFilter``, as a model whose every row is one predict."""
    _require_linear(kf)
    if trap := broadcast_trap("Q", kf.Q, kf.dim_x) or broadcast_trap("R", kf.R, kf.dim_z):
        raise GatingError(trap)
    if kf.alpha != 1:
        raise GatingError(
            f"The filter has a fading memory (alpha = {kf.alpha:g}), which a Model cannot express. "
            "Set kf.alpha = 1, and tune Q in its place."
        )
    B = _factor(kf.B, kf.dim_x) if np.ndim(kf.B) or kf.B else None
    return Model(
        LinearMotion(_factor(kf.F, kf.dim_x), kf.Q, B), LinearSensor(_factor(kf.H, kf.dim_x), cov=kf.R)
    )


def set_noise(kf: Any, model: Model) -> None:
    """Set ``kf.Q`` and ``kf.R`` from a model that `to_model` made, after tuning."""
    _require_linear(kf)
    if not (isinstance(model, Model) and isinstance(model.motion, LinearMotion) and len(model.sensors) == 1):
        raise GatingError("model must come from to_model, or from tuning one: fit.model.")
    (sensor,) = model.sensors.values()
    kf.Q, kf.R = (
        covariance.expand(model.motion.Q, "Q", kf.dim_x),
        covariance.expand(sensor.cov, "R", kf.dim_z),
    )
    if kf.alpha != 1:
        advice = "The model's Q and R take no account of that. Set kf.alpha = 1."
        warnings.warn(f"{fading_memory(kf.alpha).fact} {advice}", GatingWarning, stacklevel=2)
