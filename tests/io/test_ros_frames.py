"""A bag's readings, turned from their own frames into the model's."""

import numpy as np
import pytest
from bags import IMU, START, STORES, TWIST, fixes, message, odometry, one, vector, write
from rosbags import rosbag2
from scipy.spatial.transform import Rotation

import gating as g
from gating.io.formats.model_writer import model_text
from gating.jobs.job import prepare
from gating.jobs.options import Inputs


def test_a_twist_in_the_body_frame_is_no_velocity(tmp_path):
    path = write(tmp_path, {"/odom": odometry(**{"pose.covariance": 1e6 * np.eye(6)})})
    for sensor, value, variance in ((g.Speed(std=7), 10, 1), (g.TurnRate(std=7), 0.01, 9)):
        _, z, cov = one(path, sensor)  # and the pose's placeholders, which are not read, give no warning
        assert (z[0, 0], cov[0, 0, 0]) == pytest.approx((value, variance))
    with pytest.raises(g.GatingError, match="body frame"):
        one(path, g.Velocity(std=1))


@pytest.mark.parametrize(("topic", "frame"), [("/v", "map"), ("/ublox/fix_velocity", "gps")])
def test_a_twist_in_the_world_frame_is_a_velocity(tmp_path, topic, frame):
    row = vector("twist.twist.linear", [3, 4, 1]) | {"twist.covariance": np.diag([1, 4, 1, -1, 0, 0])}
    path = write(tmp_path, {topic: (TWIST, [row | {"header.frame_id": frame}] * 3)})
    assert one(path, g.Velocity(std=1))[1].tolist() == [[3, 4]] * 3
    _, speed, cov = one(path, g.Speed(std=1))
    assert (speed[0, 0], cov[0, 0, 0]) == pytest.approx((5, 0.36 + 0.64 * 4))
    with pytest.raises(g.GatingError, match="angular velocity is not given"):
        one(path, g.TurnRate(std=1))


def imu(up, **more):
    row = vector("angular_velocity", 0.3 * np.array(up)) | vector("linear_acceleration", 9.8 * np.array(up))
    return IMU, [row | {"angular_velocity_covariance": np.diag([1, 4, 9])} | more] * 3


def test_an_upright_imu_turns_about_z_and_may_have_no_orientation(tmp_path):
    path = write(
        tmp_path, {"/imu": imu([0, 0, 1], orientation_covariance=[-1] + [0] * 8, **{"orientation.w": 1})}
    )
    _, rate, cov = one(path, g.TurnRate(std=1))
    assert (rate[0, 0], cov[0, 0, 0]) == pytest.approx((0.3, 9))
    with pytest.raises(g.GatingError, match="orientation is not given"):
        one(path, g.Heading(std=1))


@pytest.mark.parametrize(("up", "axis", "variance"), [([0, 1, 0], r"\+y", 4), ([0, 0, -1], "-z", 9)])
def test_an_imu_on_its_side_or_back_turns_about_the_vertical(tmp_path, up, axis, variance):
    with pytest.warns(g.GatingWarning, match=f"gravity along {axis}"):
        _, rate, cov = one(write(tmp_path, {"/imu": imu(up)}), g.TurnRate(std=1))
    assert (rate[0, 0], cov[0, 0, 0]) == pytest.approx((0.3, variance))


def with_static(folder, topics, transforms):
    """``transforms`` has (parent, child, rotation, translation)."""
    store, path = STORES[False], write(folder, topics, "db3")
    values = [
        {"header.frame_id": parent, "child_frame_id": child}
        | vector("transform.rotation", rotation.as_quat())
        | vector("transform.translation", translation)
        for parent, child, rotation, translation in transforms
    ]
    tree = [message(store, "geometry_msgs/msg/TransformStamped", own) for own in values]
    data = store.serialize_cdr(store.types[kind := "tf2_msgs/msg/TFMessage"](tree), kind)
    with rosbag2.Writer(folder / "both", version=9) as writer, rosbag2.Reader(path.parent) as reader:
        made = {
            own.id: writer.add_connection(own.topic, own.msgtype, typestore=store)
            for own in reader.connections
        }
        writer.write(writer.add_connection("/tf_static", kind, typestore=store), START, data)
        for own, when, raw in reader.messages():
            writer.write(made[own.id], when, raw)
    return folder / "both"


def test_static_transforms_turn_the_readings_and_give_the_mount(tmp_path):
    side, yaw = Rotation.from_euler("xz", [90, 90], degrees=True), Rotation.from_euler("z", 0.4)
    row = {"header.frame_id": "imu"} | vector("orientation", (yaw * side).as_quat())
    row |= vector("angular_velocity", side.inv().apply([0, 0, 0.2]))
    tree = [
        ("base_link", "imu", side, [0, 0, 0]),
        ("imu", "gps", side.inv(), side.inv().apply([0.5, -0.1, 1])),
    ]
    path = with_static(
        tmp_path, {"/imu": (IMU, [row] * 5), "/fix": fixes(**{"header.frame_id": "gps"})}, tree
    )
    with pytest.warns(g.GatingWarning):
        read = [one(path, own)[1][0, 0] for own in (g.TurnRate(std=1), g.Heading(std=1))]
    assert read == pytest.approx([0.2, 0.4])
    text = '[motion]\ntype="ctrv"\nq=1.0\nq_turn=1.0\n[sensors.gps]\ntype="position"\nstd=1.0\n'
    (tmp_path / "m.toml").write_text(text)
    job = prepare(Inputs([path], tmp_path / "m.toml"), None, False)
    assert job.model.sensors["gps"].mount == pytest.approx([0.5, -0.1])
    assert "mount" in model_text(job.spec, job.model)


def test_positions_in_frames_that_nothing_joins_are_refused_by_name(tmp_path):
    path = write(tmp_path, {"/odom": odometry(), "/fix": fixes()})
    model = g.Model(g.CTRV(1, 1), {"a": g.Position(std=1), "b": g.Position(std=1)})
    with pytest.raises(g.GatingError, match="'odom'"):
        g.read_measurements(path, model, topic={"a": "/fix", "b": "/odom"})


@pytest.mark.filterwarnings("ignore::gating.errors.GatingWarning")
def test_a_receivers_velocity_and_aircraft_frames(tmp_path):
    vel = {"header.frame_id": "gps"} | vector("twist.linear", [-3, 4, 0])
    ned = {"header.frame_id": "odom_ned", "child_frame_id": "base_link_frd", "twist.twist.angular.z": 0.1}
    ned |= vector("pose.pose.position", [10, 2, 0]) | vector(
        "pose.pose.orientation", Rotation.from_euler("z", 0.3).as_quat()
    )
    path = write(tmp_path, {"/vel": ("geometry_msgs/msg/TwistStamped", [vel] * 3), "/odom": odometry(**ned)})
    assert one(path, g.Speed(std=1), topic="/vel")[1][0] == 5
    read = [one(path, kind(std=1), topic="/odom")[1][0] for kind in (g.Position, g.Heading, g.TurnRate)]
    assert np.concatenate(read) == pytest.approx([2, 10, np.pi / 2 - 0.3, -0.1])
