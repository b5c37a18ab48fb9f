"""All that is said of a result, in the one form that text, JSON and HTML are made from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from importlib import import_module
from typing import Any, NamedTuple

from gating._base.data import FORMAT
from gating._base.notes import is_detail
from gating._base.printing import paragraph, table

Table = tuple[Sequence[str], Sequence[Sequence[object]]]


class Shown(Flag):
    """Where a part appears."""

    BRIEF = auto()
    VERBOSE = auto()
    REPORT = auto()
    TERMINAL = BRIEF | VERBOSE
    IN_FULL = VERBOSE | REPORT
    ALWAYS = BRIEF | VERBOSE | REPORT


class Picture(NamedTuple):
    """A function of `gating.plots`, by its module and name, so that printing loads nothing that draws."""

    function: str
    args: tuple[Any, ...]

    def draw(self, ax: Any) -> Any:
        module, _, name = self.function.partition(".")
        return getattr(import_module(f"gating.plots.{module}"), name)(*self.args, ax=ax)


def picture(function: str, *args: Any) -> Picture:
    return Picture(function, args)


@dataclass(frozen=True)
class Part:
    """A report has its ``heading`` and picture. A terminal has its ``lead``, and ``verbatim`` lines."""

    heading: str = ""
    texts: Sequence[str] = ()
    picture: Picture | None = None
    advice: str = ""
    table: Table | None = None
    shown: Shown = Shown.REPORT
    lead: str = ""
    tag: str = ""
    verbatim: str | None = None

    def lines(self) -> Iterator[str]:
        if self.verbatim is not None:
            yield self.verbatim
        if words := " ".join(filter(None, [*self.texts, self.advice, self.tag and f"[{self.tag}]"])):
            yield paragraph(words, self.lead)
        if self.table is not None:
            yield table(*self.table)


@dataclass(frozen=True)
class Later(Sequence[str]):
    """One text that is dear to make, and so is made only if its part is shown."""

    make: Callable[[], str]

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        return [self.make()][index]

    def __iter__(self) -> Iterator[str]:
        yield self.make()


def printed(text: str, shown: Shown = Shown.TERMINAL) -> Part:
    """Lines for the terminal alone."""
    return Part(verbatim=text, shown=shown)


@dataclass(frozen=True)
class Summary:
    headline: str
    """One short sentence."""
    status: str = ""
    parts: Sequence[Part] = ()
    method: Sequence[str] = ()
    values: Sequence[str] = ()
    """What to set or do, which a report puts under the headline."""
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    labelled: bool = False
    """Whether the status stands before the headline."""
    opening: str = ""
    remarks: Sequence[str] = ()
    """Notes on what was read."""
    closing: str = ""
    """What was written, and what to run next."""
    data: Callable[[], Mapping[str, Any]] = dict
    name: str = ""
    row: Mapping[str, object] = field(default_factory=dict)
    """Its row in a table of results."""
    order: tuple[float, ...] = ()
    """Sorts the worst first, among results of one status."""
    pages: Callable[[], Sequence[Summary]] | None = None
    """The pages of its report, where it has others than itself."""
    exit_code: int = 0

    @property
    def sentence(self) -> str:
        return f"{self.status.capitalize()}: " * self.labelled + self.headline

    def text(self, verbose: bool = False) -> str:
        def noted(notes: Iterable[str], lead: str) -> list[str]:
            return [paragraph(own, lead) for own in notes if verbose or not is_detail(own)]

        shown = Shown.VERBOSE if verbose else Shown.BRIEF
        body = [
            *[paragraph(f"{self.status.upper()}: " * self.labelled + self.headline)] * bool(self.headline),
            *(line for part in self.parts if shown in part.shown for line in part.lines()),
            *noted(self.warnings, "Warning: "),
            *noted((own for own in self.notes if own not in (*self.warnings, *self.remarks)), "Note: "),
        ]
        blocks = [*filter(None, [self.opening]), *noted(self.remarks, "Note: ")], body, [self.closing]
        return "\n\n".join(filter(None, map("\n".join, blocks)))

    def json(self) -> dict[str, Any]:
        return {"format": FORMAT, **self.data()}


def tally(statuses: Iterable[str]) -> str:
    """``3 consistent, 1 inconsistent``."""
    statuses = list(statuses)
    return ", ".join(f"{statuses.count(own)} {own}" for own in dict.fromkeys(statuses))
