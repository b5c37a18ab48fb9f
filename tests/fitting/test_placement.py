"""Where a sensor sits, and which way it runs."""

import numpy as np
import pytest

import gating as g
from trials.placement import drive, leading


def rmse(model, z, truth):
    return g.check(g.estimate(model, z), truth=truth).accuracy.rmse


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("an antenna 0.5 m ahead", ("mount", "gps")),
        ("a negated turn rate", ("sign", "gyro")),
        ("a heading clockwise from north", ("sign", "compass")),
    ],
)
def test_the_right_cause_leads(fault, cause):
    assert leading(fault, range(2)) == {cause: 2}


def test_the_remedy_for_a_lever_arm_puts_the_vehicle_on_its_path():
    model, z, truth = drive(np.random.default_rng(5), mount=(0.5, -0.2), steps=400)
    fit = g.tune(model, z, free=["mount[gps]"])
    assert fit.model.sensors["gps"].mount == pytest.approx([0.5, -0.2], abs=0.03)
    assert rmse(fit.model, z, truth) < 0.04 < 0.45 < rmse(model, z, truth)


def test_a_sign_that_is_found_is_applied():
    model, z, _ = drive(np.random.default_rng(6), flip="gyro", steps=300)
    assert g.diagnose(model, z).apply(model).sensors["gyro"].scale == -1


def test_a_free_sign_is_fitted():
    model, z, _ = drive(np.random.default_rng(6), flip="gyro", steps=300)
    fit = g.tune(model, z, free=["sign[gyro]", "sign[wheels]"])
    assert [fit.parameters[f"sign[{own}]"].value for own in ("gyro", "wheels")] == [-1, 1]
    assert fit.model.sensors["gyro"].scale == -1


def test_on_a_steady_circle_neither_a_lever_arm_nor_a_delay_is_applied():
    model, z, _ = drive(np.random.default_rng(7), mount=(0.5, 0.0), circle=True, steps=400)
    verdict = g.diagnose(model, z)
    mended = verdict.apply(model).sensors
    assert verdict.status == "inconsistent"
    assert mended["gps"].mount is None
    assert not any(own.delay for own in mended.values())


def test_a_mount_needs_a_heading():
    with pytest.raises(g.GatingError, match="heading"):
        g.Model(g.ConstantVelocity(2, 1), g.Position(std=1, mount=(1, 0)))


@pytest.mark.parametrize("outage", [0.1, 60.0])
@pytest.mark.parametrize("std", [np.pi, 1.5])
@pytest.mark.parametrize("motion", [g.Unicycle(0.1, 0.01), g.CTRV(0.1, 0.01)])
def test_a_prediction_never_makes_an_unknown_heading_known(motion, std, outage):
    runs = {}
    for method in ("extended", "unscented"):
        model = g.Model(motion, g.Heading(std=0.05), method=method)
        k, n = model.state_names.index("heading"), len(model.state_names)
        prior = g.Gaussian(np.zeros(n), np.where(np.arange(n) == k, std**2, 0.01))
        u = np.zeros((200, 2)) if isinstance(motion, g.Unicycle) else None
        t = outage + 0.1 * np.arange(200)
        runs[method] = g.estimate(model, np.full(200, 3.0), t=t, t0=0.0, u=u, prior=prior, gate=0.99)
    assert runs["unscented"].innovations.accepted.all()
    np.testing.assert_allclose(*(own.innovations.S for own in runs.values()), rtol=1e-6)
