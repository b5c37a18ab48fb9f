"""Run a page of the manual as a reader would, from top to bottom, in the current folder.

A `python` block is run, and a `text` block right after it shows its output. A `console` block holds commands
after "$ ", each with its output, and an `sh` block holds commands alone.
In shown output, "…" stands for anything, and line breaks do not count.
"""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import samples
from typer.testing import CliRunner

from gating.cli import app

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(
    r"^```(?P<kind>python|console|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<picture>[^)]*)\))?",
    re.S | re.M,
)


class Step(NamedTuple):
    printed: str
    shown: str | None
    picture: str | None
    """The path of a picture that stands right after the block, and so is the figure that the block draws."""


def has_examples(page):
    return bool(_BLOCK.search(page.read_text(encoding="utf-8")))


def _command(line):
    program, *words = shlex.split(line, comments=True)
    if program == "gating":
        samples.provide(words)
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout
    assert program == "python"
    script = [sys.executable, ROOT / words[0], *words[1:]]
    return subprocess.run(script, capture_output=True, text=True, check=True).stdout


def steps(page, names):
    """Run each example in turn. ``names`` collects the variables of the Python blocks."""
    for block in _BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["kind"] == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(block["code"], page.name, "exec"), names)
            yield Step(printed.getvalue(), block["shown"], block["picture"])
        elif block["kind"] == "sh":
            for line in block["code"].replace("\\\n", " ").splitlines():
                if not line.startswith("python3 -m venv"):  # which is how these tests came to run
                    yield Step(_command(line), None, None)
        else:
            for part in re.split(r"^\$ ", block["code"], flags=re.M)[1:]:
                line, shown = part.split("\n", 1)
                yield Step(_command(line), shown, None)


def agrees(printed, shown):
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
    return bool(re.fullmatch(pattern, " ".join(printed.split())))
