"""Write a simulated ROS 2 bag for docs/guides/ros.md: python examples/make_bag.py FOLDER

A robot drives for ten minutes. Its GPS receiver, /fix, states 1 m but has a further slow error of 2 m.
/rtk/fix has the true positions.
"""

import sys

import numpy as np
import pymap3d
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from scipy.signal import lfilter

FIX = "sensor_msgs/msg/NavSatFix"
STORE = get_typestore(Stores.ROS2_HUMBLE)
START = 1_700_000_000


def fix(stamp, east, north, std):
    types = STORE.types
    time = types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    latitude, longitude, height = pymap3d.enu2geodetic(east, north, 0, 48, 11, 0)
    return types[FIX](
        header=types["std_msgs/msg/Header"](time, "gps"),
        status=types["sensor_msgs/msg/NavSatStatus"](status=0, service=1),
        latitude=latitude,
        longitude=longitude,
        altitude=height,
        position_covariance=std**2 * np.eye(3).ravel(),
        position_covariance_type=2,
    )


rng = np.random.default_rng(0)
t = np.arange(0, 600, 0.5)
path = 0.5 * lfilter([1], [1, -0.99], rng.normal(0, 0.2, (len(t), 2)), axis=0).cumsum(axis=0)
kept = np.exp(-0.5 / 10)  # the slow error lasts about 10 s
slow = lfilter([2 * np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=path.shape), axis=0)
topics = {"/fix": (t, rng.normal(path + slow, 1), 1.0), "/rtk/fix": (t, path, 0.02)}

with Writer(sys.argv[1], version=9) as bag:
    for topic, (times, places, std) in topics.items():
        connection = bag.add_connection(topic, FIX, typestore=STORE)
        for time, place in zip(times, places, strict=True):
            stamp = START * 10**9 + round(time * 1e9)
            bag.write(connection, stamp, STORE.serialize_cdr(fix(stamp, *place, std), FIX))
