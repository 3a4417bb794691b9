"""`prov install` subscribes to a team's notes, and sends nothing."""

import json
import os
import time

import pytest
import release
from test_sync import NOTES, SHARE, bare, eventually, note_on, origin_of, publish, worked
from world import Repo, World

from prov.git.remote import Remote
from prov.git.repo import Repo as Opened
from prov.lsp import text
from prov.mcp import results
from prov.query.engine import Engine

pytestmark = pytest.mark.slow

HINT = "`prov fetch` gets them"


def joined(w, *flags, install=()):
    mate = w.clone("mate", *flags, install=False)
    mate.git("config", "user.email", "mate@example.com")
    mate.install(*install)
    return mate


def shared(r, name="retry"):
    prompt, _ = worked(r, name)
    publish(r)
    return prompt


def prompt_of(r, name, *args):
    origin = json.loads(r.prov("log", f"{name}.py:1", "--json", *args))["lines"][0]["origin"]
    return origin and origin["prompt"]


def quiet(r):
    """Wait for a background fetch to end."""
    eventually(lambda: not (r.path / ".git/prov/fetching").exists())


def screen(r, *args):
    done = r.run("prov", *args, check=False)
    return " ".join((done.stdout + done.stderr).split())


def contents(remote):
    return remote.git("for-each-ref"), remote.git("cat-file", "--batch-all-objects", "--batch-check")


def settings(r):
    return [line for line in r.git("config", "--local", "--list").splitlines() if not line.startswith("hook.")]


class Gateway:
    """Stands between a clone and one of its remotes. It counts the connections, and runs a script before each."""

    def __init__(self, r, name="origin"):
        self.log = r.world.root / f"{name}.log"
        self.script = r.world.root / f"{name}.sh"
        self.does("")
        target = r.git("remote", "get-url", name).removeprefix("file://")
        r.git("config", "protocol.ext.allow", "always")
        r.git("remote", "set-url", name, f"ext::sh {self.script} %S {target}")

    def does(self, script):
        self.script.write_text(f'echo "$1" >>{self.log}\n{script}\nexec "$@"\n')

    def connections(self):
        """Since the last call."""
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        return lines


def test_a_teammate_clones_installs_and_pulls_having_sent_nothing(w):
    r = w.team(*SHARE, "--share-conversations")
    first = shared(r)
    before = contents(bare(w))
    mate = joined(w)
    quiet(mate)
    assert prompt_of(mate, "retry") == first and contents(bare(w)) == before

    a = r.agent()
    a.ask("backoff")
    a.think("The backoff doubles because the upstream gateway drops bursts.")
    a.insert("backoff", file="backoff.py")
    a.stop()
    r.commit()
    publish(r)
    before = contents(bare(w))
    own, _ = worked(mate, "mine")
    mate.git("pull", "-q", "--rebase")
    theirs = origin_of(mate, "backoff.py")
    assert theirs == origin_of(r, "backoff.py") and any("drops bursts" in each["text"] for each in theirs["reasons"])
    assert "Write backoff.py" in mate.prov("log", "backoff.py:1", "--full")
    assert "ok fetching origin: its notes are here" in screen(mate, "doctor")
    assert contents(bare(w)) == before

    notes_before = bare(w).git("for-each-ref", "refs/notes", "refs/prov")
    mate.git("push", "-q")
    assert prompt_of(mate, "mine") == own
    assert bare(w).git("for-each-ref", "refs/notes", "refs/prov") == notes_before and not bare(w).holds(own)


@pytest.mark.parametrize(
    "flags",
    [
        (),
        pytest.param(("--depth=1",), marks=pytest.mark.slow),
        pytest.param(("--filter=blob:none",), marks=pytest.mark.slow),
        pytest.param(("--single-branch",), marks=pytest.mark.slow),
        pytest.param(("--origin", "company"), marks=pytest.mark.slow),
    ],
)
def test_every_fetch_and_pull_brings_notes(w, flags):
    r = w.team(*SHARE)
    bare(w).git("config", "uploadpack.allowFilter", "true")
    mate = joined(w, *flags)
    remote = mate.git("remote")
    for number, command in enumerate([["pull"], ["fetch"], ["pull", "--rebase"], ["pull", "--rebase", remote, "main"]]):
        prompt = shared(r, f"work{number}")
        if "--rebase" in command:
            mate.git("commit", "-q", "--allow-empty", "-m", "Mine")
        mate.git(*command)
        if command[0] == "pull":
            eventually(lambda: note_on(mate, f"{remote}/main"))  # by git's hooks, with no query
        prompt_of(mate, f"work{number}", "--rev", f"{remote}/main")
        quiet(mate)
        assert prompt_of(mate, f"work{number}", "--rev", f"{remote}/main") == prompt


def test_a_narrow_clone_can_still_be_widened_and_a_remote_without_refspecs_pulled(w):
    shared(w.team(*SHARE))
    mate = joined(w, "--depth=1")
    mate.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    mate.git("fetch", "-q", "--unshallow")
    mate.git("config", "--unset", "remote.origin.fetch")
    mate.install()
    mate.git("checkout", "-q", "--detach")
    mate.git("pull", "-q", "origin")


def test_the_remote_is_reached_only_at_install_and_just_after_git(w):
    r = w.team(*SHARE)
    shared(r)
    mate = w.clone("mate", install=False)
    backup = bare(w, "backup.git")
    r.git("push", "-q", "--no-verify", str(backup.path), "main")
    mate.git("remote", "add", "backup", str(backup.path))
    origin, other = Gateway(mate), Gateway(mate, "backup")
    mate.install()
    quiet(mate)
    assert set(origin.connections()) == {"git-upload-pack"}

    worked(mate, "mine")
    mate.git("fetch", "-q", "backup")
    for command in (["log", "app.py:1"], ["status"], ["doctor"]):
        assert HINT not in screen(mate, *command)
    quiet(mate)
    assert not origin.connections() and len(other.connections()) == 1

    later = shared(r, "later")
    mate.git("fetch", "-q")
    assert prompt_of(mate, "later", "--rev", "origin/main") == later and len(origin.connections()) == 1

    last = shared(r, "last")
    mate.git("fetch", "-q", "origin", "main")
    (mate.path / ".git/prov/followed").write_text("1 1")  # the fetch before it, which must be older still
    os.utime(mate.path / ".git/FETCH_HEAD", (time.time() - 3600,) * 2)
    assert f"origin may have notes that are not here; {HINT}" in screen(
        mate, "log", "last.py:1", "--rev", "origin/main"
    )
    assert len(origin.connections()) == 1
    mate.prov("fetch")
    assert prompt_of(mate, "last", "--rev", "origin/main") == last and HINT not in screen(mate, "log", "app.py:1")


def test_notes_that_did_not_arrive_are_named_wherever_a_line_is_unknown(w):
    prompt = shared(w.team(*SHARE))
    mate = w.clone("mate", install=False)
    assert f"may have notes that are not here; {HINT}" in screen(mate, "log", "retry.py:1")
    origin = Gateway(mate)
    origin.does(f'[ "$(wc -l <{origin.log})" -eq 1 ] || exit 1')  # it lists its refs, and then goes down
    mate.install()
    quiet(mate)
    for command in (["log", "retry.py:1"], ["log", "retry.py"], ["log", "retry.py:1", "--json"], ["blame", "retry.py"]):
        assert f"origin has notes that are not here; {HINT}" in screen(mate, *command)
    assert HINT in screen(mate, "show", "HEAD")
    engine = Engine(Opened.open(str(mate.path)))
    source = engine.source("retry.py")
    assert HINT in text.hover(engine, source, engine.blame(source, [1])[0], markdown=False)
    assert HINT in results.why(engine, source, [1])["fetch_advice"]
    assert HINT in screen(mate, "status") and "note fetching origin has notes" in screen(mate, "doctor")
    assert mate.run("prov", "doctor").returncode == 0

    trace = w.root / "trace"
    mate.run("prov", "log", "retry.py:1", GIT_TRACE=str(trace))
    with_advice = trace.read_text().count("built-in: git")
    origin.does("")
    mate.git("pull", "-q")
    assert prompt_of(mate, "retry") == prompt and HINT not in screen(mate, "log", "app.py:1")
    trace.unlink()
    mate.run("prov", "log", "app.py:1", GIT_TRACE=str(trace))
    assert trace.read_text().count("built-in: git") == with_advice


def test_a_remote_that_wants_a_password_is_given_none(w):
    w.team()
    mate = w.clone("mate", install=False)
    asked = w.root / "asked"
    (w.root / "askpass").write_text(f"#!/bin/sh\ntouch {asked}\n")
    (w.root / "askpass").chmod(0o755)
    w.env |= {"GIT_ASKPASS": str(w.root / "askpass"), "SSH_ASKPASS": str(w.root / "askpass")}
    ask = "printf 'url=https://host.invalid\\n\\n' | git credential fill >&2"
    Gateway(mate).does(f"! (: </dev/tty) || touch {asked}\n{ask}\nexit 1")
    mate.install()
    quiet(mate)
    assert not asked.exists() and HINT in screen(mate, "doctor")


def test_install_and_git_go_on_while_the_remote_is_silent(w):
    prompt = shared(w.team(*SHARE))
    mate = w.clone("mate", install=False)
    go = w.root / "go"
    Gateway(mate).does(f"for _ in $(seq 600); do [ -e {go} ] || sleep 0.1; done")
    assert "slow to answer" in mate.prov("install", "--agent", "claude")
    worked(mate, "mine")
    assert not prompt_of(mate, "retry")
    go.touch()
    quiet(mate)
    mate.git("pull", "-q", "--rebase")
    assert prompt_of(mate, "retry") == prompt


def test_with_no_remote_no_notes_or_a_dead_remote(w):
    r = w.repo(install=False)
    assert "fetching" not in r.prov("install", "--agent", "claude") and HINT not in screen(r, "log", "app.py:1")
    r.git("remote", "add", "origin", str(w.root / "origin.git"))
    r.install()
    quiet(r)
    assert "origin.git' does not appear" in screen(r, "doctor") and "last error none" in screen(r, "doctor")
    bare(w)
    r.git("push", "-qu", "origin", "main")
    r.install()
    quiet(r)
    r.git("pull", "-q", "--prune")
    r.prov("settle")
    quiet(r)
    assert "no notes there yet" in screen(r, "doctor") and HINT not in screen(r, "log", "app.py:1")
    assert not r.git("for-each-ref", "refs/prov")


def test_opting_out_is_remembered_and_uninstalling_undoes_it_all(w):
    r = w.team(*SHARE)
    prompt = shared(r)
    mate = w.clone("mate", install=False)
    origin = Gateway(mate)
    before = settings(mate)
    mate.install("--no-fetch")
    assert "fetching     off" in mate.prov("install", "--agent", "claude")
    mate.git("pull", "-q")
    assert not prompt_of(mate, "retry") and len(origin.connections()) == 1
    assert "prov install --fetch" in screen(mate, "doctor")
    mate.prov("fetch")
    assert prompt_of(mate, "retry") == prompt and HINT not in screen(mate, "log", "app.py:1")
    shared(r, "later")
    mate.git("pull", "-q")
    assert HINT in screen(mate, "log", "later.py:1")

    mate.install("--fetch")
    quiet(mate)
    assert "nothing changed" in mate.prov("install", "--agent", "claude")
    quiet(mate)
    last = shared(r, "last")
    mate.git("fetch", "-q")
    mate.prov("uninstall")
    assert settings(mate) == before and not mate.git("for-each-ref", "refs/prov")
    origin.connections()
    shared(r, "after")
    mate.git("pull", "-q")
    assert prompt_of(mate, "last") == last and not prompt_of(mate, "after") and len(origin.connections()) == 1


def forked(w, r):
    """A clone of a fork, which has the team's code and none of its notes."""
    r.git("push", "-q", "--no-verify", str(bare(w, "fork.git").path), "main")
    mate = w.clone("mate", install=False)
    mate.git("config", "user.email", "mate@example.com")
    mate.git("remote", "rename", "origin", "upstream")
    mate.git("remote", "add", "origin", str(w.root / "fork.git"))
    return mate


def test_a_fork_gets_upstreams_notes_and_does_not_pass_them_on(w):
    r = w.team(*SHARE)
    first = shared(r)
    mate = forked(w, r)
    mate.install(*SHARE)
    quiet(mate)
    second = shared(r, "later")
    mate.git("pull", "-q", "upstream", "main")
    eventually(lambda: note_on(mate, "HEAD"))
    own, commit = worked(mate, "mine")
    before = contents(bare(w))
    publish(mate)
    history = mate.git("rev-list", NOTES)
    mate.git("fetch", "-q", "--all")
    assert [prompt_of(mate, name) for name in ("retry", "later", "mine")] == [first, second, own]
    fork = bare(w, "fork.git")
    assert own in note_on(fork, commit) and not fork.holds(first) and not fork.holds(second)
    assert contents(bare(w)) == before and json.loads(mate.prov("status", "--json"))["unsent"]["ready"] == 0
    assert json.loads(mate.prov("fetch", "--json"))["remotes"] == ["origin", "upstream"]
    assert mate.git("rev-list", NOTES) == history  # neither remote's notes were taken for the other's, replaced


def test_a_remote_that_is_renamed_or_added_after_the_install(w):
    r = w.team(*SHARE)
    mate = joined(w)
    r.git("push", "-q", "--no-verify", str(bare(w, "fork.git").path), "main")
    mate.git("remote", "rename", "origin", "upstream")
    mate.git("remote", "add", "origin", str(w.root / "fork.git"))
    prompt = shared(r)
    mate.git("fetch", "-q", "--all")
    assert prompt_of(mate, "retry", "--rev", "upstream/main") == prompt


def test_notes_on_a_remote_of_their_own_are_fetched_without_sharing(w):
    r, vault = w.team(), bare(w, "notes.git")
    r.install("--enable-push", str(vault.path))
    mate = joined(w, install=("--fetch-from", str(vault.path)))
    prompt = shared(r)
    mate.git("pull", "-q")
    eventually(lambda: note_on(mate, "HEAD"))
    assert prompt_of(mate, "retry") == prompt and mate.run("prov", "push", check=False).returncode == 1


@pytest.mark.parametrize("how", ["by hand", "uninstalled", "still sharing"])
def test_a_private_remotes_words_are_not_passed_on_to_the_codes(w, how):
    r, vault = w.team(), str(bare(w, "notes.git").path)
    r.install("--enable-push", vault, "--share-conversations")
    prompt = shared(r)
    mate = joined(w, install=() if how == "by hand" else ("--enable-push", vault, "--share-conversations"))
    mate.prov("fetch", vault)
    if how == "uninstalled":
        mate.prov("uninstall")
    if how != "still sharing":
        mate.install(*SHARE, "--share-conversations")
    mate.prov("redact-history", "Please")  # which puts the teammate's turn among this clone's own
    own, commit = worked(mate, "mine")
    mate.git("push", "-q", "--no-verify")
    assert "the notes of 1 commit that others shared on another remote" in screen(mate, "push", "origin")
    assert own in note_on(bare(w), commit) and not bare(w).holds(prompt.removeprefix("Please"))


def test_a_remote_that_lost_its_notes_gets_them_back_from_any_sharer(w):
    prompt = shared(w.team(*SHARE))
    mate = joined(w)
    quiet(mate)
    mate.install(*SHARE)
    bare(w).git("update-ref", "-d", NOTES)
    mate.prov("push")
    assert prompt in note_on(bare(w), "main")


def test_a_leak_leaves_a_subscribers_clone_at_its_next_fetch(w):
    r = w.team(*SHARE, "--share-conversations")
    a = r.agent()
    a.say("Bill Initech for the retries")
    a.insert("retry", file="retry.py")
    a.stop()
    r.commit()
    publish(r)
    mate = w.clone("mate", install=False)
    origin = Gateway(mate)
    mate.install()
    quiet(mate)
    mate.git("fetch", "-q")
    assert "Initech" in prompt_of(mate, "retry")
    r.prov("redact-history", "Initech", "--replace-remote")
    origin.connections()
    mate.git("fetch", "-q")
    assert "Initech" not in prompt_of(mate, "retry")
    eventually(lambda: not (mate.path / ".git/prov/replaced").exists())
    assert not mate.holds("Initech") and len(origin.connections()) == 1
    assert "Write retry.py" in mate.prov("log", "retry.py:1", "--full")
    mate.git("fetch", "-q")
    mate.git("fsck", "--no-progress")


def test_a_pull_in_a_worktree(w):
    r = w.team(*SHARE)
    mate = joined(w)
    tree = Repo(w, w.root / "tree")
    mate.git("worktree", "add", "-q", "-b", "topic", str(tree.path))
    prompt = shared(r)
    tree.git("pull", "-q", "origin", "main")
    eventually(lambda: note_on(tree, "HEAD"))
    assert prompt_of(tree, "retry") == prompt


@pytest.mark.parametrize("how", ["--global", "--shared"])
def test_a_clone_that_hooks_adopt_is_subscribed_and_reaches_no_remote_by_itself(w, how):
    r = w.team(*SHARE)
    if how == "--shared":
        r.prov("install", "--agent", "claude", how)
        r.git("add", "-f", ".claude/settings.json")
    else:
        Repo(w, w.root).prov("install", "--agent", "claude", how)
    first = shared(r)
    mate = w.clone("mate", install=False)
    origin = Gateway(mate)
    worked(mate, "mine")
    assert HINT in screen(mate, "log", "retry.py:1") and not origin.connections()
    mate.git("pull", "-q", "--rebase")
    assert prompt_of(mate, "retry") == first and len(origin.connections()) == 1


def test_a_global_install_subscribes_the_clone_that_it_is_run_in_and_its_opt_out_holds_everywhere(w):
    prompt = shared(w.team(*SHARE))
    mate = w.clone("mate", install=False)
    before = settings(mate)
    mate.prov("install", "--agent", "claude", "--global")
    quiet(mate)
    assert prompt_of(mate, "retry") == prompt
    mate.prov("uninstall", "--global")
    assert settings(mate) == before

    Repo(w, w.root).prov("install", "--agent", "claude", "--global", "--no-fetch")
    other = w.clone("other", install=False)
    origin = Gateway(other)
    worked(other, "mine")
    other.git("pull", "-q", "--rebase", "origin", "main")
    assert not prompt_of(other, "retry") and len(origin.connections()) == 1
    other.install("--fetch")
    quiet(other)
    assert prompt_of(other, "retry") == prompt


def test_clones_that_the_release_set_up_keep_working(tmp_path):
    program = release.unpack(tmp_path / "released")
    (tmp_path / "world").mkdir()
    w = World(tmp_path.resolve() / "world", program)
    r, sharer, loner = w.team(*SHARE), w.clone("sharer"), w.clone("loner", install=False)
    origin = Gateway(loner)
    loner.install()
    first = shared(r)
    sharer.git("pull", "-q")
    assert prompt_of(sharer, "retry") == first
    before = settings(sharer)

    release.upgrade(program)
    second = shared(r, "later")
    sharer.git("pull", "-q", "origin", "main")
    eventually(lambda: note_on(sharer, "HEAD"))
    assert prompt_of(sharer, "later") == second
    sharer.install()
    assert settings(sharer) == before

    loner.git("pull", "-q")  # it was promised that prov reaches no remote, until it is installed again
    assert not prompt_of(loner, "later") and len(origin.connections()) == 1
    assert "prov install --fetch" in screen(loner, "doctor")
    loner.install()
    quiet(loner)
    assert prompt_of(loner, "later") == second


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("git@example.com:acme/shop.git", "example.com:acme/shop"),
        ("https://ann:secret@example.com/acme/shop.git/", "https://example.com/acme/shop"),
        ("ssh://git@example.com:22/acme/shop", "ssh://example.com:22/acme/shop"),
        ("/srv/a@b/shop.git", "/srv/a@b/shop"),
    ],
)
def test_a_remote_is_known_in_fetch_head(w, url, written):
    remote = Remote(Opened.open(str(w.repo(install=False).path)), url, "fetch")
    lines = [f"1\t\tbranch 'main' of {written}", f"2\tnot-for-merge\t'{NOTES}' of {written}", f"3\t\t{written}"]
    found = remote.refs_in("\n".join([*lines, f"4\t\tbranch 'main' of {written}-fork", ""]).encode())
    assert found == [("main", True, True), (NOTES, False, False), ("HEAD", False, True)]
