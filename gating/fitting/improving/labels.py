"""Names for the modes and parts that a search adds."""

from __future__ import annotations

from gating.fitting.extensions.modes import KINDS, MODES, level
from gating.models.model import Model

_LEVELS = {2: ("calm", "manoeuvring"), 3: ("calm", "moderate", "manoeuvring")}


def labelled(model: Model) -> Model:
    """With each mode named for what it does."""
    motion, labels = model.motion, []
    for mode in motion.motions:
        alike = sorted((own for own in motion.motions if type(own) is type(mode)), key=level)
        kind = KINDS.get(type(mode), ("", "", "moving"))[2]
        if len(alike) > 1 and kind == "rest":
            kind = ("rest", "drifting", "roaming")[alike.index(mode)]
        elif len(alike) > 1:
            word = _LEVELS[len(alike)][alike.index(mode)]
            kind = (
                word
                if kind in ("straight", "moving") or len(alike) == len(motion.motions)
                else f"{kind}_{word}"
            )
        labels.append(kind)
    return model._with(motion._with(_labels=tuple(labels)), model.sensors)


def added(parts: tuple[str, ...], model: Model) -> tuple[str, ...]:
    """The parts, with the modes counted as one."""
    if not any(own in MODES for own in parts):
        return parts
    motions = {names[0] for names in KINDS.values()}
    rest = (own for own in parts if own not in MODES and own not in motions)
    return (f"{('two', 'three')[len(model.motion.motions) - 2]} modes", *rest)
