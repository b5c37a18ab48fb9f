"""Units that a file states, times that are not seconds, and tables that once misled."""

import datetime
import io
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pymap3d
import pytest
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from gating.io.tables import units

T = np.arange(30.0)
XY = np.column_stack([100 + 3 * T, 50 - 2 * T + np.sin(T)])
RADAR = g.Model(g.ConstantVelocity(2, 1), g.RangeBearing(std=[1, 0.01]))


def read(folder, text, *model, name="log.csv", **more):
    (folder / name).write_text(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", g.GatingWarning)
        (own,) = g.read_measurements(folder / name, *model, **more)._streams.values()
    return own


def csv(header, *columns):
    return header + "\n" + pd.DataFrame(dict(enumerate(columns))).to_csv(header=False, index=False)


def command(*words, code=0, **more):
    result = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False, **more)
    assert result.exit_code == code, result.output
    return result.output


@pytest.mark.parametrize(
    ("name", "factor"),
    [("x (ft)", 0.3048), ("x_km", 1e3), ("X [NM]", 1852), ("yaw_rate_deg_s", np.pi / 180), ("v (km/h)", 1 / 3.6),
     ("var_x (cm²)", 1e-4), ("a [ft/s^2]", 0.3048), ("speed_kn", 1852 / 3600), ("Bearing°", np.pi / 180)],
)  # fmt: skip
def test_units_in_names(name, factor):
    assert units.in_name(name).factor == pytest.approx(factor)


@pytest.mark.parametrize("name", ["x", "x_in", "x (filtered)", "x[0]", "item", "km"])
def test_names_that_state_none(name):
    assert units.in_name(name) is None


@pytest.mark.parametrize(
    ("header", "t", "size"),
    [
        ("t,x (ft),y (ft)", 1, 0.3048),
        ("t,x_km,y_km", 1, 1e3),
        ("t,x,y\nms,m,m", 1e-3, 1),
        ("t,x,y\n[min],[cm],[cm]", 60, 0.01),
    ],
)
def test_a_stated_unit_is_used_for_measurements_references_and_estimates(tmp_path, header, t, size):
    own = read(tmp_path, csv(header, T / t, *(XY.T / size)))
    reference, estimates = g.read_reference(tmp_path / "log.csv"), g.read_estimates(tmp_path / "log.csv")
    for times, values in ((own.t, own.z), (reference.t, reference.values), (estimates.t, estimates.x)):
        np.testing.assert_allclose(np.column_stack([times, values]), np.column_stack([T, XY]), atol=1e-9)


def test_a_reference_in_feet_meets_a_log_in_metres(tmp_path):
    (tmp_path / "a.csv").write_text(csv("t,x (m),y (m)", T, *XY.T))
    (tmp_path / "b.csv").write_text(csv("t,x (ft),y (ft)", T, *(XY.T / 0.3048)))
    said = command(
        "filter", tmp_path / "a.csv", "--q", 1, "--std", 0.1, "--reference", tmp_path / "b.csv", "--json"
    )
    assert pd.read_json(io.StringIO(said), typ="series").astype(str).str.contains("'rmse': 0.0").any()


@pytest.mark.parametrize("header", ["t,Range (km),Bearing (deg)", "t,range_km,bearing_deg"])
def test_bearings_in_degrees(tmp_path, header):
    np.testing.assert_allclose(
        read(tmp_path, csv(header, T, T + 1, T), RADAR).z.T, [1e3 * (T + 1), np.radians(T)]
    )


def test_a_stated_accuracy_has_its_own_unit(tmp_path):
    (tmp_path / "log.csv").write_text(csv("t,x_ft,y_ft,std_x,std_y (cm)", T, *XY.T, T * 0 + 10, T * 0 + 50))
    np.testing.assert_allclose(np.diag(g.read_estimates(tmp_path / "log.csv").P[0]), [3.048**2, 0.25])


def test_latitudes_in_radians_or_named_in_columns(tmp_path):
    lat, lon, _ = pymap3d.enu2geodetic(*XY.T, 0, 48, 11, 0)
    own = read(tmp_path, csv("t,lat_rad,lon_rad", T, np.radians(lat), np.radians(lon)), origin=(48, 11))
    np.testing.assert_allclose(own.z, XY, atol=1e-3)
    (tmp_path / "log.csv").write_text(csv("t,lat,lon", T, lat, lon))
    command(
        "filter",
        tmp_path / "log.csv",
        "--columns",
        "lat,lon",
        "--q",
        1,
        "--std",
        1,
        "--out",
        tmp_path / "x.csv",
    )
    assert np.ptp(pd.read_csv(tmp_path / "x.csv").x) == pytest.approx(87, abs=1)


@pytest.mark.parametrize(
    ("t", "unit", "step"),
    [(5_000 + 20 * T.astype(int), "ms", 0.02), (5_000_000 + 100_000 * T.astype(int), "us", 0.1),
     (300_000_000 + 100_000 * T.astype(int), "us", 0.1), (45_000.5 + T / 86400, "d", 1), (45_000 + T / 24, "d", 3600)],
)  # fmt: skip
def test_times_that_make_no_sense_as_seconds_need_their_unit(tmp_path, t, unit, step):
    with pytest.raises(g.GatingError, match=f"--time-unit {unit}"):
        read(tmp_path, text := csv("timestamp,x,y", t, *XY.T))
    np.testing.assert_allclose(np.diff(read(tmp_path, text, time_unit=unit).t), step, rtol=1e-5)


@pytest.mark.parametrize("t", [43_200 + T / 10, 10 * T, 3600 * T, 1_700_000_000 + 900 * T, 1871 + T])
def test_slow_logs_and_times_of_day_are_seconds(tmp_path, t):
    assert len(read(tmp_path, csv("t,x,y", t, *XY.T)).t) == 30


@pytest.mark.parametrize("wraps", [False, True])
def test_a_workbook_that_passes_midnight_and_ends_in_a_total(tmp_path, wraps):
    book = openpyxl.Workbook()
    book.active.append(["time", "x", "y"])
    for k, (x, y) in enumerate(XY.tolist()):
        days = (86_390 + k) / 86_400
        book.active.append([days % 1 if wraps else days, x, y])
        book.active.cell(k + 2, 1).number_format = "h:mm:ss"
    book.active.append(["Total", 1, 2])
    book.save(tmp_path / "log.xlsx")
    with pytest.warns(g.GatingWarning):
        (own,) = g.read_measurements(tmp_path / "log.xlsx")._streams.values()
    np.testing.assert_allclose(own.t, 86_390 + T)


def test_an_autumn_change_of_clocks_is_refused_by_line(tmp_path):
    t = [
        datetime.datetime(2024, 10, 27, 2, 59, 45) + datetime.timedelta(seconds=k - 3600 * (k >= 15))
        for k in range(30)
    ]
    with pytest.raises(g.GatingError, match="line 17"):
        read(tmp_path, csv("time,x,y", t, *XY.T))


@pytest.mark.parametrize(
    "text",
    [csv("t,x,y", T, *XY.T) + "", csv("t,x,y,note", T, *XY.T, ["a;b"] * 30),
     csv("t,x,y,sensor", T, *XY.T, ["gps;rtk"] * 30),
     csv("t,x,y,state", T, *XY.T, ["ok"] * 30) + ",,,no fix\n",
     "t,x,y\n" + "".join(f"{t},{x},{y:.12f}\n" for t, (x, y) in zip(T, XY, strict=True)) + "30,190,-10.9"],
    ids=["clean", "semicolons", "label", "no time", "cut"],
)  # fmt: skip
def test_as_a_clean_file(tmp_path, text):
    np.testing.assert_allclose(read(tmp_path, text).z, XY)


def test_two_vehicles_need_by(tmp_path):
    text = csv("t,x,y,id", T // 2, XY[:, 0] + 5000 * (T % 2), XY[:, 1], T % 2)
    with pytest.raises(g.GatingError, match="--by id"):
        read(tmp_path, text)
    command("filter", tmp_path / "log.csv", "--q", 1, "--std", 1, "--by", "id")
    command(
        "tune", tmp_path / "log.csv", "--std", 1, "--by", "id", "--pool", "--out", tmp_path / "m.yaml", code=2
    )


def test_velocities_are_turned_into_the_plane(tmp_path):
    """An hour due east along the 60th parallel."""
    rng, t = np.random.default_rng(0), np.arange(3600.0)
    lon = np.degrees(30 * t / np.hypot(*pymap3d.geodetic2ecef(60, 0, 0)[:2]))
    lat, lon, _ = pymap3d.enu2geodetic(*rng.normal(0, 1, (2, 3600)), 0, 60 + 0 * t, lon, 0)
    (tmp_path / "log.csv").write_text(
        csv("t,lat,lon,vx,vy", t, lat, lon, *rng.normal([30, 0], 0.05, (3600, 2)).T)
    )
    model = g.Model(g.ConstantVelocity(2, 1e-5), {"gps": g.Position(std=1), "v": g.Velocity(std=0.05)})
    verdict = g.check(g.estimate(model, g.read_measurements(tmp_path / "log.csv", model)))
    assert [own.mean_nis for own in verdict.sensors.values()] == pytest.approx([2, 2], abs=0.15)


def sentence(body):
    return f"${body}*{np.bitwise_xor.reduce(list(body.encode())):02X}\n"


def outing(hour, date, quality=lambda k: 1, vtg=False):
    lines = []
    for k in range(10):
        clock, place = f"{hour:02}00{k:02}.00", f"48{hour:02}.{k:03},N,01131.000,E"
        lines.append(sentence(f"GPGGA,{clock},{place},{quality(k)},08,0.9,545.4,M,46.9,M,,"))
        lines += [sentence(f"GPRMC,{clock},A,{place},0.0,0.0,{date(k)},,")] if date else []
        lines += [sentence("GPVTG,90.0,T,,M,10.0,N,18.5,K,A")] * vtg
    return "".join(lines)


def test_nmea_outings_rollovers_dead_reckoning_and_vtg(tmp_path):
    def times(text):
        return read(tmp_path, text, name="log.nmea").t

    two = times(outing(14, lambda _: "010524") + outing(9, lambda _: "030524"))
    assert (np.diff(two) / np.timedelta64(1, "s")).tolist() == [1] * 9 + [43 * 3600 - 9] + [1] * 9
    assert np.ptp(times(outing(9, lambda k: "070419" if k < 5 else "220899"))) == np.timedelta64(9, "s")
    assert len(times(outing(9, lambda _: "010524", lambda k: 6 if k in (3, 4) else 1))) == 8
    with pytest.raises(g.GatingError, match="line 11"):
        times(outing(14, None) + outing(9, None))
    model = g.Model(g.ConstantVelocity(2, 1), g.Speed(std=1))
    np.testing.assert_allclose(
        read(tmp_path, outing(9, None, vtg=True), model, name="log.nmea").z, 18520 / 3600
    )


def test_rtklib_in_degrees_minutes_and_seconds_keeps_its_covariances(tmp_path):
    head = "%  GPST latitude(d'\") longitude(d'\") height(m) Q ns "
    head += "sdn(m) sde(m) sdu(m) sdne(m) sdeu(m) sdue(m) age(s) ratio\n"
    rows = (
        f"2024/05/01 00:00:0{k}.000 48 0 0.{k}0 11 0 0.00 5.0 1 8 0.3 0.2 0.5 0.1 0.0 0.0 0.0 0.0\n"
        for k in range(5)
    )
    np.testing.assert_allclose(
        read(tmp_path, head + "".join(rows), name="a.pos").cov[0], [[0.04, 0.01], [0.01, 0.09]]
    )
