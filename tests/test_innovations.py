import numpy as np
import pytest

import gating as g
from trials.oracles import assert_close

nan = np.nan


def test_rows_are_accepted_rejected_or_missing():
    log = g.Innovations.from_arrays([[1, 2], [3, 4], [nan, nan], [2.8, nan]], np.eye(2), gate=0.99)
    assert_close(log.nis, [5, 25, nan, 7.84])
    assert log.dof.tolist() == [2, 2, 0, 1]
    assert log.accepted.tolist() == [True, False, False, False]
    assert log.rejected.tolist() == [False, True, False, True]


def test_the_filters_own_flags_overrule_the_gate():
    log = g.Innovations.from_nis([50, 1, nan, nan], 2, accepted=[1, 0, 0, 1], gate=0.99)
    assert log.accepted.tolist() == [True, False, False, False]
    assert log.rejected.tolist() == [False, True, True, False]


def test_a_per_axis_gate_looks_at_each_component():
    log = g.Innovations.from_arrays([[2.9, 2.9], [3.1, 0], [0, 0]], np.ones((3, 2)), gate=g.Gate.per_axis(3))
    assert log.accepted.tolist() == [True, False, True]


def test_a_sensors_part_has_that_sensors_width():
    model = g.Model(g.RandomWalk(2, 1), {"gps": g.Position(std=1), "x": g.LinearSensor([1, 0], std=1)})
    z = {"gps": ([0, 2], np.ones((2, 2))), "x": ([1], [0.5])}
    log = g.estimate(model, z, prior=g.Gaussian([0, 0], 1)).innovations
    assert log.sensor.tolist() == ["gps", "x", "gps"]
    assert (log["gps"].S.shape, log["x"].S.shape) == ((2, 2, 2), (1, 1, 1))
    assert_close(log["gps"].nis, log.nis[[0, 2]])
    assert_close(log.to_frame()["residual_1"], log.residual[:, 1])
    assert "3 rows" in str(log)
    with pytest.raises(g.GatingError, match=r"no sensor 'imu'.*'gps', 'x'"):
        log["imu"]


def test_a_log_owns_read_only_copies():
    residual, S, t, accepted = np.ones((3, 1)), np.ones((3, 1, 1)), np.arange(1.0, 4), np.ones(3, bool)
    log = g.Innovations.from_arrays(residual, S, t=t, accepted=accepted)
    residual[:], S[:], t[:], accepted[:] = 0, 0, 0, False
    for column in (log.residual, log.S, log.t, log.accepted, log.nis, log.dof):
        assert column.all()
        assert not column.flags.writeable


@pytest.mark.parametrize(
    ("values", "dof", "options", "message"),
    [
        ([1, -2], 2, {}, "-2 in row 1"),
        ([1, np.inf], 2, {}, "inf in row 1"),
        ([1, 2], 0, {}, "dof must be"),
        ([1, 2], 1.5, {}, "whole number"),
        ([1, 2], [1, 2, 3], {}, "dof must be one number or 2"),
        ([1, 2], 2, {"t": [0]}, "1 times for 2 rows"),
        ([1, 2], 2, {"accepted": [1, 2]}, "True or False"),
        ([1, 2], 2, {"gate": g.Gate.per_axis(3)}, "Give accepted="),
    ],
)
def test_bad_arguments_are_explained(values, dof, options, message):
    with pytest.raises(g.GatingError, match=message):
        g.Innovations.from_nis(values, dof, **options)
