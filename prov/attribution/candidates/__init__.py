"""The sources of evidence. Each provider offers texts whose lines have known origins, and is asked in this order:

| provider | offers |
| --- | --- |
| `notes.RewrittenCommits` | the notes of the commits that were amended, rebased or picked into this one |
| `staged.StagedVersions` | the texts before and after the calls that hooks have recorded |
| `older_notes.OlderNotes` | other notes of the same file, as of a branch that a host has squashed |
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from prov.match.text import Text
from prov.model import Origin


class Candidate(NamedTuple):
    """A text whose rows have origins, and how far it can be trusted.

    In a staged text, a row without an origin is a person's or older than every call.
    """

    text: Text
    origins: Mapping[int, Origin]
    label: str = ""  # what it is, in words
    same_file: bool = True
    # Calls whose work may have been abandoned, each with the piece of work that it is part of: a commit's id, or "".
    maybe_abandoned: Mapping[str, str] = {}
    # How many lines such a piece of work has in other files, that are not in them now.
    count_missing: Callable[[str], int] = lambda work: 0
    expected: Container[str] = ()  # calls that are known to be alive, however little of them is here
    is_partial: bool = False  # as a note is: it says nothing of rows without an origin
    is_unlinked: bool = False  # nothing says that it is this text's ancestor, so it must have no rival
    is_later: bool = False  # it is nearer to this text than the parent commit's is


LazyText = Callable[[], Text]  # many files need no more than their diff, and are then never read
Provider = Callable[[LazyText, set[int]], Sequence[Candidate]]  # for a file's text, and its lines that need an answer
