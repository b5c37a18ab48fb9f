"""The finding against the truth stands beside the findings on NIS."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import gating as g


def judged(offset, std, q=1, runs=1):
    rng = np.random.default_rng(0)
    x = np.cumsum(rng.normal(size=(runs, 1000, 1)), axis=1)
    model = g.Model(g.RandomWalk(1, q), g.Position(std=std))
    return g.check([g.estimate(model, z) for z in x + offset + rng.normal(size=x.shape)], truth=list(x))


@pytest.mark.parametrize(("std", "q"), [(1.5, 1), (2, 4), (0.3, 9), (1.4, 0.4)])
def test_overconfidence_against_the_truth_leads_and_overrules_less_noise(std, q):
    verdict = judged(10, std, q)
    first, *rest = verdict.findings
    assert (first.cause, first.sensor) == ("overconfident", None)
    assert first.size == verdict.nees.mean
    assert rest
    assert all(found.factor is None and "Lower neither" in found.advice for found in rest)


def test_its_size_is_the_squared_offset_over_the_steady_variance():
    P = (np.sqrt(1 + 4 * 1.5**2) - 1) / 2
    assert judged(10, 1.5).findings[0].size == pytest.approx(100 / P, rel=0.03)


def test_advice_to_raise_the_noise_stands():
    first, second = judged(0, 0.2).findings
    assert (first.sensor, second.cause) == (None, "r_too_small")
    assert "NIS does not show" not in first.advice
    assert second.factor > 1


def test_underconfidence_against_the_truth_is_listed_too():
    findings = judged(0, 3, 9, runs=10).findings
    assert {(found.cause, found.sensor) for found in findings} == {
        ("underconfident", None),
        ("underconfident", "sensor"),
    }


def test_its_picture_is_of_nees(tmp_path):
    verdict = judged(10, 1.5)
    assert verdict.plot(ax=Figure().subplots()).get_ylabel() == "NEES"
    g.report(verdict, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Against the truth") < page.index("Lower neither")
