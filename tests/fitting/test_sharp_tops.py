"""The short way to a sharp top gives what the full search gives."""

import copy
import pickle

import numpy as np
import pytest

import gating as g
from gating.fitting import curvature
from gating.fitting.objectives.innovations import Likelihood
from gating.fitting.rows import robust, tuning
from trials.simulate import STD, base_model, wander

approx = pytest.approx


def log(seed=0, rows=1500, q=0.5):
    rng = np.random.default_rng(seed)
    dt = rng.uniform(0.5, 1.5, rows)
    return np.cumsum(dt), wander(rng, dt, q)[:, :2], rng.normal(size=(rows, 2))


def crowd(count, rows):
    """Sensors that take turns, each with its own noise."""
    t, path, noise = log(rows=rows)
    stds = np.geomspace(1.5, 4, count)
    streams = {f"s{i}": (t[i::count], (path + std * noise)[i::count]) for i, std in enumerate(stds)}
    return g.Model(g.ConstantVelocity(2, 1), dict.fromkeys(streams, g.Position(std=STD))), streams


def figures(fit):
    return np.array([(own.value, *own.interval) for own in fit.parameters.values()])


def in_full(monkeypatch, *given, **options):
    with monkeypatch.context() as patch:
        patch.setattr(tuning, "sharp_top", lambda *_: None)
        patch.setattr(curvature, "MANY", np.inf)
        patch.setattr(robust, "MANY", np.inf)
        return g.tune(*given, **options)


@pytest.fixture
def passes(monkeypatch):
    made, one = [], Likelihood._pass
    monkeypatch.setattr(Likelihood, "_pass", lambda *given: made.append(1) or one(*given))
    return made


@pytest.mark.parametrize(("q", "r"), [(1, 1), (1e-6, 1e3), (1e5, 1e-4), (1e-9, 1e-8), (1e9, 1e9)])
@pytest.mark.parametrize(
    "options", [{}, {"R": "diagonal", "holdout": 0.2, "prior": g.Gaussian(np.zeros(4), 100)}]
)
def test_any_start_gives_the_top_of_the_full_search(q, r, options, monkeypatch):
    t, path, noise = log()
    z = np.where(noise[::-1] > 1.5, np.nan, path + STD * noise)
    short = g.tune(base_model(q, r), z, t=t, **options)
    full = in_full(monkeypatch, base_model(q, r), z, t=t, **options)
    assert figures(short) == approx(figures(full), rel=1e-3)
    assert short.log_likelihood == approx(full.log_likelihood, abs=1e-3)
    assert (short.after.status, short.outliers) == (full.after.status, full.outliers)
    assert len(short.warnings) == len(full.warnings)


def test_of_two_tops_the_higher_is_found(monkeypatch):
    """A ripple may be followed as motion or ignored as noise."""
    t, path, noise = log(q=1e-4)
    z = path + STD * noise + 4 * np.sin(t / 2)[:, None]
    for start in (base_model(1, 1), base_model(0.1, 10), base_model(30, 1)):
        full = in_full(monkeypatch, start, z, t=t)
        assert g.tune(start, z, t=t).log_likelihood == approx(full.log_likelihood, abs=1e-3)


def test_checks_wait_until_they_are_read_and_use_the_data_as_they_were(passes):
    t, path, noise = log()
    z = path + STD * noise
    now = g.tune(base_model(1, 1), z, t=t, progress=True)
    passes.clear()
    later = g.tune(base_model(1, 1), z, t=t)
    assert [own.value for own in later.parameters.values()] == approx(figures(now)[:, 0], rel=1e-12)
    assert (early := len(passes)) <= 16
    z[:], t[:] = 0, 0
    assert str(later) == str(now)
    assert len(passes) > early


@pytest.mark.parametrize("twin", [copy.copy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_a_copy_of_an_unread_fit_is_whole(twin):
    t, path, noise = log()
    first, second = (g.tune(base_model(1, 1), path + STD * noise, t=t) for _ in range(2))
    assert twin(first).to_dict() == second.to_dict()


def test_many_sensors_get_the_intervals_of_the_whole_hessian(monkeypatch):
    given = crowd(24, 2400)
    assert figures(g.tune(*given)) == approx(figures(in_full(monkeypatch, *given)), rel=0.01)


def test_passes_grow_with_the_sensors_and_not_with_their_pairs(passes):
    str(g.tune(*crowd(40, 4000)))
    assert len(passes) < 10 * 40


def test_outliers_are_found_among_many_sensors():
    model, streams = crowd(22, 1320)
    for name in ("s1", "s7", "s15"):
        streams[name][1][30] += 40
    assert {(own.sensor, own.row) for own in g.tune(model, streams).outliers} == {
        ("s1", 30),
        ("s7", 30),
        ("s15", 30),
    }
