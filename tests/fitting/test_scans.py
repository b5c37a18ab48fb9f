"""`tune` and `diagnose` on scans: offsets, moving sensors, reports one at a time, and broken tracks."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gating as g
from gating.cli import app
from trials import scan_scenes as scenes
from trials.check import causes
from trials.scan_scenes import BIRTH
from trials.simulate import base_model

LIFE = {"max_coast": 10, "confirm_within": 10}


def near(parameter, truth):
    """Within about four standard errors."""
    return abs(parameter.value - truth) < np.ptp(parameter.interval) < np.inf


@pytest.mark.parametrize(("off", "clutter", "life"), [(20, 0, {}), (200, 0, LIFE), (5000, 10, {})])
def test_an_offset_is_fitted_however_large(off, clutter, life):
    model, scans = scenes.two_positions(np.random.default_rng(0), off, clutter)
    fit = g.tune(model, scans, birth=BIRTH, free=["offset[b]"], **life)
    np.testing.assert_allclose(fit.model.sensors["b"].offset, [off, 0], atol=6)  # 4 × 10 √(2 / 100)
    held = g.Tracker(fit.model, birth=BIRTH, **life).run(scans).to_frame(coasting=False)
    assert held["track"].value_counts().max() > 0.9 * len(scans)


def test_two_radars_can_both_be_biased():
    model, scans = scenes.two_radars(np.random.default_rng(1), 0.05)
    found = g.tune(model, scans, birth=BIRTH, free=["offset[a][bearing]", "offset[b][bearing]"]).parameters
    assert near(found["offset[a][bearing]"], 0)
    assert near(found["offset[b][bearing]"], 0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": ["delay[b]"]}, r"not 'delay\[b\]'"),
        ({"free": ["offset"]}, "cannot all be free"),
        ({"max_coast": 5, "birth": None, "prior": BIRTH}, "give birth="),
    ],
)
def test_what_cannot_work_is_refused_by_name(options, message):
    with pytest.raises(g.GatingError, match=message):
        g.tune(*scenes.two_positions(np.random.default_rng(0)), **{"birth": BIRTH} | options)


def test_a_moving_radar_with_a_covariance_for_each_detection():
    model, scans = scenes.from_a_ship(np.random.default_rng(2), true_r=2)
    fit = g.tune(model, scans, birth=BIRTH)
    assert near(fit.parameters["R[sensor]"], 2)
    assert near(fit.parameters["Q"], 1)
    assert near(fit.parameters["clutter[sensor]"], 5 / 14000)
    with pytest.raises(g.GatingError, match="carry their own covariance"):
        g.tune(model, scans, birth=BIRTH, R="diagonal")


@pytest.mark.parametrize("life", [{}, LIFE])
def test_one_target_with_own_covariances_and_places_fits_as_its_log_does(life):
    model, scans = scenes.from_a_ship(np.random.default_rng(3), true_r=2)
    scans = [(t, z[:1], None, more | {"cov": more["cov"][:1]}) for t, z, _, more in scans]
    t, z, _, more = zip(*scans, strict=True)
    log = g.Measurements(
        {"sensor": (t, np.vstack(z))},
        cov={"sensor": np.vstack([own["cov"] for own in more])},
        args={"sensor": [own["args"] for own in more]},
    )
    plain, fit = g.tune(model, log), g.tune(model, scans, birth=BIRTH, **life)
    assert fit.parameters["R[sensor]"].value == pytest.approx(plain.parameters["R[sensor]"].value, rel=0.05)


@pytest.mark.parametrize("scene", [scenes.two_positions, scenes.two_radars])
def test_diagnose_leads_with_misregistration(scene):
    first = g.diagnose(*scene(np.random.default_rng(4)), birth=BIRTH).findings[0]
    assert (first.cause, first.sensor) == ("misregistration", "b")


def test_diagnose_leads_with_broken_tracks_and_does_not_lower_q():
    verdict = g.diagnose(*scenes.turning(np.random.default_rng(5)), birth=BIRTH)
    assert verdict.findings[0].cause == "manoeuvres"
    assert "q_too_large" not in causes(verdict)


def test_diagnose_on_reports_finds_r_and_not_the_gate():
    verdict = g.diagnose(*scenes.reports(np.random.default_rng(6), 4, targets=6), birth=BIRTH, **LIFE)
    assert verdict.findings[0].cause == "r_too_small"
    assert verdict.findings[0].factor == pytest.approx(4, rel=0.25)


def test_max_coast_goes_with_scans():
    with pytest.raises(g.GatingError, match="max_coast"):
        g.tune(base_model(), np.zeros((50, 2)), max_coast=5)


def test_the_command_takes_max_coast_and_its_model_goes_into_track(tmp_path):
    _, scans = scenes.reports(np.random.default_rng(7), targets=4, steps=50)
    data, out = str(tmp_path / "reports.csv"), str(tmp_path / "model.toml")
    pd.DataFrame([(t, *z[0]) for t, z in scans], columns=["t", "x", "y"]).to_csv(data, index=False)
    life = ["--max-coast", "10", "--confirm-within", "10"]
    tuned = CliRunner().invoke(app, ["tune", data, "--birth-speed", "10", *life, "--white", "--out", out])
    assert "gating track" in tuned.output
    tracked = CliRunner().invoke(app, ["track", data, "--model", out, "--json"])
    assert json.loads(tracked.stdout)["tracks"] >= 4  # with none of the flags, which the model file now holds
    assert g.load_model(out).sensors["sensor"].cov[0, 0] == pytest.approx(4, rel=0.3)
    assert "go with --birth-speed" in CliRunner().invoke(app, ["tune", data, *life]).output
