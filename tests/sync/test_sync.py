"""Sharing notes through real remotes."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from world import Repo

from prov.git.repo import Repo as Opened
from prov.model import Origin
from prov.store import conversations
from prov.store.index import Index
from prov.store.markers import Marker, Markers
from prov.store.note import Call, File, Note, Run, Turn
from prov.store.note_json import encode

pytestmark = pytest.mark.slow

SHARE = ("--enable-push", "origin")
NOTES = "refs/notes/prompts"


def bare(w, name="origin.git"):
    remote = Repo(w, w.root / name)
    if not remote.path.exists():
        Repo(w, w.root).git("init", "-q", "--bare", name)
    return remote


def eventually(condition, seconds=30):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)


def publish(r, *refs):
    """Push the code with no hook, then the notes by hand, so that nothing runs in the background."""
    r.prov("settle")
    r.git("push", "-q", "--no-verify", "origin", *(refs or ["HEAD"]))
    return json.loads(r.prov("push", "--json"))


def note_on(remote, commit):
    return remote.git("notes", "--ref", NOTES, "show", commit, check=False)


def status(r):
    return json.loads(r.prov("status", "--json"))["unsent"]


def origin_of(r, file, line=1):
    return json.loads(r.prov("log", f"{file}:{line}", "--json"))["lines"][0]["origin"]


def note(name, prompt, path="app.py", line=1):
    files = {path: File([Run(line, 1, Origin(f"call-{name}"))])}
    turn, call = Turn(name, "claude-code", f"session-{name}", 1.0, prompt), Call(f"call-{name}", name, 1.0)
    return encode(Note(files, {name: turn}, {call.id: call}, 1)).decode()


def add_note(r, commit, text):
    file = r.path.parent / f"{r.path.name}.note"
    file.write_text(text)
    r.git("notes", "--ref", NOTES, "add", "-f", "-C", r.git("hash-object", "-w", str(file)), commit)


def server_hook(remote, script):
    hook = remote.path / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\n" + script)
    hook.chmod(0o755)
    return hook


def worked(r, name="retry"):
    prompt = r.agent().adds(name, file=f"{name}.py").prompt
    commit = r.commit()
    r.prov("settle")
    return prompt, commit


def test_push_needs_an_opt_in_and_never_falls_back_to_origin(w):
    r = w.team()
    prompt, _ = worked(r)
    r.git("push", "-q")
    refused = r.run("prov", "push", check=False)
    assert refused.returncode == 1 and "--enable-push" in refused.stderr
    assert r.run("prov", "install", "--enable-push", "nowhere", check=False).returncode == 1
    assert prompt in " ".join(r.prov("push", "--dry-run", "origin").split())
    assert not bare(w).holds(prompt) and status(r)["remote"] == ""


def test_opting_out_restores_the_settings(w):
    r = w.team()
    before = r.git("config", "--local", "--list")
    r.install(*SHARE, "--share-conversations")
    r.install(*SHARE)
    assert r.git("config", "--get-all", "remote.origin.fetch").count("refs/notes") == 1
    r.install("--disable-push")
    assert r.git("config", "--local", "--list") == before
    r.install(*SHARE)
    r.prov("uninstall")
    users_own = [line for line in before.splitlines() if "prov-guard" not in line and "refs/prov/" not in line]
    assert r.git("config", "--local", "--list").splitlines() == users_own


def test_fetch_works_before_anyone_has_pushed_a_note(w):
    r = w.team(*SHARE)
    r.git("pull", "-q")
    assert "Nobody" in r.prov("fetch")


def test_the_dry_run_shows_exactly_what_is_then_sent(w):
    r = w.team(*SHARE)
    _, commit = worked(r)
    r.git("push", "-q", "--no-verify")
    hidden, _ = worked(r, "later")
    assert (status(r)["ready"], status(r)["waiting"]) == (1, 1)
    shown = json.loads(r.prov("push", "--dry-run", "--json"))["content"]
    assert not note_on(bare(w), commit)
    r.prov("push")
    assert shown == {commit: json.loads(note_on(bare(w), commit))}
    assert not bare(w).holds(hidden) and status(r)["ready"] == 0


def test_a_separate_remote_gets_the_notes_and_a_plain_fetch_brings_them(w):
    r, vault = w.team(), bare(w, "notes.git")
    mate = w.clone("mate", install=False)
    for each in (r, mate):
        each.git("remote", "add", "notes", str(vault.path))
        each.install("--enable-push", "notes")
    mate.prov("fetch")
    prompt, commit = worked(r)
    r.git("push", "-q")
    eventually(lambda: note_on(vault, commit))
    assert not bare(w).holds(prompt) and not vault.holds("def retry")
    mate.git("fetch", "-q")
    eventually(lambda: prompt in mate.prov("log", "retry.py:1", "--rev", "origin/main", "--json"))


@pytest.mark.parametrize("pull", [("pull", "-q", "origin", "main"), ("pull", "-q", "--rebase")])
def test_any_pull_brings_notes(w, pull):
    r, mate = w.team(*SHARE), w.clone("mate")
    mate.prov("fetch")
    prompt, _ = worked(r)
    publish(r)
    mate.git(*pull)
    eventually(lambda: note_on(mate, "HEAD"))
    assert origin_of(mate, "retry.py")["prompt"] == prompt


def test_a_fork_and_a_push_by_url(w):
    r, fork = w.team(), bare(w, "fork.git")
    r.git("remote", "add", "fork", str(fork.path))
    r.install("--enable-push", "fork")
    prompt, commit = worked(r)
    r.git("push", "-q", str(fork.path), "HEAD:refs/heads/topic")
    eventually(lambda: note_on(fork, commit))
    assert not bare(w).holds(prompt)


def test_notes_wait_for_a_slow_push_behind_a_hook_manager(w):
    r = w.team(*SHARE)
    hook = r.path / ".git/hooks/pre-push"
    hook.rename(hook.with_name("managed"))
    hook.write_text('#!/bin/sh\n"${0%/*}/managed" "$@"\nexit $?\n')
    hook.chmod(0o755)
    server_hook(bare(w), "! grep -q refs/heads/ || sleep 3\n")
    _, commit = worked(r)
    r.git("push", "-q")
    eventually(lambda: note_on(bare(w), commit))


def test_a_backup_or_a_rejected_push_publishes_nothing(w):
    r = w.team(*SHARE)
    r.git("remote", "add", "backup", str(bare(w, "backup.git").path))
    prompt, _ = worked(r)
    r.git("push", "-q", "backup", "main")
    server_hook(bare(w), "! grep -q refs/heads/\n")
    assert r.run("git", "push", "-q", check=False).returncode
    assert json.loads(r.prov("push", "--json"))["waiting"] == 1
    assert not bare(w).holds(prompt) and not bare(w, "backup.git").holds(prompt)


def test_a_refusing_server_is_explained_and_the_code_push_succeeds(w):
    r = w.team(*SHARE)
    hook = server_hook(bare(w), "if grep -q refs/notes/; then echo 'policy: commits must be signed'; exit 1; fi\n")
    _, commit = worked(r)
    r.git("push", "-q")
    eventually(lambda: "must be signed" in status(r)["problem"])
    assert status(r)["ready"] == 1
    hook.unlink()
    assert "must be signed" in r.run("git", "push", "-q").stderr
    eventually(lambda: note_on(bare(w), commit) and not status(r)["problem"])
    assert bare(w).git("log", "--format=%an %ae %cn", NOTES) == "Dev dev@example.com Dev"


def test_a_remote_that_wants_a_password_is_not_asked_and_the_note_outlives_its_branch(w):
    r, vault = w.team(), bare(w, "notes.git")
    helper, asked = w.root / "git-remote-locked", w.root / "asked"
    helper.write_text("#!/bin/sh\nprintf 'url=https://host.invalid\\n\\n' | git credential fill >&2\nexit 1\n")
    (w.root / "askpass").write_text(f"#!/bin/sh\ntouch {asked}\nsleep 60\n")
    for script in (helper, w.root / "askpass"):
        script.chmod(0o755)
    w.env |= {"PATH": f"{w.root}:{w.env['PATH']}", "GIT_ASKPASS": str(w.root / "askpass")}
    r.git("remote", "add", "notes", "locked::notes")
    r.install("--enable-push", "notes")
    r.git("switch", "-qc", "topic")
    _, commit = worked(r)
    r.git("push", "-q", "origin", "topic")
    eventually(lambda: "prov push" in status(r)["problem"])
    assert not asked.exists()
    r.git("push", "-q", "--no-verify", "origin", ":topic")
    r.git("remote", "set-url", "notes", str(vault.path))
    r.prov("push")
    assert note_on(vault, commit)


def test_a_silent_remote_times_out(w, monkeypatch):
    from prov.errors import ProvError
    from prov.git import remote
    from prov.git.repo import Repo as Opened
    from prov.store.index import Index
    from prov.sync import transfer

    r = w.team(*SHARE)
    r.git("config", "protocol.ext.allow", "always")
    r.git("remote", "set-url", "origin", "ext::sleep 3")
    monkeypatch.setattr(remote, "_LIST_TIMEOUT", 0.2)
    with pytest.raises(ProvError, match="took more than"):
        transfer.push(Index(Opened.open(str(r.path))), "origin")


def test_a_note_completed_after_its_push_follows(w):
    r = w.team(*SHARE, "--share-conversations")
    a = r.agent()
    a.ask("retry")
    a.think("A loop is simplest.")
    a.bash(a.heredoc("retry", "retry.py") + "git add -A && git commit -qm Retry && git push -q")
    a.stop("Pushed the retry loop.")
    commit = r.git("rev-parse", "HEAD")
    eventually(lambda: "A loop is simplest" in note_on(bare(w), commit) and bare(w).holds("Pushed the retry loop"))
    mate = w.clone("mate")
    mate.prov("fetch")
    mate.check()


def test_both_sides_changed_one_note_at_different_fan_outs(w):
    r, mate = w.team(*SHARE), w.clone("mate", install=False)
    add_note(mate, "HEAD", note("a", "from the mate", line=1))
    mate.git("push", "-q", "origin", NOTES)
    add_note(r, "HEAD", note("b", "from me", line=2))
    r.prov("push")
    commit = r.git("rev-parse", "HEAD")
    assert bare(w).git("ls-tree", "-r", "--name-only", NOTES) == f"{commit[:2]}/{commit[2:]}"
    assert [turn["prompt"] for turn in json.loads(note_on(bare(w), commit))["turns"]] == ["from the mate", "from me"]


def test_bad_notes_are_skipped_with_one_warning_and_left_on_the_remote(w):
    r = w.team(*SHARE)
    commits = [worked(r, name)[1] for name in ("one", "two")]
    r.git("push", "-q", "--no-verify")
    other = w.clone("other", install=False)
    strange = {
        commits[0]: '{"version": 3, "new": true}',
        "1" * 40: '{"version": 1, "edits": []}',
        "2" * 40: "{not json",
        "3" * 40: " " * (9 << 20) + "{}",
        "4" * 40: note("gone", "for a commit that nobody has"),
        r.git("rev-parse", "HEAD~2"): note("loud", "red \x1b[31m\x1b]0;title\x07"),
    }
    for commit, text in strange.items():
        add_note(other, commit, text)
    other.git("push", "-q", "origin", NOTES)
    before = set(bare(w).git("notes", "--ref", NOTES, "list").split("\n"))
    r.git("fetch", "-q")
    first = r.run("prov", "log", "app.py:1")
    assert first.stderr.count("skipped") == 1 and "red" in first.stdout and "\x1b" not in first.stdout
    assert not r.run("prov", "log", "app.py:1").stderr
    r.prov("push")
    assert before < set(bare(w).git("notes", "--ref", NOTES, "list").split("\n"))
    assert origin_of(r, "one.py") and note_on(bare(w), commits[1])


def test_fetched_notes_are_read_where_git_is_read_only(w, monkeypatch):
    from prov.git.repo import Repo as Opened
    from prov.query.engine import Engine
    from prov.store import state

    r, mate = w.team(*SHARE), w.clone("mate", install=False)
    worked(r)
    publish(r)
    mate.git("pull", "-q")
    mate.git("fetch", "-q", "origin", f"{NOTES}:refs/prov/pulled/prompts")
    monkeypatch.setattr(state, "writable", lambda repo: False)
    engine = Engine(Opened.open(str(mate.path)))
    assert engine.blame(engine.source("retry.py"))[0].status == "agent" and not note_on(mate, "HEAD")


def test_notes_resolve_finishes_a_merge_by_hand(w):
    r, mate = w.team(), w.clone("mate", install=False)
    assert "No notes merge" in r.prov("notes-resolve")
    add_note(mate, "HEAD", note("a", "from the mate", line=1))
    add_note(r, "HEAD", note("b", "from me", line=2))
    r.git("fetch", "-q", str(mate.path), f"{NOTES}:refs/notes/theirs")
    assert r.run("git", "notes", "--ref", NOTES, "merge", "refs/notes/theirs", check=False).returncode
    prompt, _ = worked(r)
    assert "1 conflicting note" in r.prov("notes-resolve")
    assert [origin_of(r, "app.py", line)["prompt"] for line in (1, 2)] == ["from the mate", "from me"]
    assert origin_of(r, "retry.py")["prompt"] == prompt
    assert "up to date" in r.git("notes", "--ref", NOTES, "merge", "refs/notes/theirs").lower()


def test_conversations_are_a_separate_opt_in_and_stop_at_unpushed_work(w):
    r = w.team(*SHARE)
    a = r.agent()
    a.say("Which library suits retries here?")
    a.stop("Tenacity would be overkill.")
    a.adds("retry", file="retry.py")
    r.commit()
    publish(r)
    assert not bare(w).holds("Write retry.py")
    a.say("Shall we try something risky next?")
    hidden = a.adds("risky", file="risky.py").prompt
    r.commit()
    r.install("--share-conversations")
    r.prov("push")
    assert not bare(w).holds(hidden) and not bare(w).holds("something risky")
    mate = w.clone("mate")
    mate.git("fetch", "-q")
    shown = mate.prov("show", a.id, "--full")
    assert "Which library" in shown and "overkill" in shown and "Write retry.py" in shown
    assert len(conversations.read(Index(Opened.open(str(r.path))), a.id)) == 4


def test_a_context_waits_for_the_commit_whose_prompt_it_quotes(w):
    r = w.team(*SHARE)
    r.git("switch", "-qc", "experiment")
    a = r.agent()
    a.ask("risky")
    a.insert("risky", file="risky.py")
    a.stop("Done. Shall I add retry.py as well?")
    hidden = a.prompt
    r.commit()
    r.git("switch", "-q", "main")
    a.say("yes")
    a.insert("retry", file="retry.py")
    a.stop()
    commit = r.commit()
    publish(r)
    assert hidden in origin_of(r, "retry.py")["context"] and note_on(bare(w), commit) and not bare(w).holds(hidden)
    publish(r, "experiment")
    assert hidden in note_on(bare(w), commit)


def test_clones_that_push_at_once_lose_no_note(w):
    """PROV_TEST_RACE=8x25 sets the number of clones and of rounds."""
    clones, rounds = map(int, os.environ.get("PROV_TEST_RACE", "3x3").split("x"))
    w.team()
    team = [w.clone(f"clone{n}") for n in range(clones)]
    shared = team[0].git("rev-parse", "HEAD")

    def work(n):
        r, made = team[n], {}
        for step in range(rounds):
            r.git("-c", "core.hooksPath=/dev/null", "commit", "-q", "--allow-empty", "-m", f"{n} {step}")
            commit = r.git("rev-parse", "HEAD")
            made[commit] = f"prompt {n} {step}."
            add_note(r, commit, note(f"{n}-{step}", made[commit]))
            if not step:
                add_note(r, shared, note(f"all-{n}", f"shared {n}.", line=n + 1))
            publish(r, f"HEAD:refs/heads/clone{n}")
        return made

    with ThreadPoolExecutor(clones) as pool:
        made = {commit: prompt for each in pool.map(work, range(clones)) for commit, prompt in each.items()}
    assert [prompt for commit, prompt in made.items() if prompt not in note_on(bare(w), commit)] == []
    assert len(made) == clones * rounds and len(json.loads(note_on(bare(w), shared))["turns"]) == clones
    subprocess.run(["git", "fsck", "--no-progress"], cwd=bare(w).path, check=True, capture_output=True)


MARKERS = st.lists(
    st.builds(
        Marker, st.sampled_from("ab"), st.sampled_from(["private", "redacted"]), st.just("s"), *[st.integers(1, 3)] * 2
    ),
    max_size=4,
).map(Markers)


@given(MARKERS, MARKERS)
def test_markers_merge_in_any_order_and_never_weaken(one, other):
    both = one | other
    assert both.all == (other | one).all == (both | both).all
    assert all(both.all[name].revision >= marker.revision for name, marker in one.all.items())
