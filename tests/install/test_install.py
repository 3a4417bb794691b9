"""Installing and uninstalling, in repositories that already have hooks and settings of their own."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from world import Repo

from prov.install import jsontext, settings
from prov.install.agents import AGENTS, Invocation
from prov.store import state

PERSONAL = ".claude/settings.local.json"
THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "echo é // no comment"}]}]}}
PRETTY = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"


def snapshot(root):
    """Every file, link and folder, apart from what git and prov's recording write."""
    found = {}
    for path in root.rglob("*"):
        name = str(path.relative_to(root))
        if ".git/" not in name or name.partition(".git/")[2].startswith(("hooks", "info", "config", "prov-")):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[name] = (content, path.lstat().st_mode)
    return found


def script(r, name, text):
    r.write(name, f"#!/bin/sh\n{text}\n")
    (r.path / name).chmod(0o755)


def attempt(r, *args):
    return r.run("prov", *args, check=False)


def change(r, file="notes.txt", **env):
    r.write(file, f"{r.world.statement()}\n")
    r.git("add", file)
    r.git("commit", "-qm", "Change", **env)
    return r.git("rev-parse", "HEAD")


def journal(r):
    file = Path(r.git("rev-parse", "--path-format=absolute", "--git-common-dir"), "prov/journal")
    lines = file.read_text().splitlines() if file.exists() else []
    file.unlink(missing_ok=True)
    return lines


def guarded(r):
    """Whether a push of the notes is refused, and nothing arrives."""
    remote = r.world.root / "mirror.git"
    r.git("init", "-q", "--bare", str(remote))
    r.git("update-ref", "refs/prov/probe", "HEAD")
    done = r.run("git", "push", "--mirror", str(remote), check=False)
    return done.returncode and "prov push" in done.stderr and not r.git("ls-remote", str(remote))


@pytest.fixture
def elsewhere(w):
    """Installs from a copy of prov in an awkward folder, and then deletes the copy, so that only the shell runs."""
    folder = w.root / "it's my $HOME (é)"

    def install(r, *flags):
        shutil.copytree(Path(state.BOOT[-1]).parent, folder / "prov", ignore=shutil.ignore_patterns("__pycache__"))
        code = "import sys; sys.path.insert(0, sys.argv.pop(1)); from prov.__main__ import main; main()"
        done = r.run(sys.executable, "-c", code, str(folder), "install", *(flags or ("--agent", "claude")))
        shutil.rmtree(folder / "prov")
        return done

    install.boot = folder / "prov/boot.py"
    return install


# Agents' settings


def test_all_agents_leave_no_trace_in_git_status_or_after_uninstall(w):
    r = w.repo(install=False)
    before = snapshot(w.root)
    said = r.prov("install", "--agent", "all")
    assert all(agent.title in said for agent in AGENTS.values()) and "/hooks" in said
    assert r.git("status", "--porcelain") == ""
    installed = snapshot(w.root)
    assert "nothing changed" in r.prov("install", "--agent", "all")
    assert snapshot(w.root) == installed
    r.prov("uninstall")
    assert snapshot(w.root) == before


def test_without_a_name_the_agents_that_are_present_are_wired(w):
    r = w.repo(install=False)
    (w.root / "home/.codex").mkdir()
    (w.root / "bin").mkdir()
    (w.root / "bin/git").symlink_to(shutil.which("git"))
    script(r, "../bin/gemini", "")
    done = r.run(str(w.prov), "install", "--json", PATH=str(w.root / "bin"))
    assert [wired["agent"] for wired in json.loads(done.stdout)["agents"]] == ["codex", "gemini"]


@pytest.mark.parametrize(
    "text",
    [
        PRETTY,
        "\ufeff" + PRETTY.replace("\n", "\r\n"),
        PRETTY.replace("    ", "\t").rstrip(),
        json.dumps(THEIRS),
        '// mine\n{\n  /* why */ "model": "opus", // best\n  "hooks": { // none yet\n  }\n} // end',
        '{"name": "caf\udce9", "size": 1.50e3}',
        *("", "\n", "\ufeff", "{}", "{ }\n", '{"hooks": {}}', '{"hooks": {"Stop": []}}'),
    ],
)
def test_settings_survive_as_they_were_saved(w, text):
    r = w.repo(install=False)
    r.write(PERSONAL, text)
    (r.path / PERSONAL).chmod(0o600)
    before = snapshot(w.root)
    r.prov("install", "--agent", "claude")
    now, was = jsontext.load(r.read(PERSONAL)), jsontext.load(text)
    assert set(now["hooks"]) - {"Interrupt"} == set(AGENTS["claude"].events)
    assert now | {"hooks": 0} == was | {"hooks": 0}
    assert now["hooks"]["Stop"][:-1] == was.get("hooks", {}).get("Stop", [])
    assert "\r\n" not in text or "\n" not in r.read(PERSONAL).replace("\r\n", "")
    r.prov("uninstall")
    assert snapshot(w.root) == before


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*[]{},:\n\u2028', max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["hooks", "command", "a"]), inner),
    max_leaves=5,
)
HOOKS = st.dictionaries(st.sampled_from(["Stop", "stop", "SessionEnd", "Other"]), st.lists(VALUES, max_size=2))


@given(
    st.fixed_dictionaries({}, optional={"a": VALUES, "hooks": HOOKS, "z": VALUES}),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n", " // note\n", " /* note */\n\n"]),
    st.sampled_from([agent for agent in AGENTS.values() if agent.events]),
)
def test_removing_hooks_is_the_exact_inverse_of_adding_them(theirs, indent, newline, agent):
    text = json.dumps(theirs, indent=indent).replace("\n", newline)
    added = settings.including(agent, "file", text, Invocation(state.BOOT, adopts=False))
    assert sorted(hook.event for hook in settings.hooks(agent, "file", added)) == sorted(agent.events)
    assert settings.including(agent, "file", added, Invocation(state.BOOT, adopts=False)) == added
    assert settings.without(agent, "file", added) == text


def test_uninstall_keeps_what_was_added_since(w):
    r = w.repo()
    now = json.loads(r.read(PERSONAL))
    mine = {"type": "command", "command": "make lint"}
    now["hooks"]["Stop"][0]["hooks"].append(mine)
    r.write(PERSONAL, json.dumps({**now, "permissions": {"allow": ["Bash"]}}, indent=2))
    script(r, ".git/hooks/pre-push", r.read(".git/hooks/pre-push").partition("\n")[2] + "echo mine")
    r.prov("install", "--agent", "claude")
    r.prov("uninstall")
    assert json.loads(r.read(PERSONAL)) == {"hooks": {"Stop": [{"hooks": [mine]}]}, "permissions": {"allow": ["Bash"]}}
    assert r.read(".git/hooks/pre-push") == "#!/bin/sh\necho mine\n"


@pytest.mark.parametrize(
    ("agent", "text", "cause"), [("claude", "// mine", "comments"), ("codex", "\ufeff", "order mark")]
)
def test_a_file_that_the_agent_cannot_read_is_pointed_out(w, agent, text, cause):
    r = w.repo(install=False)
    r.write(AGENTS[agent].project_file, text)
    [wired] = json.loads(r.prov("install", "--agent", agent, "--shared", "--json"))["agents"]
    assert cause in wired["notes"][0]


def test_linked_settings_stay_linked(w):
    r = w.repo(install=False)
    r.write("../dotfiles/claude.json", PRETTY)
    (r.path / ".claude").mkdir()
    (r.path / PERSONAL).symlink_to("../../dotfiles/claude.json")
    before = snapshot(w.root)
    r.prov("install", "--agent", "claude")
    assert (r.path / PERSONAL).is_symlink() and "hook claude" in r.read("../dotfiles/claude.json")
    r.prov("uninstall")
    assert snapshot(w.root) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3"),
        ("[]", "JSON object"),
        ('{"hooks": []}', "JSON object"),
        ('{"hooks": {"AfterTool": {}}}', "a list"),
        ("{}".encode("utf-16").decode(errors="surrogateescape"), "UTF-16"),
    ],
)
def test_invalid_settings_stop_the_whole_install(w, text, cause):
    r = w.repo(install=False)
    r.write(".gemini/settings.json", text)
    r.write(".git/info/exclude", ".gemini\n")
    before = snapshot(w.root)
    done = attempt(r, "install", "--agent", "all")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert ".gemini/settings.json" in done.stderr and cause in done.stderr
    assert snapshot(w.root) == before and not (r.path / ".git/prov/since").exists()


@pytest.mark.parametrize("obstacle", [".cursor", ".git/config.lock", ".git/prov"])
def test_a_failure_halfway_leaves_nothing_behind(w, obstacle):
    r = w.repo(install=False)
    script(r, ".git/hooks/post-commit", "true")
    r.write(PERSONAL, PRETTY)
    r.write(obstacle, "")
    before = snapshot(w.root)
    done = attempt(r, "install", "--agent", "all", "--transcripts")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert snapshot(w.root) == before


def test_a_tracked_file_is_left_alone_and_the_users_own_is_used(w):
    first, second = w.repo("first", install=False), w.repo("second", install=False)
    for r in (first, second):
        r.write(".gemini/settings.json", "{}\n")
        r.commit()
    before, own = snapshot(w.root), w.root / "home/.gemini/settings.json"
    for r in (first, second):
        assert "~/.gemini/settings.json" in r.prov("install", "--agent", "gemini")
        assert r.git("status", "--porcelain") == ""
    first.prov("uninstall")
    assert "hook gemini" in own.read_text() and "--adopt" not in own.read_text()
    second.prov("uninstall")
    assert snapshot(w.root) == before


def test_a_file_that_gitignore_asks_for_is_not_created(w):
    r = w.repo(install=False)
    r.write(".gitignore", ".codex/*\n!.codex/hooks.json\n")
    r.commit()
    r.prov("install", "--agent", "codex")
    assert r.git("status", "--porcelain") == "" and (w.root / "home/.codex/hooks.json").exists()


def test_shared_files_hold_no_path_and_are_quiet_without_prov(w):
    r = w.repo(install=False)
    r.prov("install", "--agent", "all")
    r.prov("install", "--agent", "all", "--shared")
    assert sorted(r.git("ls-files", "-o", "--exclude-standard").split()) == sorted(
        agent.project_file for agent in AGENTS.values()
    )
    for agent in AGENTS.values():
        text = r.read(agent.project_file)
        assert "boot.py" not in text and "--adopt" in text
        for hook in settings.hooks(agent, "file", text) if agent.events else []:
            done = r.run("/bin/sh", "-c", hook.command, PATH="/nowhere")
            assert (done.stdout.strip(), done.stderr) == ("{}" if agent.editor_project_variable else "", "")
    r.commit()
    r.prov("install", "--agent", "all")
    assert "--shared" in r.prov("uninstall")
    assert r.git("status", "--porcelain") == ""
    r.prov("uninstall", "--shared")
    assert not any((r.path / agent.project_file).exists() for agent in AGENTS.values())


def test_global_install_touches_only_the_agents_own_files(w):
    r = w.repo(install=False)
    r.write("../home/.claude/settings.json", PRETTY)
    before = snapshot(w.root)
    Repo(w, w.root).prov("install", "--global", "--agent", "all")
    now = snapshot(w.root)
    assert {name for name in before if now[name] != before[name]} == {"home/.claude/settings.json"}
    assert all(name.startswith("home/.") for name in now.keys() - before.keys())
    assert "hook claude --adopt" in r.read("../home/.claude/settings.json")
    r.prov("uninstall", "--global")
    assert snapshot(w.root) == before


def test_every_worktree_is_wired_and_cleaned(w):
    r = w.repo(install=False)
    r.git("worktree", "add", "-q", "../side")
    side, before = Repo(w, w.root / "side"), snapshot(w.root)
    side.prov("install", "--agent", "codex")
    assert r.read(".codex/hooks.json") == side.read(".codex/hooks.json")
    r.prov("uninstall")
    assert snapshot(w.root) == before


def test_one_agent_can_be_removed(w):
    r = w.repo()
    r.prov("install", "--agent", "codex")
    r.prov("uninstall", "--agent", "codex")
    assert not (r.path / ".codex").exists() and "hook claude" in r.read(PERSONAL) and guarded(r)


def test_transcripts_are_read_only_with_consent(w):
    r = w.repo()
    assert r.git("config", "prov.transcripts", check=False) == ""
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    subprocess.run([w.prov, "install"], cwd=r.path, env=w.env, stdin=terminal, stdout=terminal, check=True, timeout=60)
    assert r.git("config", "prov.transcripts") == "true"
    r.install("--no-transcripts")
    assert r.git("config", "prov.transcripts") == "false"


def test_the_index_is_neither_locked_nor_written(w):
    r = w.repo(install=False)
    os.utime(r.path / "app.py", (1, 1))
    r.write(".git/index.lock", "")
    index = r.read(".git/index")
    r.prov("install", "--agent", "all")
    r.prov("uninstall", "--purge")
    assert r.read(".git/index") == index


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(w, shell):
    r = Repo(w, w.root)
    assert f"_PROV_COMPLETE={shell}_complete" in r.prov("completion", shell)
    words = {"COMP_WORDS": "prov install --agent cod", "COMP_CWORD": "cod" if shell == "fish" else "3"}
    assert "codex" in r.run("prov", _PROV_COMPLETE=f"{shell}_complete", **words).stdout


# Git's hooks


def test_the_journal_says_what_git_did(w, elsewhere):
    r = w.repo(install=False)
    elsewhere(r)
    r.git("branch", "topic")
    first, second = change(r, "one"), change(r, "two", PROV_RECORD="0")
    assert journal(r) == [f"commit {first}", f"commit {second} off"]
    r.git("switch", "-q", "topic")
    old = change(r, "three")
    for backend in ("--merge", "--apply"):
        r.git("reset", "-q", "--hard", old)
        journal(r)
        r.git("rebase", "-q", backend, "main")
        new = r.git("rev-parse", "HEAD")
        assert journal(r) == [f"picked {new}", f"rewrite {old} {new}"]
    r.git("switch", "-q", "main")
    r.git("merge", "-q", "--no-ff", "topic")
    merge = r.git("rev-parse", "HEAD")
    assert journal(r) == [f"commit {merge}"]
    r.git("reset", "-q", "--hard", second)
    r.git("merge", "-q", "--ff-only", merge)
    assert journal(r) == []
    r.git("reset", "-q", "--hard", first)
    r.run("sh", "-c", "git format-patch -1 --stdout topic | git am -q")
    applied = r.git("rev-parse", "HEAD")
    assert journal(r) == [f"applied {applied}", f"commit {applied}"]


def test_settle_starts_detached_and_once_per_rebase(w, elsewhere):
    r = w.repo(install=False)
    for name in "abc":
        change(r, name)
    r.git("worktree", "add", "-qb", "side", "../a side")
    elsewhere(r)
    started, release = w.root / "started", w.root / "release"
    elsewhere.boot.parent.mkdir()
    elsewhere.boot.write_text(
        f"import os, sys, time\nprint(sys.argv[1:], file=open({str(started)!r}, 'a'), flush=True)\n"
        f"for _ in range(3000):\n    os.path.exists({str(release)!r}) or time.sleep(0.01)\n"
        f"os.path.exists({str(release)!r}) or os.unlink({str(started)!r})\n"
    )
    side = Repo(w, w.root / "a side")
    squash = {"GIT_SEQUENCE_EDITOR": "sed -i.old 3s/pick/fixup/"}
    side.git("rebase", "-qif", "HEAD~3", **squash)  # returns only if the process holds none of git's pipes
    release.touch()
    for _ in range(500):
        if started.exists() and started.read_text():
            break
        time.sleep(0.01)
    assert started.read_text() == f"{['settle', '--background', str(side.path)]}\n"


def test_nothing_breaks_with_prov_gone_and_no_path(w, elsewhere):
    r = w.repo(install=False)
    elsewhere(r, "--agent", "all")
    done = r.run(shutil.which("git"), "commit", "-q", "--allow-empty", "--amend", "-m", "Again", PATH="/nowhere")
    assert done.stdout + done.stderr == "" and len(journal(r)) == 2
    hooks = settings.hooks(AGENTS["claude"], "file", r.read(PERSONAL))
    assert hooks[0].invocation.program[-1] == str(elsewhere.boot)
    assert r.run("sh", "-c", hooks[0].command).stderr == ""
    assert guarded(r)
    r.prov("install", "--agent", "all")
    assert not any(b"(\xc3\xa9)" in text for text, _ in snapshot(r.path).values() if text)


@pytest.mark.parametrize("ref", ["refs/notes/prompts", "refs/notes/prompts-private", "refs/prov/conversations/1"])
def test_the_guard_stops_only_provs_refs(w, ref):
    r = w.team()
    for each in (ref, "refs/notes/prompts-of-mine"):
        r.git("update-ref", each, "HEAD")
    done = r.run("git", "push", "origin", f"{ref}:refs/heads/innocent", check=False)
    assert done.returncode and "prov push" in done.stderr and "innocent" not in r.git("ls-remote", "origin")
    r.git("push", "origin", "refs/notes/prompts-of-mine", "main:other")


@pytest.mark.slow
@pytest.mark.parametrize("folder", [".git/hooks", ".git/mine", ".githooks", "../home/hooks", "linked", "by name"])
def test_their_hooks_keep_arguments_input_and_status(w, elsewhere, folder):
    r = w.repo(install=False)
    r.git("init", "-q", "--bare", "../origin.git")
    name = '$(basename "$0")' if folder == "by name" else "pre-push"
    if folder == "linked":
        shutil.rmtree(r.path / ".git/hooks")
        (r.path / ".git/hooks").symlink_to("../linked")
    elif folder == "by name":
        folder = ".git/hooks"
    elif folder != ".git/hooks":
        r.git(
            "config", *(("--global", "core.hooksPath", "~/hooks") if "home" in folder else ("core.hooksPath", folder))
        )
    script(r, f"{folder}/pre-push", f'{{ echo {name} "$@"; cat; }} >../seen; exit $STATUS')
    head, before, theirs = r.commit("--allow-empty"), snapshot(w.root), snapshot(r.path / folder)
    elsewhere(r)
    assert r.git("status", "--porcelain") == ""
    assert folder.startswith(".git/") or snapshot(r.path / folder) == theirs
    assert r.run("git", "push", "../origin.git", "main", check=False, STATUS="3").returncode
    refs = f"refs/heads/main {head} refs/heads/main {'0' * 40}"
    assert r.read("../seen") == f"pre-push ../origin.git ../origin.git\n{refs}\n"
    r.git("push", "../origin.git", "main", STATUS="0")
    script(r, f"{folder}/pre-commit", "exit 1")
    assert r.run("git", "commit", "--allow-empty", "-m", "No", check=False).returncode, "a hook added later runs too"
    (r.path / folder / "pre-commit").unlink()
    assert [f"commit {r.commit('--allow-empty')}"] == journal(r) and guarded(r)
    r.prov("uninstall")
    assert guarded(r)
    r.prov("uninstall", "--purge")
    now = snapshot(w.root)
    assert {name: now.get(name) for name in before if "origin.git" not in name}.items() <= before.items()
    assert snapshot(r.path / folder) == theirs and not (r.path / ".git/prov-hooks").exists()


def test_husky_can_regenerate_its_hooks_and_the_repository_can_move(w, elsewhere):
    r = w.repo(install=False)

    def husky():
        r.git("config", "core.hooksPath", ".husky/_")
        r.write(".husky/_/.gitignore", "*")
        script(r, ".husky/_/post-commit", 'basename "$0" >>../ran')

    husky()
    r.git("worktree", "add", "-q", "../side")
    elsewhere(r)
    husky()
    assert [f"commit {change(r)}", f"commit {change(Repo(w, w.root / 'side'))}"] == journal(r) and guarded(r)
    moved = Repo(w, r.path.rename(w.root / "moved [1]"))
    change(moved)
    assert moved.read("../ran") == "post-commit\n" * 2
    elsewhere(moved)
    assert [f"commit {change(moved)}"] == journal(moved) and "project" not in moved.read(".git/config")


def test_a_worktrees_own_hooks_folder_is_run_and_guarded(w, elsewhere):
    r = w.repo(install=False)
    r.git("config", "extensions.worktreeConfig", "true")
    r.git("worktree", "add", "-q", "../side")
    side = Repo(w, w.root / "side")
    side.git("config", "--worktree", "core.hooksPath", "../hooks")
    script(side, "../hooks/post-commit", "echo side >>../ran")
    before = r.read(".git/worktrees/side/config.worktree")
    elsewhere(r)
    assert [f"commit {change(r)}", f"commit {change(side)}"] == journal(r)
    assert guarded(r) and guarded(side) and r.read("../ran") == "side\n"
    r.prov("uninstall", "--purge")
    assert r.read(".git/worktrees/side/config.worktree") == before


def test_pre_commit_keeps_its_hook_and_runs_provs(w):
    r = w.repo(install=False)
    script(r, ".git/hooks/pre-push", '# File generated by pre-commit\n[ ! -x "$0.legacy" ] || "$0.legacy" "$@"')
    before = snapshot(w.root)
    r.prov("install", "--agent", "claude")
    assert snapshot(w.root)["project/.git/hooks/pre-push"] == before["project/.git/hooks/pre-push"]
    assert guarded(r)
    r.prov("uninstall", "--purge")
    assert not (r.path / ".git/hooks/pre-push.legacy").exists()


@pytest.mark.parametrize("local", [None, "# mine\n---\ncolors: false"])
def test_lefthooks_local_settings_are_added_to_and_restored(w, local):
    yaml = pytest.importorskip("yaml")
    r = w.repo(install=False)
    script(r, ".git/hooks/pre-push", 'call_lefthook() { :; }; call_lefthook run "pre-push" "$@"')
    if local:
        r.write("lefthook-local.yml", local)
    before = snapshot(w.root)
    r.prov("install", "--agent", "claude")
    assert r.git("status", "--porcelain") == ""
    assert set(yaml.safe_load(r.read("lefthook-local.yml"))) == {"pre-push", *(["colors"] if local else [])}
    r.prov("uninstall")
    assert snapshot(w.root) == before
    r.write("lefthook-local.yml", "pre-push:\n  parallel: true\n")
    r.prov("install", "--agent", "claude")
    assert guarded(r) and r.read("lefthook-local.yml") == "pre-push:\n  parallel: true\n"


def test_a_hook_that_overwrote_provs_is_chained_and_none_is_lost(w, elsewhere):
    r = w.repo(install=False)
    for word in ("first", "second"):
        script(r, ".git/hooks/post-commit", f"echo {word} >>../ran")
        elsewhere(r)
    assert [f"commit {change(r)}"] == journal(r) and r.read("../ran") == "second\n"
    r.prov("uninstall")
    assert "second" in r.read(".git/hooks/post-commit") and "first" in r.read(".git/hooks/post-commit.before-prov.1")


# With the engine


@pytest.mark.slow
def test_history_stays_until_it_is_purged(w):
    r = w.repo(install=False)
    r.prov("install", "--global", "--agent", "claude")
    prompt = r.agent().adds("retry").prompt
    assert "prov" in r.read(".git/hooks/post-commit"), "the first edit chains git's hooks"
    r.commit()
    r.check_noted()
    r.git("config", "prov.transcripts", "true")
    r.git("update-ref", "refs/prov/anything", "HEAD")
    r.prov("uninstall")
    r.check_noted()
    r.prov("uninstall", "--purge")
    r.agent().adds("cache")
    assert r.git("for-each-ref", "refs/notes", "refs/prov") == "" and "prov" not in r.read(".git/config")
    assert [path.name for path in (r.path / ".git").glob("prov*")] == ["prov"]
    assert os.listdir(r.path / ".git/prov") == ["off"] and not (r.path / ".git/hooks/post-commit").exists()
    r.git("gc", "-q", "--prune=now")
    assert not r.holds(prompt)
