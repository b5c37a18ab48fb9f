"""Sentences that code can sort without reading them."""

from __future__ import annotations

from collections.abc import Container, Iterable
from enum import Enum, auto
from typing import Self


class About(Enum):
    """What a note is about, where some code needs to know."""

    ANYTHING = auto()
    COLLAPSE = auto()
    CROWDING = auto()
    DAMAGE = auto()
    DISUSE = auto()
    JACOBIAN = auto()
    LOCKOUT = auto()
    MODEL = auto()
    SCANS = auto()
    START_UP = auto()
    STOPPED = auto()
    TABLE = auto()
    UNCONVERGED = auto()
    UNIDENTIFIED = auto()
    ZERO = auto()


class Note(str):
    """A sentence with its subject. A ``detail`` is printed only on request. A plain string is no detail."""

    about: About
    detail: bool

    def __new__(cls, text: str, about: About = About.ANYTHING, *, detail: bool = False) -> Self:
        note = super().__new__(cls, text)
        note.about, note.detail = about, detail
        return note


def about(note: str) -> About:
    return note.about if isinstance(note, Note) else About.ANYTHING


def is_detail(note: str) -> bool:
    return isinstance(note, Note) and note.detail


def detail(text: str, subject: About = About.ANYTHING) -> Note:
    return Note(text, subject, detail=True)


def prefixed(whose: str, note: str) -> Note:
    """The same note, said of one sensor or group."""
    return Note(f"{whose}: {note}", about(note), detail=is_detail(note))


def without(notes: Iterable[str], subjects: Container[About]) -> list[str]:
    return [note for note in notes if about(note) not in subjects]
