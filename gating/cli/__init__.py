"""The ``gating`` command. Each command imports what is heavy only when it runs."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gating._base.progress import watching
from gating.cli.check import check_files
from gating.cli.compare import compare
from gating.cli.demo import demo
from gating.cli.filter import filter_file
from gating.cli.groups import expanded
from gating.cli.help import Command, write_examples
from gating.cli.improve import improve_file
from gating.cli.outliers import outliers
from gating.cli.simulate import simulate
from gating.cli.terminal import cannot_print, say
from gating.cli.track import track_file
from gating.cli.tune import tune_file

__all__ = ["app"]


@contextmanager
def _printing_help() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC) or error.filename:
            raise
        cannot_print(error.strerror)


class _Commands(TyperGroup):
    """Typer prints help itself, and would end on a full device with a traceback, and on a closed pipe with 1."""

    def make_context(self, *args: Any, **options: Any) -> Any:
        with _printing_help():
            return super().make_context(*args, **options)

    def invoke(self, ctx: Any) -> Any:
        with _printing_help(), watching("Loading libraries"):
            return super().invoke(ctx)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        write_examples(formatter, "gating")


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo,
    "filter": filter_file,
    "check": check_files,
    "compare": compare,
    "tune": tune_file,
    "improve": improve_file,
    "track": track_file,
    "simulate": simulate,
    "outliers": outliers,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=Command)(expanded(_command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"gating {version('kalman-gating')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Filter, gate and track measurements, and judge whether the filter is consistent."""
