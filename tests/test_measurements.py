import numpy as np
import pytest

import gating as g
from trials.oracles import assert_close

MODEL = g.Model(g.RandomWalk(2, 0), {"a": g.Position(std=1), "b": g.Position(std=1)})
PAIR = ([0, 1], np.ones((2, 2)))


@pytest.mark.parametrize(
    ("cov", "expected"),
    [
        ([4, 9], [[4, 4], [9, 9]]),
        ([[4, 2], [2, 9]], [[4, 2], [2, 9]]),
        ([np.diag([4, 9]), np.diag([2, 3])], [[4, 9], [2, 3]]),
        ([np.nan, 9], [[1, 1], [9, 9]]),
    ],
)
def test_a_rows_own_covariance_replaces_the_sensors(cov, expected):
    run = g.estimate(MODEL, g.Measurements({"a": PAIR}, cov={"a": cov}), prior=g.Gaussian([0, 0], 0))
    assert_close(run.innovations.S, [np.diag(variances) for variances in expected])


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_equal_times_keep_the_order_of_the_streams(names):
    run = g.estimate(MODEL, g.Measurements(dict.fromkeys(names, PAIR)))
    assert "".join(run.innovations.sensor) == names * 2


def test_later_changes_to_the_input_do_not_reach_it():
    t, z, cov = np.arange(2.0), np.ones((2, 2)), np.array([np.eye(2)] * 2)
    measurements = g.Measurements({"a": (t, z)}, cov={"a": cov})
    t[:], z[:], cov[:] = 7, 7, 7
    run = g.estimate(MODEL, measurements)
    assert_close(run.t, [0, 1])
    assert_close(run.x, 1)
    assert_close(run.P[-1], np.eye(2) / 2)
    assert (len(measurements), str(measurements)) == (2, "Measurements: a (2 rows)")


def test_later_changes_to_an_array_of_args_do_not_reach_it():
    offsets = np.ones((2, 2))
    measurements = g.Measurements({"sensor": PAIR}, args={"sensor": offsets})
    offsets[:] = 7
    model = g.Model(MODEL.motion, g.Sensor(np.add, std=[1, 1]))
    assert_close(g.estimate(model, measurements, prior=g.Gaussian([0, 0], 1)).innovations.residual, 0)


@pytest.mark.parametrize(
    ("streams", "options", "message"),
    [
        ({}, {}, "takes a dict"),
        ({"a": np.ones((2, 2))}, {}, r"'a' must be given as a pair \(t, z\)"),
        ({"a": ([0], np.ones((2, 2)))}, {}, "'a' has 1 times, but z has 2"),
        ({"a": ([0, 1], [[1, 2], [3]])}, {}, "z of sensor 'a' must be real numbers"),
        ({"a": ([0], [[1], [2, 3]])}, {}, "z of sensor 'a' must be real numbers"),
        ({"a": ([0, [1, 2]], np.ones((2, 2)))}, {}, "t of sensor 'a' must be"),
        ({"a": (["noon"], [1, 2])}, {}, "t of sensor 'a' holds text"),
        ({"a": ([0], [1, 2, 3])}, {}, "'a' measures 2 components, but its z has 3"),
        ({"c": PAIR}, {}, "no sensor 'c'"),
        ({"a": PAIR}, {"cov": {"b": 1}}, "cov must be a dict whose keys"),
        ({"a": PAIR}, {"cov": {"a": [1, -1]}}, "cov of sensor 'a' in row 1"),
        ({"a": PAIR}, {"args": {"a": [1, 2]}}, "must be its place"),
        ({"a": PAIR}, {"args": {"a": 1}}, "args of sensor 'a' must"),
        ({"a": PAIR, "b": (np.array([0, 1], "M8[s]"), PAIR[1])}, {}, "one kind throughout"),
    ],
)
def test_bad_input_is_explained(streams, options, message):
    with pytest.raises(g.GatingError, match=message):
        g.estimate(MODEL, g.Measurements(streams, **options))


def test_a_scan_takes_its_place_from_any_row_and_refuses_two():
    rows, unknown = {"radar": ([0, 0, 1], np.ones((3, 2)))}, np.full(2, np.nan)
    first, second = g.Measurements(rows, args={"radar": [unknown, np.array([1, 2]), unknown]}).scans()
    assert (first[3]["args"].tolist(), second[3]) == ([1, 2], {})
    with pytest.raises(g.GatingError, match="several places"):
        g.Measurements(rows, args={"radar": np.arange(6.0).reshape(3, 2)}).scans()
