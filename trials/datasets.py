"""Loaders for the public data files. Each takes the folder that the ``data`` fixture gives."""

import numpy as np
import pandas as pd
import pymap3d

import gating as g

AIS = "ais/SolentAIS_20160112_130211.csv"
LIDAR_RADAR = "lidar-radar/obj_pose-laser-radar-synthetic-input.txt"
LIDAR_RADAR_FROM_RANGE_ZERO = "lidar-radar/sample-laser-radar-measurement-data-2.txt"
EARTH_RADIUS = 6_371_000.0


def ship(data, mmsi=235013375):
    """One ship's datetimes, and its metres east and north of its first fix."""
    reports = pd.read_csv(data / AIS).query(f"MMSI == {mmsi}")
    lat, lon = np.radians(reports[["Latitude_degrees", "Longitude_degrees"]].to_numpy()).T
    z = EARTH_RADIUS * np.column_stack([(lon - lon[0]) * np.cos(lat[0]), lat - lat[0]])
    return pd.to_datetime(reports["Time"], format="ISO8601").to_numpy(), z


def ship_run(data, q=0.1, r=25.0):
    """That ship filtered with no gate, from a prior at its first fix."""
    t, z = ship(data)
    model = g.Model(g.ConstantVelocity(2, q), g.Position(cov=r))
    return g.estimate(model, z[1:], t=t[1:], t0=t[0], prior=g.Gaussian([*z[0], 0, 0], [r, r, 100, 100]))


def lidar_radar(data, name=LIDAR_RADAR):
    """A (sensor, datetime, z, true state) for each line."""
    records = []
    for line in (data / name).read_text().splitlines():
        kind, *cells = line.split()
        sensor, m = {"L": ("lidar", 2), "R": ("radar", 3)}[kind]
        values = np.array(cells, float)
        records.append((sensor, np.datetime64(int(cells[m]), "us"), values[:m], values[m + 1 : m + 5]))
    return records


def lidar_radar_problem(records):
    """A model, those records, and a prior at the first, which is a lidar fix."""
    sensors = {"lidar": g.Position(cov=0.0225), "radar": g.Radar(cov=[0.09, 0.0009, 0.09])}
    model = g.Model(g.ConstantVelocity(2, 9.0, noise="discrete"), sensors)
    (_, t0, first, _), *rest = records
    streams = {
        name: ([t for s, t, _, _ in rest if s == name], [z for s, _, z, _ in rest if s == name])
        for name in sensors
    }
    prior = g.Gaussian([*first, 0, 0], [1, 1, 1000, 1000])
    return model, g.Measurements(streams), {"prior": prior, "t0": t0}


def lidar_radar_run(records):
    model, z, start = lidar_radar_problem(records)
    return g.estimate(model, z, **start)


def nile(data):
    """The yearly flow at Aswan."""
    return pd.read_csv(data / "classic/nile.csv")["volume"].to_numpy(float)


def uwb(data):
    """Each anchor's datetimes, ranges, and places with their height above the tag, which rides at 1 m."""
    anchors = {}
    for name in ("A3", "A5", "A9", "A12"):
        rows = pd.read_csv(data / f"uwb/{name}.csv")
        places = rows[["field.x", "field.y", "field.z"]].to_numpy() - [0, 0, 1]
        t = rows["field.stamp"].to_numpy().astype("datetime64[ns]")
        anchors[name] = t, rows["field.distanceFromTag"].to_numpy(), places
    return anchors


def uwb_reference(data):
    """The datetimes and the (x, y) of the tag by RTK."""
    rows = pd.read_csv(data / "uwb/trajectory.csv")
    return rows["timestamp"].to_numpy().astype(np.int64).astype("datetime64[ns]"), rows[["x", "y"]].to_numpy()


def uwb_problem(data, *, one_sensor=False):
    """A model, the ranges, and a start at the reference. One sensor has each row's anchor as its argument."""
    anchors = uwb(data)
    if one_sensor:
        t, z, places = map(np.concatenate, zip(*anchors.values(), strict=True))
        order = np.argsort(t, kind="stable")
        sensors = {"uwb": g.Range(std=0.2)}
        ranges = g.Measurements({"uwb": (t[order], z[order])}, args={"uwb": places[order]})
    else:
        sensors = {name: g.Range(places[0], std=0.2) for name, (_, _, places) in anchors.items()}
        ranges = g.Measurements({name: (t, z) for name, (t, z, _) in anchors.items()})
    prior = g.Gaussian([*uwb_reference(data)[1][0], 0, 0], 1)
    return g.Model(g.ConstantVelocity(2, 0.5), sensors), ranges, {"prior": prior, "gate": g.Gate(0.999)}


GPS_WEEK = np.datetime64("2023-07-09", "ns")


def _gnss_tables(data):
    fixes = pd.read_csv(data / "gnss/rover_1Hz_spp.pos", sep=r"\s+", comment="%", header=None)
    rows = pd.read_csv(data / "gnss/reference.csv").to_numpy()
    return fixes, rows


def _east_north(degrees, origin):
    return np.column_stack(pymap3d.geodetic2enu(*degrees.T, 0.0, *origin, 0.0)[:2])


def gnss_reference(data):
    """Seconds of the GPS week, and the car's metres east and north of its start."""
    _, rows = _gnss_tables(data)
    return rows[:, 0], _east_north(rows[:, 2:4], rows[0, 2:4])


def gnss_problem(data):
    """A model, and the receiver's positions and velocities, each with the deviations that it states."""
    fixes, rows = _gnss_tables(data)
    t = (pd.to_datetime(fixes[0] + " " + fixes[1]).to_numpy() - GPS_WEEK) / np.timedelta64(1, "s")
    z = {
        "position": _east_north(fixes[[2, 3]].to_numpy(), rows[0, 2:4]),
        "velocity": fixes[[16, 15]].to_numpy(),
    }
    std = {"position": fixes[[8, 7]].to_numpy(), "velocity": fixes[[19, 18]].to_numpy()}
    model = g.Model(
        g.ConstantVelocity(2, 1.0), {"position": g.Position(std=3), "velocity": g.Velocity(std=0.1)}
    )
    cov = {name: own[:, :, None] ** 2 * np.eye(2) for name, own in std.items()}
    return (
        model,
        g.Measurements({name: (t, own) for name, own in z.items()}, cov=cov),
        {"gate": g.Gate(0.999)},
    )


def ships(data, fewest=20):
    """Each ship with that many reports, as `ship` gives it, without the reports that repeat a time."""
    reports = pd.read_csv(data / AIS).drop_duplicates(["MMSI", "Time"])
    found = []
    for _, own in reports.groupby("MMSI"):
        lat, lon = np.radians(own[["Latitude_degrees", "Longitude_degrees"]].to_numpy()).T
        z = EARTH_RADIUS * np.column_stack([(lon - lon[0]) * np.cos(lat[0]), lat - lat[0]])
        found.append((pd.to_datetime(own["Time"], format="ISO8601").to_numpy(), z))
    return [own for own in found if len(own[0]) >= fewest]
