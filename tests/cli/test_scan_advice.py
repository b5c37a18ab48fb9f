"""What ``gating track`` and ``gating tune`` tell the user of two radars in degrees."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from trials import health as trials

RADAR = """
[sensors.{name}]
type = "range-bearing"
at = [{x}, 0]
std = [50, 0.2]
degrees = true
compass = {compass}
"""
TRACK = "track log.csv --model m.toml --birth-speed 100"


def write(bias=0.0, compass="true", clutter=(0, 0), more=""):
    """Compass bearings from two radars 40 km apart. The bias and the convention are those of east."""
    rng, rows = np.random.default_rng(0), ["t,sensor,range,bearing"]
    for k, x in enumerate(trials.paths(rng, [[5e3, 2e4, 80, 20], [3e4, 4e4, -60, 30]], 120, 1.0, 2.0)):
        dx, dy = (x[:, :2] - [4e4 * (k % 2), 0]).T
        z = np.column_stack([np.hypot(dx, dy), np.degrees(np.arctan2(dx, dy)) + bias * (k % 2)])
        false = rng.uniform([1e4, -90], [6e4, 90], (rng.poisson(clutter[k % 2]), 2))
        seen = np.vstack([rng.normal(z, [50, 0.2]), false])
        rows += [f"{2 * k},{('west', 'east')[k % 2]},{r},{b}" for r, b in seen]
    Path("log.csv").write_text("\n".join(rows))
    Path("m.toml").write_text(
        'format = 1\n[data]\nsensor = "sensor"\n[motion]\ntype = "constant-velocity"\nq = 1\n'
        + RADAR.format(name="west", x=0, compass="true")
        + RADAR.format(name="east", x=40000, compass=compass)
        + more
    )


def test_an_offset_is_given_in_degrees_with_a_command_that_fits_it(cli):
    write(bias=1.0)
    first = cli(f"{TRACK} --json")["verdict"]["findings"][0]
    assert first["size"] == pytest.approx(np.radians(1), rel=0.15)
    assert "degrees" in first["evidence"]
    offset = re.search(r"offset=(\[.*?\])", first["advice"])[1]
    fit = cli(re.search("`gating (.*)`", first["advice"])[1] + " --json")["fits"][0]
    assert fit["parameters"]["offset[east][bearing]"]["value"] == pytest.approx(np.radians(1), rel=0.15)
    write(bias=1.0, more=f"offset = {offset}")
    assert cli(f"{TRACK} --json")["tracks"] == 2


def test_a_forgotten_compass_is_not_consistent(cli):
    write(compass="false")
    verdict = cli(f"{TRACK} --json")["verdict"]
    assert verdict["status"] == "inconclusive"
    assert re.search(
        "west and east never share a track.*compass.*place.*offset",
        " ".join([verdict["summary"], *verdict["notes"]]),
    )


def test_tune_gives_the_clutters_unit_and_writes_it(cli):
    write(clutter=(300, 300))
    said = cli("tune log.csv --model m.toml --birth-speed 100 --out fitted.toml")
    assert "per unit of range × bearing (rad)" in said
    assert "diagnose" not in said
    tracker = tomllib.loads(Path("fitted.toml").read_text())["tracker"]
    assert min(tracker["detection_probability"].values()) > 0.95
    densities = [*tracker["clutter_density"].values()]
    assert densities == pytest.approx([300 / (5e4 * np.pi)] * 2, rel=0.7)  # from some 20 seen
    assert cli("track log.csv --model fitted.toml --json")["tracked"] >= 200


def test_with_no_clutter_tune_gives_only_a_bound(cli):
    write()
    assert re.search(
        r"clutter\[west\] +none seen +at most", cli("tune log.csv --model m.toml --birth-speed 100")
    )


def test_a_view_in_degrees_needs_the_key(cli):
    write(more="field_of_view = [[0, 60000], [-90, 90]]")
    Path("m.toml").write_text(Path("m.toml").read_text().replace("degrees = true", ""))
    assert "degrees = true" in cli(TRACK, code=2)
