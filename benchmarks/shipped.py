"""Runs needed to tune the inertial example, beside general optimisers. Run: python -m benchmarks.shipped DATA_FOLDER"""

from benchmarks.timing import header, row  # isort: skip

import contextlib
import sys
import time
from pathlib import Path

import numpy as np
import optuna
from scipy.optimize import minimize

import gating as g
from trials import shipped as trials

MOST, NEAR, REACH = 150, 3, np.log(1000)
"""The runs that a peer gets, the log-likelihood within which it must come, and how far it may look."""


def log_likelihood(log):
    return -(log.nis.sum() + np.linalg.slogdet(2 * np.pi * log.S)[1].sum()) / 2


def by_optuna(sampler):
    def search(cost, size):
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=sampler(seed=0))
        study.enqueue_trial(dict.fromkeys(map(str, range(size)), 0.0))
        study.optimize(
            lambda trial: cost([trial.suggest_float(str(k), -REACH, REACH) for k in range(size)]), MOST
        )

    return search


def by_scipy(method):
    def search(cost, size):
        options = (
            {"initial_simplex": np.eye(size + 1, size, -1)} if method == "Nelder-Mead" else {"eps": 1e-4}
        )
        minimize(cost, np.zeros(size), method=method, bounds=[(-REACH, REACH)] * size, options=options)

    return search


PEERS = {
    "L-BFGS-B": by_scipy("L-BFGS-B"),
    "Nelder-Mead": by_scipy("Nelder-Mead"),
    "Optuna's TPE": by_optuna(optuna.samplers.TPESampler),
    "Optuna's CMA-ES": by_optuna(optuna.samplers.CmaEsSampler),
}


def heights_of(search, run, start):
    """In the logarithms of the parameters."""
    heights = []

    def cost(theta):
        if len(heights) == MOST:
            raise StopIteration
        log = run(dict(zip(start, [*start.values()] * np.exp(theta), strict=True)))
        heights.append(log_likelihood(log))
        return -heights[-1] / len(log)

    with contextlib.suppress(StopIteration):
        search(cost, len(start))
    return heights


def main(data):
    module, loaded, run = trials.drive(data)
    start, heights, seconds = module.DATA_SHEET, [], []

    def watched(values):
        began = time.perf_counter()
        heights.append(log_likelihood(log := run(values)))
        seconds.append(time.perf_counter() - began)
        return log

    began = time.perf_counter()
    plain = g.tune(watched, start, white=True)
    own = time.perf_counter() - began - sum(seconds)
    print(
        f"tune makes {plain.runs} runs in all. Its own time is {own / (own + 0.2 * plain.runs):.1%}, at 0.2 s a run.\n"
    )
    lagged = g.tune(run, start | {"lag": 0.0}, bounds={"lag": (-0.3, 0.3)})
    fits = {"Defaults": g.tune(run, start), "`white=True`": plain, "Defaults, with the time offset": lagged}
    header("Values", "Runs", "Drift", "Inside the 95% ellipse")
    for name, fit in ({"The data sheet": None} | fits).items():
        drift, inside = module.drift(module.run(*loaded, fit.values if fit else start, outages=True))
        row(name, str(fit.runs if fit else ""), f"{drift:.2f} m", f"{inside:.0%}")
    print(f"\nThe offset is {lagged.values['lag']:.3f} s.\n")
    polished = max(heights_of(by_scipy("L-BFGS-B"), run, plain.values))
    found = {"`tune`": heights} | {name: heights_of(search, run, start) for name, search in PEERS.items()}
    top = max(polished, *map(max, found.values()))
    header("Optimiser", f"Runs to come within {NEAR}", "Its best, below the top")
    for name, each in found.items():
        near = np.flatnonzero(np.array(each) >= top - NEAR)
        row(name, str(near[0] + 1) if len(near) else f"Over {len(each)}", f"{top - max(each):.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    for gate in (None, 0.99):
        q, std, runs = trials.coverage(np.random.default_rng(0), 300, gate=gate)
        print(
            f"With gate={gate}, intervals hold q in {q:.1%} and std in {std:.1%} of 300 logs, after {runs:.0f} runs."
        )
