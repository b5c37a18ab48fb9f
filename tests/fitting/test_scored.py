"""A long log with a model in plain Python is fitted by few runs, and to the top that the usual search finds."""

from unittest import mock

import numpy as np
import pytest

import gating as g
from gating.filtering import driver
from gating.fitting.objectives import innovations
from trials.simulate import positions

F, Q = np.kron([[1.0, 1], [0, 1]], np.eye(2)), np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], np.eye(2))
PRIOR = g.Gaussian(np.zeros(4), 100)


@pytest.mark.parametrize(("white", "wild"), [(True, []), (True, [300, 700, 1100]), (False, [300])])
def test_it_agrees_with_the_built_in_model(monkeypatch, white, wild):
    monkeypatch.setattr(innovations, "_DEAR", 1000)
    z = positions(np.random.default_rng(0), 1500, q=0.5, r=4)
    z[wild] += 200
    motion, sensor = g.Motion(lambda x, dt: F @ x, 0.02 * Q, lambda x, dt: F), g.Position(std=1)
    with mock.patch.object(driver, "run", wraps=driver.run) as run:
        ours = g.tune(g.Model(motion, sensor), z, prior=PRIOR, white=white)
        str(ours)
    usual = g.tune(g.Model(g.ConstantVelocity(2, 0.02), sensor), z, prior=PRIOR, white=white)
    assert run.call_count <= 70
    assert [own.row for own in ours.outliers] == wild
    for name, own in usual.parameters.items():
        assert ours.parameters[name].value == pytest.approx(own.value, rel=0.05)
        assert ours.parameters[name].interval == pytest.approx(own.interval, rel=0.1)
