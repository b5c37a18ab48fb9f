"""The files that the manual's commands expect a reader to have. Each is made when a command names it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

import gating as g
from trials.flights import px4_flight

CPP = Path(__file__).parents[1] / "examples/cpp"
T = np.arange(400.0)


def _path():
    return np.random.default_rng(0).normal(0, 0.5, (len(T), 2)).cumsum(axis=0).cumsum(axis=0)


def _readings():
    return np.random.default_rng(1).normal(_path(), 3)


def _log():
    model = g.Model(g.ConstantVelocity(2, q=0.25), g.Position(std=3))
    return g.estimate(model, _readings(), gate=0.99).innovations.to_frame().dropna()


def _poses(name, std, *more):
    errors = np.random.default_rng(2).normal(0, std, (2, len(T), 3))
    x, attitude = np.c_[_path(), T / 10] + errors[0], Rotation.from_rotvec(errors[1]).as_quat()
    np.savetxt(name, np.c_[T, x, attitude, np.tile(more, (len(T), 1))])


MAKERS = {
    "log.csv": lambda name: pd.DataFrame(np.c_[T, _readings()], columns=[*"txy"]).to_csv(name, index=False),
    **dict.fromkeys(["innovations.csv", "old.csv", "new.csv"], lambda name: _log().to_csv(name, index=False)),
    "assigned.csv": lambda name: _log().assign(track=1).to_csv(name, index=False),
    "nis.txt": lambda name: np.savetxt(name, np.random.default_rng(0).chisquare(3, 1000)),
    "estimate.txt": lambda name: _poses(name, 0.01, *1e-4 * np.tile([1, 0, 0, 1, 0, 1], 2)),
    "truth.txt": lambda name: _poses(name, 0),
    "flight.ulg": lambda name: Path(name).write_bytes(px4_flight(np.random.default_rng(0))),
    "config.yaml.in": lambda name: shutil.copy(CPP / name, name),
    "./filter": lambda name: subprocess.run(["c++", "-o", name, CPP / "filter.cpp"], check=True),
}


def provide(words):
    for name in " ".join(words).split():
        if name in MAKERS and not Path(name).exists():
            MAKERS[name](name)
