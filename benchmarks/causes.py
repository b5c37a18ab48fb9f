"""How well `diagnose` names the causes that rival Q and R: python -m benchmarks.causes [RUNS] [SEED]"""

from benchmarks.timing import header, row, settings, spread  # isort: skip

from trials import cause as trials

RUNS, SEED = settings(runs=500)


def main():
    header("Correct model", "False alarms")
    for sensors, share in enumerate(spread(trials.false_alarms, [(1, RUNS), (2, RUNS)], SEED), 1):
        row(f"Sensors: {sensors}", f"{share:.1%}")
    print()
    header("Fault", "RMSE grows by", "Right first cause", "Interval covers", "No other finding")
    cells = [(name, RUNS) for name in trials.FAULTS]
    growths, shares = spread(trials.error_growth, cells, SEED + 1), spread(trials.found, cells, SEED + 2)
    for name, growth, own in zip(trials.FAULTS, growths, shares, strict=True):
        row(name, f"×{growth:.1f}", *(f"{share:.1%}" for share in own))
    print(f"\nParked and moving: no one Q fits in {spread(trials.uneven, [(RUNS,)], SEED + 3)[0]:.1%}.")


if __name__ == "__main__":
    main()
