"""Trackers that must not pass, though no fault is proven, and the hints for common slips."""

import inspect
import json
import re

import numpy as np
import pytest

import gating as g
from trials import health as trials


def scans_of(tracking):
    return [(own.t, own.scan.z, list(tracking._model.sensors)[own.sensor]) for own in tracking._records]


def apart(tracking):
    return "never share a track" in " ".join(str(g.check(tracking)).split())


def test_a_wrong_convention_is_never_passed_and_aligned_radars_are_not_doubted():
    assert not any(g.check(trials.wrong_convention(seed)).status == "consistent" for seed in range(6))
    assert sum(apart(trials.wrong_convention(seed)) for seed in range(6)) >= 5
    assert not any(apart(trials.two_radars(seed, 0)) for seed in range(6))


def test_nor_does_diagnose_pass_it():
    tracking = trials.wrong_convention(0)
    verdict = g.diagnose(tracking._model, scans_of(tracking), birth=g.Gaussian(np.zeros(4), 1e4))
    assert verdict.status != "consistent"
    assert "never share a track" in " ".join(str(verdict).split())


def test_fields_of_view_explain_sensors_that_share_no_track():
    model = g.Model(g.ConstantVelocity(2, 0.01), {name: g.Position(std=1) for name in "ab"})
    rng = np.random.default_rng(0)
    scans = [(t, rng.normal([[t, 500] if t % 2 else [-t, -500]]), "ab"[t % 2]) for t in range(100)]
    views = {"a": [[-200, 200], [-900, 0]], "b": [[-200, 200], [0, 900]]}
    assert apart(g.Tracker(model, birth=trials.BIRTH).run(scans))
    assert not apart(g.Tracker(model, birth=trials.BIRTH, field_of_view=views).run(scans))


@pytest.mark.parametrize("association", ["gnn", "jpda"])
def test_a_count_given_as_the_density(association):
    def verdict(seed, density):
        given = {"detection_probability": 0.95, "clutter_density": density, "association": association}
        return g.check(trials.straight(seed, clutter=5, **given))

    for seed in range(3):
        wrong = verdict(seed, 5)
        assert (wrong.status, wrong.findings) == ("inconclusive", ())
        assert "looks too high" in wrong.to_dict()["summary"]
        assert "too high" not in json.dumps(verdict(seed, 5 / 2000**2).to_dict())


def test_with_no_track_the_advice_is_on_birth_and_clutter():
    model = g.Model(g.ConstantVelocity(2, 0.01), g.Position(std=1))
    tracking = g.Tracker(model, birth=g.Gaussian(np.zeros(4), 1)).run(
        [(t, [[99 * t, 0]]) for t in range(200)]
    )
    assert re.match(
        "no track was confirmed.*birth.*clutter density",
        " ".join(str(g.check(tracking)).split()).partition(": ")[2],
    )


def test_the_advised_dwell_is_the_time_between_turns():
    advice = g.check(trials.turning(0)).findings[0].advice
    share, dwell = map(json.loads, re.search(r"share=(\[.*?\]), dwell=([\d.]+)", advice).groups())
    modes = g.Switching([g.ConstantVelocity(2, q) for q in (1, 100)], share=share, dwell=dwell)
    assert modes._stays() == pytest.approx([30, 2], rel=0.2)


def test_diagnose_gives_one_q_for_manoeuvres():
    tracking = trials.turning(0, turn=0.3, max_misses=5)
    verdict = g.diagnose(tracking._model, scans_of(tracking)[:300], birth=trials.BIRTH)
    assert [own.cause for own in verdict.findings[:2]] == ["manoeuvres", "q_too_small"]
    assert "Multiply" not in str(verdict)


def test_the_share_rejected_is_reconciled_with_the_table():
    rng = np.random.default_rng(0)
    residuals, beyond = rng.normal(size=(2000, 2)), rng.random(2000) < 0.08
    residuals[beyond] *= 3.5 / np.linalg.norm(
        residuals[beyond], axis=1, keepdims=True
    )  # just outside the gate
    verdict = g.check(g.Innovations.from_arrays(residuals, np.eye(2), gate=0.99))
    assert verdict.findings[0].cause == "outliers"
    assert verdict.findings[0].size == pytest.approx(verdict.sensors["sensor"].rejected / 2000, abs=0.02)


def test_slips_get_a_hint():
    model = g.Model(g.ConstantVelocity(2, 1), g.Position(std=1))
    with pytest.raises(g.GatingError, match="radians"):
        g.Spherical(std=[1, 1, 1], degrees=True)
    assert "compass" in inspect.signature(g.Spherical).parameters
    with pytest.raises(g.GatingError, match="takes dt"):
        g.Filter(model, None).predict(t=1.0)
    with pytest.raises(g.GatingError, match="takes t,"):
        g.Tracker(model, birth=trials.BIRTH).predict(dt=1.0)


def test_stone_soups_tracks_are_pointed_to_the_adapter():
    track = pytest.importorskip("stonesoup.types.track").Track(
        [pytest.importorskip("stonesoup.types.state").GaussianState([0.0], [[1.0]])]
    )
    for given in (track, [track], {track}):
        with pytest.raises(g.GatingError, match="to_innovations"):
            g.check(given)


@pytest.mark.parametrize("cause", ["misregistration", "manoeuvres", "narrow_gate"])
def test_a_scenario_can_expect_a_fault_of_the_tracks(cause):
    from gating.simulation.schema import Expected

    assert Expected(status="inconsistent", cause=cause).cause == cause
