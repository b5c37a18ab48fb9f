"""How often `improve` adds the right part, and what its models gain. Give a number of runs, or take 100."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import gating as g
from gating.fitting.improving.choice import improved
from gating.fitting.runs import problems_of
from trials import improve as trials


def simulated(runs):
    rng = np.random.default_rng(0)
    print(
        f"Plain model: nothing added in {np.mean([not own for own in trials.added(rng, trials.plain, runs)]):.0%}."
    )
    for part, make in trials.LACKING.items():
        found = trials.added(rng, make, runs)
        has, alone = (
            [any(part in one for one in own) and len(own) <= most for own in found] for most in (9, 1)
        )
        print(f"Lacking {part}: added in {np.mean(has):.0%}, and nothing else in {np.mean(alone):.0%}.")
    few = max(runs // 5, 1)
    ratios = np.array([trials.overconfidence(rng) for _ in range(few)])
    print(f"Slow error: the true variance is {ratios.min():.2f} to {ratios.max():.2f} times the claimed one.")
    moving, rest = np.transpose([trials.parked_errors(rng) for _ in range(few)])
    print(
        f"Stop and go: RMSE ×{moving.mean():.3f} (at most {moving.max():.3f}) under way, ×{rest.mean():.2f} at rest."
    )
    better, tuned = np.mean([trials.aircraft_errors(rng) for _ in range(few)], axis=0)
    print(
        f"Aircraft: RMSE {better:.1f} m, and {tuned:.1f} m for tuned constant velocity: {1 - better / tuned:.1%} less."
    )


def ships(data):
    """With no starting guess, as on the command line."""
    t, z = map(list, trials.first_parts(data))
    guess, start = g.Model(g.ConstantVelocity(2, 1), g.Position(std=1)), time.perf_counter()
    better = improved(problems_of(guess, z, t, None, None, None, None), None, 0.2, 0.05, False, white=True)
    seconds = time.perf_counter() - start
    score, inside = trials.on_the_rest(better.model, data)
    print(f"{better.summary}\nShips: {score:.2f} a row, {np.round(inside, 3)} inside, in {seconds:.0f} s.")


if __name__ == "__main__":
    simulated(int(sys.argv[1]) if sys.argv[1:] else 100)
    ships(Path(os.environ["GATING_DATA"]))
