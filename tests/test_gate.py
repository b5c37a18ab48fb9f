import numpy as np
import pytest
from scipy.stats import chi2

import gating as g
from trials.oracles import assert_close


@pytest.mark.parametrize(("dof", "limit"), [(1, 6.634897), (2, 9.210340), (3, 11.344867)])
def test_the_threshold_follows_the_degrees_of_freedom(dof, limit):
    assert g.Gate(0.99).threshold(dof) == pytest.approx(limit, abs=1e-6)
    assert g.Gate.from_nis(9.21).threshold(dof) == 9.21
    assert g.Gate.per_axis(3).threshold(dof) == 9


@pytest.mark.parametrize("dof", [1, 2, 3])
def test_inflation_is_the_excess_nis_of_a_rejected_measurement(dof):
    gate = g.Gate(0.95)
    assert_close(gate._inflation(dof), chi2(dof).expect(lb=gate.threshold(dof), conditional=True) / dof - 1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: g.Gate(9.21), r"Gate\.from_nis\(9\.21\)"),
        (lambda: g.Gate(0), "between 0 and 1"),
        (lambda: g.Gate(np.nan), "finite number"),
        (lambda: g.Gate(True), "finite number"),
        (lambda: g.Gate(0.99, "drop"), "'inflate', 'coast', got 'drop'"),
        (lambda: g.Gate(0.99, recover_after=1), "recover_after .* 2 or more"),
        (lambda: g.Gate.from_nis(-1), "threshold must be greater than 0"),
        (lambda: g.Gate.per_axis(0), "sigmas must be greater than 0"),
        (lambda: g.Gate(0.99).threshold(0), "dof"),
    ],
)
def test_bad_arguments_are_explained(build, message):
    with pytest.raises(g.GatingError, match=message):
        build()


@pytest.mark.parametrize(
    "gate", [g.Gate(0.99), g.Gate.from_nis(9.21, "coast", recover_after=3), g.Gate.per_axis(5)]
)
def test_a_gate_prints_as_the_call_that_builds_it(gate):
    assert eval(repr(gate), {"Gate": g.Gate}) == gate
