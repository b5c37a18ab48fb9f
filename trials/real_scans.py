"""Real scans with their references, and a first guess at a tracker for each."""

import numpy as np
import pandas as pd

import gating as g

FERRY = ("ferry-2", "ferry-5", "ferry-16")


def scene(folder, name):
    """Its scans, and its truth."""
    rows = pd.read_csv(folder / "scans" / name / "detections.csv")
    rows = rows if "sensor" in rows else rows.assign(sensor="sensor")
    scans = [
        (t, own[["x", "y"]].dropna().to_numpy(), sensor, {"args": own[["at_x", "at_y"]].to_numpy()[0]})
        for (t, sensor), own in rows.groupby(["t", "sensor"])
    ]
    return scans, pd.read_csv(folder / "scans" / name / "reference.csv")


def guess(name):
    if name == "joyride":
        model, speed, gate = g.Model(g.ConstantVelocity(2, 10), g.Position(std=15)), 10, 0.999
    else:
        sensors = {own: g.Position(std=5) for own in ("lidar", "radar")}
        model, speed, gate = g.Model(g.ConstantVelocity(2, 1), sensors), 5, 0.99
    return g.Tracker(model, birth=g.Gaussian(np.zeros(4), [1, 1, speed**2, speed**2]), gate=gate)


def scored(folder, name, tracker):
    """GOSPA and the switches, of the rows within two cut-offs of a target. It shares no code with the search."""
    (scans, truth), c = scene(folder, name), 100 if name == "joyride" else 20
    rows = tracker.run(scans).to_frame()
    pairs = rows.reset_index().merge(truth, on="t", suffixes=("", "_true"))
    near = pairs["index"][np.hypot(pairs.x - pairs.x_true, pairs.y - pairs.y_true) < 2 * c]
    found = g.metrics.evaluate(truth, rows.loc[near.unique()], c).summary
    return found["gospa"], found["switches"]


def tuned(folder, name):
    return g.tune(guess(name), scene(folder, name)[0])


def searched(folder, names):
    scans, truths = zip(*(scene(folder, own) for own in names), strict=True)
    return g.tune(guess(names[0]), list(scans), truth=list(truths))
