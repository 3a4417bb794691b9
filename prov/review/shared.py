"""The engine as others may see it. Whatever is made to be shared (a comment, an export, a site) asks this one."""

from __future__ import annotations

from collections.abc import Mapping

from prov.blame.origins import Account, Origins
from prov.lines.origin import UNKNOWN, Origin, Step
from prov.query.engine import Engine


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
        if self.markers().all:
            self.origins = _Origins(self)

    def visible(self, call: str) -> bool:
        return not self.markers().private(self.words(call)[0])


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
