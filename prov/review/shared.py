"""The engine as others may see it. Whatever is made to be shared (a comment, an export, a site) asks this one."""

from __future__ import annotations

from collections.abc import Mapping

from prov.blame.origins import Account, Origins
from prov.lines.origin import UNKNOWN, Origin, Step
from prov.query.engine import Engine
from prov.store.note import Call, File, Note, Run, Turn


def shared(engine: Engine) -> Shared:
    return engine if isinstance(engine, Shared) else Shared(engine)


class Shared(Engine):
    """The lines of private turns are unknown, and the agent's later words in their conversations are gone.

    Ask it about commits only. `markers.private(turn)` and `markers.hushed(turn)` say the same of a conversation.
    """

    def __init__(self, engine: Engine) -> None:
        vars(self).update(vars(engine))
        self._own = engine
        self._look()

    def refresh(self) -> None:
        self._own.refresh()
        vars(self).update(vars(self._own))
        self._look()

    def _look(self) -> None:
        self.markers = self.index.markers()
        self._visible: dict[str, tuple[Turn, Call] | None] = {}
        if self.markers.all:
            self.origins = _Origins(self)

    def visible(self, name: str) -> tuple[Turn, Call] | None:
        """A call's words, by the same rule that makes the notes that are pushed."""
        if name not in self._visible:
            turn, call = self._own.words(name)
            note = self.markers.shared(Note({"": File([Run(1, 1, Origin(name))])}, {turn.id: turn}, {name: call}))
            self._visible[name] = (note.turns[turn.id], note.calls[name]) if name in note.calls else None
        return self._visible[name]

    def words(self, call: str) -> tuple[Turn, Call]:
        return self.visible(call) or (Turn("", "", "", 0), Call("", "", 0))


class _Origins(Origins):
    def __init__(self, engine: Shared) -> None:
        super().__init__(engine.index)
        self._visible = engine.visible

    def _accounts(self, places: Mapping[tuple[str, str], int]) -> dict[tuple[str, str], Account]:
        accounts = super()._accounts(places)
        for account in accounts.values():
            hidden = {said: self._hide(said) for said in set(account.lines.values())}
            account.lines.update({number: hidden[said] for number, said in account.lines.items()})
        return accounts

    def _hide(self, said: Origin | Step) -> Origin | Step:
        if isinstance(said, Step) or not said.by_agent:
            return said
        return (
            said._replace(earlier=tuple(filter(self._visible, said.earlier))) if self._visible(said.call) else UNKNOWN
        )
