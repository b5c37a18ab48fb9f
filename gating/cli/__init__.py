"""The ``gating`` command. Each command imports what is heavy only when it runs."""

from __future__ import annotations

from typing import Annotated

import typer

from gating.cli.check import check_files
from gating.cli.demo import demo
from gating.cli.filter import filter_file
from gating.cli.outliers import outliers
from gating.cli.simulate import simulate
from gating.cli.track import track_file
from gating.cli.tune import tune_file

__all__ = ["app", "main"]

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command("demo")(demo)
app.command("filter")(filter_file)
app.command("check")(check_files)
app.command("tune")(tune_file)
app.command("track")(track_file)
app.command("simulate")(simulate)
app.command("outliers")(outliers)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"gating {version('kalman-gating')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Filter, gate and track measurements, and judge whether the filter is consistent."""


def main() -> None:
    """Run the command line."""
    app(prog_name="gating")
