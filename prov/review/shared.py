"""The engine as others may see it. Whatever is made to be shared (a comment, an export, a site) asks this one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

from prov.blame.origins import Account, Origins
from prov.errors import ProvError
from prov.lines.origin import UNKNOWN, Origin, Step
from prov.privacy.redact import Redactor
from prov.query.engine import Engine
from prov.store.note import Call, Note, Turn


def shared(engine: Engine) -> Shared:
    return engine if isinstance(engine, Shared) else Shared(engine)


class Shared(Engine):
    """Beyond the words that any `shared` engine leaves out, the lines of private turns are unknown, as to a teammate.

    Ask it about commits only. For a conversation, ask `markers().private(turn)` and `markers().hushed(turn)`.
    """

    def __init__(self, engine: Engine) -> None:
        vars(self).update(vars(engine), shared=True)
        self._forget()

    def _forget(self) -> None:
        super()._forget()
        self._cleaned: dict[str, tuple[Turn, Call]] = {}
        self._clean: Callable[[str], str] | None = None
        if self.markers().all:
            self.origins = _Origins(self)

    def visible(self, call: str) -> bool:
        return not self.markers().private(super().words(call)[0])

    def words(self, call: str) -> tuple[Turn, Call]:
        """Redacted again, as before a push, since the rules may be newer than the words."""
        if self._clean is None:
            redactor = Redactor(self.repo)
            if problem := redactor.problem():
                raise ProvError(problem)
            self._clean = cache(redactor)
        if call not in self._cleaned:
            turn, made = super().words(call)
            note = Note({}, {"": turn}, {"": made}).reworded(self._clean)
            self._cleaned[call] = note.turns[""], note.calls[""]
        return self._cleaned[call]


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
        earlier = tuple(filter(self._visible, said.earlier))
        return said._replace(earlier=earlier) if self._visible(said.call) else UNKNOWN
