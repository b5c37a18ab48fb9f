"""Run a command's job, and give its summary in the forms that were asked for."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from gating._base.progress import doing
from gating.cli.terminal import reporting_errors, say
from gating.errors import GatingError
from gating.jobs.options import Output

if TYPE_CHECKING:
    from gating.presenting.summary import Summary


def _reporter(
    path: Path, force: bool, inputs: list[Path], outputs: Iterable[Path | None]
) -> Callable[[Summary], None]:
    """Checks now that the report can be written."""
    from gating.io.output import claim
    from gating.presenting.html import html, require_html

    if any(other and os.path.realpath(other) == os.path.realpath(path) for other in outputs):
        raise GatingError(f"{path}: --report needs a file of its own.")
    destination = claim(path, force=force, inputs=inputs)
    require_html(path)

    def write(summary: Summary) -> None:
        doing(f"Drawing the report {path}")
        text = html([summary] if summary.pages is None else summary.pages(), summary.name or inputs[0].name)
        with destination.open() as file:
            file.write(text)
        say(f"Wrote {path}", err=True)

    return write


def run(
    job: Callable[[], Summary],
    output: Output,
    inputs: Iterable[Path | None],
    outputs: Iterable[Path | None] = (),
) -> None:
    """The report may replace none of the ``inputs`` and ``outputs``."""
    with reporting_errors():
        write = output.report and _reporter(output.report, output.force, [*filter(None, inputs)], outputs)
        summary = job()
        if write:
            write(summary)
        say(
            json.dumps(summary.json(), indent=2, allow_nan=False)
            if output.as_json
            else summary.text(output.verbose)
        )
    raise Exit(summary.exit_code)
