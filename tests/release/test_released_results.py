"""The release's programs, commands and files give the results that it gave."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from release import commands, programs
from release.pins import FOLDER, differences, plain, stored

import gating as g

RESULTS = stored("results.json")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "release"))


def contents(path):
    if path.suffix == ".toml":
        return tomllib.loads(path.read_text(encoding="utf-8"))
    return {name: plain(own.tolist()) for name, own in pd.read_csv(path).items()}


def test_all_that_is_run_is_pinned():
    assert list(RESULTS) == list(programs.PROGRAMS)


@pytest.mark.parametrize("name", RESULTS)
def test_program(name):
    function, rtol = programs.PROGRAMS[name]
    assert list(differences(RESULTS[name], plain(function(), RESULTS[name]), rtol)) == []


@pytest.mark.parametrize("name", commands.COMMANDS)
def test_command_prints_and_writes_the_same(name, folder):
    line, code, rtol = commands.COMMANDS[name]
    assert list(differences(stored(f"{name}.json"), commands.run(line, code, out="new-"), rtol)) == []
    written = list(Path().glob("new-*"))
    assert len(written) == line.count("{out}")
    for new in written:
        old = FOLDER / new.name.removeprefix("new-")
        assert list(differences(contents(old), contents(new), rtol, old.name)) == []


def test_logs_open_whole():
    table, log = pd.read_csv(FOLDER / "log.csv"), g.read_innovations(FOLDER / "log.csv")
    assert sorted(log.sensor) == sorted(table.sensor)
    np.testing.assert_allclose(np.sort(log.nis), np.sort(table.nis), rtol=1e-7)
    assert log.rejected.sum() == (~table.accepted & (table.dof > 0)).sum() > 0
    log = g.read_innovations(FOLDER / "log.npz")
    with np.load(FOLDER / "log.npz") as arrays:
        for name, own in {
            "t": log.t,
            "residuals": log.residual,
            "S": log.S,
            "accepted": log.accepted,
        }.items():
            np.testing.assert_allclose(own, arrays[name], rtol=1e-12)


def test_the_baseline_still_tells_worse_from_the_same(folder):
    log = g.read_innovations("log.npz")
    g.testing.assert_no_worse(log, "baseline.json")
    with pytest.raises(AssertionError):
        g.testing.assert_no_worse(
            g.Innovations.from_arrays(2 * log.residual, log.S, t=log.t), "baseline.json"
        )
    g.testing.assert_no_worse(log, "baseline.json", update=True)
    old, new = stored("baseline.json"), stored(Path("baseline.json").resolve())
    assert list(differences(old["sensors"], new["sensors"], 1e-4)) == []


@pytest.mark.parametrize(
    ("name", "old", "new", "load"),
    [
        ("model-tuned.toml", "format = 1", "format = 99", g.load_model),
        ("scenario.toml", "format = 1", "format = 99", g.load_scenario),
        ("log.csv", "coast 4,1,", "coast 4,99,", g.read_innovations),
        (
            "baseline.json",
            '"format": 1',
            '"format": 99',
            lambda path: g.testing.assert_no_worse(g.read_innovations("log.npz"), path),
        ),
    ],
    ids=["model", "scenario", "log", "baseline"],
)
def test_a_newer_format_is_refused(name, old, new, load, folder):
    Path(name).write_text(Path(name).read_text().replace(old, new))
    with pytest.raises(g.GatingError, match="format 99"):
        load(name)


def test_the_comparison_allows_only_additions_and_rewording():
    old = {"a": [1.0, 2], "ok": True, "notes": ["One."]}
    assert not list(differences(old, {"a": [1.0 + 1e-9, 2], "ok": True, "notes": [], "more": 0}, 1e-7))
    for change in ({"a": [1.001, 2]}, {"a": [1.0]}, {"a": ["nan", 2]}, {"ok": 1}, {"notes": "One."}):
        assert len(list(differences(old, old | change, 1e-7))) == 1
    assert list(differences(old, {"a": [5.0, 3], "ok": False}, None)) == [".notes is lost"]
