"""Workbooks, Parquet, MATLAB and NumPy files give what a clean table gives."""

import datetime
import importlib
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import gating as g
from gating.io.readers.registry import read_table

T = np.arange(12) / 2
Z = np.random.default_rng(0).normal(size=(12, 2))
S = np.array([[2.0, 0.5], [0.5, 1.0]]) * (1 + T)[:, None, None]
NIS = np.einsum("ni,nij,nj->n", Z, np.linalg.inv(S), Z)
FRAME = pd.DataFrame({"t": T, "x": Z[:, 0], "y": Z[:, 1]})
DATES = pd.Timestamp("2024-01-31 23:59:58") + pd.to_timedelta(T, "s")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(name, **sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)


def assert_clean(name, t=T, **keys):
    """What the filter is given is what a DataFrame of the same rows gives."""
    model = g.Model(g.RandomWalk(2, 1.0), g.Position(std=1))
    found, clean = (
        g.estimate(model, own).innovations
        for own in (g.read_measurements(name, **keys), g.read_measurements(FRAME.assign(t=t)))
    )
    np.testing.assert_allclose(found.residual, clean.residual, rtol=1e-12)
    np.testing.assert_array_equal(found.t, clean.t)


ROWS = [["t", "x", "y"], *FRAME.to_numpy().tolist()]
WRITERS = {
    "plain.xlsx": lambda name: workbook(name, data=ROWS),
    "untidy.xlsx": lambda name: workbook(
        name,
        about=[["Recorded on the roof"]],
        data=[
            ["Trial 7"],
            [],
            [None, "T", "X", "Y"],
            [],
            *([None, t, str(x), f" {y}"] for t, x, y in ROWS[1:]),
        ],
    ),
    "commas.xlsx": lambda name: workbook(
        name, a=[[str(own).replace(".", ",") for own in row] for row in ROWS]
    ),
    "plain.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_index("t").to_parquet,
    "vectors.mat": lambda name: savemat(name, {"t": T, "x": Z[:, :1], "y": Z[:, 1]}, do_compression=True),
    "four.mat": lambda name: savemat(name, {"t": T, "x": Z[:, :1], "y": Z[:, 1]}, format="4"),
    "matrix.mat": lambda name: savemat(name, {"t": T, "z": Z.T, "x": np.ones((4, 12)), "R": np.eye(2)}),
    "struct.mat": lambda name: savemat(name, {"log": {"t": T, "pos": Z}, "note": "roof"}),
    "structs.mat": lambda name: savemat(name, {"log": FRAME.to_records(index=False)}),
    "vectors.npz": lambda name: np.savez_compressed(name, **FRAME),
    "matrix.npz": lambda name: np.savez(name, t=T, z=Z),
    "records.npy": lambda name: np.save(name, FRAME.to_records(index=False)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_measurements_are_those_of_a_clean_table(name):
    WRITERS[name](name)
    assert_clean(name)


def test_arrays_with_no_names_go_by_position():
    np.save("a.npy", FRAME.to_numpy())
    assert_clean("a.npy", time=1, columns=[2, 3])
    savemat("a.mat", {"data": FRAME.to_numpy()})
    assert_clean("a.mat", time=1, columns=[2, 3])
    np.save("nis.npy", NIS)
    np.testing.assert_allclose(g.read_innovations("nis.npy", dof=2).nis, NIS)


def test_a_matrix_of_states_is_not_taken_for_a_position():
    np.savez("a.npz", t=T, x=np.ones((12, 4)))
    with pytest.raises(g.GatingError, match="which columns"):
        g.read_measurements("a.npz")


def test_real_dates():
    rows = [(at.to_pydatetime(), *z) for at, z in zip(DATES, Z, strict=True)]
    workbook("a.xlsx", a=[ROWS[0], *rows])
    split = [(datetime.datetime.combine(at, datetime.time()), at.time(), *z) for at, *z in rows]
    workbook("b.xlsx", a=[["Date", "Time", "x", "y"], *split])
    FRAME[["x", "y"]].set_index(DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")).to_parquet("a.parquet")
    for name in ("a.xlsx", "b.xlsx", "a.parquet"):
        assert_clean(name, DATES)


def test_sheets_and_structs_are_parts():
    workbook("a.xlsx", gps=ROWS, bad=[ROWS[0], [], [0, 1, 2], [1, "#DIV/0!", 2]])
    savemat("a.mat", {"gps": dict(FRAME.items()) | {"t": T}, "bad": {"t": T}})
    for name in ("a.xlsx", "a.mat"):
        with pytest.raises(g.GatingError, match=r"(?s)which topic or table.*gps: .*bad: "):
            g.read_measurements(name)
        assert_clean(name, topic="GPS")
    with pytest.raises(g.GatingError, match="bad, row 4, column 'x': '#DIV/0!'"):
        g.read_measurements("a.xlsx", topic="bad")


def test_innovation_logs():
    workbook("a.xlsx", log=[["nis", "dof"], *([own, 2] for own in NIS)])
    pd.DataFrame({"residual": Z.tolist(), "S": S.tolist()}).to_parquet("a.parquet")
    savemat("a.mat", {"nu": Z.T, "S": S.transpose(1, 2, 0)})
    savemat("b.mat", {"log": {"nis": NIS}, "dof": 2})
    for name in ("a.xlsx", "a.parquet", "a.mat", "b.mat"):
        log = g.read_innovations(name)
        np.testing.assert_allclose(log.nis, NIS)
        assert set(log.dof) == {2}


def test_datenums_are_pointed_out():
    savemat("a.mat", {"t": 739_282 + T / 86400, "z": Z})
    with pytest.raises(g.GatingError, match="--time-unit d"):
        g.read_measurements("a.mat", columns=["z(1)", "z(2)"])


@pytest.mark.parametrize("name", ["plain.xlsx", "plain.parquet", "vectors.mat", "vectors.npz", "records.npy"])
def test_a_file_that_is_cut_or_misnamed_is_refused(name):
    WRITERS[name](name)
    raw = Path(name).read_bytes()
    for content in (b"", raw[:3], raw[:40], raw[: len(raw) // 2], raw[:-30], b"\x89PNG\r\n" + bytes(200)):
        Path(name).write_bytes(content)
        with pytest.raises(g.GatingError, match=name):
            g.read_measurements(name)


def test_other_kinds_are_told_what_they_are():
    Path("a.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    Path("a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(500))
    with zipfile.ZipFile("a.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    advice = {
        "xls": "old Excel",
        "mat": "7.3.*'-v7'",
        "ods": "OpenDocument",
    }
    for suffix, message in advice.items():
        with pytest.raises(g.GatingError, match=message):
            read_table(f"a.{suffix}")


ZEROS = np.zeros(20_000)


@pytest.mark.parametrize(
    ("kind", "write"),
    [
        ("xlsx", lambda name: workbook(name, a=[[0]] * 3000)),
        ("parquet", pd.DataFrame({"x": ZEROS}).to_parquet),
        ("parquet", pd.DataFrame({"x": ["a" * 1000] * 200}).to_parquet),
        ("mat", lambda name: savemat(name, {"log": {"x": ZEROS}}, do_compression=True)),
        ("npz", lambda name: np.savez_compressed(name, x=ZEROS)),
    ],
)
def test_the_size_limit_holds_for_what_a_file_expands_to(kind, write, monkeypatch):
    monkeypatch.setattr(importlib.import_module(f"gating.io.readers.{kind}"), "SIZE_LIMIT", 100_000)
    write(name := f"a.{kind}")
    assert Path(name).stat().st_size < 100_000
    with pytest.raises(g.GatingError, match="more than the limit"):
        read_table(name)
