import numpy as np
import pytest

import gating as g
from gating.simulation.scenario import shipped


def written(tmp_path, text):
    (tmp_path / "scene.toml").write_text(text)
    return g.load_scenario(tmp_path / "scene.toml")


@pytest.mark.parametrize("name", shipped())
def test_each_shipped_scenario_gets_its_verdict(name):
    study = g.monte_carlo(name, 5, workers=1)
    assert not study.failures
    for own in study.results:
        assert own.as_expected is None or own.as_expected >= 0.8
        assert not g.load_scenario(name)._unmet({key: metric.mean for key, metric in own.metrics.items()})


def test_one_seed_gives_one_result():
    scenario = g.load_scenario("radar-clutter")
    first, again, other = (scenario.simulate(seed).to_frame() for seed in (5, 5, 6))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("motion", "state"),
    [
        ('type = "random-walk", q = [[1, 0.5], [0.5, 2]]', [0, 0]),
        ('type = "constant-velocity", q = 2, noise = "discrete"', [0, 0, 1, 1]),
        ('type = "constant-acceleration", q = 2', [0] * 6),
        ('type = "constant-acceleration", q = 2, noise = "discrete"', [0] * 6),
        ('type = "coordinated-turn", q = 0.5, q_turn = 1e-5', [0, 0, 20, 0, 0.1]),
    ],
)
def test_the_simulator_and_the_filter_agree_on_every_motion(tmp_path, motion, state):
    scenario = written(
        tmp_path,
        f"duration = 700\nmotion = {{{motion}}}\ntargets = [{{state = {state}}}]\n"
        'sensors.a = {type = "position", cov = [[1, 0.6], [0.6, 2]], period = 0.7, detection_probability = 0.8}',
    )
    for parameter in g.tune(
        scenario.model, scenario.simulate().measurements(), alpha=0.001
    ).parameters.values():
        assert 0.5 < parameter.interval[0] < 1 < parameter.interval[1] < 2


def test_birth_turn_and_death(tmp_path):
    truth = (
        written(
            tmp_path,
            'duration = 30\nmotion = {type = "constant-velocity", q = 0}\nsensors.a = {type = "position", std = 1}\n'
            "[[targets]]\nstate = [0, 0, 1, 0]\nbirth = 4.5\ndeath = 20\n"
            "turns = [{start = 5.5, end = 14.5, degrees_per_second = 10}]",
        )
        .simulate()
        .truth_frame()
    )
    radius = 18 / np.pi
    assert truth.t.tolist() == list(range(5, 20))
    assert truth.iloc[-1, 2:].tolist() == pytest.approx([1 + radius, radius + 4.5, 0, 1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clutter =", "cluter =", "'cluter'. Did you mean 'clutter'"),
        ("15.0, 6.5]", "15.0]", "target 1"),
        ("duration = 60", "duration = 1e12", "limited"),
        ("[gate]", '[[faults]]\ntype = "R"\nfactor = 2\nsensor = "gps"\n[gate]', "no sensor 'gps'"),
        ("[tracker]\nbirth_speed = 12.0", "", r"need a \[tracker\]"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    with pytest.raises(g.GatingError, match=message):
        written(tmp_path, shipped()["crossing"].read_text().replace(old, new))


def test_a_robot_follows_its_inputs_and_sights_its_landmarks_in_turn(tmp_path):
    simulation = written(
        tmp_path,
        'duration = 5\nmotion = {type = "unicycle", q = 0, q_turn = 0}\n'
        'sensors.a = {type = "landmark", std = 1e-9, places = [[10, 0], [2, 7]]}\n'
        "[[targets]]\nstate = [0, 0, 0]\ninput_period = 0.5\n"
        "inputs = [{u = [1, 0]}, {start = 1.8, u = [0, 0.25]}]",
    ).simulate()
    frame = simulation.to_frame()
    assert frame[frame.sensor == "controls"].speed.tolist() == [1] * 4 + [0] * 6
    assert simulation.truth_frame().iloc[-1, 2:].tolist() == pytest.approx([2, 0, 0.5])
    assert frame.range.dropna().tolist() == pytest.approx([10, 50**0.5, 8, 7, 8])


def test_a_heading_that_passes_half_a_turn_costs_no_nees():
    assert 2 < g.monte_carlo("robot", 5, workers=1).metrics["nees"].mean < 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.5, 0.0]", "[0.5]", "each with a u"),
        ("start = 0.0", "start = 1.0", "from time 0"),
        ("input_period = 0.1", "input_period = 1e-9", "limited"),
        ("[gate]", "[tracker]\n[gate]", "tracker takes no"),
        ("places =", "at = [0, 0]\nplaces =", "either at"),
    ],
)
def test_mistakes_in_a_robot_are_named(tmp_path, old, new, message):
    with pytest.raises(g.GatingError, match=message):
        written(tmp_path, shipped()["robot"].read_text().replace(old, new))
