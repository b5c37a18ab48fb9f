"""ROS bags, written by rosbags' own writers in all three formats."""

import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bags import (
    FIX,
    OWN,
    POSE,
    START,
    STEP,
    STORES,
    fixes,
    message,
    odometry,
    one,
    parts,
    vector,
    write,
)
from rosbags import rosbag2
from rosbags.convert import convert
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from gating.io.readers import ros
from gating.io.readers.registry import read_table

FORMATS = ("bag", "db3", "mcap")
GUIDE = Path(__file__).parents[2] / "docs/guides/ros.md"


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
