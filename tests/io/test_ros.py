"""ROS bags, written by rosbags' own writers in all three formats."""

import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pymap3d
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.convert import convert
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from gating.io.formats.model_writer import model_text
from gating.io.readers import ros
from gating.io.readers.registry import read_table
from gating.jobs.job import prepare
from gating.jobs.options import Inputs

FORMATS = ("bag", "db3", "mcap")
START, STEP = 1_700_000_000_123_456_789, 100_000_001
FIX, ODOMETRY, IMU = "sensor_msgs/msg/NavSatFix", "nav_msgs/msg/Odometry", "sensor_msgs/msg/Imu"
POSE, TWIST = "geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/TwistWithCovarianceStamped"
OWN = "lab/msg/Beacon"
STORES = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.LATEST)}
for _store in STORES.values():
    _store.register(get_types_from_msg("std_msgs/Header header\nfloat32[2] at\nstring name\nbool ok", OWN))
GUIDE = Path(__file__).parents[2] / "docs/guides/ros.md"


def message(store, msgtype, values, prefix=""):
    """With the fields that ``values`` has by their dotted names, and zeros in the rest."""
    fields = {}
    for name, (node, details) in store.fielddefs[msgtype][1]:
        key = prefix + name
        if node.name == "NAME":
            fields[name] = message(store, details, values, key + ".")
        elif node.name == "ARRAY":
            fields[name] = np.array(values.get(key, np.zeros(details[1])), details[0][1][0]).ravel()
        else:
            fields[name] = values.get(key, "" if details[0] == "string" else 0)
    return store.types[msgtype](**fields)


def write(folder, topics, form="mcap"):
    """``topics`` maps a name to (type, rows). A row's "stamp" is in nanoseconds. Recording is 20 ms late."""
    store, path = STORES[form == "bag"], folder / ("run.bag" if form == "bag" else f"run_{form}")
    if form == "bag":
        writer, encode = rosbag1.Writer(path), store.serialize_ros1
    else:
        plugin = rosbag2.StoragePlugin.MCAP if form == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer, encode = rosbag2.Writer(path, version=9, storage_plugin=plugin), store.serialize_cdr
    with writer:
        for topic, (msgtype, rows) in topics.items():
            connection = writer.add_connection(topic, msgtype, typestore=store)
            for k, row in enumerate(rows):
                sec, nanosec = divmod(row.get("stamp", START + k * STEP), 10**9)
                values = {"header.stamp.sec": sec, "header.stamp.nanosec": nanosec} | row
                data = encode(message(store, msgtype, values), msgtype)
                writer.write(connection, START + k * STEP + 20_000_000, data)
    return path if form == "bag" else next(path.glob(f"*.{form}"))


def vector(name, values):
    return {f"{name}.{axis}": value for axis, value in zip("xyzw", values, strict=False)}


def fixes(n=5, cov=((4, 1, 0), (1, 9, 0), (0, 0, 25)), **more):
    """Going east at 10 m/s."""
    rows = []
    for k in range(n):
        lat, lon, _ = pymap3d.enu2geodetic(k, 0, 0, 48, 11, 0)
        rows.append(
            {"latitude": lat, "longitude": lon, "position_covariance": cov, "position_covariance_type": 3}
        )
    return FIX, [row | more for row in rows]


def odometry(n=5, **more):
    row = {"header.frame_id": "odom", "child_frame_id": "base_link", "pose.pose.orientation.w": 1}
    row |= {
        "twist.twist.linear.x": 10,
        "twist.twist.angular.z": 0.01,
        "twist.covariance": np.diag([1, 2, 3, 4, 5, 9]),
    }
    return ODOMETRY, [row | {"pose.pose.position.x": k} | more for k in range(n)]


def one(path, sensor, motion=None, **more):
    """One sensor's times, readings and covariances."""
    z = g.read_measurements(path, g.Model(motion or g.CTRV(1, 1), {"s": sensor}), **more)
    return parts(z, "s")


def parts(z, name):
    own = z._streams[name]
    return own.t, own.z, own.cov


def run(*words, code=0):
    result = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


DRIVEN = g.Model(g.Unicycle(0.1, 0.01), {"gps": g.Position(std=7)})


@pytest.mark.parametrize("form", FORMATS)
def test_fixes_and_odometry_need_no_topic_and_keep_their_stamps_and_covariances(tmp_path, form):
    path = write(tmp_path, {"/odom": odometry(), "/fix": fixes()}, form)
    z = g.read_measurements(path, DRIVEN, origin=(48, 11))
    t, at, cov = parts(z, "gps")
    assert t.astype(np.int64).tolist() == [START + k * STEP for k in range(5)]
    np.testing.assert_allclose(at, [[k, 0] for k in range(5)], atol=1e-6)
    np.testing.assert_allclose(cov, [[[4, 1], [1, 9]]] * 5)
    np.testing.assert_allclose(z.controls.u, [[10, 0.01]] * 5)


@pytest.mark.parametrize("form", FORMATS[1:])
def test_a_folder_its_metadata_and_a_folder_with_none_are_the_same_bag(tmp_path, form):
    folder = write(tmp_path, {"/fix": fixes()}, form).parent
    found = [
        read_table(folder).numbers("longitude"),
        read_table(folder / "metadata.yaml").numbers("longitude"),
    ]
    (folder / "metadata.yaml").unlink()
    np.testing.assert_array_equal(
        [*found, read_table(folder).numbers("longitude")], [[r["longitude"] for r in fixes()[1]]] * 3
    )


@pytest.mark.parametrize("form", FORMATS)
def test_a_bag_is_known_under_any_name(tmp_path, form):
    assert len(read_table(write(tmp_path, {"/fix": fixes()}, form).rename(tmp_path / "run.dat"))) == 5


def test_a_db3_with_no_definitions_reads_standard_types_only(tmp_path):
    path = write(tmp_path, {"/fix": fixes(), "/own": (OWN, [{}])}, "db3")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DELETE FROM message_definitions")
    assert len(read_table(path)) == 5
    with pytest.raises(g.GatingError, match="does not define"):
        read_table(path, topic="/own")


@pytest.mark.parametrize("form", FORMATS)
def test_fields_of_the_users_own_message_can_be_named(tmp_path, form):
    path = write(tmp_path, {"/own": (OWN, [{"at": [k, 2 * k], "name": "a"} for k in range(3)])}, form)
    _, at, _ = one(path, g.Position(std=1), columns=["at[0]", "at[1]"])
    assert at.tolist() == [[0, 0], [1, 2], [2, 4]]


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_pose_gives_its_block_of_the_covariance_and_its_yaw(tmp_path, ndim):
    rng = np.random.default_rng(0)
    roots, angles = rng.normal(size=(6, 6, 8)), rng.uniform(-1, 1, (6, 3)) * [3.1, 1.2, 3.1]
    covs = roots @ roots.transpose(0, 2, 1)
    rows = [
        vector("pose.pose.position", [k, 2, 3])
        | vector("pose.pose.orientation", -2 * q)
        | {"pose.covariance": cov}
        for k, (q, cov) in enumerate(zip(Rotation.from_euler("ZYX", angles).as_quat(), covs, strict=True))
    ]
    path = write(tmp_path, {"/pose": (POSE, rows)})
    _, at, cov = one(path, g.Position(std=1), g.ConstantVelocity(ndim, 1))
    assert at[1].tolist() == [1, 2, 3][:ndim]
    np.testing.assert_allclose(cov, covs[:, :ndim, :ndim])
    _, yaw, cov = one(path, g.Heading(std=1))
    np.testing.assert_allclose(yaw[:, 0], angles[:, 0])
    np.testing.assert_allclose(cov.ravel(), covs[:, 5, 5])


@pytest.mark.parametrize(
    ("msgtype", "name"),
    [
        ("PoseStamped", "pose.position"),
        ("PointStamped", "point"),
        ("TransformStamped", "transform.translation"),
    ],
)
def test_positions_with_no_covariance(tmp_path, msgtype, name):
    rows = [vector(name, [k, -k, 0]) for k in range(3)]
    _, at, _ = one(write(tmp_path, {"/p": (f"geometry_msgs/msg/{msgtype}", rows)}), g.Position(std=1))
    assert at.tolist() == [[0, 0], [1, -1], [2, -2]]


@pytest.mark.parametrize(
    "more",
    [{"cov": np.zeros(9)}, {"cov": -np.eye(3)}, {"cov": 1e6 * np.eye(3)}, {"position_covariance_type": 0}],
)
def test_a_placeholder_yields_to_the_models_noise(tmp_path, more):
    with pytest.warns(g.GatingWarning, match="all messages of /fix, a variance is unknown or a placeholder"):
        _, _, cov = one(write(tmp_path, {"/fix": fixes(**more)}), g.Position(std=7))
    assert cov is None


def test_a_stray_placeholder_takes_the_models_noise(tmp_path):
    kind, rows = fixes()
    rows[2]["position_covariance_type"] = 0
    with pytest.warns(g.GatingWarning, match="In 1 message of /fix, a variance is unknown"):
        _, _, cov = one(write(tmp_path, {"/fix": (kind, rows)}), g.Position(std=7))
    np.testing.assert_allclose(cov[1:3], [[[4, 1], [1, 9]], 49 * np.eye(2)])


def test_a_huge_variance_in_some_fixes_is_believed_and_no_fix_is_missing(tmp_path):
    kind, rows = fixes()
    rows[1]["position_covariance"], rows[3]["status.status"] = 1e6 * np.eye(3), -1
    with pytest.warns(g.GatingWarning, match="In 1 message of /fix, the status is no fix"):
        _, at, cov = one(write(tmp_path, {"/fix": (kind, rows)}), g.Position(std=7))
    assert np.isnan(at[:, 0]).tolist() == [False, False, False, True, False]
    assert cov[1, 0, 0] == pytest.approx(1e6)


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


def stamped(topic, stamps):
    return topic[0], [row | {"stamp": stamp} for row, stamp in zip(topic[1], stamps, strict=True)]


def test_zero_stamps_give_way_to_the_times_of_recording(tmp_path):
    with pytest.warns(g.GatingWarning, match="those of recording"):
        t, _, _ = one(write(tmp_path, {"/fix": fixes(stamp=0)}), g.Position(std=1))
    assert t.astype(np.int64).tolist() == [START + k * STEP + 20_000_000 for k in range(5)]


def test_a_stray_zero_stamp_is_left_out_but_a_simulator_may_begin_at_zero(tmp_path):
    stray, simulated = [0, *(START + k * STEP for k in range(1, 5))], [k * STEP for k in range(5)]
    path = write(tmp_path, {"/a": stamped(fixes(), stray), "/b": stamped(fixes(), simulated)})
    with pytest.warns(g.GatingWarning, match="1 message of /a with a zero stamp"):
        assert len(one(path, g.Position(std=1), topic="/a")[0]) == 4
    assert one(path, g.Position(std=1), topic="b")[0].tolist() == [k * STEP / 1e9 for k in range(5)]


def test_topics_on_different_clocks(tmp_path):
    late = write(
        tmp_path, {"/fix": fixes(), "/odom": stamped(odometry(), START + STEP * np.arange(5) - 18 * 10**9)}
    )
    with pytest.warns(g.GatingWarning, match=r"/odom are 18\.0 s behind those of /fix"):
        g.read_measurements(late, DRIVEN)
    boot = write(tmp_path, {"/fix": fixes(), "/odom": stamped(odometry(), STEP * np.arange(1, 6))}, "bag")
    with pytest.raises(g.GatingError, match='time = "bag_time"'):
        g.read_measurements(boot, DRIVEN)
    z = g.read_measurements(boot, DRIVEN, time="bag_time")
    np.testing.assert_array_equal(z.controls.t, parts(z, "gps")[0])


def test_topics_are_listed_one_to_a_line_when_none_is_obvious(tmp_path):
    path = write(tmp_path, {"/a": fixes(), "/b": fixes(3), "/c": (FIX, [])})
    lines = run("improve", path, code=2).splitlines()
    assert "--topic" in lines[0]
    assert lines[1:] == [
        f"  /{name}: NavSatFix, {n} messages" for name, n in zip("abc", (5, 3, 0), strict=True)
    ]
    assert "/c has no messages" in run("improve", path, "--topic", "/c", code=2)
    assert re.search("a ROS bag.*gating improve", run("check", path.parent, code=2))


def test_a_bag_is_a_reference_and_std_overrules_its_covariances(tmp_path):
    rows = [vector("pose.pose.position", [k, 0, 0]) | {"pose.covariance": 100 * np.eye(6)} for k in range(30)]
    truth = [row | {"pose.pose.position.y": 3} for row in rows]
    path, out = write(tmp_path, {"/slam": (POSE, rows), "/mocap": (POSE, truth)}), tmp_path / "out.csv"
    flags = ["--topic", "/slam", "--reference-topic", "/mocap", "--q", "1", "--std", "0.5"]
    text = run("filter", path, "--reference", path, "--out", out, *flags)
    assert "reference: x, y from pose.pose.position.x, pose.pose.position.y" in text
    assert "accuracy from" not in text
    np.testing.assert_allclose(pd.read_csv(out)["x"][1:], np.arange(1, 30), atol=1e-3)


@pytest.mark.parametrize("form", FORMATS)
def test_cut_empty_and_wrong_files_get_a_clear_error(tmp_path, form):
    data, bad = write(tmp_path, {"/fix": fixes(100)}, form).read_bytes(), tmp_path / f"bad.{form}"
    cases = {b"": "empty", b"t,x\n0,1\n": "does not begin as a ROS bag"}
    for content, cause in (cases | {data[:n]: "cut short" for n in (20, 200, len(data) // 2)}).items():
        bad.write_bytes(content)
        with pytest.raises(g.GatingError, match=cause):
            g.read_measurements(bad)


def test_a_damaged_message_keeps_those_before_it(tmp_path):
    path = write(tmp_path, {"/fix": fixes()}, "db3")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE messages SET data = substr(data, 1, 30) WHERE id = 4")
    with pytest.warns(g.GatingWarning, match="only the first 3 of 5 messages"):
        assert len(one(path, g.Position(std=1))[0]) == 3


@pytest.mark.parametrize(("limit", "value"), [("MESSAGE_LIMIT", 10), ("BYTE_LIMIT", 2000)])
def test_the_limit_is_on_the_topic_that_is_read(tmp_path, monkeypatch, limit, value):
    path = write(tmp_path, {"/fix": fixes(), "/odom": odometry(20)})
    monkeypatch.setattr(ros, limit, value)
    assert len(read_table(path)) == 5
    with pytest.raises(g.GatingError, match="/odom is over the limit"):
        read_table(path, topic="/odom")


def test_without_rosbags_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    path = write(tmp_path, {"/fix": fixes()}, "bag")
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(g.GatingError, match=r"kalman-gating\[ros\]"):
        read_table(path)


def test_the_guides_model_reads_a_real_bag_alike_in_all_formats(data, tmp_path):
    model, bag = tmp_path / "husky.toml", shutil.copy(data / "ros/test1.bag", tmp_path)
    model.write_text(re.search(r"^```toml\n(.*?)^```", GUIDE.read_text(encoding="utf-8"), re.S | re.M)[1])
    z = g.read_measurements(bag, model)
    assert (len(parts(z, "gps")[0]), len(z.controls.t)) == (989, 3952)
    for storage in ("sqlite3", "mcap"):
        convert(
            [Path(bag)], tmp_path / storage, storage, 9, None, "file", None, None, ["/imu/data"], [], [], []
        )
        other = g.read_measurements(tmp_path / storage, model)
        np.testing.assert_equal(parts(other, "gps"), parts(z, "gps"))
        np.testing.assert_equal([other.controls.t, other.controls.u], [z.controls.t, z.controls.u])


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


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_one_file_of_a_compressed_bag_is_read(tmp_path, mode):
    store, writer = STORES[False], rosbag2.Writer(tmp_path / "packed", version=9)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/fix", FIX, typestore=store)
        for k, row in enumerate(fixes()[1]):
            writer.write(connection, START + k * STEP, store.serialize_cdr(message(store, FIX, row), FIX))
    assert len(read_table(next((tmp_path / "packed").glob("*.db3*")))) == 5


def test_one_file_of_a_split_bag_is_named_as_such(tmp_path):
    path = write(tmp_path, {"/fix": fixes()}, "db3")
    first, _ = (shutil.copy(path, tmp_path / f"run_{k}.db3") for k in (0, 1))
    assert any("split" in own for own in read_table(first).notes)


def test_a_range_from_humble(tmp_path):
    store, kind = get_typestore(Stores.ROS2_HUMBLE), "sensor_msgs/msg/Range"
    with rosbag2.Writer(tmp_path / "old", version=8) as writer:
        connection = writer.add_connection("/sonar", kind, typestore=store)
        for k in range(3):
            writer.write(
                connection, START + k * STEP, store.serialize_cdr(message(store, kind, {"range": 1.5}), kind)
            )
    with closing(sqlite3.connect(path := next((tmp_path / "old").glob("*.db3")))) as base, base:
        base.execute("DELETE FROM message_definitions")
        base.execute("UPDATE schema SET schema_version = 3")
    assert read_table(path).numbers("range").tolist() == [1.5] * 3
