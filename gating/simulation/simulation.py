"""One run of a scenario: its scans and its truth."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gating._base.arguments import Floats
from gating._base.printing import counted
from gating._base.results import Plottable
from gating.controls import CONTROLS, Controls
from gating.errors import GatingError
from gating.measurements import Measurements
from gating.models import Model
from gating.simulation.world import Moment

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Plottable):
    """One run of a scenario."""

    _moments: tuple[Moment, ...]
    _model: Model
    _inputs: tuple[Floats, Floats] | None = None
    _radians: Mapping[str, Floats] = field(default_factory=dict)
    """For each sensor whose table is in degrees: what takes its components to radians."""
    _unit: str | None = None
    _with_args: bool = False

    @property
    def _lags(self) -> bool:
        return any(own.latency for own in self._moments)

    def _as_scans(self, moments: Iterable[Moment]) -> list[tuple[Any, ...]]:
        size = 4 if self._with_args else 2 + (len(self._model.sensors) > 1)
        return [(m.stamp, m.z, m.sensor, {} if m.place is None else {"args": m.at})[:size] for m in moments]

    @property
    def controls(self) -> Controls | None:
        """The target's control input, if its motion takes one."""
        return None if self._inputs is None else Controls(*self._inputs)

    @cached_property
    def scans(self) -> list[tuple[Any, ...]]:
        """``(t, z)`` for each scan or, with several sensors, ``(t, z, sensor)``. Angles are in radians.

        If a sensor moves, each has a fourth item, with any ``args``. With latency, they are in order of arrival.
        """
        moments = self._moments
        return self._as_scans(sorted(moments, key=lambda m: m.stamp + m.latency) if self._lags else moments)

    @property
    def truth(self) -> list[tuple[Any, Any]]:
        """``(identities, states)`` for each scan, in time order: the living targets that some sensor has in view."""
        return [(own.targets, own.states) for own in self._moments]

    def measurements(self) -> Measurements:
        """For one target and no clutter: its measurements, with NaN where it was missed."""
        streams, args = {}, {}
        for name, sensor in self._model.sensors.items():
            own = [moment for moment in self._moments if moment.sensor == name]
            if any(len(moment.z) > 1 or (moment.origin != 0).any() for moment in own):
                raise GatingError("These scans hold several targets, or clutter. Use .scans.")
            z = [moment.z[0] if len(moment.z) else np.full(len(sensor.cov), np.nan) for moment in own]
            streams[name] = ([moment.stamp for moment in own], z)
            if own[0].at is not None:
                args[name] = [moment.at for moment in own]
        return Measurements(streams, args=args)

    def to_frame(self) -> pd.DataFrame:
        """A row for each detection: ``t``, ``sensor``, its components, and ``target``, which is empty for clutter.

        An empty scan has a row with no values. A sensor that moves adds ``at_x``, ``at_y`` and so on, and
        latency adds ``arrival``. Angles are in degrees for a sensor with ``degrees = true``.
        Each control input has a row too, whose ``sensor`` is ``controls``.
        """
        import pandas as pd

        parts = []
        for name, sensor in self._model.sensors.items():
            own = [(k, moment) for k, moment in enumerate(self._moments) if moment.sensor == name]
            counts, blank = [max(len(m.z), 1) for _, m in own], np.full((1, len(sensor.cov)), np.nan)
            z = np.vstack([m.z if len(m.z) else blank for _, m in own]) / self._radians.get(name, 1.0)
            if name in self._radians and getattr(sensor, "compass", False):
                z[:, sensor._angles()[0]] %= 360
            origin = np.concatenate([m.origin if len(m.z) else [-1] for _, m in own])
            labels = [f"z{c}" if c.isdigit() else c for c in sensor._component_names(self._model.motion)]
            columns = {
                "t": np.repeat([m.stamp for _, m in own], counts),
                "sensor": name,
                **dict(zip(labels, z.T, strict=True)),
            }
            if (place := own[0][1].place) is not None:
                at = np.repeat(np.array([m.at for _, m in own]), counts, axis=0)
                columns |= {f"at_{axis}": values for axis, values in zip(place, at.T, strict=True)}
            if self._lags:
                columns["arrival"] = np.repeat([m.stamp + m.latency for _, m in own], counts)
            frame = pd.DataFrame(columns, index=np.repeat([k for k, _ in own], counts))
            parts.append(frame.assign(target=pd.array(np.where(origin < 0, np.nan, origin), "Int64")))
        whole = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
        if self._inputs is not None:
            t, u = self._inputs
            inputs = {
                "t": t,
                "sensor": CONTROLS,
                **dict(zip(self._model.motion._input_names, u.T, strict=True)),
            }
            whole = pd.concat([whole, pd.DataFrame(inputs)]).sort_values(
                "t", kind="stable", ignore_index=True
            )
        return whole.assign(target=whole.pop("target"))

    def truth_frame(self) -> pd.DataFrame:
        """A row for each target and time: ``t``, ``target``, the state by name, and any ``mode``."""
        import pandas as pd

        own = list({moment.t: moment for moment in self._moments}.values())
        frame = pd.DataFrame(
            np.vstack([m.states for m in own]), columns=list(self._model.motion._state_names())
        )
        frame.insert(0, "target", np.concatenate([m.targets for m in own]))
        frame.insert(0, "t", np.repeat([m.t for m in own], [len(m.targets) for m in own]))
        if modes := [m.modes for m in own if m.modes is not None]:
            frame["mode"] = np.array(self._model.motion._labels)[np.concatenate(modes)]
        return frame

    def __str__(self) -> str:
        origins = np.concatenate([moment.origin for moment in self._moments])
        return (
            f"Simulation: {counted(len(self._moments), 'scan')}, {counted(len(origins), 'detection')}, "
            f"of which {(origins < 0).sum():,} are clutter"
        )
