"""Findings are data: their remedies can be followed, and their words decide nothing."""

import json

import numpy as np
import pytest

import gating as g
from gating._base.notes import Note
from gating.diagnostics.finding import Finding
from trials import cause, health, real_logs
from trials.simulate import base_model, positions


@pytest.mark.parametrize(("q", "r"), [(0.05, 4), (0.5, 1), (0.05, 1), (5, 16)])
def test_applying_a_diagnosis_mends_the_filter(q, r):
    z, model = positions(np.random.default_rng(0)), base_model(q, r)
    verdict = g.diagnose(model, z, white=True)
    mended = verdict.apply(model)
    assert mended.motion.q == pytest.approx(0.5, rel=0.3)
    assert mended.sensors["sensor"].cov[0, 0] == pytest.approx(4, rel=0.15)
    stored = json.loads(json.dumps(verdict.to_dict()))["findings"][0]["remedy"]
    assert stored["factors"] == dict(verdict.findings[0].remedy.factors)


def test_a_cautious_filter_is_left_as_it_is():
    model = base_model(5, 40)
    verdict = g.check(g.estimate(model, positions(np.random.default_rng(0))))
    assert [own.remedy for own in verdict.findings] == [None]
    assert repr(verdict.apply(model)) == repr(model)


def test_three_rounds_of_advice_harm_no_short_real_log(data):
    """The benchmark takes the long ones too."""
    logs = [
        log for log in real_logs.every(data) if log.name.startswith("gnss") and len(log.guess.sensors) == 1
    ]
    assert len(logs) > 3
    assert [log.name for log in logs if real_logs.advice_harms(log)] == []


def decisions():
    rng, verdicts = np.random.default_rng(0), [g.check(health.two_positions(0))]
    for q, r in ((0.05, 4), (5, 40), (0, 4)):
        model, z = base_model(q, r), positions(rng, 400)
        verdicts += [g.check(g.estimate(model, z, gate=0.99)), g.diagnose(model, z)]
    verdicts += [g.diagnose(cause.pair_model(), cause.pair(rng, own)[0]) for own in ("delay", "offset")]
    return [
        (
            own.status,
            len(own.notes) > 0,
            [(f.cause, f.sensor, f.factor, repr(f.remedy)) for f in own.findings],
        )
        for own in verdicts
    ]


def test_rewording_changes_no_decision(monkeypatch):
    before, make, note = decisions(), Finding.__init__, Note.__new__

    def reworded(self, *args, **fields):
        make(self, *args, **fields)
        vars(self).update(evidence="Seen.", advice="Do.")

    monkeypatch.setattr(Finding, "__init__", reworded)
    monkeypatch.setattr(Note, "__new__", lambda cls, _, *args, **more: note(cls, "Noted.", *args, **more))
    assert decisions() == before
