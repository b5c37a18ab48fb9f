"""Shared buffers, placeholders, copies, a damaged cache and Ctrl-C."""

import copy
import os
import signal

import numpy as np
import pytest

import gating as g
from trials.oracles import assert_close, assert_same_runs
from trials.simulate import base_model, positions

LARGEST = 1.797e308
Z, T = positions(np.random.default_rng(0), 300), np.arange(300.0)
BIRTH = g.Gaussian(np.zeros(4), 25)


def reusing(function):
    """The same function, but it returns one array every time."""
    kept = []

    def filled(*args):
        value = np.array(function(*args), float)
        kept[:] = kept or [value]
        kept[0][...] = value
        return kept[0]

    return filled


def test_functions_may_reuse_their_output():
    def F(dt):
        return np.kron([[1, dt], [0, 1]], np.eye(2))

    def Q(dt):
        return np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))

    t, sensor = np.r_[0, 0.5, 2:20], g.Sensor(reusing(lambda x: x[:2]), std=1)
    for motion in (
        g.ConstantVelocity(2, 1),
        g.LinearMotion(reusing(F), reusing(Q)),
        g.Motion(reusing(lambda x, dt: F(dt) @ x), reusing(Q)),
    ):
        run = g.estimate(g.Model(motion, sensor), np.c_[t, t], t=t, prior=BIRTH)
        assert_close(run.x[-1], [19, 19, 1, 1], 1e-5)


def test_scans_may_reuse_their_array():
    scan = reusing(lambda z: z[None])
    shared, own = (
        g.tune(base_model(), ((t, make(z)) for t, z in zip(T, Z, strict=True)), birth=BIRTH)
        for make in (scan, np.atleast_2d)
    )
    assert shared.log_likelihood == own.log_likelihood


def with_variances(variances):
    return g.estimate(base_model(), g.Measurements({"sensor": (T, Z)}, cov={"sensor": variances}))


@pytest.mark.parametrize(
    ("rows", "named"), [(slice(20, 30), "10 rows.*row 20, 21"), (slice(None), "300 rows")]
)
def test_zero_variances_are_placeholders(rows, named):
    variances = np.full((300, 2), 4.0)
    variances[rows] = 0
    with pytest.warns(g.GatingWarning, match=named) as caught:
        run = with_variances(variances)
    assert "placeholder" in str(caught[0].message)
    assert_same_runs(run, g.estimate(base_model(), Z))


@pytest.mark.parametrize("huge", [LARGEST, 3.4e38, np.inf])
def test_a_huge_variance_means_not_measured(huge):
    variances, z = np.full((300, 2), 4.0), Z.copy()
    variances[50, 1], z[50, 1] = huge, np.nan
    with pytest.warns(g.GatingWarning, match="not measured: row 50"):
        assert_same_runs(with_variances(variances), g.estimate(base_model(), z))


def test_placeholders_step_by_step():
    kf = g.Filter(base_model(), BIRTH)
    with pytest.warns(g.GatingWarning, match="placeholder"):
        assert_close(kf.update([1, 1], cov=0).S, 29 * np.eye(2))
    with pytest.warns(g.GatingWarning, match="not measured"):
        assert kf.update([1, 1], cov=[1, LARGEST]).dof == 1


def spoilt(row):
    z = Z.copy()
    z[row, 0] = LARGEST
    return z


def test_the_largest_float_is_rejected():
    run, z = g.estimate(base_model(), spoilt(50), gate=0.99), Z.copy()
    z[50] = np.nan
    assert run.innovations.rejected[50]
    assert_close(run.x, g.estimate(base_model(), z, gate=0.99).x)
    assert [finding.cause for finding in g.check(run).findings] == ["outliers"]
    assert g.Filter(base_model(), BIRTH, gate=0.99).update([LARGEST, 0]).nis > 1e100


def test_the_largest_float_starts_nothing():
    with pytest.warns(g.GatingWarning, match="row 0: the value is too large"):
        assert_close(
            g.estimate(base_model(), spoilt(0), gate=0.99).x[-1], g.estimate(base_model(), Z, gate=0.99).x[-1]
        )


def test_the_largest_float_is_an_outlier_to_the_tuner():
    assert [outlier.row for outlier in g.tune(base_model(), spoilt(50)).outliers] == [50]


def test_a_shallow_copy_is_independent():
    kf, tracker = g.Filter(base_model(), BIRTH), g.Tracker(base_model(), birth=BIRTH, confirm=(1, 1))
    twin, other = copy.copy(kf), copy.copy(tracker)
    twin.update([3, 3])
    other.step(0, [[3, 3]])
    assert (kf.x.any(), len(kf.innovations), twin.x.any()) == (False, 0, True)
    assert (len(tracker.run([]).assignments), len(other.run([]).assignments)) == (0, 1)


@pytest.mark.parametrize(("suffix", "size"), [("nbi", 0), ("nbi", 40), ("nbc", 0), ("nbc", 200)])
def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch, suffix, size):
    import numba

    from gating._kernels.compile import kernel

    def compiled():
        return kernel(lambda x: x + 1)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiled()(1) == 2
    (entry,) = tmp_path.rglob(f"*.{suffix}")
    os.truncate(entry, size)
    assert compiled()(1) == 2
    again = compiled()
    assert (again(1), sum(again.stats.cache_hits.values())) == (2, 1)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no interval timers")
def test_signals_are_handled_during_a_long_run():
    """Python handles signals that pile up inside a kernel only once, so the count shows that it looks up."""
    model = g.Model(g.LinearMotion(np.eye(100) + 1e-4, np.ones(100)), g.LinearSensor(np.eye(100), std=1))
    prior, handled = g.Gaussian(np.zeros(100), 1), []
    g.estimate(model, np.zeros((2, 100)), prior=prior)

    def interrupt(*_):
        handled.append(None)
        if len(handled) == 30:
            raise KeyboardInterrupt

    z = g.Measurements({"sensor": (np.cumsum(np.resize([1, 1.1], 3000)), np.zeros((3000, 100)))})
    usual = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            g.estimate(model, z, prior=prior)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)


def test_a_shallow_copy_of_a_monitor_is_independent():
    monitor, fresh = g.Monitor(2), g.Monitor(2)
    copy.copy(monitor).update(20.0)
    assert [monitor.update(9.0) for _ in range(9)] == [fresh.update(9.0) for _ in range(9)]


@pytest.mark.parametrize("targets", [2, 60])
def test_the_largest_float_is_clutter_to_a_tracker(targets):
    places = np.arange(2.0 * targets).reshape(-1, 2) * 100
    result = g.Tracker(base_model(), birth=BIRTH).run((t, [[LARGEST, 0], *places]) for t in range(5))
    assert result.assignments[-1].tolist() == [-1, *range(targets)]


@pytest.mark.parametrize("gate", [None, 0.99])
def test_the_largest_float_in_a_foreign_log_is_an_outlier(gate):
    residuals = np.random.default_rng(0).normal(size=(300, 2))
    values = (residuals**2).sum(axis=1)
    residuals[50, 0] = values[50] = LARGEST
    for log in (
        g.Innovations.from_arrays(residuals, 0.9, gate=gate),
        g.Innovations.from_nis(values, 2, gate=gate),
    ):
        assert g.check(log).findings[0].cause == "outliers"


def test_rows_with_their_own_variances_are_not_told_that_r_is_zero():
    model = g.Model(base_model().motion, g.Position(std=0))
    run = g.estimate(model, g.Measurements({"sensor": (T, Z)}, cov={"sensor": np.ones(300)}))
    assert g.check(run).findings[0].factor > 1
