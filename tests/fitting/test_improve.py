import json

import numpy as np
import pandas as pd
import pymap3d
import pytest

import gating as g
from gating.fitting.rows.readings import screened
from gating.fitting.runs import problems_of
from trials import datasets, real_logs
from trials import improve as trials
from trials.simulate import base_model, positions, wander


def test_nothing_is_added_to_a_plain_model():
    assert sum(not own for own in trials.added(np.random.default_rng(0), trials.plain, 10)) >= 8


@pytest.mark.parametrize("part", trials.LACKING)
def test_the_part_that_is_lacking_is_added(part):
    found = trials.added(np.random.default_rng(0), trials.LACKING[part], 4)
    assert sum(any(part in one for one in own) for own in found) >= 3


def test_threads_change_nothing(monkeypatch):
    model, z = trials.modes(np.random.default_rng(0), 2000)
    shared = g.improve(model, z)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    alone = g.improve(model, z)
    assert (alone.parameters, alone.candidates) == (shared.parameters, shared.candidates)


def test_a_stop_during_a_gap_does_not_cancel_the_way_that_was_made(data):
    log = real_logs.load(data / "real/gnss-urban")
    better = g.improve(log.guess, log.z, **log.given).model
    assert real_logs.score(log, better).rmse < 1.15 * real_logs.score(log, log.guess).rmse


def test_slow_error_leaves_the_claim_within_a_factor_of_two():
    assert 0.5 < trials.overconfidence(np.random.default_rng(0)) < 2


def test_a_target_that_parks_is_followed_far_better_at_rest_and_nearly_as_well_under_way():
    moving, rest = trials.parked_errors(np.random.default_rng(0))
    assert moving < 1.1
    assert rest < 0.5


def test_a_turning_aircraft_gains_a_fifth_on_tuned_constant_velocity():
    better, tuned = trials.aircraft_errors(np.random.default_rng(0))
    assert better < 0.8 * tuned


def test_the_result_says_what_was_tried_and_how_it_does_on_unseen_rows():
    better = g.improve(*trials.outliers(np.random.default_rng(0)))
    (chosen,) = (own for own in better.candidates if own.chosen)
    assert "outliers" in chosen.name
    assert chosen.score > better.candidates[0].score
    assert len(better.held_out._log) == 200
    assert json.loads(json.dumps(better.to_dict()))["added"] == list(better.added)


def test_the_held_out_rows_take_no_part():
    model, z = trials.plain(np.random.default_rng(0), 400)
    spoilt = np.vstack([z[:320], z[320:] + np.random.default_rng(1).normal(0, 6, (80, 2))])
    first, second = g.improve(model, z), g.improve(model, spoilt)
    assert first.parameters == second.parameters
    assert second.held_out.status == "inconsistent"
    assert "Still wrong" in second.warnings[0]


def test_factors_are_those_of_tune():
    z = positions(np.random.default_rng(0), 600, q=2, r=12)
    better, fit = g.improve(base_model(), z, holdout=None), g.tune(base_model(), z, robust=False)
    for name, own in fit.parameters.items():
        assert better.parameters[name].value == pytest.approx(own.value, rel=0.05)
        assert better.parameters[name].interval == pytest.approx(own.interval, rel=0.1)


def test_what_is_fixed_or_bounded_holds_for_every_candidate():
    model, z = trials.modes(np.random.default_rng(0), 500)
    fixed = g.improve(model, z, R="fixed").model
    assert isinstance(fixed.motion, g.Switching)
    assert fixed.sensors["sensor"].cov == pytest.approx(model.sensors["sensor"].cov)
    assert set(fixed.motion.sensor_scale) == {1}
    bounded = g.improve(model, z, bounds={"Q": (None, 0.5), "R[sensor]": (3, None)}, robust=False)
    assert bounded.model.motion.q <= 0.5 * model.motion.q * (1 + 1e-9)
    assert bounded.model.sensors["sensor"].cov[0, 0] >= 3 * model.sensors["sensor"].cov[0, 0] * (1 - 1e-9)
    assert not any("outliers" in own.name for own in bounded.candidates)
    with pytest.raises(g.GatingError, match="not being fitted"):
        g.improve(model, z, bounds={"R[radar]": (1, 2)})


def test_each_variance_can_be_free():
    rng = np.random.default_rng(0)
    z = wander(rng, np.ones(600))[:, :2] + rng.normal(0, [2, 6], (600, 2))
    assert np.sqrt(
        g.improve(base_model(), z, R="diagonal").model.sensors["sensor"].cov.diagonal()
    ) == pytest.approx([2, 6], rel=0.15)


def test_an_error_that_is_named_is_fitted():
    better = g.improve(*trials.late(np.random.default_rng(0), 500), free=["delay[gps]"])
    assert better.parameters["delay[gps]"].value == pytest.approx(0.2, abs=0.02)


def test_held_readings_are_left_out_and_rounding_floors_the_noise():
    rng = np.random.default_rng(0)
    z = positions(rng, 300)
    better = g.improve(base_model(), np.repeat(z, 3, axis=0), t=np.arange(900) / 3)
    assert any("Left out 600 rows" in own for own in better.notes)
    assert better.model.sensors["sensor"].cov[0, 0] == pytest.approx(4, rel=0.3)
    rounded = g.improve(base_model(r=1), np.round(positions(rng, 500, q=1e-5, r=0.3)))
    assert any("rounded to 1," in own for own in rounded.notes)
    assert rounded.model.sensors["sensor"].cov[0, 0] >= 1 / 12 * (1 - 1e-9)


def test_a_logger_that_outruns_its_receiver_is_noticed_and_the_stated_accuracy_is_kept(data):
    log = pd.read_csv(next((data / "gps").glob("*.csv")))
    z = np.column_stack(
        pymap3d.geodetic2enu(log.latitude, log.longitude, 0, log.latitude[0], log.longitude[0], 0)[:2]
    )
    model = g.Model(g.ConstantVelocity(2, 1), g.Position(std=3))
    better = g.improve(model, z, t=log.millis.to_numpy() / 1000)
    assert any("Left out 1,200 rows" in own for own in better.notes)
    assert g.estimate(better.model, z[::5], t=log.millis.to_numpy()[::5] / 1000).P[-1, 0, 0] > 4


def test_rounding_is_found_in_readings_that_creep_one_way():
    path = np.cumsum(np.random.default_rng(0).exponential(0.8, (150, 2)), axis=0)
    z, model = path.round() * [0.009, 0.011], g.Model(g.RandomWalk(2, 1e-4), g.Position(std=0.01))
    floors = [screened(problems_of(model, own, None, None, None, None, None)).floors for own in (z, path)]
    assert [[*own.values()] for own in floors] == [[pytest.approx(0.009**2 / 12)], []]


def test_the_accuracy_that_rows_state_is_kept_though_no_wander_shows():
    rng, model, wanders = np.random.default_rng(0), g.Model(g.RandomWalk(2, 1), {"gps": g.Position(std=1)}), 0
    for _ in range(10):
        z = rng.normal(0, 1, (100, 2)).cumsum(axis=0) + rng.normal(0, 0.5, (100, 2))
        stated = g.Measurements({"gps": (np.arange(100.0), z)}, cov={"gps": np.full((100, 2), 9.0)})
        gps = g.improve(model, stated, Q="fixed", robust=False).model.sensors["gps"]
        wanders += gps.wander is not None
        assert 9 * gps.row_scale + (gps.wander.std**2 if gps.wander else 0) == pytest.approx(9, rel=0.05)
    assert wanders <= 4  # one log in six seems to have one, and more come once in 60


def test_too_few_rows_and_scans_with_no_birth_are_refused():
    with pytest.raises(g.GatingError, match="needs 80 new readings"):
        g.improve(*trials.plain(np.random.default_rng(0), 50))
    with pytest.raises(g.GatingError, match="Scans need"):
        g.improve(base_model(), [(0, [[1, 2]]), (1, [[2, 3]])])


def test_a_prior_and_nonlinear_sensors_carry_over_to_other_motions(data):
    records = datasets.lidar_radar(data)
    model, z, start = datasets.lidar_radar_problem(records)
    truth = np.array([own[3][:2] for own in records[1:]])
    errors = [
        np.sqrt(np.mean((g.estimate(own, z).x[:, :2] - truth)[10:] ** 2))
        for own in (model, g.improve(model, z, **start).model)
    ]
    assert errors[1] < errors[0]


def test_a_reference_makes_the_drive_more_honest_on_rows_that_were_not_seen(data):
    model, z, given = datasets.gnss_problem(data)
    better = g.improve(model, z, truth=g.Reference(*datasets.gnss_reference(data)), holdout=0.4, **given)
    assert better.held_out.accuracy.coverage > better._before_on_held_out.accuracy.coverage
