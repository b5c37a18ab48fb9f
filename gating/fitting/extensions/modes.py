"""Another motion, or more modes, each with a few starts scaled to the model in hand."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gating.errors import GatingError
from gating.fitting.extensions.extension import Extension, Scope
from gating.fitting.search import Move
from gating.models.model import Model
from gating.models.motions.constant_acceleration import ConstantAcceleration
from gating.models.motions.constant_velocity import ConstantVelocity
from gating.models.motions.coordinated_turn import CoordinatedTurn
from gating.models.motions.kinematic import Kinematic
from gating.models.motions.random_walk import RandomWalk
from gating.models.motions.switching import Switching
from gating.models.sensors.speed import Speed
from gating.models.sensors.velocity import Velocity

MOST_MODES = 3
KINDS: dict[type, tuple[str, str, str]] = {
    RandomWalk: ("random walk", "a mode at rest", "rest"),
    ConstantVelocity: ("constant velocity", "a straight mode", "straight"),
    ConstantAcceleration: ("constant acceleration", "an accelerating mode", "accelerating"),
    CoordinatedTurn: ("coordinated turn", "a turning mode", "turning"),
}
"""What each is called as the whole motion, as a mode to add, and as a label."""
TURNING, SPLITS = KINDS[CoordinatedTurn][1], ("a second mode", "a third mode")
MODES = {*SPLITS, *(names[1] for names in KINDS.values())}
"""The names of the moves that add a mode."""
_DWELLS = (10, 100)  # in steps


def modes_of(motion: Any) -> tuple[Any, ...]:
    return motion.motions if isinstance(motion, Switching) else (motion,)


def level(motion: Any) -> float:
    """The size of a motion's Q, to compare with another of its kind."""
    return float(motion._parameters()[0].start.diagonal().max())


def times(motion: Any, factor: float) -> Any:
    Q = motion._parameters()[0]
    return motion._with(**Q.write(Q.start * factor, "scale"))


def _other_kinds(motion: Any, step: float) -> Iterator[tuple[type, list[Any]]]:
    """Each other kinematic motion, with noise that moves a position in one step about as much, or far less."""
    if not isinstance(motion, Kinematic | CoordinatedTurn):
        return
    order, ndim = getattr(motion, "_order", 2), motion._axes or 0
    q = float(np.max(motion.q)) * step ** (2 * (order - 2) + (getattr(motion, "noise", "") == "discrete"))
    yield RandomWalk, [RandomWalk(ndim, q * step**2 * own) for own in (1e-5, 1e-2, 10)]
    yield ConstantVelocity, [ConstantVelocity(ndim, q * own) for own in (1e-4, 1e-2, 1)]
    yield ConstantAcceleration, [ConstantAcceleration(ndim, q / step**2 * own) for own in (1e-4, 1e-2, 1)]
    if ndim == 2:
        turns = itertools.product((1e-2, 1), (1e-6, 1e-4, 1e-2))
        yield CoordinatedTurn, [CoordinatedTurn(q * own, turn / step**3) for own, turn in turns]


def _built(model: Model, motions: Callable[[], Sequence[Any]]) -> tuple[Model, ...]:
    """None at all if the modes do not go together, or the sensors need states that they lack."""
    with suppress(GatingError):
        return tuple(Model(own, model.sensors, method=model.method, margin=model.margin) for own in motions())
    return ()


def _with_mode(motion: Any, index: int, pairs: Sequence[tuple[Any, Any]], step: float) -> list[Switching]:
    """With one mode replaced by each pair in turn, which divide its share."""
    modes, switches = modes_of(motion), isinstance(motion, Switching)
    share, scale = (motion.share, motion.sensor_scale) if switches else (np.ones(1), np.ones(1))
    counts = 1 + (np.arange(len(modes)) == index)
    timed = switches and motion.dwell is not None
    dwells = [np.mean(motion.dwell)] if timed else [own * step for own in _DWELLS]
    return [
        Switching(
            [*modes[:index], *pair, *modes[index + 1 :]],
            dwell=dwell,
            share=np.repeat(share / counts, counts),
            sensor_scale=np.repeat(scale, counts),
        )
        for pair, dwell in itertools.product(pairs, dwells)
    ]


def _reads_motion(model: Model) -> bool:
    """Whether a sensor reads the speed. A calm mode then does for rest.

    A mode at rest stops at the start of a step. After a gap, a reading of 0 would cancel all the way that was made.
    """
    return any(isinstance(own, Velocity | Speed) for own in model.sensors.values())


def _motion_moves(model: Model, step: float) -> Iterator[tuple[str, tuple[Model, ...]]]:
    motion, modes = model.motion, modes_of(model.motion)
    if len(modes) >= MOST_MODES:
        return

    def split() -> list[Switching]:
        spreads = ((0.1, 3), (1e-3, 3), (1e-2, 0.3))
        pairs = [[(times(own, low), times(own, high)) for low, high in spreads] for own in modes]
        return [one for index, own in enumerate(pairs) for one in _with_mode(motion, index, own, step)]

    yield SPLITS[len(modes) - 1], _built(model, split)
    for kind, others in _other_kinds(last := modes[-1], step):
        if any(type(own) is kind for own in modes):
            continue
        if len(modes) == 1:
            yield KINDS[kind][0], _built(model, others.copy)
        calmer = others[0]._size < last._size
        if calmer and kind is RandomWalk:
            if _reads_motion(model):
                continue
            # The calmest mode comes first, and the others' R is a multiple of its.
            index, pairs = 0, [(own, modes[0]) for own in others[:2]]
        else:
            index = len(modes) - 1
            pairs = [(own, last) if calmer else (times(last, 0.03), own) for own in others]
        yield KINDS[kind][1], _built(model, lambda: _with_mode(motion, index, pairs, step))  # noqa: B023


class Modes(Extension, name="modes"):
    order = 0

    def richer(self, model: Model, free: tuple[str, ...], scope: Scope) -> Iterator[Move]:
        """The caller's own prior must still start the result."""
        step, states = min(own.step for own in scope.paces.values()), model.motion._state_names()
        for name, starts in () if scope.holds_motion else _motion_moves(model, step):
            if starts and not (scope.has_prior and starts[0].motion._state_names() != states):
                yield Move(name, starts, free)

    def poorer(self, model: Model, move: Move, given: Model, scope: Scope) -> Iterator[Move]:
        """Straighten a turning mode that may only be noisier."""
        modes = modes_of(model.motion)
        straight = [ConstantVelocity(2, own.q) if type(own) is CoordinatedTurn else own for own in modes]
        if len(modes) > 1 and type(given.motion) is ConstantVelocity and straight != list(modes):
            keys = {key: getattr(model.motion, key) for key in ("dwell", "share", "sensor_scale")}
            if starts := _built(model, lambda: [Switching(straight, **keys)]):
                yield replace(move, name=TURNING, starts=starts)
