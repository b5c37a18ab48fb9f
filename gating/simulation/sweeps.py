"""The settings of a sweep: which keys change the filter, and which the world."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from gating.errors import GatingError
from gating.io.formats.documents import validate, within
from gating.simulation.scenario import Scenario, built
from gating.simulation.schema import ScenarioFile

FILTER = "filter"
"""The key of a setting that names its filter."""
_ALIASES = {"gate": "gate.probability", "q": "motion.q"}
_SENSING = ("detection_probability", "clutter", "latency")
"""A sensor's keys that are the world's, and leave the times of its scans alone."""


@dataclass(frozen=True, eq=False)
class Setting:
    """One point of a sweep."""

    values: Mapping[str, Any]
    world: Scenario
    """To simulate from. Settings with the same world share this object."""
    scenario: Scenario
    """To track with."""


def of_world(key: str) -> bool:
    """Whether sweeping this key changes what is simulated."""
    first, *rest = key.split(".")
    return bool(rest) and (first in ("faults", "targets") or (first == "sensors" and rest[-1] in _SENSING))


def _paths(key: str, spec: ScenarioFile) -> list[tuple[str, ...]]:
    """Where a key lies in the file. ``sensors.KEY`` lies in every sensor."""
    parts = tuple(_ALIASES.get(key, key).split("."))
    noise = parts[0] == "sensors" and parts[-1] in ("std", "cov")
    of_filter = key == "method" or (len(parts) > 1 and (parts[0] in ("gate", "tracker", "motion") or noise))
    if not (of_filter or of_world(key)):
        raise GatingError(
            f"{key!r} cannot be swept. Give gate, q, method, a key of the filter such as tracker.max_misses or "
            "sensors.NAME.std, or one of the world such as sensors.clutter, sensors.detection_probability or "
            "faults.1.factor."
        )
    if parts[0] == "sensors" and len(parts) == 2:
        return [("sensors", name, parts[1]) for name in spec.sensors]
    return [parts]


def _put(sections: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    """Tables of a list, such as the faults, count from 1."""
    section: Any = sections
    for name in path[:-1]:
        if isinstance(section, list):
            section = {str(k): own for k, own in enumerate(section, 1)}.get(name)
        elif section is sections["sensors"] or name == "faults":
            section = section.get(name)
        elif isinstance(section, dict):
            section = section.setdefault(name, {})
    if not isinstance(section, dict):
        raise GatingError(f"{'.'.join(path)} is not a key of the scenario.")
    section[path[-1]] = value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _changed(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    if not values:
        return scenario
    spec = scenario._written
    sections, taken = spec.model_dump(exclude_unset=True), dict[tuple[str, ...], str]()
    for key, value in values.items():
        for path in _paths(key, spec):
            if taken.setdefault(path, key) != key:
                raise GatingError(f"{taken[path]} and {key} both set {'.'.join(path)}. Sweep one of them.")
            _put(sections, path, value)
    with within("With " + ", ".join(f"{key} = {value}" for key, value in values.items())):
        return built(scenario.name, validate(sections, ScenarioFile))


def settings_of(
    scenario: Scenario, sweep: Mapping[str, Iterable[Any]] | None, own_tracker: bool
) -> list[Setting]:
    """Every combination, with the last key changing fastest. Named filters count as a last key.

    A user's tracker takes any key but the world's.
    """
    found = [Setting({}, scenario, scenario)] if sweep is None else _swept(scenario, sweep, own_tracker)
    if own_tracker or not scenario.filters:
        return found
    if len(found[0].values) > 1:
        raise GatingError("A scenario with named filters takes a sweep of one key only.")
    return [
        Setting({**own.values, FILTER: name}, own.world, each)
        for own in found
        for name, each in own.scenario.filters.items()
    ]


def _swept(scenario: Scenario, sweep: Mapping[str, Iterable[Any]], own_tracker: bool) -> list[Setting]:
    axes = {
        key: list(values) if isinstance(key, str) and isinstance(values, Iterable) else []
        for key, values in (sweep.items() if isinstance(sweep, Mapping) else ())
    }
    if len(axes) not in (1, 2) or not all(axes.values()):
        raise GatingError(
            'sweep takes one or two parameters and their values, such as {"gate": [0.9, 0.99]}.'
        )
    worlds: dict[str, Scenario] = {}
    found = []
    for point in product(*axes.values()):
        values = dict(zip(axes, point, strict=True))
        outer = {key: value for key, value in values.items() if of_world(key)}
        if (label := repr(outer)) not in worlds:
            worlds[label] = _changed(scenario, outer)
        same = own_tracker or len(outer) == len(values)
        found.append(Setting(values, worlds[label], worlds[label] if same else _changed(scenario, values)))
    return found
