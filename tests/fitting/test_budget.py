"""A fit that is cut short gives its best result so far."""

import signal

import numpy as np
import pytest

import gating as g
from gating._base.notes import About, about
from trials.simulate import base_model, positions


def was_stopped(notes):
    return About.STOPPED in map(about, notes)


@pytest.mark.parametrize("fit", [g.tune, g.improve])
def test_with_no_time_the_model_is_no_worse_than_the_start(fit):
    z, start = positions(np.random.default_rng(0), 400), base_model(0.005, 1)
    found = fit(start, z, max_time=0)
    assert was_stopped(found.warnings)
    assert g.estimate(found.model, z).log_likelihood >= g.estimate(start, z).log_likelihood - 1e-6
    assert not was_stopped(fit(start, z, max_time=600).warnings)


def test_a_diagnosis_that_ran_out_of_time_does_not_pass_a_wrong_filter():
    verdict = g.diagnose(base_model(0.005, 1), positions(np.random.default_rng(0), 400), max_time=0)
    assert verdict.status != "consistent"
    assert was_stopped(verdict.notes)


def test_ctrl_c_gives_the_best_so_far(request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    z, calls = positions(np.random.default_rng(0), 100), iter(range(10**9))

    def h(x):
        if next(calls) == 20_000:
            signal.raise_signal(signal.SIGINT)
        return x[:2]

    start = g.Model(g.ConstantVelocity(2, 0.005), g.Sensor(h, std=[1, 1]))
    prior = g.Gaussian([*z[0], 0, 0], 100)
    fit = g.tune(start, z, prior=prior)
    assert was_stopped(fit.warnings)
    assert (
        g.estimate(fit.model, z, prior=prior).log_likelihood
        > g.estimate(start, z, prior=prior).log_likelihood
    )
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
