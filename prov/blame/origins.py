"""Joins `git blame` with the notes, and steps back through history where a commit's note leaves a line open."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from prov.blame.common import REACH, adopted, corrections
from prov.blame.positions import locate
from prov.blame.prune import hopeless
from prov.git import history
from prov.git.history import Position
from prov.match.text import DISTINCTIVE, key, split, weight
from prov.model import ALTERED, CARRIED, HUMAN, UNKNOWN, Origin, Predecessor
from prov.store.index import Index

_NOW = 1 << 62
_MANY = 8  # commits to step back from, at which it pays to rule some out
_DEEPEST = 60  # steps back for one line
_Place = tuple[str, str]  # commit, path


class Found(NamedTuple):
    commit: str  # as `git blame` names it
    origin: Origin
    position: Position  # where the origin was read


class Account(NamedTuple):
    """What is known of one file in one commit."""

    lines: dict[int, Origin | Predecessor]
    kept: dict[int, int]  # the keys of the lines that git's diff calls unchanged, where no note says so
    default: Origin
    time: int
    parents: Sequence[str] = ()


class Derived(NamedTuple):
    """What a commit's content says of one file, with no note of its own."""

    parents: list[str]
    steps: dict[int, Predecessor]
    recovered: dict[int, Origin]
    kept: dict[int, int]


def by_place(steps: Mapping[int, Predecessor], parents: Sequence[str]) -> dict[_Place, dict[int, Predecessor]]:
    """Steps, by the commit and the file that they lead to."""
    groups: dict[_Place, dict[int, Predecessor]] = {}
    for number, step in steps.items():
        groups.setdefault((parents[step.parent], step.path), {})[number] = step
    return groups


class Origins:
    def __init__(self, index: Index) -> None:
        self.index, self.repo = index, index.repo
        self._generation = index.meta("generation")
        self._shallow = history.shallow(index.repo)

    def at(
        self, commit: str, path: str, lines: Collection[int], text: Sequence[bytes] | None = None, depth: int = 0
    ) -> dict[int, Found]:
        """The origins of some lines of a file in a commit. A caller that passes its `text` is a user's query."""
        asked = text is not None
        if text is None:
            text = split(next(self.repo.objects([f"{commit}:{path}"])) or b"")
        short = [n for n in lines if weight(text[n - 1]) < DISTINCTIVE]
        window = set(lines)
        if len(window) < len(text):
            window.update(near for n in short for near in range(max(n - REACH, 1), min(n + REACH, len(text)) + 1))
        located = locate(self.index, commit, path, window, asked)
        earliest = min((located[n][1] for n in lines), default=0)
        accounts = self._accounts({place[:2]: time for place, time in located.values() if time >= earliest})
        positions = {n: located[n][0] for n in lines}
        if any(account.kept for account in accounts.values()):
            positions |= {n: adopted(n, key(text[n - 1]), located, lambda place: accounts[place].kept) for n in short}
        corrected = corrections(self.index, commit, {n: located[n][0] for n in lines})
        accounts |= self._accounts({place[:2]: _NOW for place in corrected.values() if place[:2] not in accounts})
        positions |= corrected

        wanted: dict[_Place, list[int]] = {}
        for position in positions.values():
            wanted.setdefault(position[:2], []).append(position.line)
        origins = self._resolve(wanted, accounts, depth, (commit, path))
        return {n: Found(located[n][0].commit, origins[at[:2]][at.line], at) for n, at in positions.items()}

    def added(
        self, places: Mapping[_Place, tuple[int, Collection[int]]], follow: bool = True
    ) -> dict[_Place, dict[int, Origin]]:
        """The origins of lines that commits added, given each commit's time. They are positions, so need no blame.

        Without `follow`, the lines that continue older ones are left out.
        """
        accounts = self._accounts({place: time for place, (time, _) in places.items()})
        wanted = {
            place: [n for n in lines if follow or not isinstance(accounts[place].lines.get(n), Predecessor)]
            for place, (_, lines) in places.items()
        }
        return self._resolve(wanted, accounts, 0)

    def _resolve(
        self,
        wanted: Mapping[_Place, list[int]],
        accounts: Mapping[_Place, Account],
        depth: int,
        tip: _Place | None = None,
    ) -> dict[_Place, dict[int, Origin]]:
        """Where stepping back leads depends only on older notes, so it is cached like the steps themselves."""
        origins: dict[_Place, dict[int, Origin]] = {}
        waiting: list[tuple[_Place, dict[int, Predecessor], dict[int, Any]]] = []
        for place, lines in wanted.items():
            account = accounts[place]
            said = {n: account.lines.get(n, account.default) for n in lines}
            origins[place] = {n: each for n, each in said.items() if isinstance(each, Origin)}
            if steps := {n: each for n, each in said.items() if isinstance(each, Predecessor)}:
                known = dict(self.index.cached("reached", place[1], place[0]) or ())
                origins[place] |= {n: Origin.from_json(known[n]) for n in steps if n in known}
                if steps := {n: step for n, step in steps.items() if n not in known}:
                    waiting.append((place, steps, known))
        futile = hopeless(self.index, *tip, self._steps) if tip and not depth and len(waiting) > _MANY else None
        rows = []
        for place, steps, known in sorted(waiting, key=lambda each: accounts[each[0]].time):
            account = accounts[place]
            reached = {
                n: account.default for n, step in steps.items() if futile and step.kind == ALTERED and futile(step)
            }
            steps = {n: step for n, step in steps.items() if n not in reached}
            reached |= self.through(steps, account.parents, account.default, depth + 1)
            origins[place] |= reached
            rows.append(("reached", place[1], place[0], account.time, list((known | reached).items())))
        if rows:
            self.index.cache(rows, self._generation)
        return origins

    def _steps(self, places: Mapping[_Place, int]) -> list[Predecessor]:
        said = (each for account in self._accounts(places).values() for each in account.lines.values())
        return [each for each in said if isinstance(each, Predecessor)]

    def through(
        self, steps: Mapping[int, Predecessor], parents: Sequence[str], author: Origin, depth: int = 0
    ) -> dict[int, Origin]:
        """The origins of lines that continue lines of a parent. `author` gets those that alter no agent's line."""
        origins = {}
        for (parent, path), group in by_place(steps, parents).items():
            found = self.at(parent, path, {s.line for s in group.values()}, depth=depth) if depth < _DEEPEST else {}
            for number, step in group.items():
                before = found[step.line].origin if found else UNKNOWN
                if step.kind != ALTERED:
                    origins[number] = before.after(step.kind)
                elif before.by_agent:
                    edited = before.after(ALTERED) if author == HUMAN else before.after(ALTERED).unwitnessed()
                    origins[number] = self._undone(found[step.line].position, step, depth) or edited
                else:
                    origins[number] = author
        return origins

    def _undone(self, position: Position, step: Predecessor, depth: int) -> Origin | None:
        """The origin that a line had two versions ago, if this step only takes it back there, as a revert does."""
        derived = self.derive([position[:2]])[position[:2]]
        earlier = derived.steps.get(position.line)
        if earlier is None or earlier.was != step.now:
            return None
        return self.at(derived.parents[earlier.parent], earlier.path, [earlier.line], depth=depth + 1)[
            earlier.line
        ].origin

    def _accounts(self, places: Mapping[_Place, int]) -> dict[_Place, Account]:
        headers = self.index.headers({commit for commit, _ in places})
        oldest = self.index.oldest()
        accounts, unsure = {}, []
        for place, time in places.items():
            header = headers.get(place[0])
            file = self.index.files(header.id, place[1]).get(place[1]) if header else None
            runs = [(range(run.start, run.start + run.size), run.origin) for run in file.runs] if file else []
            whole = place[0] not in self._shallow  # blame gives a shallow clone's first commit every older line
            complete = whole and header is not None and header.complete
            lines: dict[int, Origin | Predecessor] = {}
            for numbers, origin in runs:
                if origin.edited and not complete:
                    origin = origin.unwitnessed()
                lines.update(dict.fromkeys(numbers, UNKNOWN if origin == CARRIED else origin))
            accounts[place] = Account(lines, {}, HUMAN if complete else UNKNOWN, time)
            carried = {n for numbers, origin in runs if origin == CARRIED for n in numbers}
            if whole and time >= oldest and (carried or not complete):
                unsure.append((place, carried))
        derived = self.derive(place for place, _ in unsure)
        for place, carried in unsure:
            account, found = accounts[place], derived[place]
            explained: dict[int, Origin | Predecessor] = {**found.steps, **found.recovered}
            explained |= {number: found.steps[number] for number in carried & found.steps.keys()}
            for number, said in explained.items():
                if number in carried or (account.default == UNKNOWN and number not in account.lines):
                    account.lines[number] = said.unwitnessed() if isinstance(said, Origin) else said
            kept = found.kept if account.default == UNKNOWN else {}
            accounts[place] = account._replace(parents=found.parents, kept=kept)
        return accounts

    def derive(self, places: Iterable[_Place]) -> dict[_Place, Derived]:
        cached: dict[_Place, Any] = {place: self.index.cached("derived", place[1], place[0]) for place in places}
        if missing := [place for place, value in cached.items() if value is None]:
            cached |= self._compute(missing)
        derived = {}
        for place, (parents, steps, recovered, kept) in cached.items():
            derived[place] = Derived(
                parents,
                {number: Predecessor(*step) for number, step in steps},
                {number: Origin.from_json(origin) for number, origin in recovered},
                {int(number): line_key for number, line_key in kept.items()},
            )
        return derived

    def _compute(self, places: list[_Place]) -> dict[_Place, Any]:
        from prov.attribution.changeset import Changeset

        paths: dict[str, list[str]] = {}
        for oid, path in places:
            paths.setdefault(oid, []).append(path)
        commits = list(history.commits(self.repo, paths).values())
        headers, wanted = self.index.headers(paths), {path for _, path in places}
        values, rows = {}, []
        for commit, by_parent in zip(commits, history.diffs(self.repo, commits, wanted.__contains__), strict=True):
            sources = headers[commit.id].sources.split() if commit.id in headers else ()
            change = Changeset(self.index, commit, by_parent, sources)
            for path in paths[commit.id]:
                value: tuple[list[str], list[Any], list[Any], dict[int, int]] = (commit.parents, [], [], {})
                if path in change.diffs:
                    followed, said = change.followed[path], change.decide(path, partial(change.text, path))
                    steps = {**followed.lines, **{n: s for n, s in said.items() if isinstance(s, Predecessor)}}
                    value[1].extend((n, tuple(step)) for n, step in steps.items() if step)
                    value[2].extend((n, tuple(each)) for n, each in said.items() if isinstance(each, Origin))
                    value[3].update({n: key(change.line(path, n)) for n in said.keys() - followed.added})
                values[commit.id, path] = value
                rows.append(("derived", path, commit.id, commit.committed, value))
        self.index.cache(rows, self._generation)
        return values
