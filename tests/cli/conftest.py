"""Run the command line in this process, in an empty folder."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from gating.cli import app


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def cli(command, *paths, code=0):
        result = CliRunner().invoke(app, [*shlex.split(command), *map(str, paths)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        if code:
            return result.stderr if result.stderr.startswith("Error") or not result.stdout else result.stdout
        if "--json" in command:
            return json.loads(result.stdout, parse_constant=pytest.fail)
        return result.stdout

    return cli
