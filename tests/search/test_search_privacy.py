"""A search never goes by words that its asker may not read, and words that are taken back leave its index."""

import json
import sqlite3
from contextlib import closing

import pytest

from prov.git.repo import Repo as Opened
from prov.query.engine import Engine
from prov.query.search import search

WORD = "Quillfeather"
IN_INDEX = b"llfeath"  # FTS5 keeps a stem, less what it has in common with the one before


def turn(agent, prompt, name=None, reply="Done."):
    agent.say(prompt)
    if name:
        agent.insert(name, file=f"{name}.py", prompt=prompt)
    agent.stop(reply)


def hits(repo, words, shared):
    return search(Engine(Opened.open(str(repo.path)), shared), words)


def indexes_holding(repo):
    return {file.name for file in (repo.path / ".git/prov").glob("search*") if IN_INDEX in file.read_bytes()}


def test_a_private_turn_is_in_its_authors_index_alone(w):
    repo = w.repo()
    agent = repo.agent()
    turn(agent, f"Prepare the prices for {WORD}\n# prov:private", "hidden")
    turn(agent, "Now round the prices", "later", f"Rounded, as {WORD} needs.")
    for _ in ("uncommitted", "committed"):
        assert len(hits(repo, WORD, shared=False)) == 2
        assert hits(repo, WORD, shared=True) == hits(repo, "hidden", shared=True) == []
        found = hits(repo, "prices", shared=True)
        assert [hit["prompt"] for hit in found] == ["Now round the prices"] and WORD not in json.dumps(found)
        assert indexes_holding(repo) == {"search.db"}
        repo.commit("--allow-empty")


def test_a_turn_that_is_marked_private_later_leaves_the_shared_index(w):
    repo = w.repo()
    turn(repo.agent(), f"Prepare the prices for {WORD}", "hidden")
    commit = repo.commit()
    assert hits(repo, WORD, shared=True) and indexes_holding(repo) == {"search-shared.db"}
    repo.prov("mark-private", commit)
    assert not indexes_holding(repo)
    assert hits(repo, WORD, shared=True) == [] and not indexes_holding(repo)
    assert hits(repo, WORD, shared=False)


@pytest.mark.slow
def test_redacted_words_leave_both_indexes_at_once(w):
    repo = w.repo()
    turn(repo.agent(), f"Prepare the prices for {WORD}", "noted")
    repo.commit()
    turn(repo.agent(), "Round the prices", "pending", f"Rounded, as {WORD} needs.")
    assert len(hits(repo, WORD, shared=True)) == len(hits(repo, WORD, shared=False)) == 2
    assert len(indexes_holding(repo)) == 2
    repo.prov("redact-history", "-F", WORD)
    assert not indexes_holding(repo)
    assert hits(repo, WORD, shared=True) == hits(repo, WORD, shared=False) == []
    assert len(hits(repo, "prices", shared=False)) == 2


def test_words_that_have_expired_from_staging_leave_the_index(w):
    repo = w.repo()
    turn(repo.agent(), f"Who is {WORD}?")
    assert [hit["files"] for hit in hits(repo, WORD, shared=False)] == [[]]
    assert hits(repo, WORD, shared=True) == []  # it is chat that led to no change
    with closing(sqlite3.connect(repo.path / ".git/prov.db")) as db:
        db.executescript("DELETE FROM turns; DELETE FROM messages; DELETE FROM transcripts")
    assert hits(repo, WORD, shared=False) == [] and not indexes_holding(repo)


def test_a_new_pattern_hides_words_code_and_messages_from_a_shared_search(w):
    repo = w.repo()
    agent = repo.agent()
    agent.say(f"Sign the {WORD} release")
    agent.write(repo.path / "sign.py", f"CUSTOMER = '{WORD}'\n")
    agent.stop()
    repo.git("add", "-A")
    repo.git("commit", "-qm", f"Sign for {WORD}")
    assert hits(repo, WORD, shared=True)
    repo.write(".provignore", WORD + "\n")
    assert hits(repo, WORD, shared=True) == [] and not indexes_holding(repo)
    assert hits(repo, "release", shared=True)


def test_a_shared_search_goes_by_a_quote_only_while_its_source_counts_as_pushed(w):
    repo = w.team()
    repo.git("switch", "-qc", "experiment")
    agent = repo.agent()
    turn(agent, f"Sketch prices for the {WORD} takeover", "sketch", "Done. Shall I add retry.py?")
    repo.commit()
    repo.git("switch", "-qc", "topic", "main")
    turn(agent, "yes", "retry")
    repo.commit()

    def finds_the_later_turn():
        return "yes" in [hit["prompt"] for hit in hits(repo, WORD, shared=True)]

    assert not finds_the_later_turn()
    repo.git("push", "-q", "origin", "experiment")
    assert finds_the_later_turn()
    repo.git("push", "-q", "origin", ":experiment")
    assert not finds_the_later_turn()


def test_a_shared_search_has_no_line_that_only_its_neighbours_show_to_be_secret(w):
    repo = w.repo()
    rows = [f"MIIEow{number}" + "Zq81xxPl" * 7 for number in range(20)]
    repo.write("key.pem", "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *rows, "-----END RSA PRIVATE KEY-----\n"]))
    repo.write("login.txt", "password:\n  Old7xQ2pLm\n")
    repo.commit()
    secrets = [f"{WORD}81xQ", f"{WORD}7" + "Yt5" * 17]
    agent = repo.agent()
    agent.say("Rotate them")
    agent.edit(repo.path / "login.txt", "Old7xQ2pLm", secrets[0])
    agent.edit(repo.path / "key.pem", rows[10], secrets[1])
    agent.stop()
    for _ in ("staged", "committed"):
        assert hits(repo, "rotate", shared=True) and hits(repo, secrets[0], shared=False)
        assert hits(repo, " ".join(secrets), shared=True) == []
        assert "search-shared.db" not in indexes_holding(repo)
        repo.commit("--allow-empty")
