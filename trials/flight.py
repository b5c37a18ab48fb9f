"""How often simulated flights are called faulty, and how near the advised noise comes."""

import tempfile
from pathlib import Path

import gating as g
from trials.flights import ardupilot_messages, dataflash, px4_flight


def health(raw, suffix=".ulg"):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"flight{suffix}")).write_bytes(raw)
        return g.check(g.read_innovations(path)).flight


def flights(rng, runs, autopilot="PX4", **conditions):
    if autopilot == "PX4":
        return [health(px4_flight(rng, **conditions)) for _ in range(runs)]
    return [health(dataflash(ardupilot_messages(rng, **conditions)[0]), ".bin") for _ in range(runs)]


def faults(found):
    return sum(own.health == "fault" for own in found)


def advised(found, true):
    """How many flights get one change, to within 25% of the true noise."""
    return sum(
        len(own.changes) == 1 and abs((own.changes[0].suggested or 0) / true - 1) < 0.25 for own in found
    )
