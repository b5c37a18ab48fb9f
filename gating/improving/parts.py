"""The richer models that can be tried next, each with a few starts scaled to the model in hand."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gating._base.arguments import frozen
from gating.errors import GatingError
from gating.improving.constraints import Constraints
from gating.improving.fitting import Move
from gating.improving.scoring import Logs
from gating.models.model import Model
from gating.models.motions.constant_acceleration import ConstantAcceleration
from gating.models.motions.constant_velocity import ConstantVelocity
from gating.models.motions.coordinated_turn import CoordinatedTurn
from gating.models.motions.kinematic import Kinematic
from gating.models.motions.random_walk import RandomWalk
from gating.models.motions.switching import Switching
from gating.models.outliers import Outliers
from gating.models.sensors.settings import KINDS as ERRORS
from gating.models.wander import Wander
from gating.tuning.stated import variances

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
_WANDERS = ((1, 5), (2, 20), (5, 100))  # std over the sensor's, and tau in steps


def modes_of(motion: Any) -> tuple[Any, ...]:
    return motion.motions if isinstance(motion, Switching) else (motion,)


def level(motion: Any) -> float:
    """The size of a motion's Q, to compare with another of its kind."""
    return float(motion._parameters()[0].start.diagonal().max())


def _times(motion: Any, factor: float) -> Any:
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


def _motion_moves(model: Model, step: float) -> Iterator[tuple[str, tuple[Model, ...]]]:
    motion, modes = model.motion, modes_of(model.motion)
    if len(modes) >= MOST_MODES:
        return

    def split() -> list[Switching]:
        spreads = ((0.1, 3), (1e-3, 3), (1e-2, 0.3))
        pairs = [[(_times(own, low), _times(own, high)) for low, high in spreads] for own in modes]
        return [one for index, own in enumerate(pairs) for one in _with_mode(motion, index, own, step)]

    yield SPLITS[len(modes) - 1], _built(model, split)
    for kind, others in _other_kinds(last := modes[-1], step):
        if any(type(own) is kind for own in modes):
            continue
        if len(modes) == 1:
            yield KINDS[kind][0], _built(model, others.copy)
        calmer = others[0]._size < last._size
        if (
            calmer and kind is RandomWalk
        ):  # the calmest mode comes first, and the others' R is a multiple of its
            index, pairs = 0, [(own, modes[0]) for own in others[:2]]
        else:
            index = len(modes) - 1
            pairs = [(own, last) if calmer else (_times(last, 0.03), own) for own in others]
        yield KINDS[kind][1], _built(model, lambda: _with_mode(motion, index, pairs, step))  # noqa: B023


def with_errors(model: Model, name: str, white: float = 1.0, **errors: Any) -> Model:
    """With a sensor's errors set, and its R multiplied by ``white``."""
    own = model.sensors[name]
    noise = {"std": None, "cov": frozen(own.cov * white), "row_scale": own.row_scale * white}
    return model._with(model.motion, {**model.sensors, name: own._with(**noise, **errors)})


def can_wander(model: Model, name: str) -> bool:
    """A lone range or bearing that wanders leaves the filter too little to hold on to."""
    return bool(model.sensors[name]._starts_exactly(model.motion))


def _sensor_moves(model: Model, name: str, logs: Logs) -> Iterator[tuple[str, list[Model]]]:
    sensor, motion, pace = model.sensors[name], model.motion, logs.paces[name]
    std, held = np.sqrt(variances(logs.problems, model, name)), logs.constraints
    has = {*sensor._errors(), *(kind for kind in ERRORS if held.asks_for(f"{kind}[{name}]"))}
    cut = held.R(name) != "fixed"  # a new part takes over some of the white noise, as a power of 1 or of 0
    if "outliers" not in has and held.robust:
        guesses = ((0.02, 30, 0.7), (0.05, 100, 0.2), (0.05, 1e3, 0.02), (0.02, 1e5, 1e-3))
        yield (
            "outliers",
            [with_errors(model, name, white**cut, outliers=Outliers(*own)) for *own, white in guesses],
        )
    if "jitter" not in has and max(motion._rates()[: motion._axes]) >= 0:
        yield (
            "jitter",
            [with_errors(model, name, 0.5**cut, jitter=pace.step * own) for own in (1e-3, 1e-2, 0.1)],
        )
    if "wander" not in has and (logs.references is not None or can_wander(model, name)):
        calm = (
            []
            if isinstance(motion, Switching) or held.holds_motion
            else [model._with(_times(motion, 0.1), model.sensors)]
        )
        wanders = [
            Wander(std * size if np.ptp(std) else std[0] * size, pace.step * tau) for size, tau in _WANDERS
        ]
        yield (
            "wander",
            [with_errors(one, name, 0.5**cut, wander=own) for own in wanders for one in (model, *calm)],
        )
    # With one sensor and nothing else to go by, its time and its zero are the target's own.
    anchored = logs.references is not None or len(model.sensors) > 1
    if "delay" not in has and (anchored or logs.problems[0].timeline.u.size):
        delays = {min(pace.step * own, pace.longest_delay) for own in (0.1, 1, 4)}
        yield "delay", [with_errors(model, name, delay=own) for own in sorted(delays)]
    if "offset" not in has and anchored:
        yield "offset", [model]


def _named(kind: str, name: str, model: Model) -> str:
    return kind if len(model.sensors) == 1 else f"{kind} on {name}"


def richer(model: Model, free: tuple[str, ...], logs: Logs) -> list[Move]:
    """Each adds one part."""
    step = min(own.step for own in logs.paces.values())
    motions = () if logs.constraints.holds_motion else _motion_moves(model, step)
    moves = [Move(name, starts, free) for name, starts in motions if starts]
    if logs.has_prior:  # which must still start the result
        moves = [own for own in moves if own.starts[0].motion._state_names() == model.motion._state_names()]
    for name in logs.paces:
        if model.sensors[name].cov.any():
            moves += [
                Move(_named(kind, name, model), tuple(starts), (*free, f"{kind}[{name}]"))
                for kind, starts in _sensor_moves(model, name, logs)
            ]
    return moves


def poorer(model: Model, move: Move, held: Constraints) -> Iterator[Move]:
    """Each takes back one sensor error that was added, or straightens a turning mode that may only be noisier."""
    modes, given = modes_of(model.motion), held.given
    if len(modes) > 1 and type(given.motion) is ConstantVelocity:
        straight = [ConstantVelocity(2, own.q) if type(own) is CoordinatedTurn else own for own in modes]
        if straight != list(modes):
            keys = {key: getattr(model.motion, key) for key in ("dwell", "share", "sensor_scale")}
            starts = _built(model, lambda: [Switching(straight, **keys)])
            yield from [replace(move, name=TURNING, starts=starts)] * bool(starts)
    for item in (own for own in move.free if own not in held.freedom.free):
        kind, name = item[:-1].split("[", 1)
        if kind not in given.sensors[name]._errors():
            start = with_errors(model, name, **{kind: getattr(given.sensors[name], kind)})
            rest = tuple(own for own in move.free if own != item)
            yield replace(move, name=_named(kind, name, model), starts=(start,), free=rest)
