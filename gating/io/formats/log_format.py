"""The columns that let an innovation log of ours be read back with all that it knew."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from gating.errors import GatingError
from gating.gate import Gate
from gating.innovations import Innovations
from gating.io.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
MARK = "gating_format"


def _gate_text(gate: Gate | None) -> str:
    """A file's gate is always a probability."""
    return (
        "none"
        if gate is None
        else f"{gate.probability!r} {gate.on_reject} {gate.recover_after or ''}".strip()
    )


def with_format(frame: pd.DataFrame, log: Innovations) -> pd.DataFrame:
    """Add the measurements, each sensor's gate and components, any margin, and the format number."""
    assert log._measured is not None
    measured = {f"measured_{i}": column for i, column in enumerate(log._measured.T)}
    gates = np.array([_gate_text(source.gate) for source in log._sources], object)
    components = np.array([" ".join(source.components) for source in log._sources], object)
    margin = {"margin": own} if (own := log._sources[0].margin) != 1 else {}
    return frame.assign(
        **measured, **margin, components=components[log._codes], gate=gates[log._codes], **{MARK: FORMAT}
    )


def is_ours(table: Table) -> bool:
    if table.find([MARK]) is None:
        return False
    if (version := float(np.nanmax(table.numbers(MARK), initial=0))) > FORMAT:
        raise GatingError(
            f"{table.path}: the file has format {version:g}, and this version reads up to {FORMAT}. "
            "Upgrade kalman-gating."
        )
    return True


def margin_of(table: Table) -> float:
    if table.find(["margin"]) is None:
        return 1.0
    if not (margin := float(table.numbers("margin")[0])) >= 1:
        raise table.fault(0, "margin", "is not a margin, which is 1 or more.")
    return margin


def stated(table: Table, row: int) -> tuple[Gate | None, tuple[str, ...]]:
    """The gate and the components of the sensor that this row is from."""
    one = table.take(np.array([row]))
    words = one.text("gate")[0].lower().split()
    try:
        mode: Any = words[-1] if words == ["none"] else words[1]
        gate = (
            None
            if mode == "none"
            else Gate(float(words[0]), mode, recover_after=int(words[2]) if words[2:] else None)
        )
    except (ValueError, IndexError):
        raise table.fault(row, "gate", "is not a gate, such as '0.99 inflate' or 'none'.") from None
    return gate, tuple(one.text("components")[0].split())
