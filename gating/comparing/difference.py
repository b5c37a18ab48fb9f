"""One way in which a filter has changed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """A measure that has changed by more than chance and the tolerance allow.

    Attributes
    ----------
    measure : str
        Such as ``log-likelihood``, ``level``, ``bias x``, ``RMSE of position`` or ``GOSPA``.
    sensor : str or None
    before, after : float
    log : str
        Among several logs, the one that shows it. It is empty for all of them together.
    """

    measure: str
    sensor: str | None
    before: float
    after: float
    _text: str
    """What is said of it when it is for the worse."""
    _lost: bool = False
    """Something can no longer be compared. The reverse of that is no gain."""
    log: str = ""

    @property
    def _place(self) -> str:
        return "".join(f"{name}: " for name in (self.log, self.sensor) if name)

    def _sentence(self) -> str:
        return f"{self._place}{self._text}."
