"""What every registered motion and sensor owes the rest of the package.

A new one is covered as soon as it is registered. If it has a key that is not in ``KEYS``, add an example of that key.
"""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import tomli_w
from scipy import stats

import gating as g
from gating._kernels.function import evaluate
from gating.filtering.engine import Engine
from gating.io.formats.documents import read_document
from gating.io.formats.model_file import ModelFile
from gating.io.formats.model_writer import model_text
from gating.models.model import METHODS
from gating.models.motions.base import BaseMotion
from gating.models.part import registered
from gating.models.sensors.base import BaseSensor


def built_in(base):
    return {name: kind for name, kind in registered(base).items() if kind.__module__.startswith("gating.")}


MOTIONS, SENSORS = built_in(BaseMotion), built_in(BaseSensor)
DT, U = 0.5, (4.0, 0.05)
F = np.eye(4) + DT * np.eye(4, k=2)
KEYS = {
    "ndim": ([2, 3], 0),
    "q": ([1e-3], 2),
    "q_turn": ([1e-5], 0),
    "noise": (["continuous", "discrete"], 0),
    "F": ([F.tolist()], 0),
    "Q": ([1e-3], 2),
    "names": ([["x", "y", "vx", "vy"]], 0),
    "at": ([[-40.0, 90.0], [70.0, -60.0, 45.0]], 1),
    "compass": ([False, True], 0),
    "mount": ([None, [0.5, -0.2]], 1),
    "H": ([[[1.0, 0.5, 0.0, 2.0]]], 0),
}
"""Examples of each key, and the power of length in its unit."""
STATES = {"x": 10, "y": -20, "z": 15, "vx": -4, "vy": 1, "vz": 0.5, "speed": 4, "heading": 3.1, "omega": 0.05}
"""Any other state starts at 0.05. The heading soon crosses π."""
UNITLESS = ("heading", "omega")
"""The states and components, besides angles, that have no length in their unit."""


def section(kind, variant=0, unit=1.0):
    """A table of a model file, with every key of its type."""
    keys = {}
    for key in kind._keys:
        examples, power = KEYS[key]
        value = examples[variant % len(examples)]
        if value is not None:
            keys[key] = (np.array(value) * unit**power).tolist() if power else value
    return keys


def units(names, angles, unit):
    return np.array([1.0 if i in angles or name in UNITLESS else unit for i, name in enumerate(names)])


class Example:
    """A motion and a sensor, with lengths multiplied by ``unit``."""

    def __init__(self, motion, sensor, variants, method="extended", unit=1.0):
        self.motion_keys = section(MOTIONS[motion], variants[0], unit)
        self.sensor_keys = section(SENSORS[sensor], variants[1], unit)
        self.motion = MOTIONS[motion](**self.motion_keys)
        own = SENSORS[sensor](**self.sensor_keys, std=1)
        components, names = own._component_names(self.motion), self.motion._state_names()
        self.z_unit, self.x_unit = units(components, own._angles(), unit), units(names, (), unit)
        self.std = np.where(units(components, own._angles(), 2) == 1, 0.01, 0.1) * self.z_unit
        self.model = g.Model(self.motion, replace(own, std=self.std, cov=None), method=method)
        self.sensor = self.model.sensors["sensor"]
        spread = np.where(units(names, (), 2) == 1, 0.01, 0.05) * self.x_unit
        self.prior = g.Gaussian([STATES.get(name, 0.05) for name in names] * self.x_unit, spread**2)
        driven = "u" in inspect.signature(self.motion._simulate).parameters
        self.u = np.multiply(U, [unit, 1]) if driven and self.motion._takes_input else None

    def simulate(self, runs, steps, rng):
        """The last true states, and readings by run and step."""
        x, z = rng.multivariate_normal(self.prior.mean, self.prior.cov, runs), []
        for _ in range(steps):
            if isinstance(self.motion, g.LinearMotion):
                x = x @ F.T + np.sqrt(self.motion_keys["Q"]) * rng.standard_normal(x.shape)
            else:
                inputs = {} if self.u is None else {"u": self.u}
                x = self.motion._simulate(x, DT, np.zeros(runs), 1.0, rng, **inputs)
            z.append(
                self.sensor._ideal(self.motion, x) + self.std * rng.standard_normal((runs, len(self.std)))
            )
        return x, np.stack(z, axis=1)

    def estimate(self, z, model=None):
        t, u = DT * np.arange(1, len(z) + 1), None if self.u is None else np.tile(self.u, (len(z), 1))
        return g.estimate(model or self.model, z, t=t, t0=0, u=u, prior=self.prior)


def fitting():
    """Each example of a motion with each example of a sensor, but for pairs that are refused for their states."""
    found = {}
    for motion in MOTIONS:
        for sensor in SENSORS:
            for variants in np.ndindex(2, 2):
                try:
                    own = Example(motion, sensor, variants)
                except g.GatingError as error:
                    if "states" not in str(error):
                        raise
                    continue
                found.setdefault(repr(own.model), (motion, sensor, variants))
    return list(found.values())


def label(pair):
    return f"{pair[0]}{pair[2][0]}-{pair[1]}{pair[2][1]}"


PAIRS = fitting()
# Filtering takes longer, so each example of a part is run with the first and the last partner that fits it.
FEW = sorted(
    {
        pair
        for side in (0, 1)
        for order in (PAIRS, PAIRS[::-1])
        for pair in {(own[side], own[2][side]): own for own in order}.values()
    }
)


def wrapped(difference, angles):
    difference = np.array(difference)
    difference[..., list(angles)] = np.angle(np.exp(1j * difference[..., list(angles)]))
    return difference


def test_every_part_is_covered_and_exported():
    assert ({pair[0] for pair in FEW}, {pair[1] for pair in FEW}) == (set(MOTIONS), set(SENSORS))
    for kind in (*MOTIONS.values(), *SENSORS.values()):
        assert getattr(g, kind.__name__) is kind


@pytest.mark.parametrize("pair", PAIRS, ids=label)
def test_jacobians_match_differences_and_h_matches_the_simulator(pair):
    own = Example(*pair)
    engine = Engine(own.model).prepare(np.array([DT]), 0 if own.u is None else len(own.u))
    if own.u is not None:
        engine.controls.arg[: len(own.u)] = own.u
    x = own.prior.mean + np.random.default_rng(0).normal(0, 0.3, engine.n)

    def at(function, point):
        function.x[:] = point
        assert evaluate(function.handle(), DT)
        return function.value.copy(), function.jacobian.copy()

    h = engine.driver.sensors
    for function, angles in ((engine.f, own.motion._angles()), (h, own.sensor._angles())):
        steps = 1e-5 * np.eye(len(x))
        slopes = wrapped([at(function, x + d)[0] - at(function, x - d)[0] for d in steps], angles) / 2e-5
        np.testing.assert_allclose(at(function, x)[1], slopes.T, atol=1e-7)
    error = at(h, x)[0] - own.sensor._ideal(own.motion, x[None])[0]
    np.testing.assert_allclose(wrapped(error, own.sensor._angles()), 0, atol=1e-11)


@pytest.mark.parametrize("pair", FEW, ids=label)
def test_a_model_file_round_trips(pair, tmp_path):
    own, path = Example(*pair), tmp_path / "model.toml"
    sensor = {"type": pair[1], **own.sensor_keys, "std": 7.0}
    path.write_text(
        tomli_w.dumps({"motion": {"type": pair[0], **own.motion_keys}, "sensors": {"sensor": sensor}})
    )
    path.write_text(model_text(read_document(path, ModelFile), own.model))
    (z,) = own.simulate(1, 5, np.random.default_rng(0))[1]
    np.testing.assert_allclose(own.estimate(z, g.load_model(path)).x, own.estimate(z).x, rtol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pair", FEW, ids=label)
def test_the_unit_of_length_does_not_matter(pair, method):
    metres, millimetres = Example(*pair, method), Example(*pair, method, unit=1000.0)
    (z,) = metres.simulate(1, 10, np.random.default_rng(0))[1]
    a, b = metres.estimate(z), millimetres.estimate(z * millimetres.z_unit)
    np.testing.assert_allclose(b.x / millimetres.x_unit, a.x, atol=1e-8)
    np.testing.assert_allclose(b.innovations.nis, a.innovations.nis, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pair", FEW, ids=label)
def test_a_filter_is_consistent_on_its_own_simulation(pair, method):
    own = Example(*pair, method)
    truth, z = own.simulate(50, 10, np.random.default_rng(0))
    runs = [own.estimate(rows) for rows in z]
    errors = wrapped(truth - [run.x[-1] for run in runs], own.motion._angles())
    nees = sum(e @ np.linalg.solve(run.P[-1], e) for e, run in zip(errors, runs, strict=True))
    nis = sum(run.innovations.nis.sum() for run in runs)
    tail = 0.01 / (
        4 * len(FEW) * len(METHODS)
    )  # a false alarm in 1% of seeds, over all the tails of this test
    for total, dof in ((nis, z.size), (nees, truth.size)):
        assert stats.chi2.ppf(tail, dof) < total < stats.chi2.isf(tail, dof)
