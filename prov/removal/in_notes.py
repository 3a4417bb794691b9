"""Finds a text in notes and in the files of prov's refs, and makes the versions of notes that lack it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from prov import encoding
from prov.git import refs
from prov.git.repo import Repo
from prov.removal import scrub
from prov.store import conversations, notes, unknown_fields
from prov.store.conversations import ConversationTurn
from prov.store.note import SIZE_LIMIT, BadNote, Note
from prov.store.note_json import decode_all
from prov.store.staged_words import Rewrite
from prov.sync import outgoing


def turn_holds(turn: ConversationTurn, rewrite: Rewrite) -> bool:
    return any(rewrite(turn.id, text) != text for text in turn.texts())


def speaking_turns(note: Note) -> set[str]:
    """The note's own turns, and those that it quotes."""
    return note.turns.keys() | {quote.turn for call in note.calls.values() for quote in call.quotes}


def turns_holding(note: Note, rewrite: Rewrite) -> dict[str, str]:
    """The session of each turn whose words `rewrite` alters. An unknown field may belong to any turn of its note."""
    if _unknown_fields_hold(note, rewrite):
        return {name: turn.session for name, turn in note.turns.items()}
    note = note.without_unknown()
    found = {name: turn.session for name, turn in note.turns.items() if turn.reworded(partial(rewrite, name)) != turn}
    for call in note.calls.values():
        # A quote belongs to the turn that said it, which may have no note of its own.
        said = [(call.turn, call.reasoning), *((quote.turn, quote.text) for quote in call.quotes)]
        for name, text in said:
            if text and rewrite(name, text) != text:
                found[name] = note.turns[call.turn].session
    return found


def _unknown_fields_hold(note: Note, rewrite: Rewrite) -> bool:
    texts = (text for part in note.unknown_parts() for text in unknown_fields.texts(part))
    return any(rewrite("", text) != text for text in texts)


def revised(note: Note, rewrite: Rewrite, revisions: Mapping[str, int]) -> Note:
    """The note without unknown fields, and with the turns in `revisions` rewritten and given those numbers.

    Quotes keep their numbers, so the new markers remove them whole: a passage may hold only a part of the text.
    """
    note = note.without_unknown()
    turns = dict(note.turns)
    for name in note.turns.keys() & revisions.keys():
        turns[name] = turns[name].reworded(partial(rewrite, name))._replace(revision=revisions[name])
    calls = dict(note.calls)
    for name, call in note.calls.items():
        if call.turn in revisions:
            calls[name] = call.reworded(partial(rewrite, call.turn))
    return note._replace(turns=turns, calls=calls)


def beyond_markers(repo: Repo, ref: str, rewrite: Rewrite) -> set[str]:
    """The commits whose notes in a ref hold the text where no marker can reach it, since no turn of prov's has it."""
    entries = notes.differing(repo, None, repo.resolve(ref))
    entries.pop(notes.markers_object(repo), None)
    contents = repo.objects([entry.blob for entry in entries.values()], 8 * SIZE_LIMIT)
    found = set()
    for oid, data in zip(entries, contents, strict=True):
        has_turns = any(note.turns for note in outgoing.versions(data))
        if not has_turns and _file_holds(data, rewrite):
            found.add(oid)
    return found


def ever_held(repo: Repo, tip: str, rewrite: Rewrite) -> bool:
    """Whether any version of any file in a ref's history holds the text."""
    contents = repo.objects(refs.blobs_in_history(repo, tip), SIZE_LIMIT)
    return any(_file_holds(data, rewrite) for data in contents)


def _file_holds(data: bytes | None, rewrite: Rewrite) -> bool:
    """The file may be a turn, a note, or something that prov cannot read."""
    data = data or b""
    turn = conversations.decode(data)
    if turn:
        return turn_holds(turn, rewrite)
    try:
        versions = decode_all(data)
    except BadNote:
        return scrub.in_json(encoding.decode(data), rewrite) is not None
    return any(turns_holding(note, rewrite) or _unknown_fields_hold(note, rewrite) for note in versions)
