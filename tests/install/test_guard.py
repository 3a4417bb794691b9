"""Wherever prov writes its notes, `git push --mirror` is refused."""

import json
import subprocess

import live
import pytest
from test_hook_managers import refused, worked
from test_install import snapshot

from prov.install import settings
from prov.install.agents import AGENTS

pytestmark = pytest.mark.slow


def hooks(r):
    return sorted(hook.name for hook in r.path.glob(".git/hooks/*") if hook.suffix != ".sample")


def mirrored(r):
    """Whether a mirror push to a new, empty remote goes through."""
    r.git("init", "-q", "--bare", "../mirror.git")
    done = r.run("git", "push", "--mirror", "../mirror.git", check=False)
    assert done.returncode == 0 or "prov push" in done.stderr
    return bool(r.git("ls-remote", "../mirror.git"))


def test_a_fetch_guards_a_clone_and_a_read_installs_nothing(w):
    author = w.team("--enable-push", "origin")
    worked(author)
    author.git("push", "-q")
    author.prov("push")
    r = w.clone("reader", install=False)
    before = snapshot(r.path)
    r.prov("log", "app.py:1")
    r.prov("stats")
    assert snapshot(r.path) == before
    r.prov("fetch", "origin")
    assert hooks(r) == ["pre-push"] and not mirrored(r)
    assert not (r.path / ".git/prov/since").exists(), "it still records nothing"


def test_a_backfill_guards_a_repository_without_prov(w):
    r = w.repo(install=False)
    r.agent().adds("retry")
    r.commit()
    r.prov("backfill", "--yes")
    assert r.git("notes", "--ref=prompts", "list") and hooks(r) == ["pre-push"] and not mirrored(r)


def test_the_guard_stays_after_uninstall_only_while_there_are_notes(w):
    r = w.team()
    r.prov("uninstall")
    assert not hooks(r) and "prov" not in r.read(".git/config")
    r.install()
    worked(r)
    r.prov("uninstall")
    assert hooks(r) == ["pre-push"] and "boot.py" not in r.read(".git/hooks/pre-push") and refused(r)
    r.git("push", "-q")
    r.prov("uninstall", "--purge")
    assert not hooks(r) and "prov" not in r.read(".git/config") and mirrored(r)


def test_hooks_of_an_older_form_are_rewritten_at_the_next_event(w):
    r = w.repo()
    today = r.read(".git/hooks/pre-push")
    r.write(".git/hooks/pre-push", today.partition("ran=")[0] + "# End of prov's part.\necho mine\n")
    (r.path / ".git/prov/hooks").unlink()
    r.agent().ask("anything")
    assert r.read(".git/hooks/pre-push") == today + "echo mine\n"


def test_an_event_starts_no_git_for_hooks_that_are_in_order(w):
    r = w.repo()
    w.env["GIT_TRACE"] = str(w.root / "trace")
    r.agent().adds("retry")
    assert "core.hooksPath" not in r.read("../trace")


# Gemini CLI, which turns git's hooks off


def gemini_refuses(r, command, **arguments):
    installed = settings.hooks(AGENTS["gemini"], "file", r.read(".gemini/settings.json"))
    hook = next(hook for hook in installed if hook.event == "BeforeTool")
    payload = {"session_id": "one", "cwd": str(r.path), "hook_event_name": "BeforeTool"}
    payload |= {"tool_name": "run_shell_command", "tool_input": {"command": command, **arguments}}
    done = subprocess.run(
        ["sh", "-c", hook.command], input=json.dumps(payload), env=r.world.env, text=True, capture_output=True
    )
    assert done.returncode == 0
    return json.loads(done.stdout or "{}").get("decision") == "deny"


SENDING = [
    "git push --mirror",
    "git push --no-verify --mirr origin",
    "git add -A && git commit -m x && git push --mirror ../other.git 2>&1 | tail -3",
    "cd .. && git -C project push --mirror",
    "GIT_TRACE=1 timeout 60 /usr/bin/git --no-pager push --mirror",
    "bash -lc 'git push --mirror'",
    "git push origin 'refs/*:refs/*'",
    "git push -f origin main +refs/notes/*:refs/notes/*",
    "git push origin notes/prompts:refs/heads/x",
    "git push backup",
    "git push everything",
    "git save",
    "git shout",
    "git -c remote.origin.mirror=true push",
    "git remote add --mirror=push new ../new.git; git push new",
    "git config remote.origin.push 'refs/*:refs/*' && git push",
    "git clone --mirror . ../copy.git && cd ../copy.git && git push --mirror ../new.git",
]
HARMLESS = [
    "git push",
    "git push -u origin main --tags",
    "git push --all everything",
    "git push origin 'refs/heads/*:refs/heads/*' refs/notes/commits",
    "git push origin 'refs/*:refs/*' '^refs/notes/*' '^refs/prov/*'",
    "git push origin --delete refs/notes/prompts",
    "git push origin :refs/notes/prompts",
    "git commit -m 'Explain git push --mirror'",
    "echo git push --mirror",
    "cat > notes.md <<'EOF'\ngit push --mirror\nEOF",
    "cd ../plain && git push --mirror",
    "prov push",
]


def test_geminis_hook_refuses_just_the_pushes_that_would_send_notes(w):
    w.repo("plain", install=False)
    r = w.team("--agent", "gemini")
    worked(r)
    r.git("remote", "add", "--mirror=push", "backup", "../backup.git")
    r.git("remote", "add", "everything", "../backup.git")
    r.git("config", "--add", "remote.everything.push", "refs/notes/*:refs/notes/*")
    r.git("config", "--add", "remote.everything.push", "refs/heads/*:refs/heads/*")
    r.git("config", "alias.save", "push --mirror")
    r.git("config", "alias.shout", "!git save")
    assert [command for command in SENDING + HARMLESS if gemini_refuses(r, command)] == SENDING
    assert not gemini_refuses(r, "git push --mirror", dir_path="../plain")


def test_geminis_hook_refuses_a_push_to_a_first_remote_that_the_command_adds(w):
    r = w.team("--agent", "gemini")
    worked(r)
    r.git("remote", "remove", "origin")
    assert gemini_refuses(r, "git remote add --mirror=push origin ../backup.git && git push")
    assert not gemini_refuses(r, "git remote add origin ../backup.git && git push")


def test_the_real_gemini_is_refused_and_told_why(w):
    r = w.team("--agent", "gemini")
    worked(r)
    gemini = live.start("gemini", r)
    steps = [{"calls": [gemini.shell(command)]} for command in ("git push --mirror origin", "git push origin main")]
    outcome = gemini.ask("Back up the repository", *steps)
    assert "prov refused this command" in json.dumps(outcome.requests[-1])
    assert r.git("ls-remote", "--refs", "origin") == f"{r.git('rev-parse', 'HEAD')}\trefs/heads/main"
