"""An agent is added by writing one file, and prov loads no more of the agents than it needs."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from release import PACKAGES, PROJECT
from world import World

import parsers

TOY = '''\
"""Toy, whose hooks report prompts and shell commands."""

from parsers.agents import Agent, CommitSignature


class Toy(Agent):
    NAME = "toy"
    SHELL_VARIABLES = ("INSIDE_TOY",)
    RESUME = "toy --again {session}"
    SIGNATURE = CommitSignature(NAME, product="toy", addresses=r"bot@toy\\.example")

    def hook(self, payload, args):
        from parsers.tools import Scene

        scene = Scene(payload["session_id"], cwd=payload["cwd"])
        if payload["hook_event_name"] == "UserPromptSubmit":
            return scene.words("prompt", payload["prompt"])
        if payload["hook_event_name"] == "Stop":
            return [scene.event("stop")]
        call = scene.hooked_call({"Look"}, payload["tool_name"], payload["tool_input"])
        return scene.before(call) if payload["hook_event_name"] == "PreToolUse" else scene.after(call)

    def resume_folder(self, session, likely):
        return ""

    def settings(self):
        from parsers.hook_settings import HookSettings, events

        return HookSettings(
            name="toy",
            title="Toy",
            programs=("toy",),
            home=".toy",
            user_file="hooks.json",
            project_file=".toy/hooks.json",
            events=events("UserPromptSubmit PreToolUse PostToolUse Stop"),
        )


AGENT = Toy()
'''
OPEN = "Greet the harbour master"
PRIVATE = "Greet the Quillfeather board"


def repo_with_toy(tmp_path):
    """A repository in which Toy is installed by a copy of prov that has one file more, and that file."""
    code = tmp_path / "code"
    for package in PACKAGES:
        shutil.copytree(PROJECT / package, code / package)
    file = code / "parsers/agents/toy.py"
    file.write_text(TOY)
    program = code / "bin/prov"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", f"{code}/prov/boot.py"])} "$@"\n')
    program.chmod(0o755)
    (tmp_path / "world").mkdir()
    repo = World(tmp_path / "world", program).repo(install=False)
    repo.prov("install", "--agent", "toy")
    return repo, file


def toy_writes(repo, prompt, name):
    """Play one turn through the hooks that are installed."""
    hooks = json.loads(repo.read(".toy/hooks.json"))["hooks"]

    def fire(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "toy-1", "cwd": str(repo.path), **fields})
        repo.run("sh", "-c", f"printf %s {shlex.quote(payload)} | {hooks[event][0]['hooks'][0]['command']}")

    command = f"echo 'print(\"good morning from {name}\")' > {name}"
    fire("UserPromptSubmit", prompt=prompt)
    fire("PreToolUse", tool_name="Bash", tool_input={"command": command})
    repo.run("sh", "-c", command)
    fire("PostToolUse", tool_name="Bash", tool_input={"command": command})


@pytest.mark.slow
def test_one_file_adds_an_agent_that_is_recorded_and_sees_no_private_prompt(tmp_path):
    repo, file = repo_with_toy(tmp_path)
    toy_writes(repo, OPEN, "open.py")
    toy_writes(repo, f"{PRIVATE}\n# prov:private", "closed.py")
    repo.commit()

    def log(name, **env):
        return repo.run(str(repo.world.prov), "log", f"{name}:1", check=False, **env)

    [line] = json.loads(repo.prov("log", "open.py:1", "--json"))["lines"]
    assert (line["status"], line["origin"]["agent"], line["origin"]["prompt"]) == ("agent", "toy", OPEN)
    assert "toy --again toy-1" in log("open.py").stdout
    assert "a test edit was traced to its prompt" in repo.prov("doctor")

    assert PRIVATE in log("closed.py").stdout
    assert OPEN in log("open.py", INSIDE_TOY="1").stdout
    as_toy = log("closed.py", INSIDE_TOY="1")
    assert as_toy.returncode == 0 and "Quillfeather" not in as_toy.stdout

    file.write_text(TOY.replace('    SHELL_VARIABLES = ("INSIDE_TOY",)\n', ""))
    forgotten = log("closed.py", INSIDE_TOY="1")
    assert forgotten.returncode != 0 and "SHELL_VARIABLES" in forgotten.stderr and not forgotten.stdout


def agent_modules_after(statements):
    code = f"import sys; sys.path.append({str(PROJECT)!r}); import parsers; {statements}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], capture_output=True, text=True, check=True)
    prefix = "parsers.agents."
    return {name.removeprefix(prefix) for name in done.stdout.split() if name.startswith(prefix)}


@pytest.mark.parametrize("name", parsers.AGENTS)
def test_a_hook_loads_only_its_own_agent(name):
    loaded = agent_modules_after(f"import prov.hook, parsers.agents.{name}.hooks")
    assert {module.partition(".")[0] for module in loaded} == {name}


def test_asking_whether_an_agent_is_reading_loads_no_adapter():
    assert agent_modules_after("parsers.run_by_agent()") == set(parsers.AGENTS)


@pytest.mark.parametrize("name", parsers.AGENTS)
def test_an_agent_that_prov_installs_can_be_told_from_a_person(name):
    agent = parsers.agent(name)
    settings = agent.settings()
    assert settings is None or (settings.name == name and agent.SHELL_VARIABLES)
