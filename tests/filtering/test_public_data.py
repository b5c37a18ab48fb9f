"""Reference values from filterpy, statsmodels, and Durbin and Koopman."""

import numpy as np
import pytest

import gating as g
from trials import datasets


def test_a_ship_in_the_solent(data):
    run = datasets.ship_run(data)
    assert len(run.t) == 1137
    assert run.log_likelihood == pytest.approx(-7744.217064, abs=1e-6)
    assert run.innovations.nis.mean() == pytest.approx(1.420028, abs=1e-6)


def test_lidar_and_radar_together(data):
    records = datasets.lidar_radar(data)
    run = datasets.lidar_radar_run(records)
    errors = np.vstack([[*records[0][2], 0, 0], run.x]) - [record[3] for record in records]
    assert np.sqrt((errors**2).mean(axis=0)) == pytest.approx([0.09723, 0.08538, 0.45085, 0.43959], abs=1e-5)
    assert run.log_likelihood == pytest.approx(436.1761, abs=1e-4)
    for name, count, mean in (("lidar", 249, 1.9665), ("radar", 250, 3.2020)):
        assert len(run.innovations[name]) == count
        assert run.innovations[name].nis.mean() == pytest.approx(mean, abs=1e-4)


def test_a_radar_row_at_range_zero_is_skipped_and_reported(data):
    with pytest.warns(g.GatingWarning, match=r"Skipped row 0 \(sensor 'radar'\).*range 0"):
        run = datasets.lidar_radar_run(datasets.lidar_radar(data, datasets.LIDAR_RADAR_FROM_RANGE_ZERO))
    assert np.flatnonzero(run.innovations.dof == 0).tolist() == [0]
    assert np.isfinite(run.x).all()
    assert np.isfinite(run.log_likelihood)


def test_the_nile_with_no_prior(data):
    run = g.estimate(g.Model(g.RandomWalk(1, 1469.1), g.Position(cov=15099)), datasets.nile(data))
    assert run.log_likelihood == pytest.approx(-632.545625, abs=1e-6)
    assert run.innovations.dof.tolist() == [0] + [1] * 99
