"""``--region``."""

from __future__ import annotations

from typing import Annotated, Any

from gating.errors import GatingError
from gating.jobs.options import OUTPUT, Output, option

Region = Annotated[
    str | None,
    option(OUTPUT, "--region", "Limit the report's picture of the tracks to this box.", "X0,X1,Y0,Y1"),
]


def region_of(text: str | None, output: Output) -> Any:
    """The box, checked before any work is done."""
    if text is None:
        return None
    if output.report is None:
        raise GatingError("--region limits the picture of the tracks, so it needs --report.")
    from gating.plots.scenes import box_of

    try:
        return box_of([float(value) for value in text.split(",")])
    except (ValueError, GatingError):
        raise GatingError(
            f"--region should be X0,X1,Y0,Y1, with X0 below X1 and Y0 below Y1; not {text!r}."
        ) from None
