"""A vehicle whose sensors may be misplaced or reversed. Run it as ``python -m trials.placement [RUNS]``."""

import sys
from collections import Counter

import numpy as np

import gating as g
from trials.health import outcome

STD = {"gps": 0.02, "wheels": 0.05, "compass": 0.02, "gyro": 0.01}
Q, Q_TURN, DT = 0.02, 0.005, 0.1


def drive(rng, mount=(0.0, 0.0), flip=None, compass=False, delay=0, circle=False, steps=600):
    """The model, the measurements and the truth. ``delay`` is the compass's, in steps."""
    calm = 1e-6 if circle else 1.0
    fine, h = 10 * (steps + delay), DT / 10
    v = 2 + np.cumsum(rng.normal(0, np.sqrt(calm * Q * h), fine))
    omega = 0.3 * circle + np.cumsum(rng.normal(0, np.sqrt(calm * Q_TURN * h), fine))
    heading = rng.uniform(-3, 3) + np.cumsum(omega) * h - omega * h / 2
    step = v * np.exp(1j * heading) * h
    place, now = np.cumsum(step) - step / 2, slice(10 * delay, None, 10)
    antenna, t = (place + complex(*mount) * np.exp(1j * heading))[now], np.arange(steps) * DT
    seen = heading[: 10 * steps : 10]
    true = {
        "gps": np.column_stack([antenna.real, antenna.imag]),
        "wheels": v[now],
        "compass": np.pi / 2 - seen if compass else seen,
        "gyro": omega[now],
    }
    z = {name: (t, rng.normal(own, STD[name]) * (-1 if name == flip else 1)) for name, own in true.items()}
    kinds = {"gps": g.Position, "wheels": g.Speed, "compass": g.Heading, "gyro": g.TurnRate}
    model = g.Model(
        g.CTRV(calm * Q, calm * Q_TURN), {name: kind(std=STD[name]) for name, kind in kinds.items()}
    )
    return model, g.Measurements(z), g.Reference(t, np.column_stack([place[now].real, place[now].imag]))


FAULTS = {
    "none": {},
    "an antenna 0.5 m ahead": {"mount": (0.5, 0.0)},
    "a negated turn rate": {"flip": "gyro"},
    "a negated heading": {"flip": "compass"},
    "a heading clockwise from north": {"compass": True},
    "a heading 0.3 s late": {"delay": 3},
}


def leading(fault, seeds):
    verdicts = (g.diagnose(*drive(np.random.default_rng(seed), **FAULTS[fault])[:2]) for seed in seeds)
    return Counter((outcome(own), own.findings[0].sensor if own.findings else None) for own in verdicts)


if __name__ == "__main__":
    for name in FAULTS:
        print(f"{name}: {dict(leading(name, range(int(sys.argv[1]) if sys.argv[1:] else 40)))}", flush=True)
