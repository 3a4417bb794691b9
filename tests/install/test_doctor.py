"""`prov doctor` passes on a working install, and names each way in which one can break."""

import json
import sqlite3
import subprocess

import pytest

from prov.install.agents import AGENTS
from prov.store import state

pytestmark = pytest.mark.slow

PERSONAL = ".claude/settings.local.json"
# As Codex 0.177.4 lists them. A change to these hooks makes every user approve them again.
CODEX_HASHES = {
    "pre_tool_use": "352b0d7dbd98ef7c9106bca150713cbb7f81c694fcb7ac3e46bca3be30c9debf",
    "post_tool_use": "34b0d799a42c9206bacf5b996e6fc007b49e23eb72840a2d34503b5c9ba4812f",
    "session_start": "4811c182828db83dcff31ebbcd62854fecfdad7768b16c18fce9c7fcd5ed1c04",
    "session_end": "5d967803b04d6f7d13a9931d5f9c3a1176740f75deace394bbff468a7032bb11",
    "user_prompt_submit": "e5526ebba7cc8e0dbd6789aa2cc2990b48d6d12b11045b311a1fb33dbace6c33",
    "subagent_start": "e4bb66338eb79b8b1b699bb8ec1d3048c0c372f960d1ae1c324c70f1278d92ca",
    "stop": "fea931c538a6a3a1ebd860284b67d3a79f8e59117a33c10805147b82df755fd5",
    "interrupt": "a1d0d3e29c35c15272439db5cbf55647e7c58ee675bd5bef0a68e867884d1e98",
}


def doctor(r):
    """Each check's status and detail, by name."""
    done = r.run("prov", "doctor", "--json", check=False)
    report = json.loads(done.stdout)
    assert done.returncode == (not report["ok"]) == any(check["status"] == "broken" for check in report["checks"])
    return [(check["status"], f"{check['name']}: {check['detail']}") for check in report["checks"]]


def said(checks, status):
    return "\n".join(text for each, text in checks if each == status)


def replace(r, file, old, new):
    assert old in r.read(file)
    r.write(file, r.read(file).replace(old, new))


def trust_codex(r):
    """Install Codex's shared hooks, and record the user's approval of them as Codex does."""
    r.prov("install", "--agent", "codex", "--shared")
    config = f'projects."{r.path}".trust_level = "trusted"\n'
    for event, hashed in CODEX_HASHES.items():
        config += f'hooks.state."{r.path}/.codex/hooks.json:{event}:0:0".trusted_hash = "sha256:{hashed}"\n'
    r.write("../home/.codex/config.toml", config)


def test_capture_is_proved_for_every_agent_and_leaves_no_record(w):
    r = w.repo(install=False)
    r.prov("install", "--agent", "all")
    trust_codex(r)
    checks = doctor(r)
    assert not said(checks, "broken") and said(checks, "ok").count("traced to its prompt") == len(AGENTS)
    assert "last event: none yet" in said(checks, "note")
    assert not (r.path / "probe.txt").exists() and not r.holds("probe.txt")


@pytest.mark.parametrize("scope", ["--global", "--shared"])
def test_hooks_that_adopt_are_proved_too(w, scope):
    r = w.repo(install=False)
    r.prov("install", "--agent", "claude", scope)
    assert "traced to its prompt" in r.prov("doctor").replace("\n" + " " * 20, " ")


def test_capture_is_proved_in_front_of_a_tracked_hooks_folder(w):
    r = w.repo(install=False)
    r.git("config", "core.hooksPath", ".githooks")
    r.install()
    checks = doctor(r)
    assert not said(checks, "broken") and ".git/prov-hooks" in said(checks, "ok")


def test_it_shows_the_last_event_and_an_unreadable_payload(w):
    r = w.repo()
    r.agent().adds("retry")
    command = json.loads(r.read(PERSONAL))["hooks"]["Stop"][0]["hooks"][0]["command"]
    subprocess.run(["sh", "-c", command], input=b'{"torn', cwd=r.path, env=w.env, check=True)
    checks = doctor(r)
    assert "from claude-code" in said(checks, "ok") and "a hook recorded nothing" in said(checks, "note")


def newer_database(r):
    sqlite3.connect(r.path / ".git/prov.db").execute("PRAGMA user_version = 999").connection.close()


def mute_program(r):
    r.write("../prov/boot.py", "")
    replace(r, PERSONAL, state.BOOT[-1], str(r.world.root / "prov/boot.py"))


FAULTS = {
    "not installed": lambda r: r.prov("uninstall"),
    "post-commit: missing": lambda r: r.write(".git/hooks/post-commit", "#!/bin/sh\n"),
    "pre-push: not executable": lambda r: (r.path / ".git/hooks/pre-push").chmod(0o644),
    "post-rewrite, pre-push: missing": lambda r: r.git("config", "core.hooksPath", ".husky/_"),
    "post-commit: /moved is gone": lambda r: replace(r, ".git/hooks/post-commit", state.BOOT[0], "/moved"),
    f"{PERSONAL}: /moved is gone": lambda r: replace(r, PERSONAL, state.BOOT[0], "/moved"),
    "missing or changed": lambda r: replace(r, PERSONAL, "|WebFetch", "|Bash"),
    "not valid JSON": lambda r: replace(r, PERSONAL, '"Stop"', "Stop"),
    "without comments": lambda r: r.write(PERSONAL, "// mine\n" + r.read(PERSONAL)),
    "disableAllHooks": lambda r: r.write("../home/.claude/settings.json", '{"disableAllHooks": true}'),
    "is tracked": lambda r: r.git("add", "-f", PERSONAL),
    "did not record a test edit": mute_program,
    "none has prov's hooks": lambda r: (r.path / PERSONAL).unlink(),
    ".provignore": lambda r: r.write(".provignore", "fine\n(unclosed\n"),
    "not a database": lambda r: r.write(".git/prov.db", "rubbish " * 100),
    "newer prov": newer_database,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_each_fault_is_named(w, cause):
    r = w.repo()
    FAULTS[cause](r)
    assert cause in said(doctor(r), "broken")


def test_codex_must_trust_the_project_and_each_hook_as_it_is_now(w):
    r = w.repo(install=False)
    r.prov("install", "--agent", "codex")
    assert "project is not trusted" in said(doctor(r), "broken")
    trust_codex(r)
    replace(r, "../home/.codex/config.toml", 'stop:0:0".trusted_hash = "sha256:', 'stop:0:0".trusted_hash = "sha256:0')
    assert said(doctor(r), "broken").startswith("Codex: Stop: not trusted")
