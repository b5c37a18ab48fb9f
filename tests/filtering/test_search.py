"""With no prior, a model that cannot be linearised anywhere is started from a fit to its first rows."""

import numpy as np
import pytest

import gating as g
from trials import datasets, oracles
from trials.oracles import Row, assert_close
from trials.simulate import wander

ANCHORS = np.array([[0.0, 0], [30, 0], [0, 30], [30, 30]])
RANGES = g.Model(g.ConstantVelocity(2, 0.01), g.Range(std=0.2))


def ranged(rng, anchors=ANCHORS, origin=0.0, count=120):
    dt = np.full(count, 0.1)
    x = (
        wander(rng, dt, 0.01)
        + np.c_[rng.uniform(5, 25, 2) + np.cumsum(dt)[:, None] * [0.5, 0], [[0.5, 0]] * count]
    )
    places = anchors[np.arange(count) % len(anchors)]
    z = np.linalg.norm(x[:, :2] - places, axis=1) + rng.normal(0, 0.2, count)
    x[:, :2] += origin
    return [Row(0.1 * k, z[k : k + 1], args=places[k] + origin) for k in range(count)], x


def driven(rng, count=60):
    x = np.r_[rng.normal(0, 1000, 2), 10, rng.uniform(-3, 3), 0.05][None]
    states = [x := g.CTRV(0.1, 1e-4)._simulate(x, 1.0, np.zeros(1), 1.0, rng) for _ in range(count)]
    truth = np.vstack(states)
    return [Row(float(k), own[:2] + rng.normal(0, 1, 2)) for k, own in enumerate(truth)], truth


@pytest.mark.parametrize("method", ["extended", "unscented"])
@pytest.mark.parametrize(
    ("make", "model"), [(ranged, RANGES), (driven, g.Model(g.CTRV(0.1, 1e-4), g.Position(std=1)))]
)
def test_it_is_honest_against_the_truth(make, model, method):
    rng, model = np.random.default_rng(0), g.Model(model.motion, model.sensors, method=method)
    trials = [make(rng) for _ in range(12)]
    runs = [oracles.by_estimate(model, None, rows) for rows, _ in trials]
    assert g.check(runs, truth=[x for _, x in trials], alpha=0.01, tolerance=1.1).status == "consistent"
    assert max((run.innovations.dof == 0).sum() for run in runs) < 30


def test_the_origin_does_not_matter():
    near, far = (
        oracles.by_estimate(RANGES, None, ranged(np.random.default_rng(0), origin=o)[0]) for o in (0, 1e6)
    )
    assert_close(far.x - [1e6, 1e6, 0, 0], near.x, 1e-4)


def test_a_live_filter_agrees_once_it_has_started():
    rows, _ = ranged(np.random.default_rng(0))
    run, live = oracles.by_estimate(RANGES, None, rows), oracles.by_steps(RANGES, None, rows)
    first = np.argmax(run.innovations.dof > 0)
    assert np.isinf(live.P[first - 2, 0, 0])
    assert_close(live.x[first - 1 :], run.x[first - 1 :], 1e-6)
    assert_close(live.innovations.nis, run.innovations.nis, 1e-5)


def test_a_mirror_image_is_named():
    with pytest.warns(g.GatingWarning, match="mirror image"):
        oracles.by_estimate(RANGES, None, ranged(np.random.default_rng(0), ANCHORS[:2], count=40)[0])


def test_what_cannot_be_determined_needs_a_prior():
    with pytest.raises(g.GatingError, match=r"do not determine x.*Give prior="):
        g.estimate(g.Model(g.ConstantVelocity(2, 0.01), g.Speed(std=0.1)), np.ones(20))


@pytest.mark.parametrize("noise", [(0.1, 0.02), (0.01, 0.01)])
def test_ctrv_on_the_lidar_and_radar_file_does_as_well_as_with_a_prior(data, noise):
    records = datasets.lidar_radar(data)
    model = g.Model(g.CTRV(*noise), datasets.lidar_radar_problem(records)[0].sensors)
    z = {
        name: tuple(zip(*(own[1:3] for own in records if own[0] == name), strict=True))
        for name in model.sensors
    }
    searched, given = (
        g.estimate(model, z, prior=own) for own in (None, g.Gaussian([0.6, 0.6, 5, 0, 0], 0.1))
    )
    assert (searched.innovations.dof == 0).sum() < 30
    assert abs(searched.x - given.x)[50:, :2].max() < 0.05
