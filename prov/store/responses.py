"""The models' responses in `prov.db`, with the tokens of each. Callers begin the transactions.

A row with no tokens says that a subagent was at work, so that a turn is known to be partial until its counts come.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from parsers.events import Event, Response


class ResponseTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, name: str, event: Event, turn: str, response: Response) -> None:
        """Of two counts of one response, the larger stays. Its turn is the first that it came in."""
        query = """INSERT INTO responses
            (id, session, turn, subagent, time, model, input, cached, output, cost, weight, partial)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)
            ON CONFLICT (id) DO UPDATE SET input = ?7, cached = ?8, output = ?9, cost = ?10, weight = ?11, partial = ?12
            WHERE (?7 + ?8 + ?9, ?10, ?12) > (input + cached + output, cost, partial)"""
        place = (name, event.session, turn, event.subagent, event.time, event.model)
        counts = (response.input, response.cached, response.output, response.cost, response.weight, response.partial)
        if self._db.execute(query, place + counts).rowcount > 0:
            self._db.execute("UPDATE turns SET unquoted = unquoted + 1 WHERE id = ?", (turn,))

    def add_bill(self, event: Event, bill: Response) -> None:
        """Store what a unit of weight has cost, in the turns since the last bill."""
        query = "INSERT OR IGNORE INTO rates (session, model, until, rate) VALUES (?, ?, ?, ?)"
        if self._db.execute(query, (event.session, event.model, event.time, bill.cost / bill.weight)).rowcount == 0:
            return
        query = """UPDATE turns SET unquoted = unquoted + 1 WHERE session = ?1 AND time > (
            SELECT coalesce(max(until), 0) FROM rates WHERE session = ?1 AND model = ?2 AND until < ?3)"""
        self._db.execute(query, (event.session, event.model, event.time))
