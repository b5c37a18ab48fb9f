"""Logs whose model lacks one part, and the trials of `improve` on them."""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import chi2

import gating as g
from trials.datasets import ships
from trials.mode import with_modes, with_outliers
from trials.simulate import base_model, positions, wander


def plain(rng, steps=1000):
    return base_model(), positions(rng, steps)


def modes(rng, steps=1000):
    return base_model(), with_modes(rng, steps=steps)[1]


def outliers(rng, steps=1000):
    return base_model(), with_outliers(rng, steps=steps)[1]


def slow_error(rng, steps, std, tau):
    a = np.exp(-1 / tau)
    kicks = rng.normal(0, std, (steps, 2))
    kicks[1:] *= np.sqrt(1 - a * a)
    return lfilter([1], [1, -a], kicks, axis=0)


def wandering(rng, steps=1000):
    """3 m that lasts a minute and 0.3 m of white noise, stated as 3 m. The truth comes last."""
    x = wander(rng, np.ones(steps))[:, :2]
    return base_model(r=9), x + slow_error(rng, steps, 3, 60) + rng.normal(0, 0.3, (steps, 2)), x


def late(rng, steps=1000):
    """Velocity at 10 Hz, and positions at 5 Hz that are 0.2 s old."""
    count = steps * 2 // 3
    t, x = np.arange(count) / 10, wander(rng, np.full(count, 0.1), 2.0)
    read = x + rng.normal(0, 0.05, x.shape)
    model = g.Model(g.ConstantVelocity(2, 2), {"gps": g.Position(std=0.05), "speed": g.Velocity(std=0.05)})
    return model, g.Measurements({"gps": (t[::2] + 0.2, read[::2, :2]), "speed": (t, read[:, 2:])})


LACKING = {"mode": modes, "outliers": outliers, "wander": wandering, "delay on gps": late}


def added(rng, make, runs):
    return [g.improve(*make(rng)[:2]).added for _ in range(runs)]


def overconfidence(rng, steps=2000):
    """The true squared error over the claimed one."""
    model, z, x = wandering(rng, steps)
    run = g.estimate(g.improve(model, z).model, z)
    return np.mean((run.x[5:, :2] - x[5:]) ** 2) / np.mean(run.P[5:, [0, 1], [0, 1]])


def stop_and_go(rng, spells=8):
    """A minute under way with q = 1, then four parked. Returns the truth, the readings, and which rows move."""
    x, here = [], np.zeros(2)
    for _ in range(spells):
        drive = here + wander(rng, np.ones(60), 1.0)[:, :2]
        here = drive[-1]
        x += [drive, np.tile(here, (240, 1))]
    x = np.vstack(x)
    return x, x + rng.normal(0, 2, x.shape), np.arange(len(x)) % 300 < 60


def aircraft(rng, laps=4, speed=200.0):
    """Straight legs between turns of 3°/s and 6°/s, seen each second with σ = 50 m."""
    legs = [(60, 0), (30, 3), (60, 0), (15, -6), (45, 0), (30, -3), (45, 0), (15, 6)] * laps
    rate = np.radians(np.concatenate([np.full(count, own, float) for count, own in legs]))
    middle = np.cumsum(rate) - rate / 2
    x = np.cumsum(speed * np.sinc(rate / 2 / np.pi)[:, None] * np.c_[np.cos(middle), np.sin(middle)], axis=0)
    return x, x + rng.normal(0, 50, x.shape)


def rmse(model, z, x, rows=slice(5, None)):
    return np.sqrt(np.mean(np.sum((g.estimate(model, z).x[:, :2] - x)[rows] ** 2, axis=1)))


def parked_errors(rng):
    """RMSE under way and at rest, on a fresh log, over that of the filter with q = 1."""
    given = base_model(q=1)
    better = g.improve(given, stop_and_go(rng)[1]).model
    x, z, moving = stop_and_go(rng)
    moving, rest = moving & (np.arange(len(x)) > 4), ~moving
    return [rmse(better, z, x, rows) / rmse(given, z, x, rows) for rows in (moving, rest)]


def aircraft_errors(rng):
    """RMSE on a fresh flight, of the improved model and of tuned constant velocity."""
    given, (_, z), (x, fresh) = base_model(r=50**2), aircraft(rng), aircraft(rng)
    return [rmse(find(given, z).model, fresh, x) for find in (g.improve, g.tune)]


def first_parts(data):
    """The first 60% of each ship, as times and positions."""
    return zip(*((t[: len(t) * 3 // 5], z[: len(t) * 3 // 5]) for t, z in ships(data)), strict=True)


def on_the_rest(model, data):
    """The log-likelihood of a row, and the shares inside the 50, 95 and 99% regions, in the last 40% of each ship."""
    total, nis = 0.0, []
    for t, z in ships(data):
        z = np.where((abs(z) > 1e6).any(axis=1, keepdims=True), np.nan, z)  # the one wild row
        count = len(t) * 3 // 5
        whole, first = g.estimate(model, z, t=t), g.estimate(model, z[:count], t=t[:count])
        total += whole.log_likelihood - first.log_likelihood
        nis.append(whole.innovations.nis[count:][whole.innovations.dof[count:] > 0])
    nis = np.concatenate(nis)
    return total / len(nis), [np.mean(nis <= chi2.ppf(own, 2)) for own in (0.5, 0.95, 0.99)]
