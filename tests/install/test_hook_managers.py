"""The real hook managers, set up before or after prov. Each keeps its hooks, and the notes stay guarded."""

import os
import re
from pathlib import Path

import pytest
from test_install import script
from world import Repo

pytestmark = pytest.mark.slow

LEFTHOOK = "pre-push:\n  commands:\n    check:\n      run: echo ran >>../ran\n"
PRE_COMMIT = """\
repos:
- repo: local
  hooks:
  - {id: check, name: check, language: system, entry: sh -c 'echo ran >>../ran', always_run: true, stages: [pre-push]}
"""
LFS_HOOKS = {"pre-push", "post-commit", "post-merge", "post-checkout"}


@pytest.fixture
def use(w, tool):
    """Puts a program on the scratch PATH."""

    def link(name):
        folder = w.root / "tools"
        folder.mkdir(exist_ok=True)
        (folder / name).symlink_to(os.path.realpath(tool(name)))
        w.env["PATH"] = f"{folder}:{w.env['PATH']}"

    return link


def lefthook(r, use):
    use("lefthook")
    r.write("lefthook.yml", LEFTHOOK)
    r.run("lefthook", "install")


def husky(r, use):
    use("husky")
    r.write(".husky/pre-push", "echo ran >>../ran\n")
    r.run("husky")


def pre_commit(r, use):
    use("pre-commit")
    r.write(".pre-commit-config.yaml", PRE_COMMIT)
    r.run("pre-commit", "install", "-t", "pre-push")


def overwrite(r, use):
    script(r, r.git("rev-parse", "--git-path", "hooks/pre-push"), "echo ran >>../ran")


def append(r, use):
    hook = r.git("rev-parse", "--git-path", "hooks/pre-push")
    old = r.read(hook) if (r.path / hook).exists() else "#!/bin/sh\n"
    script(r, hook, old.partition("\n")[2] + "! read -r line || echo ran >>../ran")


def wrap(r, use):
    """A tool that renames the hook that it finds, and runs it from its own."""
    hook = r.path / r.git("rev-parse", "--git-path", "hooks/pre-push")
    if not hook.exists():
        script(r, str(hook), "")
    hook.rename(hook.with_name("pre-push.orig"))
    script(r, str(hook), 'echo ran >>../ran; "${0%/*}/pre-push.orig" "$@"')


def refused(r, **env):
    done = r.run("git", "push", "--mirror", check=False, **env)
    said = done.stdout + done.stderr
    return done.returncode and "prov push" in said and "refs/notes" not in r.git("ls-remote", "origin")


def worked(r, name="retry"):
    r.agent().adds(name)
    r.commit()
    r.prov("settle")


def runs_once_on_push(r):
    r.write("../ran", "")
    r.git("push", "-q")
    return r.read("../ran") == "ran\n"


@pytest.mark.parametrize("first", ["prov", "tool"])
@pytest.mark.parametrize("set_up", [lefthook, husky, pre_commit, overwrite, append, wrap])
def test_the_tools_hook_runs_and_its_skipping_does_not_skip_the_guard(w, use, set_up, first):
    r = w.team()
    if first == "tool":
        r.prov("uninstall")
    set_up(r, use)
    if first == "tool":
        r.install()
    worked(r)
    assert runs_once_on_push(r)
    assert refused(r) and refused(r, LEFTHOOK="0", HUSKY="0", SKIP="check")
    r.check_noted()
    r.prov("uninstall")
    assert refused(r, LEFTHOOK="0", HUSKY="0", SKIP="check")
    r.prov("uninstall", "--purge")
    r.person_adds("typed")
    r.commit()
    assert runs_once_on_push(r) and "prov" not in r.read(".git/config")


@pytest.mark.parametrize("set_up", [lefthook, overwrite, append, wrap])
def test_a_tool_may_write_to_provs_folder_in_front(w, use, set_up):
    Repo(w, w.root).git("config", "--file", "home/included", "core.hooksPath", str(w.root / "hooks"))
    Repo(w, w.root).git("config", "--global", "include.path", "included")
    r = w.team()
    script(r, "../hooks/pre-push", "echo usual >../usual")
    set_up(r, use)
    worked(r)
    assert runs_once_on_push(r) and r.read("../usual") == "usual\n"
    assert refused(r, LEFTHOOK="0")


def test_the_guard_holds_while_lefthook_has_taken_its_hook_back(w, use):
    r = w.team()
    r.prov("uninstall")
    script(r, ".git/hooks/pre-push", "true")  # Lefthook sets it aside, and will not do that twice
    lefthook(r, use)
    r.install()
    worked(r)
    r.git("push", "-q")
    for _ in range(2):
        r.run("lefthook", "install", "--force")
        assert "prov" not in r.read(".git/hooks/pre-push") and refused(r)
        r.agent().ask("anything")
        assert refused(r, LEFTHOOK="0")


def test_husky_does_not_displace_prov_in_a_project_that_has_it(w, use):
    r = w.team()
    r.write(".husky/pre-commit", "true\n")
    worked(r)
    husky(r, use)
    assert refused(r, HUSKY="0") and runs_once_on_push(r)


def test_a_git_that_runs_hooks_from_its_settings_is_guarded_with_no_hooks_folder(w):
    r = w.team()
    worked(r)
    command = r.git("config", "hook.prov-guard.command")
    assert r.run("sh", "-c", f"echo refs/notes/prompts x | {{ {command} origin url; }}", check=False).returncode
    r.run("sh", "-c", f"echo refs/heads/main x | {{ {command} origin url; }}")
    r.git("config", "hook.probe.event", "pre-commit")
    r.git("config", "hook.probe.command", "false")
    if r.run("git", "hook", "run", "--ignore-missing", "pre-commit", check=False).returncode:
        assert refused(r, GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0="core.hooksPath", GIT_CONFIG_VALUE_0="")


def lfs_hooks_run(r, *args):
    trace = r.run("git", *args, GIT_TRACE="1").stderr
    return re.findall(r"run_command: git-lfs (p\S+)", trace)


@pytest.mark.parametrize("install", [(), ("install",), ("install", "--force")], ids=["implicit", "install", "force"])
@pytest.mark.parametrize("folder", [".git/hooks", "../hooks"])
def test_git_lfs_loses_none_of_its_hooks(w, use, folder, install):
    use("git-lfs")
    Repo(w, w.root).git("lfs", "install", "--skip-repo")
    if folder != ".git/hooks":
        Repo(w, w.root).git("config", "--global", "core.hooksPath", str(w.root / "hooks"))
    r = w.team()
    r.git("remote", "set-url", "origin", (w.root / "origin.git").as_uri())
    assert not lfs_hooks_run(r, "commit", "--allow-empty", "-m", "Before LFS")
    if install:
        r.git("lfs", *install, check=False)
    r.git("lfs", "track", "*.bin")
    r.write("logo.bin", "\0pixels" * 100)
    worked(r)
    r.git("branch", "behind", "HEAD^")
    steps = [("push",), ("commit", "--allow-empty", "-m", "Empty"), ("switch", "behind"), ("merge", "main")]
    ran = [hook for step in steps for hook in lfs_hooks_run(r, *step)]
    assert sorted(ran) == sorted(LFS_HOOKS)
    assert len(list(w.root.glob("origin.git/lfs/objects/*/*/*"))) == 1 and refused(r)
    r.prov("uninstall", "--purge")
    assert all("git lfs" in Path(r.path, folder, hook).read_text() for hook in LFS_HOOKS)


def test_a_push_stops_if_git_lfs_has_objects_and_cannot_be_run(w, use):
    use("git-lfs")
    r = w.team()
    r.git("lfs", "install", "--skip-repo")
    r.git("lfs", "track", "*.bin")
    r.write("logo.bin", "\0pixels" * 100)
    r.commit()
    script(r, "../broken/git-lfs", "echo lfs is broken >&2; exit 1")
    done = r.run("git", "push", check=False, PATH=f"{w.root}/broken:{w.env['PATH']}")
    assert done.returncode and "lfs is broken" in done.stderr
