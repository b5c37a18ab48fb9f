"""Trackers tuned on real scans, against their references: GATING_DATA=… python -m benchmarks.real_scans"""

from benchmarks.timing import header, row  # isort: skip

import os
import time
from pathlib import Path

import numpy as np

import gating as g
from trials.real_scans import FERRY, guess, scene, scored, searched, tuned


def main():
    folder = Path(os.environ["GATING_DATA"])
    ways = {
        ("ferry", "the guess"): guess,
        ("ferry", "`tune`, no truth"): lambda name: tuned(folder, name).tracker,
        ("ferry", "`tune` to the other two"): lambda name: (
            searched(folder, [k for k in FERRY if k != name]).tracker
        ),
        ("joyride", "the guess"): guess,
        ("joyride", "`tune`, no truth"): lambda name: tuned(folder, name).tracker,
        ("joyride", "`improve`, no truth"): lambda name: (
            g.improve(guess(name), scene(folder, name)[0]).tracker
        ),
    }
    header("Scenes", "Tracker", "GOSPA", "Switches")
    for (scenes, way), make in ways.items():
        names = FERRY if scenes == "ferry" else [scenes]
        gospa, switches = np.mean([scored(folder, name, make(name)) for name in names], axis=0)
        row(scenes, way, f"{gospa:.2f}", f"{switches:.1f}")
    start = time.perf_counter()
    searched(folder, FERRY)
    print(f"\nA search on the three scenes took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
