"""Joins `git blame` with the notes, and steps back through history where a commit's note leaves a line open."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from prov.attribution.blame import Found, Place, by_place
from prov.blame import common_lines, prune
from prov.blame.derived import Derived, derive
from prov.blame.positions import locate
from prov.git import history
from prov.git.history import Position
from prov.match.text import key, split, weight
from prov.model import ALTERED, CARRIED, HUMAN, UNKNOWN, Origin, Predecessor
from prov.store.index import ANY_TIME, Header, Index
from prov.tuning import ADOPTION_REACH, DEEPEST_STEPS, DISTINCTIVE

_MANY = 8  # commits to step back from, at which it pays to rule some out


class Account(NamedTuple):
    """What is known of one file in one commit."""

    lines: dict[int, Origin | Predecessor]
    default: Origin  # for its other added lines
    time: int
    parents: Sequence[str] = ()
    mispaired: Mapping[int, int] = {}  # see `Derived`; empty where a complete note says this itself


class Origins:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.repo = index.repo
        self._generation = index.meta("generation")
        self._shallow = history.shallow(index.repo)

    def at(
        self, commit: str, path: str, lines: Collection[int], text: Sequence[bytes] | None = None, depth: int = 0
    ) -> dict[int, Found]:
        """The origins of some lines of a file in a commit. A caller that passes its `text` is a user's query."""
        is_asked = text is not None
        if text is None:
            text = split(next(self.repo.objects([f"{commit}:{path}"])) or b"")
        short = [number for number in lines if weight(text[number - 1]) < DISTINCTIVE]
        located = locate(self.index, commit, path, _with_neighbours(lines, short, len(text)), is_asked)
        earliest = min((located[number].time for number in lines), default=0)
        accounts = self.accounts({_place(position): time for position, time in located.values() if time >= earliest})

        blamed = {number: located[number].position for number in lines}
        positions = dict(blamed)
        if any(account.mispaired for account in accounts.values()):
            mispaired = {place: account.mispaired for place, account in accounts.items()}
            for number in short:
                positions[number] = common_lines.adopted(number, key(text[number - 1]), located, mispaired)
        corrected = common_lines.corrections(self.index, commit, blamed)
        accounts |= self.accounts(dict.fromkeys(set(map(_place, corrected.values())) - accounts.keys(), ANY_TIME))
        positions |= corrected

        wanted: dict[Place, list[int]] = {}
        for position in positions.values():
            wanted.setdefault(_place(position), []).append(position.line)
        origins = self._read(wanted, accounts, depth, tip=(commit, path))
        return {
            number: Found(blamed[number].commit, origins[position.commit, position.path][position.line], position)
            for number, position in positions.items()
        }

    def added(
        self, places: Mapping[Place, tuple[int, Collection[int]]], follow: bool = True
    ) -> dict[Place, dict[int, Origin]]:
        """The origins of lines that commits added, given each commit's time. They are positions, so need no blame.

        Without `follow`, the lines that continue older ones are left out.
        """
        accounts = self.accounts({place: time for place, (time, _) in places.items()})
        wanted = {}
        for place, (_, lines) in places.items():
            known = accounts[place].lines
            wanted[place] = [number for number in lines if follow or not isinstance(known.get(number), Predecessor)]
        return self._read(wanted, accounts, depth=0)

    def _read(
        self, wanted: Mapping[Place, list[int]], accounts: Mapping[Place, Account], depth: int, tip: Place | None = None
    ) -> dict[Place, dict[int, Origin]]:
        """The origins of lines, from the accounts of their commits or by stepping back from there."""
        origins: dict[Place, dict[int, Origin]] = {}
        open_lines: dict[Place, dict[int, Predecessor]] = {}
        for place, lines in wanted.items():
            origins[place], continuing = self._read_account(place, accounts[place], lines)
            if continuing:
                open_lines[place] = continuing

        is_hopeless = prune.never
        if tip and not depth and len(open_lines) > _MANY:
            is_hopeless = prune.hopeless(self.index, *tip, self._predecessors_in)
        rows = []
        for place in sorted(open_lines, key=lambda place: accounts[place].time):
            reached = self._step_back(open_lines[place], accounts[place], is_hopeless, depth)
            origins[place] |= reached
            commit, path = place
            rows.append(("reached", path, commit, accounts[place].time, list((self._reached(place) | reached).items())))
        if rows:
            self.index.cache(rows, self._generation)
        return origins

    def _read_account(
        self, place: Place, account: Account, lines: list[int]
    ) -> tuple[dict[int, Origin], dict[int, Predecessor]]:
        """The lines' origins as far as they are known, and the predecessors of the others."""
        origins = {}
        continuing = {}
        for number in lines:
            known = account.lines.get(number, account.default)
            if isinstance(known, Origin):
                origins[number] = known
            else:
                continuing[number] = known
        if continuing:
            reached = self._reached(place)
            for number in reached.keys() & continuing.keys():
                origins[number] = reached[number]
                del continuing[number]
        return origins, continuing

    def _reached(self, place: Place) -> dict[int, Origin]:
        """Where stepping back has led before. That depends only on older notes, so it is cached."""
        commit, path = place
        return {number: Origin.from_json(origin) for number, origin in self.index.cached("reached", path, commit) or ()}

    def _step_back(
        self, lines: dict[int, Predecessor], account: Account, is_hopeless: Callable[[Predecessor], bool], depth: int
    ) -> dict[int, Origin]:
        hopeless = {number for number, before in lines.items() if before.kind == ALTERED and is_hopeless(before)}
        others = {number: before for number, before in lines.items() if number not in hopeless}
        return dict.fromkeys(hopeless, account.default) | self.through(
            others, account.parents, account.default, depth + 1
        )

    def _predecessors_in(self, places: Mapping[Place, int]) -> list[Predecessor]:
        known = (each for account in self.accounts(places).values() for each in account.lines.values())
        return [each for each in known if isinstance(each, Predecessor)]

    def through(
        self, predecessors: Mapping[int, Predecessor], parents: Sequence[str], author: Origin, depth: int = 0
    ) -> dict[int, Origin]:
        """The origins of lines that continue lines of a parent. `author` gets those that alter no agent's line."""
        origins: dict[int, Origin] = {}
        for (parent, path), group in by_place(predecessors, parents).items():
            if depth >= DEEPEST_STEPS:
                origins |= {number: author if before.kind == ALTERED else UNKNOWN for number, before in group.items()}
                continue
            found = self.at(parent, path, {before.line for before in group.values()}, depth=depth)
            for number, before in group.items():
                origins[number] = self._continued(found[before.line], before, author, depth)
        return origins

    def _continued(self, old: Found, before: Predecessor, author: Origin, depth: int) -> Origin:
        if before.kind != ALTERED:
            return old.origin.after(before.kind)
        if not old.origin.by_agent:
            return author
        if restored := self._restored(old.position, before, depth):
            return restored
        edited = old.origin.after(ALTERED)
        return edited if author == HUMAN else edited.unwitnessed()

    def _restored(self, position: Position, before: Predecessor, depth: int) -> Origin | None:
        """The origin that a line had two versions ago, if this change only takes it back there, as a revert does."""
        derived = self.derive([_place(position)])[_place(position)]
        earlier = derived.predecessors.get(position.line)
        if earlier is None or earlier.old_key != before.new_key:
            return None
        found = self.at(derived.parents[earlier.parent], earlier.path, [earlier.line], depth=depth + 1)
        return found[earlier.line].origin

    def derive(self, places: Iterable[Place]) -> dict[Place, Derived]:
        return derive(self.index, places, self._generation)

    def accounts(self, places: Mapping[Place, int]) -> dict[Place, Account]:
        """For files in commits, given each commit's time."""
        headers = self.index.headers({commit for commit, _ in places})
        oldest = self.index.oldest()
        accounts = {}
        unfinished: dict[Place, set[int]] = {}  # with the lines that their notes call carried
        for place, time in places.items():
            commit, _ = place
            accounts[place], carried = self._from_note(place, headers.get(commit), time)
            is_open = bool(carried) or accounts[place].default == UNKNOWN
            if is_open and commit not in self._shallow and time >= oldest:
                unfinished[place] = carried
        for place, derived in self.derive(unfinished).items():
            accounts[place] = _with_derived(accounts[place], derived, unfinished[place])
        return accounts

    def _from_note(self, place: Place, header: Header | None, time: int) -> tuple[Account, set[int]]:
        """The account that a commit's own note gives, and the lines that it calls carried."""
        commit, path = place
        if header is None:
            return Account({}, UNKNOWN, time), set()
        is_complete = header.complete and commit not in self._shallow  # blame gives the cut commit every older line
        account = Account({}, HUMAN if is_complete else UNKNOWN, time)
        carried: set[int] = set()
        file = self.index.files(header.id, path).get(path)
        for run in file.runs if file else ():
            numbers = range(run.start, run.start + run.size)
            origin = run.origin
            if origin == CARRIED:
                carried.update(numbers)
                origin = UNKNOWN
            elif origin.edited and not is_complete:
                origin = origin.unwitnessed()
            account.lines.update(dict.fromkeys(numbers, origin))
        return account, carried


def _with_derived(account: Account, derived: Derived, carried: set[int]) -> Account:
    """Fill in the lines that a note calls carried, and those on which an incomplete one is silent."""
    is_incomplete = account.default == UNKNOWN
    for number in derived.predecessors.keys() | derived.recovered.keys():
        if number not in carried and (number in account.lines or not is_incomplete):
            continue
        is_followed = number in derived.predecessors and (number in carried or number not in derived.recovered)
        account.lines[number] = derived.predecessors[number] if is_followed else derived.recovered[number].unwitnessed()
    return account._replace(parents=derived.parents, mispaired=derived.mispaired if is_incomplete else {})


def _place(position: Position) -> Place:
    return position.commit, position.path


def _with_neighbours(lines: Collection[int], short: list[int], length: int) -> set[int]:
    """A short line may be known by the lines around it."""
    numbers = set(lines)
    if len(numbers) < length:
        for number in short:
            numbers.update(range(max(number - ADOPTION_REACH, 1), min(number + ADOPTION_REACH, length) + 1))
    return numbers
