"""Reads a file with git's conflict markers: where the conflicts are, and what each side's version would be."""

from __future__ import annotations

import re
from typing import NamedTuple

from prov.work.answers import SideName

SIDES: tuple[SideName, ...] = ("ours", "theirs")
_MARKER = re.compile(rb"(<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\r?")


class Conflict(NamedTuple):
    start: int  # the lines of its markers
    end: int
    lines: dict[SideName, range]  # counting in each side's version


class MarkedFile:
    """`versions` holds the file as it would be with only one side's part of each of the `conflicts`."""

    def __init__(self, lines: list[bytes]) -> None:
        self.conflicts: list[Conflict] = []
        self.versions: dict[SideName, list[bytes]] = {side: [] for side in SIDES}
        self._sides = SIDES  # those that the next line belongs to
        self._start = 0  # of the open conflict, if there is one
        self._marker_size = 0  # a conflict inside another has markers of another size
        self._first_lines: dict[SideName, int] = {}
        for number, line in enumerate(lines, 1):
            marker = _MARKER.fullmatch(line)
            if marker and self._obey(marker[1], number):
                continue
            for side in self._sides:
                self.versions[side].append(line)

    def _obey(self, marker: bytes, number: int) -> bool:
        """False if no such marker is due here, so that the line is mere text."""
        if not self._start:
            if marker.startswith(b"<"):
                self._open(number, len(marker))
            return bool(self._start)
        if len(marker) != self._marker_size or marker.startswith(b"<"):
            return False
        if marker.startswith(b">"):
            self._close(number)
            return True
        if self._sides == ("theirs",):
            return False
        self._sides = ("theirs",) if marker.startswith(b"=") else ()  # `|` opens the common ancestor's part
        return True

    def _open(self, number: int, marker_size: int) -> None:
        self._start = number
        self._marker_size = marker_size
        self._sides = ("ours",)
        self._first_lines = {side: len(self.versions[side]) + 1 for side in SIDES}

    def _close(self, number: int) -> None:
        lines = {side: range(self._first_lines[side], len(self.versions[side]) + 1) for side in SIDES}
        self.conflicts.append(Conflict(self._start, number, lines))
        self._start = 0
        self._sides = SIDES
