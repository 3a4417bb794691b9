"""Brings a search index up to date, by reading again only the conversations that have changed.

Each store that words come from gives every conversation a stamp, which changes when that conversation does there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing

from parsers.events import digest
from prov.git import history, refs
from prov.query.engine import Engine
from prov.store import conversations, indexing, remote_refs, search_sources
from prov.store import db as staging
from prov.store.search import SearchIndex

_BATCH = 200  # conversations in one transaction; an update that is stopped goes on from there

Stamps = Mapping[str, str]


def run(engine: Engine, search: SearchIndex, announce: Callable[[int], None]) -> None:
    """`announce` is told how many conversations are about to be read."""
    if engine.shared:
        _follow_redaction_rules(engine, search)
    while True:
        _Changes(engine, search).find()
        stale = search.stale()
        if not stale:
            return
        announce(len(stale))
        _read(engine, search, stale)
        markers = engine.markers().all
        engine.shareable(afresh=True)
        if engine.markers().all == markers:  # or else a turn has been marked private while it was being read
            return


def _follow_redaction_rules(engine: Engine, search: SearchIndex) -> None:
    rules = engine.shareable().redactor.signature()
    if search.meta("redaction") != rules:
        search.start_afresh()
        with search.writing():
            search.set_meta("redaction", rules)


def _read(engine: Engine, search: SearchIndex, sessions: list[str]) -> None:
    from prov.query.search.documents import Reader  # a search that finds nothing new needs none of it

    with closing(staging.connect(engine.repo)) as db:
        reader = Reader(engine, db)
        for start in range(0, len(sessions), _BATCH):
            batch = sessions[start : start + _BATCH]
            documents, missing = reader.read(batch)
            with search.writing():
                search.replace(batch, documents, missing)
    if search.meta("purge"):
        with search.writing():
            search.purge()
            search.set_meta("purge", "")


class _Changes:
    def __init__(self, engine: Engine, search: SearchIndex) -> None:
        self._engine = engine
        self._index = engine.index
        self._repo = engine.repo
        self._search = search
        self._versions: dict[str, str] = {}  # by source, those that are new
        self._stamps: dict[str, dict[str, str | None]] = {}  # likewise

    def find(self) -> None:
        """Record which conversations are stale."""
        index = self._index
        generation = str(index.meta("generation"))
        staged = self._staged_stamps()
        marked = self._changed("markers", self._marker_stamps())
        restaged = self._changed("staged", staged)
        sessions = marked | restaged | self._arrived()
        if self._is_new("notes", generation):
            sessions |= self._changed("notes", search_sources.noted_stamps(index))
        if self._engine.shared and self._is_new("pushed", str([generation, *sorted(self._engine.pushed_tips())])):
            sessions |= self._changed("pushed", self._unpushed_stamps())
        if folders := self._changed_folders():
            known = [*search_sources.noted_stamps(index), *staged]
            sessions |= {session for session in known if conversations.folder(session) in folders}
        if self._versions or sessions:
            has_expired = not restaged <= staged.keys()
            self._record(sessions, must_purge=bool(marked) or has_expired)

    def _record(self, sessions: set[str], must_purge: bool) -> None:
        with self._search.writing():
            self._search.add_stale(search_sources.oldest_first(self._index, sessions))
            for source, version in self._versions.items():
                self._search.set_meta(source, version)
            for source, stamps in self._stamps.items():
                self._search.set_stamps(source, stamps)
            if must_purge:
                self._search.set_meta("purge", "due")

    def _is_new(self, source: str, version: str) -> bool:
        """A version is quick to get, and changes whenever any of a source's stamps may have."""
        if self._search.meta(source) != version:
            self._versions[source] = version
        return source in self._versions

    def _changed(self, source: str, stamps: Stamps) -> set[str]:
        seen = self._search.stamps(source)
        changed = {name for name, _ in seen.items() ^ stamps.items()}
        self._stamps[source] = {name: stamps.get(name) for name in changed}
        return changed

    def _staged_stamps(self) -> Stamps:
        if not staging.exists(self._repo):
            return {}
        with closing(staging.connect(self._repo)) as db:
            return search_sources.staged_stamps(db)

    def _marker_stamps(self) -> Stamps:
        return _stamps((marker.session, str(marker)) for marker in self._engine.markers())

    def _unpushed_stamps(self) -> Stamps:
        noted = search_sources.noted_commits(self._index)
        unpushed = self._engine.unpushed({commit for _, commit in noted})
        return _stamps((session, commit) for session, commit in noted if commit in unpushed)

    def _arrived(self) -> set[str]:
        """The conversations with a commit that has come after its note did."""
        if not self._is_new("commits", indexing.arrivals(self._repo)):
            return set()
        missing = self._search.missing()
        present = history.commits(self._repo, {commit for _, commit in missing})
        return {session for session, commit in missing if commit in present}

    def _changed_folders(self) -> set[str]:
        """Those of the stored conversations, one's own and the team's."""
        folders = set()
        private = self._index.private
        if self._is_new("own", private.stamp("turn")):
            folders |= self._changed("own", _folder_stamps(private.digests("turn").items()))
        tips = remote_refs.conversation_tips(self._repo)
        if self._is_new("fetched", str(tips)):
            files = (file for tip in tips.values() for file in refs.files(self._repo, tip).items())
            folders |= self._changed("fetched", _folder_stamps(files))
        return folders


def _folder_stamps(files: Iterable[tuple[str, str]]) -> Stamps:
    return _stamps((path.rpartition("/")[0], blob) for path, blob in files)


def _stamps(facts: Iterable[tuple[str, str]]) -> Stamps:
    """For each name, a stamp that stands for all its facts."""
    by_name: dict[str, set[str]] = defaultdict(set)
    for name, fact in facts:
        by_name[name].add(fact)
    return {name: digest(str(sorted(own)).encode()) for name, own in by_name.items()}
