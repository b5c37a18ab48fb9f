"""``--report``, on every command."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("command", "heading"),
    [
        ("demo", "R is likely too small"),
        ("filter z.csv --q 0.5 --std 1", "Inconsistent"),
        ("filter z.csv --q 0.5 --std 1 --by target", "Inconsistent"),
        ("check log.csv log.csv --alpha 1e-6", "Consistent"),
        ("tune z.csv", "Fitted: q"),
        ("track z.csv --q 0.5 --std 2 --birth-speed 10", "1 confirmed track"),
        ("simulate formation", "Inconsistent"),
        ("simulate crossing --runs 2 --workers 1", "Mean GOSPA"),
        ("outliers z.csv", "in 300 rows"),
    ],
)
def test_each_command_writes_one(cli, command, heading):
    cli("simulate straight --out z.csv")
    cli("filter z.csv --q 0.5 --std 2 --out log.csv")
    assert cli(f"{command} --report r.html --json")["format"] == 1
    page = Path("r.html").read_text(encoding="utf-8")
    assert "data:image/png" in page
    assert heading in page
    assert "exists" in cli(f"{command} --report r.html", code=2)


def test_a_report_replaces_no_input_and_no_other_output(cli):
    cli("simulate straight --out z.csv")
    assert "input" in cli("tune z.csv --report z.csv --force", code=2)
    assert "of its own" in cli("tune z.csv --out m --report m", code=2)
    assert "end its name with .html" in cli("tune z.csv --report r.pdf", code=2)
    assert "which scenario" in cli("simulate --report r.html", code=2)


def headings(path="r.html"):
    return re.findall("<h1>(.*)</h1>", Path(path).read_text(encoding="utf-8"))


def test_against_a_baseline_it_agrees_with_the_exit_code(cli):
    cli("simulate straight --out z.csv")
    for name, std in (("old", 1.2), ("new", 0.5)):
        cli(f"filter z.csv --q 0.5 --std {std} --out {name}.csv")
    cli("check old.csv --baseline b.json --update-baseline")
    cli("check old.csv --baseline b.json --report r.html")
    assert headings() == ["No worse than the baseline b.json."]
    cli("check new.csv --baseline b.json --report r.html --force", code=1)
    assert headings() == ["WORSE than the baseline b.json."]
