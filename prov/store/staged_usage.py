"""A turn's tokens, from the responses in the staging database."""

from __future__ import annotations

import sqlite3

from prov.store.usage import MILLION, Tokens, Usage, by_model

# A bill may name a model without the date that its responses give.
_BY_MODEL = """SELECT model, sum(input), sum(cached), sum(output), total(cost), total(weight) * (
        SELECT rate FROM rates WHERE rates.session = responses.session
        AND (responses.model = rates.model OR instr(responses.model, rates.model || '-20') = 1)
        AND until >= (SELECT min(time) FROM responses WHERE turn = ?1 AND weight > 0) ORDER BY until LIMIT 1
    ) FROM responses WHERE turn = ?1 GROUP BY model"""
_IS_PARTIAL = """SELECT 1 FROM responses WHERE turn = ?
    GROUP BY subagent HAVING max(partial) OR sum(input + cached + output) = 0"""


def of_turn(db: sqlite3.Connection, turn: str) -> Usage:
    """With its subagents'."""
    parts = []
    for model, fresh, cached, output, own_cost, share_of_bill in db.execute(_BY_MODEL, (turn,)):
        cost = own_cost or share_of_bill or 0
        parts.append(Tokens(model, fresh, cached, output, round(cost * MILLION)))
    models = by_model(parts)
    return Usage(models, partial=bool(models and db.execute(_IS_PARTIAL, (turn,)).fetchone()))
