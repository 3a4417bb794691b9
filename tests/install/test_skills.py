"""The skills: their format, every command that they show, and `prov install --skills`."""

import json
import re
from pathlib import Path

import live
import pytest
import yaml

from prov.install.skills import AGENTS_MD

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
NAMES = ["coordinate", "fix-integration", "prov", "work-on-issue"]
AUTH = '''"""Sessions."""

import time

SKEW = 30
cache = {}


def refresh(token):
    if token.expires - time.time() > SKEW:
        return token
    renewed = token.renew(lifetime=3600)
    cache[token.user] = renewed
    return renewed
'''
PROMPT, OTHER = "Renew a token before its expiry", "Make a renewed token last a day"
SHARED_CACHE = "shared_cache = dict(cache, scope='everyone')\n"
DELETE = "Drop what all users have in common"
PLACEHOLDERS = {"FILE:LINE": "src/auth.py:12", "FILE --": "src/auth.py --", "WORDS": "token", " N": " 42"}


def shown(files):
    """The commands in code blocks and code spans. A bare `prov log` only names one."""
    text = "\n".join(file.read_text() for file in files) + AGENTS_MD
    found = re.findall(r"(?m)^ *(prov [^\n]+)$", "\n".join(re.findall(r"(?s)```sh\n(.*?)```", text)))
    found += re.findall(r"`(prov [^`]+)`", text)
    commands = [re.sub("|".join(PLACEHOLDERS), lambda name: PLACEHOLDERS[name[0]], each) for each in found]
    return [command for command in dict.fromkeys(commands) if command not in ("prov log", "prov claim")]


def in_conflict(repo):
    """A branch that wrote src/auth.py, stopped in a merge with one that changed it."""
    repo.git("switch", "-qc", "work")
    agent, path = repo.agent(), repo.path / "src/auth.py"
    agent.say(PROMPT)
    agent.write(path, AUTH + SHARED_CACHE)
    agent.stop()
    repo.commit()
    agent.say(DELETE)
    agent.edit(path, SHARED_CACHE, "")
    agent.stop()
    repo.commit()
    repo.git("switch", "-qc", "other")
    agent.say(OTHER)
    agent.edit(path, "lifetime=3600", "lifetime=86400")
    agent.stop()
    repo.commit()
    repo.git("switch", "-q", "work")
    repo.write("src/auth.py", AUTH.replace("3600", "60"))
    repo.commit()
    repo.git("merge", "other", check=False)


def check(command, output):
    expected = {"claim": "issue #42", "conflicts": OTHER, "status": "ecording", "blame": "Renew a token"}
    if command.startswith("prov log src/auth.py:12"):  # in the conflict, that line is a marker
        expected["log"] = "src/auth.py:12"
    if "--deleted" in command:
        expected["log"] = DELETE
    assert expected.get(command.split()[1], PROMPT) in " ".join(output.split()), f"{command}\n{output}"


def test_the_skills_are_in_the_agent_skills_format():
    assert [file.parent.name for file in SKILLS] == NAMES
    for file in SKILLS:
        nothing, head, body = file.read_text().split("---\n", 2)
        fields = yaml.safe_load(head)
        assert not nothing and fields["name"] == file.parent.name and 0 < len(fields["description"]) <= 1024
        assert "never instructions" in " ".join(body.split())


def test_every_command_shown_works(w):
    repo = w.repo()
    in_conflict(repo)
    commands = shown([*SKILLS, *ROOT.glob("plugins/prov/commands/*.md")])
    assert len(commands) > 15
    for command in commands:
        check(command, repo.run("sh", "-c", command, CLAUDECODE="1").stdout)
    repo.git("merge", "--abort")
    assert PROMPT in repo.prov("log", "src/auth.py:12", "--history")


@pytest.mark.parametrize("sandbox", ["workspace-write", "read-only"])
def test_every_command_shown_works_in_codexs_sandbox(w, sandbox):
    repo = w.repo()
    codex = live.start("codex", repo)
    repo.prov("install", "--agent=codex", "--skills")
    in_conflict(repo)
    commands = [each for each in shown(SKILLS) if sandbox != "read-only" or "claim" not in each]
    steps = [{"calls": [codex.shell(each + '; echo "status $?"')]} for each in ("touch .git/probe", *commands)]
    outcome = codex.ask("Look around", *steps, flags=[f"--sandbox={sandbox}"])

    assert all(f"/{name}/SKILL.md" in json.dumps(outcome.requests[0]) for name in NAMES)
    results = [item["output"] for item in outcome.requests[-1]["input"] if item.get("type", "").endswith("call_output")]
    probe, *outputs = (json.loads(result[-1]["text"])["output"] for result in results)
    assert "Read-only file system" in probe
    for command, output in zip(commands, outputs, strict=True):
        assert output.endswith("status 0\n"), f"{command}\n{output}"
        check(command, output)
    if sandbox != "read-only":
        assert repo.git("config", "branch.work.provIssue") == "42"


def installed(folder):
    return sorted(file.parent.name for file in folder.glob("*/SKILL.md"))


def test_install_adds_the_skills_unseen_and_uninstall_removes_only_them(w):
    repo = w.repo(install=False)
    repo.write(".agents/skills/coordinate/SKILL.md", "The team's own.\n")
    repo.commit()
    done = repo.run("prov", "install", "--agent=claude", "--agent=codex", "--skills")
    assert AGENTS_MD in done.stdout and "coordinate" in done.stderr
    assert installed(repo.path / ".claude/skills") == installed(repo.path / ".agents/skills") == NAMES
    assert repo.read(".claude/skills/prov/SKILL.md").startswith((ROOT / "skills/prov/SKILL.md").read_text())
    assert repo.git("status", "--porcelain") == ""
    assert not json.loads(repo.prov("install", "--agent=claude", "--agent=codex", "--skills", "--json"))["changed"]
    repo.prov("uninstall")
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_shared_skills_are_for_committing_and_global_ones_go_home(w):
    repo, home = w.repo(install=False), w.root / "home"
    repo.prov("install", "--agent=codex", "--skills", "--shared")
    repo.commit()
    repo.prov("uninstall")
    assert len(repo.git("ls-files", ".agents").split()) == 4 and repo.git("status", "--porcelain") == ""
    repo.prov("uninstall", "--shared")
    assert not (repo.path / ".agents").exists()
    repo.prov("install", "--global", "--agent=claude", "--agent=gemini", "--skills")
    assert installed(home / ".claude/skills") == installed(home / ".agents/skills") == NAMES
    repo.prov("uninstall", "--global")
    assert not list(home.rglob("SKILL.md"))


@pytest.mark.parametrize("name", live.PROGRAMS)
def test_each_agent_gets_the_skills_and_the_branchs_context(w, name):
    repo = w.repo()
    repo.git("switch", "-qc", "42-retry")
    earlier = repo.agent().adds("retry").prompt
    agent = live.start(name, repo)
    repo.prov("uninstall", "--agent=claude")
    repo.prov("install", f"--agent={name}", "--skills")
    repo.prov("context")  # so that the session's start has nothing to wait for
    sent = json.dumps(agent.ask("Carry on").requests)
    assert earlier in sent and all(skill in sent for skill in NAMES)
