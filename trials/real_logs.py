"""Public logs with a reference, each with a user's first guess: follow a fit, and score it against the truth."""

import tomllib
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

import gating as g

PLAIN_GATE = g.Gate(0.99, "coast")
"""A textbook gate: it neither inflates P nor recovers."""


class Log(NamedTuple):
    name: str
    guess: g.Model
    z: g.Measurements
    truth: g.Reference
    given: dict[str, Any]
    """The prior and the gate of the guess."""


class Score(NamedTuple):
    rmse: float
    inside: float
    """The share of true positions inside the 95% ellipse."""
    nees: float
    """The median NEES over that of an honest filter."""
    speed: float
    """The median claimed deviation of the velocity."""


def load(folder):
    file = folder / "guess.toml"
    tables, truth = (
        tomllib.loads(file.read_text()),
        np.loadtxt(folder / "reference.csv", delimiter=",", skiprows=1),
    )
    with warnings.catch_warnings(action="ignore"):
        z = g.read_measurements(folder / "measurements.csv", file)
    given = {"gate": g.Gate(**tables["gate"])}
    if prior := tables.get("prior"):
        given["prior"] = g.Gaussian(prior["mean"], np.square(prior["std"]))
    return Log(folder.name, g.load_model(file), z, g.Reference(truth[:, 0], truth[:, 1:3]), given)


def every(data):
    return [load(folder) for folder in sorted((data / "real").iterdir())]


def score(log, model, **changes):
    """Of the last estimate at each time, without the first 5%."""
    with warnings.catch_warnings(action="ignore"):
        run = g.estimate(model, log.z, **log.given | changes)
    error = run.x[:, :2] - log.truth._at(run.t)[0]
    rows = np.r_[np.diff(run.t) > 0, True] & np.isfinite(error).all(axis=1)
    rows[: len(rows) // 20] = False
    error, P = error[rows], run.P[rows]
    nees = np.einsum("ni,nij,nj->n", error, np.linalg.inv(P[:, :2, :2]), error)
    speed = np.median(np.sqrt(P[:, 2, 2] + P[:, 3, 3])) if "vx" in model.state_names else np.nan
    rmse, inside = np.sqrt((error**2).sum(axis=1).mean()), np.mean(nees < stats.chi2.ppf(0.95, 2))
    return Score(rmse, inside, np.median(nees) / stats.chi2.median(2), speed)


def is_harmed(before, after):
    return after.inside < min(before.inside - 0.1, 0.8)


def advice_harms(log, rounds=3):
    """Whether following `diagnose` for so many rounds harms it."""
    model = log.guess
    for _ in range(rounds):
        with warnings.catch_warnings(action="ignore"):
            model = g.diagnose(model, log.z, **log.given).apply(model)
    return is_harmed(score(log, log.guess), score(log, model))


def white_log(rng, rows=1000, q=0.5, std=3.0, slow=0.0, tau=60.0):
    """Positions at 1 Hz of constant velocity in the plane, and their truth. ``slow`` is the std of a wander."""
    kicks = rng.multivariate_normal([0, 0], q * np.array([[1 / 3, 1 / 2], [1 / 2, 1]]), (rows, 2))
    velocity = kicks[..., 1].cumsum(axis=0)
    path = (kicks[..., 0] + velocity - kicks[..., 1]).cumsum(axis=0)
    keep, wander = np.exp(-1 / tau), rng.normal(size=(rows, 2))
    for k in range(1, rows):
        wander[k] = keep * wander[k - 1] + np.sqrt(1 - keep**2) * wander[k]
    return path + std * rng.normal(size=(rows, 2)) + slow * wander, path
