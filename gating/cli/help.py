"""The help pages: flags under headings, and examples that run as they stand, in an empty folder."""

from __future__ import annotations

from typing import Any

from typer.core import TyperCommand

from gating.jobs.options import HEADINGS, OUTPUT, REFERENCE

_LOG = ("Simulate a log to try it on.", "gating simulate mistuned --out log.csv")
_SCANS = ("Simulate targets in clutter to try it on.", "gating simulate crossing --out scans.csv")
_EXAMPLES = {
    "gating": [
        _LOG,
        ("Fit a filter's noise to it.", "gating tune log.csv --std 3 --out model.toml"),
        ("Run that filter, and judge it.", "gating filter log.csv --model model.toml"),
        ("See the flags and examples of a command.", "gating filter --help"),
    ],
    "demo": [("Take the tour, and keep its pictures.", "gating demo --report demo.html")],
    "filter": [
        _LOG,
        ("Judge a filter that assumes 4 m of sensor noise.", "gating filter log.csv --q 0.5 --std 4"),
        (
            "Reject wild rows, and write the estimates.",
            "gating filter log.csv --q 0.5 --std 4 --gate 0.99 --out estimates.csv",
        ),
    ],
    "check": [
        _LOG,
        (
            "Filter it. The estimates hold the filter's residuals.",
            "gating filter log.csv --q 0.5 --std 4 --out estimates.csv",
        ),
        ("Judge the filter from that file alone.", "gating check estimates.csv"),
        (
            "Keep a baseline, to compare later logs with.",
            "gating check estimates.csv --baseline good.json --update-baseline",
        ),
    ],
    "compare": [
        _LOG,
        ("Filter it with one noise.", "gating filter log.csv --q 0.5 --std 2 --out old.csv"),
        ("And with another.", "gating filter log.csv --q 0.5 --std 4 --out new.csv"),
        ("See whether the second is better.", "gating compare old.csv new.csv"),
    ],
    "tune": [
        _LOG,
        ("Fit the noise, and write a model file.", "gating tune log.csv --std 3 --out model.toml"),
        ("See how far off your own values are.", "gating tune log.csv --q 0.5 --std 2"),
    ],
    "improve": [
        _LOG,
        ("Find a model for a sensor that is good to 4 m.", "gating improve log.csv --std 4 --out model.toml"),
    ],
    "track": [
        _SCANS,
        (
            "Track them, and write each detection's track.",
            "gating track scans.csv --q 0.05 --std 3 --birth-speed 12 --out tracks.csv",
        ),
    ],
    "simulate": [
        ("List the built-in scenarios.", "gating simulate"),
        ("Run one, and write its detections.", "gating simulate crossing --out scans.csv"),
        ("Compare two gates over 10 runs.", "gating simulate crossing --runs 10 --sweep gate=0.9,0.99"),
    ],
    "outliers": [
        _SCANS,
        ("List the rows whose x and y lie far from the rest.", "gating outliers scans.csv --columns x,y"),
    ],
}


def write_examples(formatter: Any, command: str) -> None:
    """Commands are never wrapped, so that they can be pasted."""
    with formatter.section("Examples"):
        for purpose, line in _EXAMPLES[command]:
            formatter.write(f"  # {purpose}\n  {line}\n")


class Command(TyperCommand):
    """Typer groups flags only in boxes drawn by rich, which are slow to load and cut long names short."""

    def _arguments(self) -> list[Any]:
        return [own for own in self.params if own.param_type_name == "argument"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            *(own.metavar if own.required else f"[{own.metavar}]" for own in self._arguments()),
            "[OPTIONS]",
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        write_examples(formatter, str(self.name))
        groups: dict[str, list[Any]] = {"Arguments": [(own.metavar, own.help) for own in self._arguments()]}
        groups |= {heading: [] for heading in HEADINGS}
        for own in self.get_params(ctx):
            if own.param_type_name == "option" and (record := own.get_help_record(ctx)):
                groups[getattr(own, "rich_help_panel", None) or OUTPUT].append(record)
        if self.name == "track":  # It shares these flags with filter, but only to refuse them.
            del groups[REFERENCE]
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl([(name.ljust(22), text) for name, text in records], col_max=22)
