"""The privacy promises, end to end: what is private stays home, and what is removed stays gone."""

import json
import uuid
from pathlib import Path

import pytest
from test_sync import NOTES, SHARE, add_note, bare, eventually, note, note_on, origin_of, publish, status, worked

from prov import removal
from prov.git.repo import Repo as Opened
from prov.store import conversations
from prov.store.index import Index

pytestmark = pytest.mark.slow

EVERYTHING = (*SHARE, "--share-conversations")
WORD = "Initech"


def turn(a, prompt, name, thought=None):
    a.say(prompt)
    a.think(thought or f"Adding {name}.")
    a.insert(name, file=f"{name}.py", prompt=prompt)
    a.stop(thought or "Done.")


def stays_home(w, r):
    r.commit()
    assert publish(r)["notes"]
    assert not bare(w).holds(WORD) and not bare(w).holds(WORD.lower())


def fork(r, parent):
    """As `--fork-session` does: a new id, and a transcript that starts with copies of the parent's rows."""
    child, stated = r.agent(), str(uuid.uuid4())
    rows = [json.loads(line) for line in parent.transcript.read_text().splitlines()]
    for row in rows:
        if row["type"] == "assistant":
            row["requestSessionId"] = row.get("requestSessionId", row["sessionId"])
        elif isinstance(row["message"]["content"], str):
            row["turnPromptId"] = row.get("turnPromptId", row["promptId"])
        row |= {"sessionId": child.id} | ({"promptId": stated} if "promptId" in row else {})
    child.transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return child


@pytest.mark.parametrize("prompt", [f"# PROV:Private\r\nFix {WORD}", f"Fix {WORD}\n#prov:private\n"])
def test_a_private_turn_is_no_context_reasoning_branch_or_conversation(w, prompt):
    r = w.team(*EVERYTHING)
    a = r.agent()
    turn(a, prompt, "hidden")
    a.bash(f"git switch -qc {WORD.lower()}-outage")
    turn(a, "yes", "next", f"More for {WORD}.")
    a.changes("hidden", "hidden.py")
    r.commit()
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    publish(r, "HEAD:main")
    assert not bare(w).holds(WORD) and not bare(w).holds(WORD.lower())
    assert WORD in r.prov("log", "next.py:1", "--full")
    assert WORD not in r.git("log", "-p", "--all")
    mate = w.clone("mate")
    mate.prov("fetch")
    assert origin_of(mate, "hidden.py") is None and origin_of(mate, "next.py")["prompt"] == "yes"
    index = Index(Opened.open(str(r.path)))
    assert WORD in repr(conversations.read(index, a.id)) and WORD not in repr(conversations.read(index, a.id, True))


def test_a_private_steer_takes_its_turn(w):
    r = w.team(*EVERYTHING)
    a = r.agent()
    a.ask("retry")
    steer = f"# prov:private\nIt is for {WORD}"
    a._row("user", [{"type": "tool_result", "tool_use_id": "x", "content": ""}, {"type": "text", "text": steer}])
    a.insert("retry", file="retry.py")
    a.stop()
    stays_home(w, r)
    assert WORD in r.prov("log", "retry.py:1")


def test_private_session_covers_earlier_turns(w):
    r = w.team(*EVERYTHING)
    a = r.agent()
    turn(a, f"Fix the outage at {WORD}", "early")
    r.commit()
    r.prov("status")
    turn(a, "# prov:private session\nCarry on", "late")
    stays_home(w, r)


def test_a_subagent_and_an_earlier_turn_that_goes_on_are_hushed(w):
    r = w.team(*EVERYTHING)
    a = r.agent()
    a.ask("retry")
    helper = a.spawn("Add retry")
    a.say(f"# prov:private\nIt is for {WORD}")
    secret_helper = a.spawn(f"Help {WORD}")
    a.stop()
    for each, name in ((helper, "retry"), (secret_helper, "hidden")):
        with a.as_subagent(each):
            a.think(f"I was told about {WORD}.")
            a.insert(name, file=f"{name}.py")
    stays_home(w, r)
    assert bare(w).holds(a.prompt)


@pytest.mark.parametrize("session", [False, True])
def test_forks_inherit_what_is_private(w, session):
    r = w.team(*EVERYTHING)
    a = r.agent()
    a.say(f"# prov:private{' session' * session}\nThink about {WORD}")
    a.stop()
    child = fork(r, a)
    child.say("Think some more")
    child.stop()
    turn(fork(r, child), "Now write the retry loop", "retry", f"As {WORD} needs.")
    stays_home(w, r)
    assert bare(w).holds("Now write the retry loop") != session


@pytest.mark.parametrize("switch", ["PROV_RECORD", "PROV_RECORD_PROMPTS"])
def test_switched_off_turns_stay_out_when_the_transcript_is_read_later(w, switch):
    r = w.team(*EVERYTHING)
    a = r.agent()
    a.env = {**w.env, switch: "0"}
    turn(a, f"Fix the outage at {WORD}", "hidden", f"Fixing {WORD}.")
    a.env = w.env
    turn(a, "yes", "next")
    stays_home(w, r)
    r.prov("backfill", "--yes")
    assert not r.holds(WORD) and origin_of(r, "next.py")["prompt"] == "yes"
    assert (origin_of(r, "hidden.py") is None) == (switch == "PROV_RECORD")


@pytest.mark.parametrize("how", ["private", "quiet", "quiet outside any repository"])
def test_a_second_repository_keeps_the_same_promises(w, how):
    r, home = w.team(*EVERYTHING), w.repo("first")
    a = home.agent(w.root if "outside" in how else None)
    a.env = w.env if how == "private" else {**w.env, "PROV_RECORD_PROMPTS": "0"}
    a.say("# prov:private\n" * (how == "private") + f"Think about {WORD}")
    a.stop(f"{WORD} needs retries.")
    a.env = a.env if "outside" in how else w.env
    a.say("yes")
    a.write(r.path / "retry.py", w.function("retry"))
    a.stop()
    stays_home(w, r)
    assert r.holds(WORD) == (how == "private") and origin_of(r, "retry.py")


def test_a_bad_provignore_withholds_words_and_stops_uploads(w):
    r = w.team(*EVERYTHING)
    earlier, _ = worked(r)
    r.prov("status")
    r.write(".provignore", f"# customers\n({WORD}\n")
    turn(r.agent(), f"Fix {WORD}", "hidden")
    r.commit()
    r.git("push", "-q", "--no-verify")
    assert ".provignore:2" in r.run("prov", "push", check=False).stderr
    assert not bare(w).holds(earlier) and not r.holds(f"Fix {WORD}")
    r.write(".provignore", f"\ufeff# customers\r\n{WORD}\r\n")
    r.prov("push")
    assert bare(w).holds(earlier)


def test_rewrites_and_imports_take_the_one_write_path(w):
    r = w.repo(install=False)
    turn(r.agent(), f"Fix {WORD} with postgres://app:hunter2hunter2@db/prod", "old")
    r.commit()
    r.install()
    r.write(".provignore", "Init.ch\n")
    r.prov("backfill", "--yes")
    assert origin_of(r, "old.py")["prompt"].startswith("Fix [REDACTED") and not r.holds("hunter2hunter2")
    r.write(".provignore", "Init.ch\npostgres\n")
    r.git("commit", "-q", "--amend", "-m", "Reworded")
    r.prov("status")
    assert "Fix" in note_on(r, "HEAD") and "postgres" not in note_on(r, "HEAD") and not r.holds(WORD)


def test_a_backfill_keeps_a_private_turn_of_an_old_conversation_home(w):
    r = w.team(*EVERYTHING)
    r.prov("uninstall")
    a = r.agent()
    a.say(f"# prov:private\nThink about {WORD}")
    a.stop()
    turn(a, "yes", "retry", f"As {WORD} needs.")
    r.commit()
    r.install(*EVERYTHING)
    r.prov("backfill", "--yes")
    assert publish(r)["turns"] and not bare(w).holds(WORD) and WORD in r.prov("log", "retry.py:1", "--full")


def test_ids_and_paths_stay_readable_and_the_note_stays_json(w):
    r = w.repo()
    kept = f"Revert {r.git('rev-parse', 'HEAD')} in src/auth/tokenRefreshScheduler.ts for {uuid.uuid4()}"
    turn(r.agent(), kept + ' with {"password": "c0rrect\\"horse9"}', "retry")
    r.commit()
    assert origin_of(r, "retry.py")["prompt"].startswith(kept) and not r.holds("c0rrect")
    assert json.loads(note_on(r, "HEAD"))["version"] == 2


def test_a_mirror_push_is_refused_whichever_refs_exist(w):
    r = w.team(*EVERYTHING)
    turn(r.agent(), f"# prov:private\nFix {WORD}", "hidden")
    stays_home(w, r)
    assert "prov push" in r.run("git", "push", "--mirror", check=False).stderr
    r.git("update-ref", "-d", NOTES)
    assert r.run("git", "push", "--mirror", check=False).returncode and not bare(w).holds(WORD)


def test_the_gate_holds_back_a_secret_and_names_the_cure(w):
    r = w.team(*EVERYTHING)
    turn(r.agent(), f"Fix the outage at {WORD}", "hidden")
    commit = r.commit()
    clean, _ = worked(r)
    r.prov("status")
    (r.path / ".provignore").write_text(WORD)
    r.git("push", "-q", "--no-verify")
    held = r.run("prov", "push", check=False)
    assert held.returncode == 1 and f"prompt of commit {commit[:12]}" in held.stderr and WORD not in held.stderr
    assert "prov redact-history --secrets" in status(r)["problem"]
    assert bare(w).holds(clean) and not bare(w).holds(WORD)
    r.prov("redact-history", "--secrets")
    r.prov("push")
    assert "Fix the outage at [REDACTED" in note_on(bare(w), commit) and not r.holds(WORD)


def leaked(w):
    r, mate = w.team(*EVERYTHING), w.clone("mate")
    a = r.agent()
    a.say(f"What would fix the outage at {WORD} for good, in your view?")
    a.stop(f"Retries would help {WORD}.")
    turn(a, "yes", "retry", f"Retrying for {WORD}.")
    commit = r.commit()
    publish(r)
    mate.git("pull", "-q")
    assert WORD in mate.prov("log", "retry.py:1")
    return r, mate, a, commit


def test_mark_private_after_a_push(w):
    r, mate, _, commit = leaked(w)
    assert "--replace-remote" in r.prov("mark-private", commit)
    eventually(lambda: not bare(w).run("git", "grep", WORD, NOTES, "refs/prov/conversations", check=False).stdout)
    worked(mate, "other")
    publish(mate)
    assert origin_of(mate, "retry.py") is None and not json.loads(mate.prov("search", WORD, "--json"))["hits"]
    assert not mate.git("for-each-ref", NOTES + "-private") and WORD not in note_on(mate, commit)
    r.prov("mark-private", commit, "--replace-remote")
    bare(w).git("gc", "-q", "--prune=now")
    mate.prov("fetch")
    assert not bare(w).holds(WORD) and not mate.holds(WORD)
    assert WORD in r.prov("log", "retry.py:1", "--full")


@pytest.mark.parametrize("storage", ["--object-format=sha256", "--ref-format=reftable"])
def test_redaction_works_with_any_storage(w, storage):
    r = w.repo("project", storage)
    turn(r.agent(), f"Fix the outage at {WORD}", "retry")
    r.commit()
    r.prov("settle")
    r.git("gc", "-q")
    r.prov("redact-history", WORD)
    assert not r.holds(WORD) and "outage" in origin_of(r, "retry.py")["prompt"] and not r.run("git", "fsck").stderr


@pytest.mark.parametrize("packed", [False, True])
def test_redact_history_leaves_no_trace_and_spares_lost_work(w, packed):
    r, mate, a, commit = leaked(w)
    r.git("commit", "-q", "--allow-empty", "-m", "Lost work")
    lost = r.git("rev-parse", "HEAD")
    r.git("reset", "-q", "--hard", "HEAD~")
    r.prov("status")
    r.git("reflog", "expire", "--expire=all", "HEAD", "main")
    (r.path / ".git/prov.db.damaged").write_text(WORD)
    if packed:
        r.git("repack", "-adkq", "--write-midx")
        r.git("commit-graph", "write", "--reachable")
    assert "Would remove" in r.prov("redact-history", "Init[e]ch", "--dry-run") and r.holds(WORD)
    assert "--replace-remote" in r.prov("redact-history", "Init[e]ch")
    assert not r.holds(WORD) and not r.holds(WORD.lower()) and not r.holds("Init[e]ch")
    assert r.git("log", "-1", "--format=%s", lost) == "Lost work" and r.run("git", "fsck", "--full").returncode == 0
    assert "outage at [REDACTED:custom]" in origin_of(r, "retry.py")["context"]
    assert bare(w).holds(WORD) and WORD in a.transcript.read_text()  # neither is touched without consent

    r.prov("backfill", "--yes")
    mate.git("commit", "-q", "--amend", "-m", "A copy of the note, made before the news")
    mate.prov("status")
    assert "host may still hold" in r.prov("redact-history", WORD, "--replace-remote", "--scrub-transcripts")
    publish(mate, "HEAD:refs/heads/copy")
    bare(w).git("gc", "-q", "--prune=now")
    r.prov("fetch")
    assert [each.path.name for each in (r, mate, bare(w)) if each.holds(WORD)] == []
    assert origin_of(mate, "retry.py")["prompt"] == "yes" and "[REDACTED:custom]" in note_on(bare(w), commit)
    assert WORD not in a.transcript.read_text() and all(map(json.loads, a.transcript.read_text().splitlines()))
    turn(a, "Now add a timeout to every request, please", "timeout")
    r.commit()
    assert origin_of(r, "timeout.py")["reasoning"] == "Adding timeout."


def test_redaction_reaches_uncommitted_turns_and_transcripts_not_yet_imported(w):
    r = w.repo(install=False)
    turn(r.agent(), f"Fix the outage at {WORD}", "old")
    r.commit()
    r.install()
    turn(r.agent(), f"Bill {WORD} with the key p4$$(w0rd", "new")
    r.prov("redact-history", WORD)
    assert "--fixed" in r.run("prov", "redact-history", "p4$$(w0rd", check=False).stderr
    assert r.run("prov", "redact-history", "x*", check=False).returncode == 1
    r.prov("redact-history", "--fixed", "p4$$(w0rd")
    r.commit()
    r.prov("backfill", "--yes")
    assert origin_of(r, "new.py")["prompt"] == "Bill [REDACTED:custom] with the key [REDACTED:custom]"
    assert origin_of(r, "old.py") and not r.holds(WORD) and not r.holds("w0rd")


def test_two_people_who_redact_one_turn_apart_bring_back_neither_text(w):
    r, mate, _, commit = leaked(w)
    r.prov("redact-history", WORD)
    mate.prov("redact-history", "outage")
    for each in (r, mate, r):
        each.prov("push")
    for shown in (note_on(bare(w), commit), *(each.prov("log", "retry.py:1", "--full") for each in (r, mate))):
        assert shown and WORD not in shown and "outage" not in shown


def test_a_note_in_another_format_that_holds_the_text_is_deleted(w):
    r, other = w.team(*SHARE), w.clone("other", install=False)
    add_note(other, "HEAD", json.dumps({"version": 9, "prompt": WORD}))
    add_note(other, "1" * 40, note("a", "harmless"))
    other.git("push", "-q", "origin", NOTES)
    r.prov("redact-history", WORD, "--replace-remote")
    bare(w).git("gc", "-q", "--prune=now")
    assert bare(w).holds("harmless") and not bare(w).holds(WORD) and not r.holds(WORD)


def test_one_message_is_removed_with_its_clipped_copies(w):
    r = w.repo()
    a = r.agent()
    long = f"Start with {WORD}. " + "Then weigh every option with care. " * 100 + f"End with {WORD}. Shall I retry?"
    a.say("What should we do about the failing payments?")
    a.stop(long)
    turn(a, "yes", "retry")
    r.commit()
    assert WORD in origin_of(r, "retry.py")["context"]
    index = Index(Opened.open(str(r.path)))
    removal.redact_text(index, conversations.read(index, a.id)[0].id, long)
    assert not r.holds(WORD) and origin_of(r, "retry.py")["prompt"] == "yes"
    assert "failing payments" in r.prov("log", "retry.py:1", "--full") and Path(a.transcript).exists()
