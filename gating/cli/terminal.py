"""What the commands print, and how they end on bad input."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from gating._base.printing import plain
from gating._base.progress import aside
from gating.errors import GatingError, GatingWarning

BAD_INPUT = 2  # the exit code


def cannot_print(reason: str | None, *, err: bool = False) -> NoReturn:
    """End with exit code 2, since stdout, or with ``err`` stderr, takes no more."""
    if (stream := sys.stderr if err else sys.stdout) is not None:
        with open(os.devnull, "w") as nowhere:  # or Python's last flush fails too, and sets exit code 120
            os.dup2(nowhere.fileno(), stream.fileno())
    if not err:
        say(f"Error: cannot write to standard output: {reason}. The output is incomplete.", err=True)
    raise typer.Exit(BAD_INPUT)


def say(text: object = "", *, err: bool = False) -> None:
    """Print lines as they are: no markup, no escape codes, and no failure on a narrow encoding."""
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return None if err else cannot_print("it is closed")
    encoding = stream.encoding or "utf-8"
    safe = "\n".join(map(plain, str(text).split("\n")))
    try:
        with aside():
            print(safe.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        cannot_print(error.strerror, err=err)


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn bad input into a message and exit code 2. Warnings are printed as notes instead."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GatingWarning)
            yield
    except MemoryError:
        say(
            "Error: the input does not fit in memory. Split the file or, for crowded scans, narrow the gate.",
            err=True,
        )
        raise typer.Exit(BAD_INPUT) from None
    except GatingError as error:
        listing = str(error).split("\n  ")  # only an indented line may follow
        say("Error: " + "\n  ".join(map(plain, listing)), err=True)
        raise typer.Exit(BAD_INPUT) from None
