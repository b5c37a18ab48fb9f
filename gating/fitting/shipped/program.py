"""A user's program, as a function of its parameters."""

from __future__ import annotations

import hashlib
import math
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from gating._base.printing import number
from gating.errors import GatingError

PLACE = re.compile(r"\{([^{}\s]+)\}")
_TAIL = 4000  # bytes of a failed run's error output
_CHILDREN: set[subprocess.Popen[bytes]] = set()


def filled(text: str, words: Mapping[str, str]) -> str:
    """Other braces stay as they are, and what is put in is not searched again."""
    return PLACE.sub(lambda found: words.get(found[1], found[0]), text)


def spelled(values: Mapping[str, float]) -> dict[str, str]:
    """With a point and no exponent, which every configuration format reads as a real number."""
    return {name: np.format_float_positional(own, trim="0") for name, own in values.items()}


def _end(child: subprocess.Popen[bytes]) -> None:
    """With all that it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL) if hasattr(os, "killpg") else child.kill()
    child.wait()
    _CHILDREN.discard(child)


@contextmanager
def no_orphans() -> Iterator[None]:
    """End every run on the way out of this block, even if the process is told to terminate."""

    def leave(number: int, _: Any) -> None:
        raise SystemExit(128 + number)

    ends = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {own: signal.signal(own, leave) for own in ends if signal.getsignal(own) is signal.SIG_DFL}
    try:
        yield
    finally:
        for child in [*_CHILDREN]:
            _end(child)
        for own, handler in handlers.items():
            signal.signal(own, handler)


def _stamp(word: str) -> tuple[int, int] | None:
    path = shutil.which(word) or word
    return (os.path.getsize(path), os.stat(path).st_mtime_ns) if os.path.isfile(path) else None


@dataclass(frozen=True, eq=False)
class Program:
    """It is run once for each of the ``logs``. With no ``{out}`` among its ``words``, what it prints is read."""

    words: Sequence[str]
    read: Callable[[Path], Any]
    logs: Sequence[Path] = ()
    template: str | None = None
    suffix: str = ""
    """Of the template's name."""
    kept: Path | None = None
    """A folder of finished runs."""
    _asked: list[str] = field(default_factory=list)

    def __call__(self, values: Mapping[str, float], seconds: float) -> list[Any]:
        return [self._once(spelled(values) | {"log": str(log)}, seconds) for log in self.logs or [Path()]]

    def _stored(self, words: Mapping[str, str]) -> Path | None:
        """Where this run is kept. A repeat is another run, and so is one whose command names a changed file."""
        if self.kept is None:
            return None
        named = [part for own in self.words for part in filled(own, words).split("=")]
        self._asked.append(key := repr((named, [*map(_stamp, named)], self.template, sorted(words.items()))))
        return self.kept / f"{hashlib.sha256(f'{key}{self._asked.count(key)}'.encode()).hexdigest()[:24]}.run"

    def _once(self, words: dict[str, str], seconds: float) -> Any:
        if (stored := self._stored(words)) is not None and stored.exists():
            return self.read(stored)
        with tempfile.TemporaryDirectory(prefix="gating-") as name:
            out, config, printed = (
                Path(name, "out.csv"),
                Path(name, f"config{self.suffix}"),
                Path(name, "printed"),
            )
            words |= {"out": str(out), "config": str(config)}
            if self.template is not None:
                config.write_text(filled(self.template, words), encoding="utf-8", newline="")
            writes = any("{out}" in own for own in (*self.words, self.template or ""))
            _execute(
                [filled(own, words) for own in self.words],
                printed if writes else out,
                Path(name, "errors"),
                seconds,
            )
            if not out.exists():
                raise GatingError("It ended well, but wrote nothing to {out}.")
            try:
                found = self.read(out)
            except GatingError as error:
                raise GatingError(
                    str(error).replace(
                        str(out),
                        "Its output" if writes else "There is no {out}, and what it printed is no log",
                    )
                ) from None
            if stored is not None:
                Path(shutil.copyfile(out, stored.with_suffix(".part"))).replace(stored)
            return found


def _execute(command: list[str], printed: Path, errors: Path, seconds: float) -> None:
    with printed.open("wb") as stdout, errors.open("w+b") as stderr:
        try:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            raise GatingError(
                f"{command[0]} cannot be run: {error.strerror}. One in this folder needs ./ before it."
            ) from None
        _CHILDREN.add(child)
        try:
            why = (
                f"It ended with exit code {code}."
                if (code := child.wait(None if math.isinf(seconds) else seconds))
                else ""
            )
        except subprocess.TimeoutExpired:
            why = f"It was stopped after {number(seconds)} s."
        finally:
            _end(child)
        if why:
            stderr.seek(max(errors.stat().st_size - _TAIL, 0))
            raise GatingError("\n  ".join([why, *stderr.read().decode(errors="replace").splitlines()[-20:]]))
