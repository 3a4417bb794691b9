"""No id that comes from outside is taken to be unique, unless it looks random."""

import random
import string
import uuid

import pytest

from parsers.ids import looks_random
from prov.capture.ids import call_id

MADE_UP = [
    "",
    "REDACTED",
    "call_0",
    "functions.apply_patch:0",
    "functions.mcp__s3v2__putObjectACLInBucket2Now:12",
    "[REDACTED_HIGH_ENTROPY_STRING]",
    "call_00000000000000000001",
    "toolu_01AAAAAAAAAAAAAAAAAAAAAA",
    "write_file-1735689600000-0",
    "replaceStringInFile_call_3",
    "00000000-0000-4000-8000-000000000001",
]


@pytest.mark.parametrize("name", MADE_UP)
def test_a_made_up_id_is_made_unique(name):
    assert not looks_random(name)
    ids = {call_id(session, name, repeat, turn) for session in "ab" for repeat in (0, 1) for turn in "tu"}
    assert len(ids) == 8 and name not in ids


def test_a_random_id_stands_alone_until_it_repeats():
    chance = random.Random(1)
    for _ in range(1000):
        unique = uuid.UUID(int=chance.getrandbits(128), version=4)
        letters = "".join(chance.choices(string.ascii_letters + string.digits, k=24))
        for name in (str(unique), f"exec-{unique}", f"toolu_01{unique.hex[:22]}", f"call_{letters}"):
            assert call_id("session", name) == name != call_id("session", name, 1)
