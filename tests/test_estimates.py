"""Any estimator's output against a reference, on any clock and in any frame."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation, Slerp

import gating as g
from trials import alignment as trials
from trials import real_logs
from trials.regressions import passes


@pytest.fixture
def pair():
    return trials.slow_errors(np.random.default_rng(0))


def poses(data, *names):
    return g.read_estimates(data / "poses" / names[0]), g.read_reference(data / "poses" / names[1])


@pytest.fixture
def openvins(data):
    return poses(data, "openvins_estimate.txt", "openvins_groundtruth.txt")


@pytest.mark.parametrize(
    ("names", "given", "aligned"),
    [
        (("freiburg1_xyz-rgbdslam.txt", "freiburg1_xyz-groundtruth.txt"), 0.02008, 0.01347),
        (("V102.txt", "V102_groundtruth.csv"), 2.55446, 0.0915),
    ],
)
def test_rmse_is_evos(data, names, given, aligned):
    estimates, truth = poses(data, *names)
    found = [g.check(estimates, truth=truth, align=own).accuracy.rmse for own in ("none", "rigid")]
    assert found == pytest.approx([given, aligned], rel=0.02)
    assert [own.cause for own in g.check(estimates, truth=truth).findings] == ["misaligned"] * (given > 1)


def test_nees_of_openvins(openvins):
    verdict = g.check(openvins[0], truth=openvins[1])
    assert (verdict.accuracy.rmse, np.degrees(verdict.attitude.rmse)) == pytest.approx(
        (0.16044, 0.5369), abs=1e-4
    )
    assert (3 * verdict.accuracy.factor, 3 * verdict.attitude.factor) == pytest.approx(
        (2.3428, 6.2879), abs=1e-3
    )


def test_a_turn_a_move_and_a_lag_are_recovered(openvins):
    estimates, truth = openvins
    turn, shift = Rotation.from_euler("z", 40, degrees=True), np.array([6.0, -9.0, 2.0])
    late = truth.t + np.timedelta64(350, "ms")
    wrong = g.Reference(
        late, turn.apply(np.array(truth.values)) + shift, truth.states, attitude=turn * truth.attitude
    )
    assert g.check(estimates, truth=wrong).findings[0].remedy.align == ("clock", "yaw")
    verdict = g.check(estimates, truth=wrong, align=["clock", "yaw"])
    assert np.degrees(verdict.alignment.yaw) == pytest.approx(40, abs=0.5)
    assert np.linalg.norm(verdict.alignment.shift - shift) < 0.2
    assert verdict.alignment.clock == pytest.approx(0.35, abs=0.02)
    assert verdict.accuracy.interval[0] < 1 < verdict.accuracy.interval[1]


def test_attitudes_are_interpolated_as_by_slerp():
    rng, t = np.random.default_rng(0), np.arange(50.0)
    turns, between = Rotation.from_rotvec(rng.normal(0, 0.3, (50, 3)).cumsum(axis=0)), t[:-1] + 0.3
    estimated = Slerp(t, turns)(between) * Rotation.from_rotvec([0.01, 0, 0])
    estimates = g.Estimates(between, np.zeros((49, 2)), attitude=estimated)
    verdict = g.check(estimates, truth=g.Reference(t, np.zeros((50, 2)), attitude=turns))
    assert list(verdict.attitude.rmse_by_state.values()) == pytest.approx([0.01, 0, 0], abs=1e-12)


@pytest.mark.parametrize(("align", "runs"), [(None, 200), ("rigid", 200), ("clock,yaw", 30)])
def test_false_alarms_and_power_with_slow_errors(align, runs):
    rng = np.random.default_rng(1)
    assert trials.flagged(rng, runs, align) <= stats.binom.ppf(0.99, runs, 0.05) / runs
    assert trials.flagged(rng, 20, align, variance=4) >= 0.9


@pytest.mark.parametrize(
    ("spoil", "align", "words"),
    [
        (lambda t, x: (t + 18, x), ("clock",), "late"),
        (lambda t, x: (t, x + 5e5), ("shift",), "moved"),
        (lambda t, x: (t, x @ trials.turn(26).T), ("yaw",), "turned"),
        (lambda t, x: (t, x[:, ::-1]), None, "north-east-down"),
        (lambda t, x: (t, x * [1, -1]), None, "mirrored"),
        (lambda t, x: (t, x * 1000), None, "millimetres"),
        (lambda t, x: (t, x / 0.3048), None, "feet"),
    ],
)
def test_a_reference_that_does_not_match_is_named_and_never_fitted(pair, spoil, align, words):
    estimates, truth = pair
    wrong = g.Reference(*spoil(truth.t, truth.values))
    (finding,) = g.check(estimates, truth=wrong).findings
    assert (finding.cause, finding.remedy and finding.remedy.align) == ("misaligned", align)
    assert words in finding.evidence
    model = g.Model(g.ConstantVelocity(2, 10), g.Position(std=0.5))
    for fit in (g.tune, g.improve):
        with pytest.raises(g.GatingError, match=words):
            fit(model, estimates.x, t=estimates.t, truth=wrong)
    if align:
        assert g.check(estimates, truth=wrong, align=align).accuracy.rmse < 1


def test_real_logs_are_misaligned_only_when_they_are_made_so(data):
    for log in real_logs.every(data):
        sound, late, turned = trials.called_misaligned(log)
        moves = "position" in log.guess.sensors and np.ptp(log.truth.values, axis=0).max() > 100
        assert not sound, log.name
        assert (late and turned) or not moves, log.name


@pytest.fixture
def drive():
    rng, t = np.random.default_rng(2), np.arange(1000.0)
    z, x = real_logs.white_log(rng)
    return g.Model(g.ConstantVelocity(2, 1), g.Position(std=2)), t, z + 20 * t[:, None], x + 20 * t[:, None]


def noise(fit):
    return fit.model.motion.q, fit.model.sensors["sensor"].cov[0, 0] ** 0.5


def test_a_small_lag_does_not_go_into_r(drive):
    model, t, z, x = drive
    fit = g.tune(model, z, t=t, truth=g.Reference(t + 0.3, x))
    assert fit.parameters["delay[sensor]"].value == pytest.approx(-0.3, abs=0.03)
    assert noise(fit)[1] == pytest.approx(3, rel=0.15)
    fit = g.tune(model, z, t=t, truth=g.Reference(t + 0.3, x), align="clock")
    assert (fit.after.alignment.clock, noise(fit)[1]) == pytest.approx((0.3, 3), rel=0.15)


@pytest.mark.parametrize("rows", [[0], [500], [300, 301, 302]])
def test_wild_rows_of_a_reference_are_left_out(drive, rows):
    model, t, z, x = drive
    wild = x.copy()
    wild[rows] += 400
    clean, fit = (g.tune(model, z, t=t, truth=g.Reference(t, own)) for own in (x, wild))
    assert noise(fit) == pytest.approx(noise(clean), rel=0.03)
    assert len(fit.after.notes) == len(clean.after.notes) + 1


def test_a_sparse_reference_counts_only_near_its_rows(drive):
    model, t, z, x = drive
    fit = g.tune(model, z, t=t, truth=g.Reference(t[::10], x[::10]))
    assert fit.after.accuracy.count <= 100
    assert noise(fit)[1] == pytest.approx(3, rel=0.2)
    assert 0.2 < noise(fit)[0] < 1.2


def test_the_order_of_simultaneous_sensors_does_not_matter(drive):
    model, t, z, x = drive
    sensors = {"coarse": g.Position(std=3), "fine": g.Position(std=0.3)}
    readings = {"coarse": (t, z), "fine": (t, x + np.random.default_rng(3).normal(0, 0.3, x.shape))}
    runs = (
        g.estimate(g.Model(model.motion, dict(own)), readings)
        for own in (sensors.items(), reversed(sensors.items()))
    )
    first, second = (g.check(own, truth=g.Reference(t, x)).accuracy.rmse for own in runs)
    assert first == pytest.approx(second)
    assert first < 0.45


def test_estimates_go_into_assertions_baselines_comparisons_and_reports(pair, tmp_path):
    (estimates, truth), path = pair, tmp_path / "b.json"
    worse = g.Estimates(estimates.t, truth.values + 1.1 * (estimates.x - truth.values), estimates.P)
    g.testing.assert_consistent(estimates, truth=truth)
    g.testing.assert_no_worse(estimates, path, update=True, truth=truth)
    assert (passes(estimates, path, truth=truth), passes(worse, path, truth=truth)) == (True, False)
    assert g.compare(worse, estimates, truth=truth).status == "better"
    one, two = (g.check([estimates] * count, truth=truth) for count in (1, 2))
    assert two.accuracy.effective == pytest.approx(2 * one.accuracy.effective)
    g.report(
        {"with P": one, "without": g.check(g.Estimates(estimates.t, estimates.x), truth=truth)},
        tmp_path / "r.html",
    )
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("<img") == 8


@pytest.fixture
def written():
    rng = np.random.default_rng(4)
    return np.arange(30.0), rng.normal(size=(30, 3)), Rotation.from_rotvec(rng.normal(size=(30, 3)))


def test_every_format_gives_the_same_poses(written, tmp_path):
    t, x, attitude = written
    q = attitude.as_quat()
    np.savetxt(tmp_path / "tum.txt", np.c_[t, x, q], header="made by hand, in a room (of 4 m)")
    np.savetxt(
        tmp_path / "first.csv", np.c_[t, x, q[:, [3, 0, 1, 2]]], delimiter=",", header="t,x,y,z,qw,qx,qy,qz"
    )
    np.savetxt(tmp_path / "kitti.txt", np.dstack([attitude.as_matrix(), x]).reshape(-1, 12))
    np.savetxt(tmp_path / "times.txt", t)
    pd.DataFrame(np.c_[q, x, t], columns=[*["QX", "QY", "QZ", "QW", "X", "Y", "Z", "Time"]]).to_csv(
        tmp_path / "named.csv", sep=";"
    )
    (tmp_path / "mac.txt").write_bytes((tmp_path / "tum.txt").read_bytes().replace(b"\n", b"\r"))
    for name in ("tum.txt", "mac.txt", "first.csv", "kitti.txt", "named.csv"):
        found = g.read_estimates(tmp_path / name)
        assert np.c_[found.t, found.x] == pytest.approx(np.c_[t, x])
        assert (found.attitude.inv() * attitude).magnitude().max() < 1e-9


def test_a_ros_covariance_of_attitude_is_turned_into_the_body_frame(written):
    t, x, attitude = written
    cov = np.diag([1.0, 2, 3, 0.1, 0.2, 0.3])
    names = [f"pose.pose.orientation.{own}" for own in "xyzw"] + [f"pose.covariance[{i}]" for i in range(36)]
    frame = pd.DataFrame(
        np.c_[t, x, attitude.as_quat(), np.tile(cov.ravel(), (30, 1))], columns=[*"txyz", *names]
    )
    found, C = g.read_estimates(frame), attitude[7].as_matrix()
    assert found.P[7] == pytest.approx(cov[:3, :3])
    assert C @ found.attitude_cov[7] @ C.T == pytest.approx(cov[3:, 3:])


def test_a_bags_odometry_is_read(data):
    found = g.read_estimates(data / "ros/test1.bag", topic="/husky_velocity_controller/odom")
    assert (found.states, len(found.attitude), found.P.shape[1:]) == (("x", "y", "z"), len(found), (3, 3))


@pytest.mark.parametrize(
    ("row", "column", "value"), [(0, 4, 3.0), (12, 7, 3.0), (12, 14, -1.0), (12, 15, 5.0)]
)
def test_a_bad_quaternion_or_covariance_gets_its_line(written, tmp_path, row, column, value):
    t, x, attitude = written
    table = np.c_[t, x, attitude.as_quat(), np.tile([1, 0, 0, 1, 0, 1], (30, 2))]
    table[row, column] = value
    np.savetxt(tmp_path / "e.txt", table)
    with pytest.raises(g.GatingError, match=f"line {row + 1}:"):
        g.read_estimates(tmp_path / "e.txt")


def test_added_noise_on_a_replay_is_still_a_replay(openvins):
    estimates, truth = openvins
    noise = np.random.default_rng(0).normal(0, 0.15, estimates.x.shape)
    noisy = g.Estimates(
        estimates.t, estimates.x + noise, estimates.P, states=estimates.states, attitude=estimates.attitude
    )
    assert g.compare(estimates, noisy, truth=truth).rows[0].replay


def test_another_order_of_quaternions_is_named_and_spares_the_position(openvins):
    estimates, truth = openvins
    wrong = g.Reference(
        truth.t,
        truth.values,
        truth.states,
        attitude=Rotation.from_quat(np.roll(truth.attitude.as_quat(), 1, axis=1)),
    )
    verdict = g.check(estimates, truth=wrong, align="rigid")
    assert [(own.cause, own.component) for own in verdict.findings] == [("misaligned", "attitude")]
    assert verdict.accuracy.factor < 2


def test_what_an_alignment_does_not_mend_is_still_named(pair):
    estimates, truth = pair
    verdict = g.check(estimates, truth=g.Reference(truth.t + 18, truth.values), align="yaw")
    assert verdict.findings[0].remedy.clock == pytest.approx(18, abs=0.1)
