"""A conversation's turns, put together from the notes, the stored conversation and the work that is still staged.

All words come through the engine, so a shared one leaves out every private turn.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from prov.git import working_tree
from prov.query import usage
from prov.query.answers import UsageJson
from prov.query.engine import Engine
from prov.query.follow.openings import openings
from prov.reasons import titles
from prov.store import conversation_queries
from prov.store import db as staging
from prov.store.conversation_queries import Use
from prov.store.conversations import ConversationTurn
from prov.store.note import Quote, Turn
from prov.store.usage import Usage, fuller


@dataclass
class KnownTurn:
    """All that is here of one turn."""

    turn: Turn
    uses: list[Use] = field(default_factory=list)
    said: ConversationTurn | None = None
    quotes: list[Quote] = field(default_factory=list)  # from it, in other turns' notes, if nothing else is here

    @property
    def calls(self) -> list[str]:
        return list(dict.fromkeys(use.call for use in self.uses))

    @property
    def is_partial(self) -> bool:
        return self.said is None and not self.turn.removed

    @property
    def title(self) -> str:
        if self.uses:
            return titles.title(self.turn)
        return titles.of_prompt(self.quotes[0].text if self.quotes else self.turn.prompt or "")


class Conversation:
    """`turns` has them by id, oldest first. It is empty if there is nothing that the engine may show."""

    def __init__(self, engine: Engine, session: str) -> None:
        self.session = session
        self._engine = engine
        self._db = staging.connect(engine.repo)
        staged_agent = conversation_queries.staged_sessions(self._db, session).get(session)
        if staged_agent is not None and not engine.knows_staged_turns:
            from prov.query.worktree import Worktree  # slow to load, and needed only for this clone's own work

            engine.read_staged_turns(Worktree(engine.index, engine.head, {}))

        self.turns: dict[str, KnownTurn] = {}
        self._add_changes()
        agents = (known.turn.agent for known in self.turns.values())
        self.agent = next(filter(None, agents), staged_agent or "")
        self._add_stored()
        if any(known.is_partial for known in self.turns.values()):
            self._add_quoted()
        self.turns = dict(sorted(self.turns.items(), key=lambda item: (item[1].turn.time, item[0])))

    @property
    def title(self) -> str:
        opening = openings(self._engine, [self.session]).get(self.session)
        if opening:
            return opening.title
        return next(filter(None, (known.title for known in self.turns.values())), "")

    def usage(self) -> UsageJson:
        """What all its turns cost. Where the talk before a turn is here, it counts among them, and not as a lead-up."""
        turns = [known.turn._replace(lead_up=Usage()) if known.said else known.turn for known in self.turns.values()]
        return usage.total(self._engine, turns)

    def _add_changes(self) -> None:
        for use in self._uses():
            if use.turn not in self.turns:
                turn = self._engine.turn(use.call)
                removed = turn.removed or self._engine.markers().removed(turn)  # only a note says so itself
                self.turns[use.turn] = KnownTurn(turn._replace(removed=removed))
            self.turns[use.turn].uses.append(use)
        if self._engine.shared:
            hides = self._engine.shareable().hides
            self.turns = {name: known for name, known in self.turns.items() if not hides(known.turn)}

    def _uses(self) -> Iterator[Use]:
        noted = conversation_queries.noted_uses(self._engine.index, self.session)
        yield from (use for use in noted if working_tree.is_inside(use.path))
        noted_turns = {use.call: use.turn for use in noted}
        for use in conversation_queries.staged_uses(self._db, self.session):
            # A hook may have named another turn than the call's own, which the note or the transcript knows.
            yield use._replace(turn=noted_turns.get(use.call) or self._engine.turn(use.call).id)

    def _add_stored(self) -> None:
        for said in self._engine.conversation(self.session):
            if said.id not in self.turns:
                steers = tuple(message.text for message in said.messages if message.kind == "steer")
                self.turns[said.id] = KnownTurn(Turn(said.id, self.agent, self.session, said.time, said.prompt, steers))
            known = self.turns[said.id]
            known.said = said
            known.turn = known.turn._replace(usage=fuller(known.turn.usage, said.usage))

    def _add_quoted(self) -> None:
        """A reason may name a turn that no note does."""
        calls = [self._engine.call(call) for known in self.turns.values() for call in known.calls]
        quotes = {(quote.turn, quote.text): quote for call in calls for quote in call.quotes}
        others = [quote for quote in quotes.values() if quote.turn not in self.turns]
        for quote in sorted(others, key=lambda quote: quote.time):
            if quote.turn not in self.turns:
                self.turns[quote.turn] = KnownTurn(Turn(quote.turn, self.agent, self.session, quote.time))
            self.turns[quote.turn].quotes.append(quote)
