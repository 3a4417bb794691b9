"""prov with the real agent programs, from the prompt to `prov log`."""

import dataclasses
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import live
import pytest
from world import Repo

import parsers
import prov

pytestmark = pytest.mark.slow

each_agent = pytest.mark.parametrize("name", live.PROGRAMS)

FIRST, SECOND = "Add a rate limiter for the login form", "Now let the limiter forget old attempts, and commit"
LIMITER = "ATTEMPTS_PER_MINUTE = 10\n\n\ndef allow(attempts):\n    return len(attempts) < ATTEMPTS_PER_MINUTE\n"
RECENT = "    recent = [each for each in attempts if each.age < WINDOW_SECONDS]\n    return len(recent) < 10"
WINDOW = "WINDOW_SECONDS = 60  # how long an attempt counts"


def installed(w, name, *also):
    repo = w.repo(install=False)
    agent = live.start(name, repo)
    path = f"{w.env['PATH']}:{agent.binary.parent}"  # so that prov sees which release it is
    repo.run(str(w.prov), "install", *(f"--agent={each}" for each in (name, *also)), PATH=path)
    return repo, agent


def origins(repo, file):
    """Each non-blank line's origin, by its text."""
    count = len(repo.read(file).splitlines())
    lines = json.loads(repo.prov("log", f"{file}:1-{count}", "--json"))["lines"]
    return {line["text"].strip(): line["origin"] for line in lines if line["text"].strip()}


def statuses(repo, file):
    count = len(repo.read(file).splitlines())
    return [line["status"] for line in json.loads(repo.prov("log", f"{file}:1-{count}", "--json"))["lines"]]


def assert_written(repo, file, text, agent, prompt, reasoning):
    found = origins(repo, file)
    for line in filter(None, map(str.strip, text.splitlines())):
        origin = found[line]
        assert origin, f"{line} has no origin"
        assert (origin["prompt"], origin["agent"], origin["model"]) == (prompt, agent.name, agent.model), line
        assert reasoning in origin["reasoning"], line
        assert origin["evidence"] == "recorded"


@each_agent
def test_each_line_gets_its_own_prompt(w, name):
    repo, agent = installed(w, name)
    if name == "codex":
        agent.allow_commits()
    agent.ask(FIRST, {"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]})
    repo.write("limiter.py", "import time_of_a_person\n" + LIMITER)
    head, old = LIMITER.rstrip().rsplit("\n", 1)
    agent.ask(
        SECOND,
        {"calls": [agent.read("limiter.py")]},
        {"think": "Filter by age first.", "calls": [agent.edit("limiter.py", old, RECENT)]},
        {"think": "The window is a setting.", "calls": [agent.shell(f"echo '{WINDOW}' > window.py")]},
        {"calls": [agent.shell("git add limiter.py window.py && git commit -qm Limit")]},
    )

    assert repo.git("log", "-1", "--format=%s") == "Limit"
    # Gemini turns git's hooks off for its own commits. The note must come all the same, and before any query.
    wait = "until git notes --ref=prompts list HEAD; do sleep 0.1; done"
    assert repo.run("timeout", "30", "sh", "-c", wait, check=False).returncode == 0, "the commit got no note"
    assert len({origin["session"] for origin in origins(repo, "limiter.py").values() if origin}) == 1
    for copy in (repo, repo.refs_only()):
        assert_written(copy, "limiter.py", head, agent, FIRST, "A constant will do.")
        assert_written(copy, "limiter.py", RECENT, agent, SECOND, "Filter by age first.")
        assert_written(copy, "window.py", WINDOW, agent, SECOND, "The window is a setting.")
        assert origins(copy, "limiter.py")["import time_of_a_person"] is None


@each_agent
def test_a_file_written_through_an_mcp_server_gets_its_prompt(w, name):
    repo, agent = installed(w, name)
    agent.add_server()
    agent.ask(FIRST, {"think": "A constant will do.", "calls": [agent.save_by_mcp("limiter.py", LIMITER)]})
    repo.write("limiter.py", "import time_of_a_person\n" + LIMITER)
    agent.ask(SECOND, {"think": "It may fail.", "calls": [agent.save_by_mcp("broken.py", WINDOW)]})
    repo.commit()
    assert_written(repo, "limiter.py", LIMITER, agent, FIRST, "A constant will do.")
    assert_written(repo, "broken.py", WINDOW, agent, SECOND, "It may fail.")
    assert statuses(repo, "limiter.py")[0] == "human"


@each_agent
def test_a_subagents_lines_belong_to_the_prompt_that_launched_it(w, name):
    repo, agent = installed(w, name)
    task = "Worker, write the file limiter.py"
    steps = [{"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]}, agent.report()]
    agent.ask(FIRST, *agent.delegate(task), tasks={task: steps})
    repo.commit()
    assert_written(repo, "limiter.py", LIMITER, agent, FIRST, "A constant will do.")


def tokens_of(*outcomes):
    """What the scripted model says that these runs used."""
    answers = [answer for outcome in outcomes for answer in outcome.tokens]
    return {kind: sum(answer[kind] for answer in answers) for kind in ("input", "cached", "output")}


def claude_codes_cost(agent):
    [transcript] = agent.home.glob(".claude/projects/*/*.jsonl")
    rows = map(json.loads, transcript.read_text().splitlines())
    return [row["totalCostUSD"] for row in rows if row["type"] == "cost-state"][-1]


@each_agent
def test_tokens_equal_the_models_own_counts(w, name):
    """Each turn but the first resumes the conversation, in a new process."""
    repo, agent = installed(w, name)
    if name == "codex":
        agent.allow_commits()
    talk = agent.ask("How should a login form be protected?")
    task = "Worker, write the file limiter.py"
    steps = [{"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]}, agent.report()]
    first = agent.ask(FIRST, *agent.delegate(task), tasks={task: steps})
    second = agent.ask(
        SECOND,
        {"think": "The window is a setting.", "say": "Adding it.", "calls": [agent.write("window.py", WINDOW)]},
        {"calls": [agent.shell("git add limiter.py window.py && git commit -qm Limit")]},
    )
    assert len(first.tokens) >= 4, "the subagent did not ask the model"

    def check(copy):
        shown = json.loads(copy.prov("show", "HEAD", "--json"))
        assert [prompt["tokens"] for prompt in shown["prompts"]] == [tokens_of(first), tokens_of(second)]
        assert shown["tokens"] == tokens_of(first, second)
        assert [each["model"] for each in shown["usage"]["models"]] == [agent.model]
        assert not shown["usage"]["partial"]
        assert shown["usage"]["lead_up"]["tokens"] == tokens_of(talk)
        session = json.loads(copy.prov("show", shown["prompts"][0]["session"], "--json"))
        return session["tokens"]

    assert check(repo) == tokens_of(talk, first, second)
    check(repo.refs_only())
    shown = json.loads(repo.prov("show", "HEAD", "--json"))
    if name == "claude":
        assert shown["cost"] + shown["usage"]["lead_up"]["cost"] == pytest.approx(claude_codes_cost(agent), abs=1e-5)
    else:
        assert shown["cost"] is None

    repo.git("update-ref", "-d", "refs/notes/prompts")
    shutil.rmtree(repo.path / ".git/prov")
    (repo.path / ".git/prov.db").unlink()
    repo.prov("backfill", "--yes")
    assert check(repo) == tokens_of(talk, first, second)


def test_more_work_for_a_codex_subagent_belongs_to_the_later_prompt(w):
    repo, agent = installed(w, "codex")
    task, more = "Worker, write the file limiter.py", "Worker, also write window.py"
    steps = [{"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]}, agent.report()]
    spawn, wait = agent.delegate(task)
    agent.ask(FIRST, spawn, wait, tasks={task: steps})
    follow_up = live.tool("followup_task", target="worker", message=more) | {"namespace": "collaboration"}
    steps = [{"think": "The window is a setting.", "calls": [agent.write("window.py", WINDOW)]}, agent.report()]
    agent.ask(SECOND, {"calls": [follow_up]}, wait, tasks={more: steps})
    repo.commit()
    assert_written(repo, "limiter.py", LIMITER, agent, FIRST, "A constant will do.")
    assert_written(repo, "window.py", WINDOW, agent, SECOND, "The window is a setting.")


def test_a_copilot_subagent_may_launch_its_own(w):
    repo, agent = installed(w, "copilot")
    outer, inner = "Manager, have limiter.py written", "Worker, write the file limiter.py"
    steps = [{"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]}, agent.report()]
    agent.ask(FIRST, *agent.delegate(outer), tasks={outer: [*agent.delegate(inner), agent.report()], inner: steps})
    repo.commit()
    assert_written(repo, "limiter.py", LIMITER, agent, FIRST, "A constant will do.")


@each_agent
def test_the_agent_still_works_once_prov_is_gone(w, name):
    repo = w.repo(install=False)
    agent = live.start(name, repo)
    # Hooks point to the interpreter and the code that installed them, so install from copies, and delete those.
    gone = w.root / "gone"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", gone], check=True)
    for package in (prov, parsers):
        shutil.copytree(Path(package.__file__).parent, gone / package.__name__)
    libraries = Path(pytest.__file__).parent.parent
    repo.run(f"{gone}/bin/python", "-m", "prov", "install", f"--agent={name}", PYTHONPATH=f"{gone}:{libraries}")
    assert repo.run("grep", "-rlI", str(gone), ".", str(agent.home), "--exclude-dir=.git").stdout
    shutil.rmtree(gone)
    agent.env["PATH"] = agent.env["PATH"].removeprefix(f"{w.prov.parent}:")
    (agent.home / ".bash_profile").write_text(f'export PATH="{agent.env["PATH"]}"\n')
    if name == "codex":
        agent.allow_commits()

    outcome = agent.ask(
        FIRST,
        {"calls": [agent.write("limiter.py", LIMITER)]},
        {"calls": [agent.shell("git add limiter.py && git commit -qm Limit")]},
    )
    assert repo.git("show", "HEAD:limiter.py") == LIMITER.strip()
    assert str(gone) not in json.dumps(dataclasses.asdict(outcome)), "the user or the model saw an error"
    assert set(statuses(repo, "limiter.py")) <= {"agent", "unknown"}


def test_copilot_is_recorded_once_though_it_also_runs_claude_codes_hooks(w):
    repo, agent = installed(w, "copilot", "claude")
    agent.ask(FIRST, {"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]})
    repo.write("window.py", WINDOW)
    repo.commit()
    assert statuses(repo, "window.py") == ["human"]
    assert_written(repo, "limiter.py", LIMITER, agent, FIRST, "A constant will do.")
    assert repo.git("notes", "--ref=prompts", "show", "HEAD").count(FIRST) == 1
    assert "claude-code" not in repo.run("grep", "-ah", "claude-code", ".git/prov.db", check=False).stdout


def test_copilot_is_recorded_through_claude_codes_hooks_alone(w):
    repo = w.repo(install=False)
    agent = live.start("copilot", repo)
    repo.prov("install", "--agent=claude")
    agent.ask(FIRST, {"think": "A constant will do.", "calls": [agent.write("limiter.py", LIMITER)]})
    repo.write("limiter.py", "import time_of_a_person\n" + LIMITER)
    head, old = LIMITER.rstrip().rsplit("\n", 1)
    calls = [
        agent.read("limiter.py"),
        agent.edit("limiter.py", old, RECENT),
        agent.shell(f"echo '{WINDOW}' > window.py"),
    ]
    agent.ask(SECOND, *({"think": "Filter by age first.", "calls": [call]} for call in calls))
    repo.commit()
    assert_written(repo, "limiter.py", head, agent, FIRST, "A constant will do.")
    assert_written(repo, "limiter.py", RECENT, agent, SECOND, "Filter by age first.")
    assert_written(repo, "window.py", WINDOW, agent, SECOND, "Filter by age first.")
    assert statuses(repo, "limiter.py")[0] == "human"


def test_queries_work_inside_the_codex_sandbox(w):
    repo, agent = installed(w, "codex")
    agent.ask(FIRST, {"calls": [agent.write("limiter.py", LIMITER)]})
    repo.commit()
    query = "touch .git/probe; prov log limiter.py:1 --json > old.json; prov log window.py:1 --json > new.json"
    agent.ask(SECOND, {"calls": [agent.write("window.py", WINDOW)]}, {"calls": [agent.shell(query)]})
    assert not (repo.path / ".git/probe").exists(), "the sandbox was off"
    for file, prompt in (("old.json", FIRST), ("new.json", SECOND)):
        assert json.loads(repo.read(file))["lines"][0]["origin"]["prompt"] == prompt


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode", "copilot"])
def test_calls_in_one_answer_keep_their_own_lines(w, name):
    repo, agent = installed(w, name)
    repo.write("limiter.py", LIMITER)
    repo.commit()
    first, *_, last = LIMITER.splitlines()
    calls = [agent.edit("limiter.py", first, WINDOW), agent.edit("limiter.py", "not there", "x = 1")]
    calls.append(agent.edit("limiter.py", last, RECENT))
    agent.ask(SECOND, {"calls": [agent.read("limiter.py")]}, {"think": "Both at once.", "calls": calls})
    repo.commit()
    assert_written(repo, "limiter.py", f"{WINDOW}\n{RECENT}", agent, SECOND, "Both at once.")
    found = origins(repo, "limiter.py")
    assert found["def allow(attempts):"] is None
    assert found[WINDOW]["tool_use_id"] != found["return len(recent) < 10"]["tool_use_id"]


def test_codex_patches_that_rename_go_through_the_shell_or_fail_midway(w):
    repo, agent = installed(w, "codex")
    repo.write("old.py", LIMITER)
    repo.commit()
    *_, last = LIMITER.splitlines()
    moved = [("*** Update File: ", "old.py"), ("*** Move to: ", "limiter.py"), ("", "@@"), ("-", last), ("+", RECENT)]
    heredoc = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {}\n+{}\n*** End Patch\nEOF"
    written = {"alone.py": WINDOW, "chained.py": "BURST_LIMIT = 25", "partial.py": "LOCKOUT_MINUTES = 15"}
    calls = [
        agent.patch(*moved),
        agent.shell(heredoc.format("alone.py", written["alone.py"])),
        agent.shell(heredoc.format("chained.py", written["chained.py"]) + "\necho applied"),
        agent.patch(("*** Add File: ", "partial.py"), ("+", written["partial.py"]), ("*** Add File: ", "app.py/x")),
    ]
    agent.ask(SECOND, *({"think": "Patch it.", "calls": [call]} for call in calls))
    repo.commit()
    for file, text in (written | {"limiter.py": RECENT}).items():
        assert_written(repo, file, text, agent, SECOND, "Patch it.")
    assert origins(repo, "limiter.py")["def allow(attempts):"] is None


@each_agent
def test_the_resume_command_that_is_offered_works_from_a_subfolder(w, name):
    repo, agent = installed(w, name)
    agent.ask(FIRST, {"calls": [agent.write("limiter.py", LIMITER)]})
    (repo.path / "src").mkdir()
    screen = Repo(w, repo.path / "src").prov("log", "../limiter.py:1")
    moving, _, command = screen.partition("\nResume")[2].strip().rpartition(" && ")
    folder = shlex.split(moving)[1] if moving else "src"

    agent.resume = False
    outcome = agent.ask(SECOND, flags=shlex.split(command)[1:], cwd=folder)
    assert FIRST in json.dumps(outcome.requests)
