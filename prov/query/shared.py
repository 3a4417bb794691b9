"""What an engine needs in order to answer as a teammate's would."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cache

from prov.blame.origins import Account, Origins
from prov.git import refs
from prov.git.repo import Repo
from prov.model import UNKNOWN, Origin
from prov.store.index import Index


def pushed_tips(repo: Repo, asked: Collection[str]) -> set[str]:
    """The tips that the code's remote would have if the `asked` commits were pushed."""
    remote = repo.config("prov.codeRemote") or repo.config("remote.pushDefault", "origin")
    return {*asked, *refs.tips(repo, f"refs/remotes/{remote}/").values()}


class SharedOrigins(Origins):
    """Origins in which the lines of calls that are not `visible` are unknown."""

    def __init__(self, index: Index, visible: Callable[[str], bool]) -> None:
        super().__init__(index)
        self._visible = cache(visible)

    def shown(self, origin: Origin) -> Origin:
        if not origin.by_agent:
            return origin
        if not self._visible(origin.call):
            return UNKNOWN
        return origin._replace(earlier=tuple(filter(self._visible, origin.earlier)))

    def accounts(self, places: Mapping[tuple[str, str], int]) -> dict[tuple[str, str], Account]:
        accounts = super().accounts(places)
        for account in accounts.values():
            origins = {number: known for number, known in account.lines.items() if isinstance(known, Origin)}
            shown = {origin: self.shown(origin) for origin in set(origins.values())}
            account.lines.update({number: shown[origin] for number, origin in origins.items()})
        return accounts
