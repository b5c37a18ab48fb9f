"""``gating tune --run``."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/cpp"
PARAMETERS = "--param process_noise=0.05 --param gps_std=1"
pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    program = tmp_path_factory.mktemp("cpp") / "filter"
    subprocess.run(["c++", "-o", program, EXAMPLE / "filter.cpp"], check=True)
    return program


@pytest.fixture
def tune(cli, built):
    cli("simulate mistuned --out z.csv")
    pd.read_csv("z.csv")[["t", "x", "y"]].to_csv("a b; $(touch x).csv", index=False)
    shutil.copy(EXAMPLE / "config.yaml.in", ".")
    Path("counted").write_text(f'#!/bin/sh\necho >> count\nexec {built} "$@"\n')
    Path("counted").chmod(0o755)
    run = "--run './counted {config} {log} {out}'"
    return f"tune 'a b; $(touch x).csv' {run} --template config.yaml.in {PARAMETERS}"


def test_the_cpp_example_gets_the_values_of_our_own_filter(cli, tune):
    (fit,) = cli(f"{tune} --out config.yaml --report r.html --json")["fits"]
    (own,) = cli("tune z.csv --white --json")["fits"]
    expected = {"process_noise": own["motion"]["q"], "gps_std": own["sensors"]["sensor"]["cov"][0][0] ** 0.5}
    assert fit["values"] == pytest.approx(expected, rel=0.05)
    written = re.findall(r"(\w+): ([\d.]+)", Path("config.yaml").read_text())
    assert {name: float(value) for name, value in written} == fit["values"]
    assert len(Path("count").read_text()) == fit["runs"]
    assert not Path("x").exists()


def test_it_resumes_from_its_finished_runs(cli, tune):
    (first,) = cli(f"{tune} --resume runs --max-runs 6 --json")["fits"]
    (whole,) = cli(f"{tune} --resume runs --json")["fits"]
    assert first["runs"] < whole["runs"] == len(Path("count").read_text())
    assert whole["values"] == cli(f"{tune} --json")["fits"][0]["values"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("""--run 'sh -c "echo no IMU >&2; exit 3" {q}' --param q=1""", "exit code 3.\n  no IMU"),
        ("--run 'sleep {q}' --param q=30 --timeout 0.2", "stopped after"),
        ("--run 'true {q} {out}' --param q=1", "wrote nothing"),
        ("--run 'nowhere {q}' --param q=1", "cannot be run"),
        ("--run 'true {q}' --param q=1 --param r=1", "{r}"),
        ("--run 'true {q} {r}' --param q=1", "no --param r"),
        ("--run 'true {q}' --param q=5,0,1", "within its bounds"),
        ("--run 'true {q}' --param q", "should be like"),
        ("--param q=1", "need --run"),
        ("", "Give a file"),
    ],
)
def test_a_mistake_is_named(cli, flags, words):
    assert words in cli(f"tune {flags}", code=2)


def test_no_child_outlives_the_command(tmp_path):
    run = "sh -c 'sleep {q} & echo $! > pid.part; mv pid.part pid; wait'"
    command = subprocess.Popen(
        [sys.executable, "-m", "gating", "tune", "--run", run, "--param", "q=300"], cwd=tmp_path
    )
    while not (tmp_path / "pid").exists() and command.poll() is None:
        time.sleep(0.05)
    command.send_signal(signal.SIGTERM)
    command.wait()
    time.sleep(0.2)
    state = Path(f"/proc/{int((tmp_path / 'pid').read_text())}/stat")
    assert not os.path.exists(state) or state.read_text().split()[2] == "Z"
