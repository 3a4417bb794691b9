"""A stored context is read back into its parts, and nothing of it is lost."""

import pytest

from prov.privacy.context_parts import Heading, Part, join, parse, split_at


def test_each_quote_is_a_part_and_keeps_its_paragraphs():
    stored = "Plan: Retry\n\nThe request: Fix it.\n\nSoon.\n\nThe agent proposed: Retry. The request: is odd."
    own = Part(None, "Plan: Retry")
    request = Part(Heading.REQUEST, "Fix it.\n\nSoon.")
    proposal = Part(Heading.PROPOSAL, "Retry. The request: is odd.")
    assert parse(stored) == [own, request, proposal]
    assert split_at(parse(stored), Heading.REQUEST) == ([own], [request, proposal])
    assert split_at(parse(stored), Heading.UNCHECKED_REPLY) == ([own, request, proposal], [])


@pytest.mark.parametrize("stored", ["", "Earlier request: a", "\n\nThe request: ", "a\n\n\nThe agent had said: b\n\n"])
def test_the_parts_join_into_the_same_text(stored):
    assert join(parse(stored)) == stored
