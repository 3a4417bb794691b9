"""The lines that a commit or a range adds, as git's diff counts them, with the origin of each."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from parsers.events import digest
from prov.attribution.blame import Found
from prov.errors import ProvError
from prov.git import history, refs
from prov.git.history import FILE_LIMIT, Commit
from prov.git.repo import Repo
from prov.match.diff import Diff
from prov.match.text import key, split
from prov.model import HUMAN, Origin
from prov.query.engine import Engine

STATUSES = ("agent", "edited", "human", "unknown")
_BATCH = 50  # commits whose patches are held at once
_LOCK_FILES = frozenset(
    """.terraform.lock.hcl bun.lock cargo.lock cartfile.resolved composer.lock conda-lock.yml deno.lock flake.lock
    gemfile.lock go.sum go.work.sum gopkg.lock gradle.lockfile mise.lock mix.lock module.bazel.lock
    npm-shrinkwrap.json package-lock.json package.resolved packages.lock.json pdm.lock pipfile.lock pixi.lock
    pnpm-lock.yaml podfile.lock poetry.lock pubspec.lock pylock.toml uv.lock yarn.lock""".split()  # noqa: SIM905
)
Lines = dict[str, dict[int, Origin]]  # by path and line number


class Span(NamedTuple):
    """What `head` adds since it left `base`, which is their merge base. With no base, all of `head`."""

    base: str | None
    head: str
    commits: list[Commit]  # oldest first


class Added(NamedTuple):
    commit: Commit
    lines: Lines
    texts: dict[str, dict[int, bytes]]


def span(repo: Repo, base: str | None, head: str) -> Span:
    tip = repo.commit(head)
    other = repo.commit(base) if base else None
    start = other and repo.git("merge-base", other, tip, ok=(0, 1))
    if start == "":
        cure = "run `git fetch --unshallow`" if history.shallow(repo) else "name a base that it branched from"
        raise ProvError(f"{head} shares no history with {base}; {cure}")
    return Span(start, tip, history.log(repo, [tip, f"^{other}"] if other else [tip], "--topo-order", "--reverse"))


def ends(text: str | None) -> tuple[str | None, str]:
    """The base and head of `A..B`, `A...B` or `A..`. A lone commit has no base."""
    if text is None or ".." not in text:
        return None, text or "HEAD"
    base, _, head = text.replace("...", "..").partition("..")
    return base or "HEAD", head or "HEAD"


def status(origin: Origin) -> str:
    if origin.by_agent:
        return "edited" if origin.edited else "agent"
    return "human" if origin == HUMAN else "unknown"


def totals(origins: Iterable[Origin]) -> dict[str, int]:
    found = dict.fromkeys(STATUSES, 0)
    for origin, count in Counter(origins).items():
        found[status(origin)] += count
    return found | {"total": sum(found.values())}


def generated(repo: Repo, paths: Collection[str]) -> set[str]:
    """The lock files and those marked `linguist-generated`, which can also unmark a lock file."""
    request = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = repo.git("check-attr", "-z", "--stdin", "linguist-generated", stdin=request).split("\0") if paths else []
    return {
        path
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value not in ("unset", "false") and (value != "unspecified" or path.split("/")[-1].lower() in _LOCK_FILES)
    }


def added(engine: Engine, commits: Sequence[Commit], follow: bool = True) -> Iterator[Added]:
    """The lines that each commit adds; for a merge, those that no parent has. See `Origins.added` for `follow`."""
    patches = zip(commits, history.diffs(engine.repo, commits, lambda _: True), strict=True)
    while batch := [(commit, _own(diffs)) for commit, diffs in islice(patches, _BATCH)]:
        places = {(commit.id, path): (commit.committed, lines) for commit, own in batch for path, lines in own.items()}
        origins = engine.origins.added(places, follow)
        for commit, own in batch:
            yield Added(commit, {path: origins[commit.id, path] for path in own}, own)


def _own(by_parent: list[list[Diff]]) -> dict[str, dict[int, bytes]]:
    own, *others = ({diff.path: diff.added() for diff in diffs} for diffs in by_parent)
    for other in others:
        own = {path: {n: text for n, text in own[path].items() if n in other[path]} for path in own if path in other}
    return {path: lines for path, lines in own.items() if lines}


def net(repo: Repo, span: Span) -> dict[str, Collection[int]]:
    """The numbers of the lines that `git diff BASE HEAD` adds to each file."""
    if span.base is None:
        args = ("diff-tree", "-r", "-z", "--numstat", "--ignore-submodules", refs.empty_tree(repo), span.head)
        rows = (row.split("\t", 2) for row in repo.git("-c", f"core.bigFileThreshold={FILE_LIMIT}", *args).split("\0"))
        return {row[2]: range(1, int(row[0]) + 1) for row in rows if row[0].strip("0-")}
    [by_parent] = history.diffs(repo, [Commit(span.head, [span.base], 0, 0, "", "", "", "")], lambda _: True)
    return {path: lines.keys() for path, lines in _own(by_parent).items()}


def blamed(
    engine: Engine, commit: str, wanted: Mapping[str, Collection[int]]
) -> Iterator[tuple[str, dict[int, Found]]]:
    """What `prov blame` says of some lines of many files."""
    blobs = engine.repo.objects([f"{commit}:{path}" for path in wanted])
    for (path, numbers), data in zip(wanted.items(), blobs, strict=True):
        yield path, engine.origins.at(commit, path, numbers, split(data or b""))


class Written:
    """How many lines each call wrote in a span. A line that is moved or picked again counts once.

    Calls that the base has already are left out: the span only moved or edited their lines. Make this before blaming
    the span's files, since it reads each commit once and leaves in the cache what blame would work out file by file.
    """

    def __init__(self, engine: Engine, span: Span) -> None:
        self.commits: dict[str, list[str]] = {}  # by call, also for one that left no line in any commit
        by_file: dict[tuple[str, str], int] = Counter()
        seen: dict[tuple[str, int], int] = {}
        for commit, rows in _noted(engine, span.commits):
            here: Counter[tuple[str, int]] = Counter()
            for path, origin, keys in rows:
                if not (origin.call in self.commits and (origin.edited or origin.reformatted)):
                    for line in ((origin.call, each) for each in keys):
                        here[line] += 1
                        if here[line] > seen.get(line, 0):
                            seen[line] = here[line]
                            by_file[origin.call, path] += 1
            for call in {call for _, origin, _ in rows for call in (origin.call, *origin.earlier)}:
                self.commits.setdefault(call, []).append(commit)
        left_out = generated(engine.repo, {path for _, path in by_file})
        self.lines: Counter[str] = Counter()
        for (call, path), count in by_file.items():
            self.lines[call] += 0 if path in left_out else count
        for call in {call for call, count in self.lines.items() if not count} | older(engine, span, self.commits):
            del self.commits[call], self.lines[call]


def _noted(engine: Engine, commits: Sequence[Commit]) -> Iterator[tuple[str, list[tuple[str, Origin, list[int]]]]]:
    """For each commit, the keys of the agents' lines that it added, by path and origin. Cached until a note changes."""
    index, generation, oldest = engine.index, engine.index.meta("generation"), engine.index.oldest()
    view = digest(repr((sorted(history.shallow(engine.repo)), engine.shared and engine.markers().encode())).encode())
    commits = [commit for commit in commits if max(commit.authored, commit.committed) >= oldest]
    found = {commit.id: index.cached("written", view, commit.id) for commit in commits}
    fresh = []
    for commit, lines, texts in added(engine, [commit for commit in commits if found[commit.id] is None], False):
        keys: dict[tuple[str, Origin], list[int]] = {}
        for path, origins in lines.items():
            for number, origin in origins.items():
                if origin.by_agent:
                    keys.setdefault((path, origin), []).append(key(texts[path][number]))
        found[commit.id] = [(path, tuple(origin), each) for (path, origin), each in keys.items()]
        fresh.append(("written", view, commit.id, max(commit.authored, commit.committed), found[commit.id]))
    if fresh:
        index.cache(fresh, generation)
    for oid, rows in found.items():
        yield oid, [(path, Origin.from_json(origin), each) for path, origin, each in rows]


def older(engine: Engine, span: Span, calls: Iterable[str]) -> set[str]:
    """Those of the calls whose lines were committed before the span."""
    noted = engine.index.commits_of(calls) if span.base else {}
    others = history.commits(engine.repo, {oid for ids in noted.values() for oid in ids} - {c.id for c in span.commits})
    apart = history.log(engine.repo, [*others, f"^{span.base}"]) if others else []
    in_base = others.keys() - {commit.id for commit in apart}
    return {call for call, ids in noted.items() if ids & in_base}
