"""Headers, footers and times as other programs write them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gating as g
from gating.errors import GatingError
from gating.io.tables import parsing
from gating.io.tables.delimited import from_text
from gating.io.tables.times import USUAL_NAMES, unit_in_name


def read(text):
    return from_text("log.csv", text.encode())


def times(cells, name="t", unit=None):
    table = read(f"{name};x\n" + "".join(f"{cell};1\n" for cell in cells))
    return table.times(table.find(USUAL_NAMES), unit)


@pytest.mark.parametrize(
    ("seconds", "names"),
    [
        (1e-9, ["#timestamp [ns]", "time_nanoseconds", "TimeNanos"]),
        (1e-6, ["TimeUS", "t [µs]", "t [μs]", "time_usec", "TIMEUS", "Time (micro-seconds)"]),
        (
            1e-3,
            ["TimeMS", "Time (milliseconds)", "time_msec", "timeMillis", "Time (ms since boot)", "millis"],
        ),
        (1, ["t", "Time (secs)", "seconds", "time_s", "timestamp"]),
        (60, ["Time (mins)", "time_minutes"]),
        (3600, ["t [hr]"]),
    ],
)
def test_a_name_states_the_unit(seconds, names):
    for name in names:
        assert_allclose(times([0, 1500], name), [0, 1500 * seconds], err_msg=name)


@pytest.mark.parametrize("name", ["times", "timed", "status", "items", "s", "min_time", "UTC", "Time (UTC)"])
def test_other_names_state_none(name):
    assert unit_in_name(name) is None


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["135959.00", "140000.00"], [50399, 50400]),
        (["090058.5", "090059.5", "090100.5"], [32458.5, 32459.5, 32460.5]),
        (["130000", "130030", "130100", "130130"], [46800, 46830, 46860, 46890]),
        (["0 days 00:00:01", "1 days 00:00:01.5", "2 days"], [1, 86401.5, 172800]),
        (["23:59:59", "1 day, 0:00:01"], [86399, 86401]),
        (["59:30.0", "59:59,5", "1:00:00.5"], [3570, 3599.5, 3600.5]),
        (["PT1.5S", "PT1H2M"], [1.5, 3720]),
        (["12:05:00 AM", "1:05:00 PM"], [300, 47100]),
        (["13:05:00 GMT+2", "13:05:01Z"], [39900, 47101]),
    ],
)
def test_clocks_and_durations(cells, seconds):
    assert times(cells).tolist() == seconds


@pytest.mark.parametrize(
    "t",
    [range(0, 20000, 100), range(0, 500, 50), range(135900, 140100), [*range(60), *range(100, 160)]],
)
def test_seconds_are_not_taken_for_a_packed_clock(t):
    assert times(t).tolist() == list(t)


def test_a_stated_unit_overrules_packing():
    assert times([135959, 140000], unit="s").tolist() == [135959, 140000]


@pytest.mark.parametrize(
    ("cells", "step"),
    [
        (["20240331235930", "20240401000000"], 30),
        (["20240331235959.5", "20240401000000.0"], 0.5),
        (["20240331235959750", "20240401000000000"], 0.25),
        (["202403312359", "202404010000"], 60),
        (["20240331", "20240401"], 86400),
    ],
)
def test_packed_dates(cells, step):
    t = times(cells)
    assert (t[1], (t[1] - t[0]) / np.timedelta64(1, "s")) == (np.datetime64("2024-04-01"), step)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 13:05:00 GMT+2",
        "2024-01-31 13:05:00 UTC+02:00",
        "2024-01-31 06:05:00 utc-5",
        "2024-01-31 16:35 (UTC+5:30)",
        "2024-01-31 12:05:00 CET",
        "2024-01-31 13:05:00+02",
        "2024-01-31 13:05:00 +0200",
        "20240131T130500+0200",
        "2024-01-31T12:05:00+01:00[Europe/Paris]",
        "1/31/2024 6:05:00 AM EST",
        "Wed, 31 Jan 2024 11:05:00 GMT",
        "Wed Jan 31 2024 13:05:00 GMT+0200 (Eastern European Standard Time)",
        "Wed Jan 31 11:05:00 2024",
        "11:05:00 2024-01-31",
    ],
)
def test_zones(cell):
    assert times([cell])[0] == np.datetime64("2024-01-31T11:05")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-31 13:05:00 IST"], "line 2.*zone that is unknown or ambiguous"),
        (["13:05", "13:06"], "hours:minutes or minutes:seconds"),
        (["59:59.0", "00:00.0"], "line 3.*next hour"),
        (["23:59:58", "23:59:59", "08:00:00"], "line 4.*next day"),
    ],
)
def test_doubtful_times_are_refused(cells, message):
    with pytest.raises(GatingError, match=message):
        times(cells)


def test_two_fields_are_settled_by_a_unit_or_a_date():
    assert (times(["13:05"], unit="h")[0], times(["13:05"], unit="min")[0]) == (47100, 785)
    assert read("date,t\n2024-01-31,13:05\n").times("t")[0] == np.datetime64("2024-01-31T13:05")


FRAME = pd.DataFrame({"t": [0.0, 0.5, 1.0], "x": [1.5, 2.5, 3.5], "y": [4.25, 5.25, 6.25]})
ROWS = FRAME.to_csv(index=False, header=False)
SPACED = ROWS.replace(",", " ")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        '"t" "x" "y"\n' + "".join(f'"{k + 1}" {row}\n' for k, row in enumerate(SPACED.splitlines())),
        '"t","x","y"\n' + "".join(f'"{2 * k}",{row}\n' for k, row in enumerate(ROWS.splitlines())),
        "t x y\n" + "".join(f"{k + 1} {row}\n" for k, row in enumerate(SPACED.splitlines())),
        "% run 7 of 9\n% t x y\n" + SPACED + "% the end\n",
        "%t,x,y\n" + ROWS,
        "% t, x, y\n" + ROWS,
        "t,x,y\n" + ROWS + "Total,7.5,15.75\n",
        "t,x,y\n" + ROWS + "\nSum:,7.5,15.75\nMean,2.5\n\n",
    ],
)
def test_other_programs_tables(text):
    table = read(text)
    assert_array_equal([table.numbers(table.find([name])) for name in "txy"], FRAME.T)


@pytest.mark.parametrize("index", [False, True])
def test_the_header_of_an_unnamed_frame(index):
    table = read(pd.DataFrame(FRAME.to_numpy()).to_csv(index=index))
    assert_array_equal([table.numbers(k) for k in (1, 2, 3)], FRAME.T)
    assert "Line 1 only numbers the columns" in table.notes[0]


def test_rows_that_only_look_like_a_header_or_a_total_are_kept():
    assert len(read("0,1,2\n0.1,1.5,2.5\n0.2,1.7,2.6\n")) == 3
    assert len(read("0,1,2\n1,2,3\n2,3,4\n")) == 3
    assert len(read("sensor,x\nmax,1\neva,2\nmax,3\n")) == 3


def test_an_unnamed_index(tmp_path):
    FRAME[["x", "y"]].to_csv(path := tmp_path / "log.csv")
    with pytest.warns(g.GatingWarning, match="rows are 1 s apart"):
        assert len(g.read_measurements(path)) == 3
    dates = pd.date_range("2024-01-31", periods=3, freq="10s")
    assert_array_equal(read(FRAME[["x", "y"]].set_index(dates).to_csv()).times("time"), dates)


@pytest.mark.parametrize(("stamp", "wanted"), [(1734501485317395687,) * 2, (0, 1734501485317590607)])
def test_rostopic(stamp, wanted):
    names = "%time,field.header.stamp,field.header.frame_id,field.pose.position.x"
    table = read(f"{names}\n1734501485317590607,{stamp},map,2.5\n")
    assert table.times(table.find(USUAL_NAMES)).view(np.int64)[0] == wanted
    assert table.numbers(table.find(["x"]))[0] == 2.5


def test_a_matlab_time_is_in_seconds():
    table = read("%time,x\n1500,1\n")
    assert table.times(table.find(USUAL_NAMES))[0] == 1500


def test_floats_come_back_bit_for_bit():
    x = np.random.default_rng(0).integers(2**63 - 2**53, size=5000).view(np.float64)
    assert_array_equal(read("x\n" + "\n".join(map(repr, x.tolist()))).numbers("x"), x)


@pytest.mark.parametrize("bad", ["abc", "True", "1\0\0005", "inf", "2024-01-31"])
def test_a_late_bad_cell_is_named(monkeypatch, bad):
    monkeypatch.setattr(parsing, "_CELLS", 1)
    table = read("t,x\n" + "1,2\n\n" * 2000 + f"1.5,{bad}\n")
    assert table.numbers("t")[-2:].tolist() == [1, 1.5]
    with pytest.raises(GatingError, match="line 4002, column 'x'"):
        table.numbers("x")


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(",;\t|"),
    st.lists(
        st.tuples(
            st.sampled_from(["", "\n", "# it's,\"odd\n", "  \n", '""\n']),
            st.lists(st.text('ab",;\n é#', max_size=5), max_size=2),
            st.booleans(),
        ),
        min_size=1,
        max_size=6,
    ),
)
def test_cells_and_lines_are_those_that_were_written(separator, rows):
    out, lines = io.StringIO(), []
    writer = csv.writer(out, delimiter=separator, lineterminator="\n")
    rows = [("", ["a", "b"], False)] * 30 + rows
    writer.writerow(["t", "a", "b"])
    for k, (before, cells, trailing) in enumerate(rows):
        out.write(before)
        lines.append(out.getvalue().count("\n") + 1)
        writer.writerow([k, *cells, *[""] * (3 * trailing)])
    table = read(f"sep={separator}\n" + out.getvalue())
    assert (table.lines - 1).tolist() == lines
    assert table.numbers("t").tolist() == list(range(len(rows)))
    for k, name in enumerate("ab"):
        assert table.text(name) == [[*cells, "", ""][k].strip() for _, cells, _ in rows]


def test_a_quote_within_a_cell_is_a_letter():
    assert read('t,pipe\n0,5" wide\n1,"a, b"\n2,6" wide\n').text("pipe") == ['5" wide', "a, b", '6" wide']


def test_a_late_open_quote_is_named():
    with pytest.raises(GatingError, match="line 502: a quote"):
        read("t,n\n" + "0,a\n" * 500 + '1,"b\n2,c\n')


@pytest.mark.parametrize("row", [1, 2000])  # within a block that pandas parses, and alone in the next
@pytest.mark.parametrize("bad", ["2024", "2024-03", "now", "", "3000-01-02", "2024-03-14T13:05:00Z"])
def test_a_bad_date_among_iso_dates_is_named(monkeypatch, row, bad):
    monkeypatch.setattr(parsing, "_CELLS", 1)
    with pytest.raises(GatingError, match=f"line {row + 2}, column 't'"):
        times(["2024-03-14T13:05:00"] * row + [bad])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-31T23:59:59.999999999", "2024-04-01T00:00:00"],
        ["2024-03-14T13:05:00+02:00", "2024-03-14T13:05:01.5+02:00"],
        ["2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00"],
    ],
)
def test_iso_dates(cells):
    assert times(cells).view(np.int64).tolist() == [pd.Timestamp(cell).value for cell in cells]


def test_padded_labels_and_wide_digits():
    table = read("sensor,x\n" + "gps,1\n" * 9 + "gps\0\0,－１２．５\n")
    assert (set(table.labels("sensor")), table.numbers("x")[-1]) == ({"gps"}, -12.5)
