"""`read_measurements`, and what is misread unless it is looked for: resets, placeholders, frames and ticks."""

import numpy as np
import pandas as pd
import pymap3d
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gating as g
from trials import datasets

MODEL = g.Model(g.ConstantVelocity(2, 0.1), {"gps": g.Position(std=1)})


def track(count=300, seed=0, start=0.0):
    rng = np.random.default_rng(seed)
    t = start + np.arange(count, dtype=float)
    return pd.DataFrame({"t": t, "x": 3 * t + rng.normal(size=count), "y": rng.normal(size=count)})


def fixes(count=300):
    rows = track(count)
    lat, lon, _ = pymap3d.enu2geodetic(rows.x, rows.y, 0, 47.0, 8.0, 0)
    return pd.DataFrame({"t": rows.t, "lat": lat, "lon": lon})


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def states(z, **more):
    return g.estimate(MODEL, z, **more).x


def test_a_file_and_a_frame_give_what_arrays_do(tmp_path):
    rows = track()
    due = states(rows[["x", "y"]].to_numpy(), t=rows.t.to_numpy())
    for source in (saved(rows, tmp_path / "a.csv"), rows, rows[["y", "t", "x"]], rows.set_index("t")):
        assert_allclose(states(g.read_measurements(source, MODEL)), due, atol=1e-9)


def test_columns_and_time_can_be_named():
    rows = track()
    odd = pd.DataFrame({"clock": rows.t * 1000, "a": rows.x, "b": rows.y})
    with pytest.raises(g.GatingError, match="which column"):
        g.read_measurements(odd, MODEL)
    z = g.read_measurements(odd, MODEL, columns=["a", "b"], time="clock", time_unit="ms")
    assert_allclose(states(z), states(g.read_measurements(rows, MODEL)))


@pytest.mark.parametrize("columns", [None, ["lat", "lon"]])
def test_degrees_become_metres(columns):
    z = g.read_measurements(fixes(), MODEL, columns=columns, origin=(47, 8))
    assert z.origin == (47, 8)
    assert_allclose(states(z), states(g.read_measurements(track(), MODEL)), atol=1e-3)


def test_no_model_is_needed_for_positions():
    assert_allclose(states(g.read_measurements(track())), states(g.read_measurements(track(), MODEL)))


def test_a_clock_reset_is_refused_with_its_line(tmp_path):
    second = track(1000, 1).iloc[600:].assign(t=0.4 + np.arange(400))
    path = saved(pd.concat([track(600), second]), tmp_path / "a.csv")
    with pytest.raises(g.GatingError, match=r"line 602 .* clock was set back"):
        g.read_measurements(path, MODEL)


@pytest.mark.filterwarnings("ignore:.*order")
def test_blocks_that_interleave_are_sorted():
    rows = track(600)
    blocks = pd.concat([rows.iloc[::2], rows.iloc[1::2]])
    assert_allclose(states(g.read_measurements(blocks, MODEL)), states(g.read_measurements(rows, MODEL)))


@pytest.mark.parametrize(("rows", "placeholder"), [(slice(0, 19), (0, 0)), (slice(150, 150), (91, 181))])
def test_a_placeholder_is_no_fix(rows, placeholder):
    marked, blank = fixes(), fixes()
    marked.loc[rows, ["lat", "lon"]] = placeholder
    blank.loc[rows, ["lat", "lon"]] = np.nan
    with pytest.warns(g.GatingWarning, match="no fix"):
        z = g.read_measurements(marked, MODEL)
    assert_array_equal(states(z), states(g.read_measurements(blank, MODEL)))


def test_a_track_through_zero_keeps_its_fix():
    rows = pd.DataFrame({"t": range(21), "lat": np.linspace(-1e-4, 1e-4, 21).round(9), "lon": 0.0})
    assert g.estimate(MODEL, g.read_measurements(rows, MODEL)).innovations.dof[10] == 2


def test_an_index_of_times_is_not_passed_over():
    rows = track()[["x", "y"]].set_axis(pd.date_range("2024-01-01", periods=300, freq="10s"))
    with pytest.warns(g.GatingWarning, match=r"t=z\.index"):
        states(rows)
    assert_allclose(states(rows, t=rows.index), states(rows.to_numpy(), t=10.0 * np.arange(300)))
    assert_allclose(states(g.read_measurements(rows, MODEL)), states(rows, t=rows.index))


def test_a_frames_columns_go_by_name():
    rows = track()
    assert_array_equal(states(rows[["y", "x"]]), states(rows[["x", "y"]].to_numpy()))
    with pytest.warns(g.GatingWarning, match="in that order"):
        states(rows[["t", "x"]])
    with pytest.warns(g.GatingWarning, match="latitude as metres"):
        states(fixes()[["lat", "lon"]])


def test_na_is_missing():
    rows = track()[["x", "y"]]
    nullable = rows.astype("Float64")
    nullable.loc[5, "x"], rows.loc[5, "x"] = pd.NA, np.nan
    assert_array_equal(states(nullable), states(rows.to_numpy()))
    assert_array_equal(states(g.read_measurements(nullable.assign(t=range(300)), MODEL)), states(rows))


@pytest.mark.parametrize("start", [0, 1_700_000_000 * 10**9])
def test_ticks_are_not_taken_as_seconds_in_silence(start):
    with pytest.warns(g.GatingWarning, match="nanoseconds"):
        states(track()[["x", "y"]], t=start + np.arange(300) * 10**8)


def test_unix_seconds_raise_no_doubt():
    z = track()[["x", "y"]]
    assert_allclose(states(z, t=1_700_000_000 + np.arange(300)), states(z))


def test_files_of_one_log_are_joined(tmp_path):
    rows = track()
    paths = [saved(rows.iloc[:100], tmp_path / "a.csv"), saved(rows.iloc[100:], tmp_path / "b.csv")]
    assert_allclose(states(g.read_measurements(paths, MODEL)), states(g.read_measurements(rows, MODEL)))


def test_a_file_feeds_the_sensor_of_its_name(tmp_path):
    model = g.Model(MODEL.motion, {"gps": g.Position(std=1), "radio": g.Position(std=3)})
    own = {"gps": track(), "radio": track(seed=1, start=0.5)}
    z = g.read_measurements([saved(rows, tmp_path / f"{name}.csv") for name, rows in own.items()], model)
    due = g.Measurements({name: (rows.t, rows[["x", "y"]]) for name, rows in own.items()})
    assert_allclose(g.estimate(model, z).x, g.estimate(model, due).x, atol=1e-9)


ANCHOR = """
[sensors.{}]
type = "range"
std = 0.2
at = {}
columns = ["field.distanceFromTag"]
"""


def test_four_anchors_feed_one_model(data, tmp_path):
    model, ranges, settings = datasets.uwb_problem(data)
    text = '[motion]\ntype = "constant-velocity"\nq = 0.5\n[data]\ntime = "field.stamp"\ntime_unit = "ns"\n'
    text += "".join(ANCHOR.format(name, own.at.tolist()) for name, own in model.sensors.items())
    (path := tmp_path / "uwb.toml").write_text(text)
    z = g.read_measurements(sorted((data / "uwb").glob("A*.csv")), path)
    run = g.estimate(g.load_model(path), z, **settings)
    assert_allclose(run.x, g.estimate(model, ranges, **settings).x, atol=1e-6)


@pytest.mark.parametrize("first", [0.0, 45_322.5, 739_282.5], ids=["duration", "spreadsheet", "datenum"])
def test_days_are_not_taken_for_seconds_in_silence(first):
    frame = pd.DataFrame({"time": first + np.arange(50) / 172_800, "x": 0.0, "y": 0.0})
    with pytest.raises(g.GatingError, match="--time-unit d"):
        g.read_measurements(frame)
    with pytest.warns(g.GatingWarning, match="86400"):
        g.estimate(g.Model(g.ConstantVelocity(2, 1), g.Position(std=1)), frame[["x", "y"]], t=frame["time"])


def test_times_of_day_raise_no_doubt():
    clock = [f"12:59:{10 + k / 2:09.6f}" for k in range(50)]
    assert len(g.read_measurements(pd.DataFrame({"time": clock, "x": 0.0, "y": 0.0}))) == 50


def test_a_whole_frame_or_an_index_of_ticks_is_pointed_out():
    frame, model = (
        pd.DataFrame({"t_ns": [1, 5], "x": 0.0, "y": 0.0}),
        g.Model(g.RandomWalk(2, 1), g.Position(std=1)),
    )
    with pytest.raises(g.GatingError, match="read_measurements"):
        g.estimate(model, frame)
    with pytest.warns(g.GatingWarning, match="index of times"):
        g.estimate(model, frame.set_index("t_ns"))


def test_a_file_that_stops_within_a_number_says_so(tmp_path):
    text = "t,x,y\n" + "\n".join(f"{k},1.50,271.48" for k in range(30))
    (path := tmp_path / "log.csv").write_text(text)
    g.read_measurements(path)
    path.write_text(text[:-4])
    with pytest.warns(g.GatingWarning, match="cut short"):
        g.read_measurements(path)
