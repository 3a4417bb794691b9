"""Notes as candidates, and the provider for the commits that were rewritten into this one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prov.attribution.candidates import Candidate, LazyText
from prov.attribution.changeset import Changeset
from prov.git import history, partial_clone
from prov.git.repo import Repo
from prov.match.text import GAP, Text
from prov.model import UNKNOWN, Origin
from prov.store.index import Header
from prov.store.note import File


class NotedFile(NamedTuple):
    """One file of one note."""

    header: Header
    path: str
    file: File

    def is_blob(self, blob: str) -> bool:
        return bool(self.file.blob) and blob.startswith(self.file.blob)


class RewrittenCommits:
    def __init__(self, change: Changeset) -> None:
        self.change = change

    def candidates(self, path: str, text: LazyText, wanted: set[int]) -> list[Candidate]:
        """The sources' notes of this file, and of others that wanted lines may have left. Newest first."""
        change = self.change
        keys = change.keys_with_words(path, wanted)
        headers = sorted(change.sources or change.unannounced_sources, key=lambda each: (-each.authored, -each.id))
        found = []
        for header in headers:
            for name, file in change.index.files(header.id).items():
                is_own = name in (path, change.diffs[path].old_path)
                if is_own or not (keys - change.added_weights(name).keys()).isdisjoint(file.prints):
                    found.append(NotedFile(header, name, file))
        candidates = as_candidates(change, path, text, found, recovered=not change.sources)
        return [each._replace(is_later=True, label=f"{each.label}, which was rewritten into it") for each in candidates]


def as_candidates(
    change: Changeset, path: str, text: LazyText, noted_files: Sequence[NotedFile], recovered: bool
) -> list[Candidate]:
    """One for each noted file: its whole text where git still has that, and otherwise its fingerprints."""
    blob = change.diffs[path].blob
    texts = _read(change.index.repo, [noted for noted in noted_files if not noted.is_blob(blob)])
    candidates = []
    for noted in noted_files:
        origins = _origins(noted.file, recovered)
        label = f"the note of {noted.path} in {noted.header.commit[:7]}"
        data = texts.get((noted.header.commit, noted.path))
        if data is not None:
            candidates.append(_of_text(Text.of(data), origins, label))
        elif noted.is_blob(blob):
            candidates.append(_of_text(text(), origins, label))
        else:
            candidates.append(_of_fingerprints(noted.file, origins, label))
    return candidates


def _read(repo: Repo, noted_files: list[NotedFile]) -> dict[tuple[str, str], bytes | None]:
    present = history.commits(repo, {noted.header.commit for noted in noted_files})
    places = [(noted.header.commit, noted.path) for noted in noted_files if noted.header.commit in present]
    with partial_clone.skip_if_missing():
        texts = repo.objects([f"{commit}:{path}" for commit, path in places], history.FILE_LIMIT)
        return dict(zip(places, texts, strict=True))
    return {}


def _origins(file: File, recovered: bool) -> dict[int, Origin]:
    origins = {}
    for run in file.runs:
        if not run.origin.by_agent and run.origin != UNKNOWN:
            continue
        origin = run.origin._replace(recovered=True) if recovered and run.origin.by_agent else run.origin
        origins.update(dict.fromkeys(range(run.start, run.start + run.size), origin))
    return origins


def _of_text(text: Text, origins: dict[int, Origin], label: str) -> Candidate:
    numbers = text.numbers  # a damaged note may name lines that its file lacks
    origins = {number: origin for number, origin in origins.items() if number in numbers}
    return Candidate(text, origins, label, is_partial=True)


def _of_fingerprints(file: File, origins: dict[int, Origin], label: str) -> Candidate:
    prints = {number: mark.key or GAP for number, mark in file.marks().items() if mark.origin.by_agent}
    text, numbers = Text.of_prints(prints)
    by_row = {row: origins[number] for row, number in enumerate(numbers) if number}
    return Candidate(text, by_row, f"the fingerprints in {label}", is_partial=True)
