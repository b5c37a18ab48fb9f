"""False alarms and power of a flight's health: python -m benchmarks.flights [RUNS] [SEED]"""

from benchmarks.timing import header, row, settings, spread  # isort: skip

from trials.flight import advised, faults, flights

RUNS, SEED = settings(runs=100)
TRIALS = {
    "Honest": {},
    "The barometer has a quarter of the stated noise": {"baro": 0.5},
    "Slow errors of twice the stated noise": {"slow": 2.0},
    "The barometer has 1.5 times the stated noise": {"baro": 3.0},
    "It has twice the stated noise": {"baro": 4.0},
    "It has four times the stated noise": {"baro": 8.0},
    "The fixes are 20 m off for 2 s": {"jump": (60, 62)},
}


def cell(rng, autopilot, conditions):
    if autopilot != "PX4" and "slow" in conditions:
        return "Not measured"
    found, true = flights(rng, RUNS, autopilot, **conditions), conditions.get("baro", 0)
    return f"{faults(found)}" + f" ({advised(found, true)})" * (true > 2)


if __name__ == "__main__":
    header("Flight", f"PX4: faults in {RUNS} (value within 25%)", "ArduPilot")
    cells = spread(cell, [(name, own) for own in TRIALS.values() for name in ("PX4", "ArduPilot")], SEED)
    for k, name in enumerate(TRIALS):
        row(name, *cells[2 * k : 2 * k + 2])
