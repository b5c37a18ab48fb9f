"""Which changes a baseline catches. Run: python -m benchmarks.regressions DATA_FOLDER"""

from benchmarks.timing import header, row  # isort: skip

import sys
import tempfile
from pathlib import Path

import numpy as np

import gating as g
from trials import regressions as trials

HARM = 1.2


def inertial(folder, baseline):
    data = trials.inertial().load(folder / "imu")

    def outcome(edit):
        module = trials.inertial(edit)
        return module.run(*data, trials.TUNED), module.drift(module.run(*data, trials.TUNED, outages=True))[0]

    first, drift = outcome(None)
    g.testing.assert_no_worse(trials.log_of(first), baseline, update=True)
    header("Change", f"Drift, over {drift:.2f} m", "Baseline")
    caught = []
    for name, edit in (trials.EDITS | trials.HARMLESS).items():
        result, new = outcome(edit)
        passed = trials.passes(trials.log_of(result), baseline)
        caught += [not passed] * bool(new > HARM * drift)
        row(name, f"{new / drift:.3g}", "passes" if passed else "fails")
    print(f"\nOf {len(caught)} harmful changes, {sum(caught)} fail.")
    late = outcome(trials.EDITS["IMU 50 ms later"])[0]
    print("With 50 ms of lag, in 20 logs:", g.compare(trials.cut_up(first), trials.cut_up(late)).status)


def tracker(baseline, scenes=5):
    rng, counts = np.random.default_rng(0), np.zeros((2, 2, 2), int)
    for _ in range(scenes):
        scans, truth = trials.scene(rng)
        runs = {
            name: trials.tracked(scans, **own)
            for name, own in ({"": {}} | trials.TRACKER_EDITS | trials.TRACKER_HARMLESS).items()
        }
        gospa = {
            name: g.metrics.evaluate(truth, [(own.track, own.x) for own in run._records], 50).summary["gospa"]
            for name, run in runs.items()
        }
        for k, given in enumerate((truth, None)):
            g.testing.assert_no_worse(runs[""], baseline, update=True, truth=given)
            for name, run in runs.items():
                if (harmless := name in trials.TRACKER_HARMLESS) or gospa[name] > HARM * gospa[""]:
                    counts[k, int(harmless)] += (not trials.passes(run, baseline, truth=given), 1)
    header("Tracker's baseline", "Harmful changes that fail", "Harmless ones that fail")
    for name, own in zip(("With truth", "Without"), counts, strict=True):
        row(name, *(f"{failed} of {total}" for failed, total in own))
    fresh = [g.compare(*(trials.tracked(trials.scene(rng)[0]) for _ in "ab")).status for _ in range(100)]
    print(f"\nOne tracker on fresh scenes is the same in {fresh.count('same')} of {len(fresh)}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        inertial(Path(sys.argv[1]), Path(folder, "inertial.json"))
        tracker(Path(folder, "tracker.json"))
    for logs, runs in ((1, 500), (10, 100)):
        share = trials.same_on_fresh_data(np.random.default_rng(0), runs, logs)
        print(f"One filter on {logs} fresh logs is the same in {share:.1%} of {runs} comparisons.")
