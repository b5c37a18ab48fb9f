"""Monte Carlo trials of `tune` and `diagnose`. The tests run them small, and benchmarks/ in full."""

import numpy as np

import gating as g
from trials.check import causes
from trials.simulate import STD, Q, base_model, positions, spoil

R = STD**2
FAULTS = {
    "correct": (1, 1, set()),
    "Q ×0.1": (0.1, 1, {"q_too_small"}),
    "Q ×10": (10, 1, {"q_too_large"}),
    "R ×¼": (1, 0.25, {"r_too_small"}),
    "R ×4": (1, 4, {"r_too_large"}),
    "Q ×0.1 and R ×¼": (0.1, 0.25, {"q_too_small", "r_too_small"}),
    "Q ×10 and R ×4": (10, 4, {"q_too_large", "r_too_large"}),
    "Q ×0.1 and R ×4.68": (0.1, 4.68, {"q_too_small", "r_too_large"}),
    "Q ×10 and R ×0.603": (10, 0.603, {"q_too_large", "r_too_small"}),
}


def named_rightly(rng, fault, runs):
    """The share of runs whose findings are exactly the true causes."""
    q, r, expected = FAULTS[fault]
    verdicts = (g.diagnose(base_model(Q * q, R * r), positions(rng)) for _ in range(runs))
    return np.mean([set(causes(verdict)) == expected for verdict in verdicts])


def fits(rng, outliers, runs):
    """From starts wrong by ×100: fitted over true q and r, and whether each interval holds the truth."""
    ratios, covered = [], []
    for _ in range(runs):
        wrong = rng.choice([0.01, 100], 2)
        fit = g.tune(base_model(*(wrong * [Q, R])), spoil(rng, positions(rng), outliers), white=True)
        found = [fit.parameters[name] for name in ("Q", "R[sensor]")]
        ratios.append([p.value * w for p, w in zip(found, wrong, strict=True)])
        covered.append([p.interval[0] < 1 / w < p.interval[1] for p, w in zip(found, wrong, strict=True)])
    return np.array(ratios), np.array(covered)
