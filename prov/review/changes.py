"""The lines that a commit or a range adds, as git's diff counts them, with the origin of each."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from prov.attribution.blame import Found
from prov.errors import ProvError
from prov.git import history, listing, working_tree
from prov.git.history import Commit
from prov.git.repo import Repo
from prov.match.diff import Diff
from prov.match.text import split
from prov.model import Origin
from prov.query.engine import Engine
from prov.store import index_queries

_BATCH = 50  # commits whose patches are held at once
_LOCK_FILES = frozenset(
    """.terraform.lock.hcl bun.lock cargo.lock cartfile.resolved composer.lock conda-lock.yml deno.lock flake.lock
    gemfile.lock go.sum go.work.sum gopkg.lock gradle.lockfile mise.lock mix.lock module.bazel.lock
    npm-shrinkwrap.json package-lock.json package.resolved packages.lock.json pdm.lock pipfile.lock pixi.lock
    pnpm-lock.yaml podfile.lock poetry.lock pubspec.lock pylock.toml uv.lock yarn.lock""".split()
)
LineOrigins = dict[str, dict[int, Origin]]  # by path and line number
LineTexts = dict[str, dict[int, bytes]]  # likewise


class CommitRange(NamedTuple):
    """What `head` adds since it left `base`, which is their merge base. With no base, all of `head`."""

    base: str | None
    head: str
    commits: list[Commit]  # oldest first


class AddedLines(NamedTuple):
    commit: Commit
    origins: LineOrigins
    texts: LineTexts


def commit_range(repo: Repo, base: str | None, head: str) -> CommitRange:
    """From two revisions as the user typed them."""
    head_id = repo.commit(head)
    revisions = [head_id]
    merge_base = None
    if base:
        base_id = repo.commit(base)
        revisions.append(f"^{base_id}")
        merge_base = history.merge_base(repo, head_id, base_id)
        if not merge_base:
            cure = "run `git fetch --unshallow`" if history.shallow(repo) else "name a base that it branched from"
            raise ProvError(f"{head} shares no history with {base}; {cure}")
    return CommitRange(merge_base, head_id, history.log(repo, revisions, "--topo-order", "--reverse"))


def alone(commit: Commit) -> CommitRange:
    """The range of one commit."""
    return CommitRange(commit.parents[0] if commit.parents else None, commit.id, [commit])


def ends(text: str | None) -> tuple[str | None, str]:
    """The base and head of `A..B`, `A...B` or `A..`. A lone commit has no base."""
    if text is None or ".." not in text:
        return None, text or "HEAD"
    base, _, head = text.replace("...", "..").partition("..")
    return base or "HEAD", head or "HEAD"


def every_origin(lines: LineOrigins) -> list[Origin]:
    """One for each line."""
    return [origin for file in lines.values() for origin in file.values()]


def generated(repo: Repo, paths: Collection[str]) -> set[str]:
    """The lock files and those marked `linguist-generated`, which can also unmark a lock file."""
    marks = working_tree.attribute(repo, "linguist-generated", paths)
    return {path for path, mark in marks.items() if _is_generated(path, mark)}


def _is_generated(path: str, mark: str) -> bool:
    if mark == "unspecified":
        return os.path.basename(path).lower() in _LOCK_FILES
    return mark not in ("unset", "false")


def added(engine: Engine, commits: Sequence[Commit], *, follow: bool = True) -> Iterator[AddedLines]:
    """The lines that each commit adds; for a merge, those that no parent has. See `Origins.added` for `follow`."""
    patches = zip(commits, history.diffs(engine.repo, commits, keep=_every_file), strict=True)
    while batch := [(commit, _new_to_all(diffs)) for commit, diffs in islice(patches, _BATCH)]:
        places = {}
        for commit, texts in batch:
            for path, lines in texts.items():
                places[commit.id, path] = (commit.committed, lines)
        origins = engine.origins.added(places, follow)
        for commit, texts in batch:
            yield AddedLines(commit, {path: origins[commit.id, path] for path in texts}, texts)


def added_by(engine: Engine, commit: Commit) -> LineOrigins:
    [lines] = added(engine, [commit])
    return lines.origins


def _every_file(path: str) -> bool:
    return True


def _new_to_all(by_parent: list[list[Diff]]) -> LineTexts:
    """The lines that a commit's diff adds against each of its parents."""
    first, *others = by_parent
    new = {diff.path: diff.added() for diff in first}
    for diffs in others:
        also_new = {diff.path: diff.added() for diff in diffs}
        for path, lines in new.items():
            numbers = also_new.get(path, {})
            new[path] = {number: text for number, text in lines.items() if number in numbers}
    return {path: lines for path, lines in new.items() if lines}


def net(repo: Repo, commits: CommitRange) -> dict[str, Collection[int]]:
    """The numbers of the lines that `git diff BASE HEAD` adds to each file."""
    if commits.base is None:
        return {path: range(1, count + 1) for path, count in listing.line_counts(repo, commits.head).items()}
    return {path: lines.keys() for path, lines in _new_to_all([net_diffs(repo, commits.base, commits.head)]).items()}


def net_diffs(repo: Repo, base: str, head: str) -> list[Diff]:
    [[diffs]] = history.diffs(repo, [_as_one_commit(base, head)], keep=_every_file)
    return diffs


def _as_one_commit(base: str, head: str) -> Commit:
    """A stand-in for `head` whose only parent is `base`. A diff needs no more of it."""
    return Commit(head, [base], authored=0, committed=0, author="", author_email="", committer_email="", subject="")


def blamed(
    engine: Engine, commit: str, wanted: Mapping[str, Collection[int]]
) -> Iterator[tuple[str, dict[int, Found]]]:
    """What `prov blame` says of some lines of many files."""
    blobs = engine.repo.objects([f"{commit}:{path}" for path in wanted])
    for (path, numbers), data in zip(wanted.items(), blobs, strict=True):
        yield path, engine.origins.at(commit, path, numbers, split(data or b""))


def older_calls(engine: Engine, commits: CommitRange, calls: Iterable[str]) -> set[str]:
    """Those of the calls whose lines were committed before the range."""
    if not commits.base:
        return set()
    commits_of = index_queries.commits_writing(engine.index, calls)
    noted = {commit for ids in commits_of.values() for commit in ids}
    outside = noted - {commit.id for commit in commits.commits}
    in_base = history.ancestors(engine.repo, outside, commits.base)
    return {call for call, ids in commits_of.items() if ids & in_base}
