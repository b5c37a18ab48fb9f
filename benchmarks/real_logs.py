"""Follow `tune` and `improve` on real logs, with no reference: python -m benchmarks.real_logs [--quick]

It needs the public data in GATING_DATA. With --quick it leaves `improve` out.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

import gating as g
from trials.real_logs import PLAIN_GATE, advice_harms, every, is_harmed, score, white_log


def timed(log, **options):
    """The tuned model, and the least of two times for the whole fit with its verdicts."""
    times = []
    for _ in range(2):
        start = time.process_time()
        fit = g.tune(log.guess, log.z, **log.given, **options)
        assert fit.after.status
        times.append(time.process_time() - start)
    return fit.model, min(times)


def cell(own):
    return f"{own.rmse:.3g} m, {own.inside:.0%}"


def summary(name, pairs):
    rmse, speed = np.transpose([(new.rmse / old.rmse, new.speed / old.speed) for old, new in pairs])
    inside, nees = np.median([(after.inside, after.nees) for _, after in pairs], axis=0)
    return (
        f"| {name} | {inside:.0%} | {sum(is_harmed(*pair) for pair in pairs)} | {np.median(rmse):.2f}, "
        f"{rmse.max():.2f} | {np.nanmedian(speed):.1f}, {np.nanmax(speed):.0f} | {nees:.2g} |"
    )


def white_logs_found(runs=200):
    rng, guess = np.random.default_rng(0), g.Model(g.ConstantVelocity(2, 0.5), g.Position(std=9))
    stds = [g.tune(guess, white_log(rng)[0]).model.sensors["sensor"].cov[0, 0] ** 0.5 for _ in range(runs)]
    return np.mean(abs(np.log(stds) - np.log(3)) < 0.1)


def main():
    results, times = {}, []
    print("| Log | The guess | `white=True` | `tune` | Its margin | `improve` |\n" + "|---" * 6 + "|")
    for log in every(Path(os.environ["GATING_DATA"])):
        (plain, quick), (tuned, slow) = timed(log, white=True), timed(log)
        models = {"The guess": log.guess, "`tune(white=True)`": plain, "`tune`": tuned}
        if "--quick" not in sys.argv:
            models["`improve`"] = g.improve(log.guess, log.z, **log.given).model
        scores = {name: score(log, model) for name, model in models.items()}
        cells = [cell(own) for own in scores.values()]
        print(f"| `{log.name}` | {' | '.join([*cells[:3], f'{tuned.margin:.3g}', *cells[3:]])} |", flush=True)
        times.append((slow, quick))
        for name in list(models)[2:]:
            scores[f"{name}, behind a plain gate"] = score(log, models[name], gate=PLAIN_GATE)
        for name, own in scores.items():
            results.setdefault(name, []).append((scores["The guess"], own))
        both = score(log, log.guess, gate=PLAIN_GATE), scores["`tune`, behind a plain gate"]
        results.setdefault("The same `tune`, against the guess behind that gate", []).append(both)
    print(
        "\n| Filter | Median share inside | Logs harmed | RMSE ratio | Speed ratio | NEES ratio |\n"
        + "|---" * 6
        + "|"
    )
    print(*(summary(name, pairs) for name, pairs in results.items()), sep="\n")
    slow, quick = np.transpose(times)
    print(
        f"\nTime over white=True: {slow.sum() / quick.sum():.2f} in all, {np.median(slow / quick):.2f} in the median,"
    )
    print(f"{(slow / quick).max():.2f} at worst. R is found in {white_logs_found():.0%} of white logs.")


if __name__ == "__main__":
    main()
    if "--quick" not in sys.argv:
        harmed = [log.name for log in every(Path(os.environ["GATING_DATA"])) if advice_harms(log)]
        print(f"Three rounds of diagnose(...).apply(...) harm {len(harmed)} logs: {harmed}")
