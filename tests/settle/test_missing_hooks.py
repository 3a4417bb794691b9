"""What is written while an agent's hooks are away is `unknown`, and a person's lines around that stay `human`."""

import json
import os
import shutil
import sqlite3
import time

import pytest
from faults import quiet
from test_faults import mount  # noqa: F401
from test_plugin import fire
from world import UNKNOWN, Agent, Repo

from parsers.agents.opencode import AGENT as opencode

pytestmark = pytest.mark.slow

LOCAL = ".claude/settings.local.json"


class Unhooked(Agent):
    """Runs no hooks, as `claude --bare` does, and keeps a transcript."""

    def _fire(self, event, **fields):
        pass


def unseen(r, name, file="app.py"):
    """An agent adds a function, and leaves no transcript either."""
    r.person_adds(name, file=file)
    r.world.functions[name] = UNKNOWN


def status(r):
    return json.loads(r.prov("status", "--json"))


def doctor(r):
    return " ".join(r.run(str(r.world.prov), "doctor", check=False).stdout.split())


def change_settings(r, name=LOCAL, **values):
    path = r.path / name
    held = json.loads(path.read_text()) if path.exists() else {}
    draft = r.world.root / "draft"
    draft.write_text(json.dumps(held | values))
    draft.replace(path)


def later():
    """Files are timed by a clock that ticks, so what is written at once may count as written before."""
    time.sleep(0.05)


LOSSES = {
    "emptied": lambda r: r.write(LOCAL, ""),
    "overwritten": lambda r: r.write(LOCAL, '{"permissions": {"allow": ["Bash(prov:*)"]}}'),
    "cut short": lambda r: r.write(LOCAL, r.read(LOCAL)[:-20]),
    "one event lost": lambda r: r.write(LOCAL, r.read(LOCAL).replace('"PostToolUse"', '"Notification"')),
    "switched off": lambda r: change_settings(r, disableAllHooks=True),
    "switched off for the project": lambda r: change_settings(r, ".claude/settings.json", disableAllHooks=True),
    "stashed": lambda r: r.git("stash", "-qa"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_lasts_and_is_told_and_no_file_is_rewritten(w, loss):
    r = w.repo()
    LOSSES[loss](r)
    left = (r.path / LOCAL).exists() and r.read(LOCAL)
    unseen(r, "first")
    r.check()
    r.commit()
    unseen(r, "second", "other.py")
    r.commit()
    r.check()
    said = status(r)
    assert (said["recording"], said["installed"]) == (False, True)
    assert [(each["agent"], each["worktree"]) for each in said["missing_hooks"]] == [("claude", str(r.path))]
    screen = " ".join(r.prov("status").split())
    assert "Recording interrupted" in screen and "`prov install`" in screen
    assert ((r.path / LOCAL).exists() and r.read(LOCAL)) == left


def test_a_stash_of_the_file_still_pops(w):
    r = w.repo()
    r.git("stash", "-qa")
    assert not status(r)["recording"]
    unseen(r, "meanwhile")
    r.git("stash", "pop", "-q")
    assert status(r)["recording"]
    later()
    r.person_adds("mine", before="save")
    r.commit()
    r.check()


def test_a_file_that_prov_made_is_restored_after_git_clean(w):
    r = w.repo()
    made = r.read(LOCAL)
    r.git("clean", "-xdfq")
    assert "its hooks are missing; run `prov install`" in doctor(r) and not (r.path / LOCAL).exists()
    unseen(r, "meanwhile")
    r.commit()
    r.check()
    assert r.read(LOCAL) == made and not r.git("status", "--porcelain")
    assert status(r)["recording"] and "restored" in r.prov("status")
    r.agent().adds("retry")
    r.person_adds("mine")
    r.commit()
    r.check()


def test_a_file_that_was_the_users_is_not_restored(w):
    r = w.repo(install=False)
    r.write(LOCAL, '{"model": "opus"}')
    r.install()
    r.git("clean", "-xdfq")
    assert not status(r)["recording"] and not (r.path / LOCAL).exists()


@pytest.mark.parametrize("flags", [(), ("--global",), ("--shared",)])
def test_installing_again_before_the_commit_hides_nothing(w, flags):
    r = w.repo(install=False)
    r.prov("install", "--agent", "claude", *flags)
    r.agent().adds("retry")
    r.commit()
    r.check()
    for file in (r.path / LOCAL, r.path / ".claude/settings.json", w.root / "home/.claude/settings.json"):
        file.unlink(missing_ok=True)
    unseen(r, "shelved", "shelved.py")
    r.git("stash", "-q", "--include-untracked", "--", "shelved.py")
    unseen(r, "meanwhile")
    r.prov("install", "--agent", "claude", *flags)
    r.git("stash", "pop", "-q")
    r.person_adds("mine", before="save")
    r.commit()
    r.check()
    assert status(r)["recording"]


def test_a_new_worktree_has_claude_codes_hooks_from_the_main_checkout(w):
    r = w.repo()
    r.git("worktree", "add", "-qb", "side", "../side")
    side = Repo(w, w.root / "side")
    side.person_adds("mine")
    side.commit()
    side.check()
    assert status(side)["recording"]


def test_a_new_worktree_without_the_file_spoils_no_other(w):
    r = w.repo()
    r.prov("install", "--agent", "gemini")
    r.git("worktree", "add", "-qb", "side", "../side")
    side = Repo(w, w.root / "side")
    unseen(side, "there", "there.py")
    r.person_adds("mine")
    for each in (side, r):
        each.git("add", "-A")
        each.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Change")
    r.check()
    side.check()
    assert status(r)["recording"] and not status(side)["recording"]
    side.prov("install", "--agent", "gemini")
    side.person_adds("ours")
    side.commit()
    side.check()


def test_a_rebase_without_hooks_keeps_a_persons_earlier_lines(w):
    r = w.repo()
    r.git("switch", "-qc", "topic")
    r.person_adds("mine")
    r.commit()
    r.check()
    r.write(LOCAL, "{}")
    r.git("switch", "-q", "main")
    unseen(r, "meanwhile", "other.py")
    r.commit()
    r.git("rebase", "-q", "main", "topic")
    r.check()


def test_claude_code_may_rewrite_its_settings(w):
    r = w.repo()
    r.person_adds("before")
    change_settings(r, permissions={"allow": ["Bash(ls:*)"]})
    r.person_adds("after")
    r.check()
    r.commit()
    r.check()
    assert status(r)["recording"] and not status(r)["last_error"]


def test_hooks_removed_on_purpose_are_not_missing(w):
    r = w.repo()
    r.prov("install", "--agent", "gemini")
    r.prov("uninstall", "--agent", "gemini")
    r.person_adds("mine")
    r.commit()
    r.check()
    assert status(r)["recording"] and not (r.path / ".gemini").exists()


def test_hooks_in_a_moved_folder_are_found_without_its_variable(w):
    r = w.repo(install=False)
    r.run(str(w.prov), "install", "--global", "--agent", "claude", CLAUDE_CONFIG_DIR=str(w.root / "moved"))
    r.run(str(w.prov), "install", "--agent", "claude", CLAUDE_CONFIG_DIR=str(w.root / "moved"))
    r.person_adds("mine")
    r.commit()
    r.check()


def test_the_plugin_alone(w):
    r = w.repo(install=False)
    settings = w.root / "home/.claude/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"enabledPlugins": {"prov@prov": true}}')
    fire(r, "SessionStart")
    r.person_adds("mine")
    r.commit()
    r.check()
    settings.write_text('{"enabledPlugins": {"prov@prov": false}}')
    unseen(r, "meanwhile")
    r.commit()
    r.check()
    assert not status(r)["recording"]


def rollout(r):
    """Codex has run here."""
    path = r.world.root / "home/.codex/sessions/2027/01/02/rollout-2027-01-02T07-03-00-thread-one.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"type": "session_meta", "payload": {"id": "thread-one", "cwd": str(r.path)}}) + "\n")


@pytest.mark.parametrize("has_hooks", [True, False])
def test_an_untrusted_or_unwired_agent_matters_once_it_runs_here(w, has_hooks):
    r = w.repo()
    (w.root / "home/.codex/sessions").mkdir(parents=True)
    if has_hooks:
        r.prov("install", "--agent", "codex")
    r.person_adds("mine")
    r.commit()
    r.check()
    unseen(r, "meanwhile")
    rollout(r)
    r.commit()
    r.check()
    assert "`prov install`" in status(r)["unreported"][0]["problem"]


def test_codex_with_its_hooks_turned_off(w):
    r = w.repo()
    r.prov("install", "--agent", "codex")
    (w.root / "home/.codex").mkdir(exist_ok=True)
    (w.root / "home/.codex/config.toml").write_text("[features]\nhooks = false\n")
    unseen(r, "meanwhile")
    r.commit()
    r.check()
    assert "turned off" in status(r)["missing_hooks"][0]["problem"]


def test_no_transcript_is_looked_for_after_a_refusal(w):
    r = w.repo()
    r.git("config", "prov.transcripts", "false")
    rollout(r)
    assert not status(r)["unreported"]


def test_without_transcripts_codex_must_trust_its_hooks_once_it_is_in_use(w):
    r = w.repo()
    r.prov("install", "--agent", "codex", "--no-transcripts")
    r.person_adds("mine")
    r.commit()
    r.check()
    (w.root / "home/.codex/sessions").mkdir(parents=True)
    unseen(r, "meanwhile")
    r.commit()
    r.check()
    assert "not trusted" in status(r)["missing_hooks"][0]["problem"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "trusted-by-a-flag", "cwd": str(r.path)})
    r.run("sh", "-c", 'printf %s "$1" | prov hook codex', "sh", payload)
    assert status(r)["recording"]


@pytest.mark.parametrize("cleaned", [False, True])
def test_an_install_by_the_first_release(w, released, cleaned):
    r = w.repo(install=False)
    r.run(str(released), "install", "--agent", "claude")
    r.person_adds("mine")
    if cleaned:
        r.git("clean", "-xdfq")
        w.functions["mine"] = UNKNOWN
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qam", "Change")
    r.check()
    assert status(r)["recording"] != cleaned


def test_a_submodule_follows_the_hooks_around_it(w):
    r, library = w.repo(), w.repo("library", install=False)
    r.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "inner")
    r.commit()
    inner = Repo(w, r.path / "inner")
    a = r.agent()
    a.repo = inner
    a.adds("retry", file="retry.py")
    r.write(LOCAL, "{}")
    unseen(inner, "meanwhile", "other.py")
    inner.commit()
    assert json.loads(inner.prov("log", "other.py:1", "--json"))["lines"][0]["status"] == "unknown"


@pytest.mark.parametrize("folder", ["", "net"])
def test_a_conversation_that_no_hook_reported(w, folder):
    r = w.repo()
    r.person_adds("earlier", file="earlier.py")
    later()
    r.check()
    (r.path / folder).mkdir(exist_ok=True)
    a = Unhooked(r, r.path / folder).adds("retry")
    w.functions["retry"] = UNKNOWN
    assert "no hook reported" in doctor(r)
    r.check()
    r.person_adds("mine")
    r.commit()
    r.check()
    assert [each["agent"] for each in status(r)["unreported"]] == ["claude"]
    assert "no hook reported" in " ".join(r.prov("status").split())
    assert not r.holds(a.prompt)


def test_a_command_that_writes_long_after_its_transcript_changed(w):
    r = w.repo()
    a = Unhooked(r)
    a.ask("the generator")
    status(r)
    unseen(r, "generated")
    later()
    status(r)
    a.stop()
    r.commit()
    r.check()


def test_a_conversation_resumed_without_hooks(w):
    r = w.repo()
    a = r.agent()
    a.ask("nothing much")
    a.stop()
    a._fire("SessionEnd", reason="other")
    r.prov("settle")
    unseen(r, "meanwhile")
    os.utime(a.transcript, (time.time() + 60,) * 2)
    r.commit()
    r.check()


def test_other_transcripts_spoil_nothing(w):
    """One from before the install, an idle one that gains a title, and one of a repository inside this one."""
    r = w.repo(install=False)
    Unhooked(r).ask("an old question")
    later()
    r.install()
    idle = r.agent().adds("retry")
    os.utime(idle.transcript, (time.time() + 60,) * 2)
    r.git("init", "-q", "nested")
    Unhooked(r, r.path / "nested").adds("elsewhere", file="nested/a.py")
    r.person_adds("mine")
    r.git("commit", "-qam", "Change")
    r.prov("settle")
    shutil.rmtree(r.path / "nested")
    r.check()
    assert not status(r)["unreported"]


def test_geminis_chat_in_a_subfolder(w):
    r = w.repo()
    r.prov("install", "--agent", "gemini")
    project = w.root / "home/.gemini/tmp/net"
    (project / "chats").mkdir(parents=True)
    (project / ".project_root").write_text(str(r.path / "net"))
    (project / "chats/session-2027-01-02T07-03-3da4f04e.jsonl").write_text("{}\n")
    unseen(r, "meanwhile")
    r.commit()
    r.check()


def test_when_an_opencode_session_last_changed(tmp_path):
    db = sqlite3.connect(tmp_path / "opencode.db")
    with open(os.path.join(os.path.dirname(__file__), "../captures/opencode/edits/opencode.sql")) as dump:
        db.executescript(dump.read())
    session, created = db.execute("SELECT id, time_created FROM session").fetchone()
    db.close()
    assert 0 < opencode.last_change(f"{tmp_path}/opencode.db#{session}") - created / 1000 < 600
    assert opencode.last_change(f"{tmp_path}/opencode.db#other") == 0


def test_a_read_only_git_directory(w, mount):  # noqa: F811
    if not mount:
        return
    r = w.repo()
    r.person_adds("mine")
    r.commit()
    r.check()
    quiet(r)
    r.git("clean", "-xdfq")
    unseen(r, "committed", "other.py")
    r.git("add", "-A")
    r.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Change")
    unseen(r, "pending")
    mount("--bind", r.path / ".git", r.path / ".git")
    mount("-o", "remount,bind,ro", r.path / ".git")
    r.check(notes_alone=False)
    assert not status(r)["recording"] and not (r.path / LOCAL).exists()


def test_a_query_looks_again_only_once_its_file_has_changed(w):
    r = w.repo()
    r.person_adds("mine")
    later()
    r.check()
    looked = r.read(".git/prov/outages")
    r.check()
    assert r.read(".git/prov/outages") == looked
