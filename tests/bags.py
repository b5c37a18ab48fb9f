"""Small ROS bags, written for a test."""

import numpy as np
import pymap3d
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import gating as g

START, STEP = 1_700_000_000_123_456_789, 100_000_001
FIX, ODOMETRY, IMU = "sensor_msgs/msg/NavSatFix", "nav_msgs/msg/Odometry", "sensor_msgs/msg/Imu"
POSE, TWIST = "geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/TwistWithCovarianceStamped"
OWN = "lab/msg/Beacon"
STORES = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.LATEST)}
for _store in STORES.values():
    _store.register(get_types_from_msg("std_msgs/Header header\nfloat32[2] at\nstring name\nbool ok", OWN))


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
