"""Small versions of benchmarks/tuning.py. Each bound is the target, less three standard errors."""

import numpy as np
import pytest

from trials import tuning as trials


def test_false_alarms():
    assert 0.013 < 1 - trials.named_rightly(np.random.default_rng(1), "correct", 300) < 0.088


@pytest.mark.parametrize("fault", list(trials.FAULTS)[1:])
def test_causes(fault):
    assert trials.named_rightly(np.random.default_rng(2), fault, 30) >= 0.87


def test_clean_fits_are_unbiased_and_their_intervals_cover():
    ratios, covered = trials.fits(np.random.default_rng(3), 0, 200)
    assert np.median(ratios, axis=0) == pytest.approx(1, abs=0.02)
    assert covered.mean() == pytest.approx(0.95, abs=0.033)


def test_outliers_do_not_sway_the_fit():
    ratios, _ = trials.fits(np.random.default_rng(4), 0.05, 60)
    assert ((abs(ratios - 1) > [0.18, 0.09]).mean(axis=0) < 0.22).all()
