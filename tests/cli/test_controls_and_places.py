"""Model files with controls, places and a method give what the same model gives in Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pymap3d
import pytest

import gating as g

ROBOT = """
motion = {type = "unicycle", q = 0.001, q_turn = 0.0002}
prior = {mean = [0, 0, 0], std = 0.1}
controls = {columns = ["speed", "turn_rate"]}
sensors.camera = {type = "landmark", std = [0.1, 0.02], at_columns = ["at_x", "at_y"]}
"""
LONG = 'data.sensor = "sensor"\n'
PRIOR = g.Gaussian([0, 0, 0], 0.01)


@pytest.fixture(scope="module")
def robot():
    scenario = g.load_scenario("robot")
    return scenario.model, scenario.simulate(3)


def write(frame, model):
    frame.to_csv("log.csv", index=False)
    Path("model.toml").write_text(model)


def likelihoods(cli, flags=""):
    return [run["log_likelihood"] for run in cli(f"filter log.csv --model model.toml --json {flags}")["runs"]]


def expected(model, simulation):
    return g.estimate(model, simulation.measurements(), u=simulation.controls, prior=PRIOR).log_likelihood


@pytest.mark.parametrize("layout", [LONG, ""])
def test_long_and_wide_tables(cli, robot, layout):
    write(robot[1].to_frame(), layout + ROBOT)
    assert likelihoods(cli) == pytest.approx([expected(*robot)])


def test_the_estimates_read_back_into_check(cli, robot):
    write(robot[1].to_frame(), ROBOT)
    (run,) = cli("filter log.csv --model model.toml --smooth --out out.csv --report out.html --json")["runs"]
    assert run["verdict"]["status"].upper() in cli("check out.csv")
    own = g.estimate(robot[0], robot[1].measurements(), u=robot[1].controls, prior=PRIOR)
    assert g.read_innovations("out.csv").nis == pytest.approx(own.innovations.nis)


def test_degrees(cli, robot):
    frame = robot[1].to_frame()
    frame[["bearing", "turn_rate"]] *= 180 / np.pi
    model = ROBOT.replace("0.02]", f"{np.degrees(0.02)}], degrees = true")
    write(frame, model.replace('"turn_rate"]', '"turn_rate"], degrees = true'))
    assert likelihoods(cli) == pytest.approx([expected(*robot)])


def test_each_vehicle_has_its_own_controls(cli, robot):
    model, simulation = robot
    frame = simulation.to_frame()
    write(pd.concat([frame.assign(speed=frame.speed * 1.1, who="a"), frame.assign(who="b")]), LONG + ROBOT)
    fast, right = likelihoods(cli, "--by who")
    assert fast < right == pytest.approx(expected(model, simulation))
    assert len(cli("tune log.csv --model model.toml --by who --pool --no-robust --json")["fits"]) == 1


def test_places_in_latitude_and_longitude(cli, robot):
    frame = robot[1].to_frame()
    frame["at_x"], frame["at_y"], _ = pymap3d.enu2geodetic(frame.at_x, frame.at_y, 0 * frame.t, 50, -1, 0)
    model = ROBOT.replace('at_columns = ["at_x", "at_y"]', 'at_latitude = "at_x", at_longitude = "at_y"')
    write(frame, "data.origin = [50, -1]" + model)
    assert likelihoods(cli) == pytest.approx([expected(*robot)], abs=1e-3)


def test_the_tuned_file_keeps_everything(cli, robot):
    write(robot[1].to_frame(), ROBOT.replace("q = 0.001", "q = [0.01, 0.02]"))
    cli("tune log.csv --model model.toml --method unscented --no-robust --out tuned.toml")
    start, tuned = g.load_model("model.toml"), g.load_model("tuned.toml")
    start = g.Model(start.motion, start.sensors, method="unscented")
    fit = g.tune(start, robot[1].measurements(), u=robot[1].controls, prior=PRIOR, robust=False)
    assert tuned.method == "unscented"
    assert tuned.motion.q == pytest.approx(fit.model.motion.q, rel=1e-3)
    assert tuned.motion.q_turn == pytest.approx(fit.model.motion.q_turn, rel=1e-3)
    Path("tuned.toml").replace("model.toml")
    assert likelihoods(cli) == pytest.approx([expected(fit.model, robot[1])], abs=0.01)


CTRV = 'type = "ctrv", q = 0.01, q_turn = 1e-5', [100, 50, 5, 3, 0.02]
SPACE = 'type = "constant-velocity", ndim = 3, q = 0.01', [100, 50, 80, 1, 2, 0]


@pytest.mark.parametrize(
    ("motion", "sensor", "std", "angular"),
    [
        (CTRV, 'type = "speed"', [0.1], []),
        (CTRV, 'type = "heading"', [0.02], [0]),
        (CTRV, 'type = "turn-rate"', [0.01], [0]),
        (CTRV, 'type = "range", at = [0, 0, 30]', [1], []),
        (CTRV, 'type = "bearing", at = [0, -500], compass = true', [0.01], [0]),
        (CTRV, 'type = "landmark", at = [0, -500]', [1, 0.01], [1]),
        (CTRV, 'type = "radar", at = [0, -500]', [1, 0.01, 0.1], [1]),
        (SPACE, 'type = "spherical", at = [0, -500, 0]', [1, 0.01, 0.01], [1, 2]),
    ],
)
def test_every_sensor_from_scenario_to_check(cli, motion, sensor, std, angular):
    def model(std, more=""):
        return (
            f"motion = {{{motion[0]}}}\nprior = {{mean = {motion[1]}, std = 0.01}}\n"
            f'sensors.gps = {{type = "position", std = 1}}\nsensors.it = {{{sensor}, std = {std}{more}}}\n'
        )

    Path("scene.toml").write_text(f"duration = 150\ntargets = [{{state = {motion[1]}}}]\n" + model(std))
    simulated = cli("simulate scene.toml --out log.csv --json")
    assert simulated["metrics"]["nees"] < 3 * len(motion[1])
    scenario, frame = g.load_scenario("scene.toml"), pd.read_csv("log.csv")
    run, names = (
        scenario.run(scenario.simulate()),
        scenario.model.sensors["it"]._component_names(scenario.model.motion),
    )
    frame[[names[i] for i in angular]] *= 180 / np.pi
    std = [float(np.degrees(own)) if i in angular else own for i, own in enumerate(std)]
    write(frame, LONG + model(std, ", degrees = true" * bool(angular)))
    (filtered,) = cli("filter log.csv --model model.toml --out out.csv --json")["runs"]
    assert filtered["log_likelihood"] == pytest.approx(run.log_likelihood)
    assert g.read_innovations("out.csv").nis == pytest.approx(run.innovations.nis, nan_ok=True)
    cli("tune log.csv --model model.toml --no-robust --out tuned.toml")
    tuned = g.tune(
        scenario.model, scenario.simulate().measurements(), prior=g.Gaussian(motion[1], 1e-4), robust=False
    )
    assert g.load_model("tuned.toml").motion.q == pytest.approx(tuned.model.motion.q, rel=0.01)
    assert g.load_model("tuned.toml").sensors["it"].cov == pytest.approx(
        tuned.model.sensors["it"].cov, rel=0.01
    )


@pytest.mark.parametrize(
    ("command", "old", "new", "message"),
    [
        ("track", "", "", "no [controls]"),
        ("filter", ', "turn_rate"', "", "a column for each input"),
        ("filter", '"turn_rate"', '"t"', "line 2, column 'speed'"),
        ("filter", '"at_y"', '"speed"', "line 2, column 'speed'"),
        ("filter", '"at_y"', '"at_y", "t", "t"', "a place of 4 columns"),
        ("filter", "at_columns", "at = [1, 2], at_columns", "only one of"),
        ("filter", "controls =", "#", "needs [controls]"),
        ("filter", '"landmark"', '"position"', "which columns"),
    ],
)
def test_mistakes_are_named(cli, robot, command, old, new, message):
    write(robot[1].to_frame(), ROBOT.replace(old, new))
    assert message in " ".join(cli(f"{command} log.csv --model model.toml", code=2).split())


def test_a_moving_radar(cli):
    t = np.arange(20.0)
    at = np.column_stack([3 * t, -100 + 0 * t, 3 + 0 * t, 0 * t])
    d = 100j - 3 * t  # to a target at rest at the origin
    z = np.column_stack([abs(d), np.angle(d), 9 * t / abs(d)])
    write(
        pd.DataFrame(np.column_stack([t, z, at]), columns=["t", "range", "bearing", "range_rate", *"abcd"]),
        'motion = {type = "constant-velocity", q = 0.1}\n'
        'sensors.r = {type = "radar", std = [1, 0.01, 0.1], at_columns = ["a", "b", "c", "d"]}',
    )
    cli("filter log.csv --model model.toml --out out.csv")
    assert pd.read_csv("out.csv")[["x", "y", "vx", "vy"]].iloc[-1].tolist() == pytest.approx(
        [0] * 4, abs=1e-3
    )
