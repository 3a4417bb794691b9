"""Transcripts in which ids repeat, and work that follows a background task's end."""

import json
import re
import sqlite3
import subprocess
import uuid
from contextlib import closing

import pytest
import stored
from stored import WRITERS, backfill, jsonl, origin, past, place

pytestmark = pytest.mark.slow

CONSTANT = "toolu_01G4DRTnHw4vqwHcSddaHn4u"


def staged_calls(repo):
    with closing(sqlite3.connect(repo.path / ".git/prov.db")) as db:
        return db.execute("SELECT count(DISTINCT call) FROM changes").fetchone()[0]


def fire(repo, agent, payload):
    argv = [repo.world.prov, "hook", agent]
    subprocess.run(argv, input=json.dumps(payload).encode(), cwd=repo.path, env=repo.world.env, check=True)


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        *((agent, "REDACTED") for agent in WRITERS if agent != "cursor"),
        ("codex", "functions.apply_patch:0"),
        ("claude", CONSTANT),
        ("opencode", CONSTANT),
    ],
)
def test_every_call_turn_and_message_has_one_id(w, agent, name):
    repo, steps = past(w, "one", "two", "three", "four")
    sessions = {stored.fresh(): [("First", steps[:2]), ("Second", steps[2:3])], stored.fresh(): [("Third", steps[3:])]}
    for number, (session, turns) in enumerate(sessions.items()):
        text = jsonl(WRITERS[agent](str(repo.path), turns, lambda: name, session))
        later = text.replace("T12:00", "T12:01").replace("17672688", "17672689")
        place(agent, repo, session).write_text(later if number else text)
    assert backfill(repo, w.root / "home")["edits"] == 4
    for step, prompt in zip(steps, ("First", "First", "Second", "Third"), strict=True):
        found = origin(repo, step.name)
        assert (found["prompt"], found["reasoning"], found["model"]) == (prompt, step.reasoning, step.model)


def test_parallel_calls_with_one_id_and_a_forks_copy_of_them(w):
    repo, steps = past(w, "one", "two")
    rows = stored.claude(str(repo.path), [("First", steps)], lambda: "call_0")
    prompt, said, first, first_result, _, second, second_result, done = rows
    read = {"type": "tool_use", "id": "call_0", "name": "Read", "input": {"file_path": "/elsewhere"}}
    first["message"]["content"].insert(0, read)
    text = jsonl([prompt, said, first, second, second_result, first_result, done])
    place("claude", repo).write_text(text)
    place("claude", repo, "fork").write_text(text.replace("session-1", "fork"))
    assert backfill(repo)["edits"] == 2
    assert [origin(repo, step.name)["model"] for step in steps] == [step.model for step in steps]


@pytest.mark.parametrize("consent", [[], ["--transcripts"]])
def test_hooked_calls_with_one_id_are_neither_doubled_nor_missed(w, consent):
    repo = w.repo(install=False)
    repo.install(*consent)
    agent = repo.agent()
    fire_hook, write_row = agent._fire, agent._row

    def same_id(value):
        return json.loads(re.sub(r"toolu_\w+", "call_0", json.dumps(value)))

    agent._fire = lambda event, **fields: fire_hook(event, **same_id(fields))
    agent._row = lambda role, content, **extra: write_row(role, same_id(content), **extra)
    for name in ("one", "two"):
        agent.ask(name)
        agent.think(f"Writing {name}.")
        agent.insert(name, file=f"{name}.py")
    agent.stop()
    repo.commit()
    repo.check()
    assert [origin(repo, name)["reasoning"] for name in ("one", "two")] == ["Writing one.", "Writing two."]
    assert staged_calls(repo) == 2
    assert backfill(repo)["commits"] == []
    assert not (repo.path / ".git/prov/errors").exists()


def test_hooks_that_reuse_a_turns_id(w):
    repo = w.repo()
    for session in (stored.fresh(), "session"):
        for name in (f"first_{len(session)}", f"second_{len(session)}"):
            shared = {"agent": "mine", "session": session, "turn": "1"}
            text = w.function(name, f"Add {name}")
            fire(repo, "generic", shared | {"event": "prompt", "text": f"Add {name}"})
            repo.write(f"{name}.py", text)
            fire(repo, "generic", shared | {"event": "end", "files": [{"path": f"{name}.py", "before": ""}]})
            fire(repo, "generic", shared | {"event": "stop"})
    repo.commit()
    repo.check()


def test_teammates_made_up_ids_do_not_collide(w):
    first = w.team("--enable-push", "origin")
    second = w.clone("second")
    for repo, name in ((first, "one"), (second, "two")):
        repo.git("pull", "-q")
        shared = {"agent": "mine", "session": "session", "turn": "1"}
        fire(repo, "generic", shared | {"event": "prompt", "text": f"Add {name}"})
        repo.write(f"{name}.py", w.function(name, f"Add {name}"))
        edit = {"event": "end", "call": "functions.apply_patch:0", "files": [{"path": f"{name}.py", "before": ""}]}
        fire(repo, "generic", shared | edit)
        repo.commit()
        repo.git("push", "-q")
    second.check()


def test_words_redacted_under_the_first_releases_id_stay_gone(w, released):
    repo, steps = past(w, "one")
    place("codex", repo).write_text(jsonl(stored.codex(str(repo.path), [("The zebra merger", steps)], lambda: "t1")))
    repo.run(str(released), "backfill", "--yes")
    repo.run(str(released), "redact-history", "zebra")
    repo.commit("--allow-empty")
    backfill(repo)
    assert not repo.holds("zebra")


@pytest.mark.parametrize("hooks", [True, False])
def test_work_after_a_notification_belongs_to_the_launch_or_to_nobody(w, hooks):
    repo = w.repo(install=hooks)
    agent = repo.agent()
    delegated = agent.ask("a study")
    helper = agent.spawn("Study the gateway")
    started = agent.ask("a long build")
    agent._tool("Bash", {"command": "make", "run_in_background": True}, lambda: {"backgroundTaskId": "bv5zrybth"})
    agent.ask("something else")
    for name, task in (("studied", helper), ("built", "bv5zrybth"), ("stray", uuid.uuid4().hex[:9])):
        agent.say(f"<task-notification>\n<task-id>{task}</task-id>\n</task-notification>", human=False)
        agent.insert(name, file=f"{name}.py")
    agent.stop()
    if hooks:
        agent.transcript.unlink()
    repo.commit()
    if not hooks:
        backfill(repo)
    assert [origin(repo, name)["prompt"] for name in ("studied", "built", "stray")] == [delegated, started, None]


def test_codex_work_after_a_subagents_notification(w):
    repo, [step] = past(w, "one")
    launch = [
        ("response_item", {"type": "function_call", "name": "spawn_agent", "call_id": "c", "arguments": "{}"}),
        ("response_item", {"type": "function_call_output", "call_id": "c", "output": '{"agent_id":"child"}'}),
    ]
    notification = '<subagent_notification>\n{"agent_id":"child","status":"completed"}\n</subagent_notification>'
    rows = stored.codex_turn("t1", "Delegate it", *launch) + stored.codex_turn("t2", "What time is it?")
    rows += stored.codex_turn("t3", notification, *stored.codex_patch(step, "d"))
    place("codex", repo).write_text(jsonl(stored.rollout(str(repo.path), rows)))
    backfill(repo)
    assert origin(repo, "one")["prompt"] == "Delegate it"


def test_copilots_work_after_a_notification(w):
    repo, steps = past(w, "one", "two", "stray")
    launch = [
        ("tool.execution_start", {"toolCallId": "c", "toolName": "task", "arguments": {"mode": "background"}}),
        ("tool.execution_complete", {"toolCallId": "c", "result": {"content": "in background with agent_id: a-0."}}),
    ]
    build = [
        ("tool.execution_start", {"toolCallId": "c", "toolName": "bash", "arguments": {"command": "make"}}),
        ("tool.execution_complete", {"toolCallId": "c", "result": {"content": "<command with shellId: 7 is running>"}}),
    ]
    done = ("assistant.message", {"content": "Done."})
    rows = [("session.start", {"sessionId": stored.fresh(), "context": {"cwd": str(repo.path)}})]
    for prompt, work in (("Delegate", launch), ("Build", build), ("What time is it?", [])):
        rows += [("user.message", {"content": prompt}), *work, done]
    for step, about in zip(steps, ({"agentId": "a-0"}, {"shellId": "7"}, {"shellId": "8"}), strict=True):
        edit = stored.copilot("", [("", [step])])[2:]
        rows += [("system.notification", {"kind": about}), *((row["type"], row["data"]) for row in edit), done]
    times = (stored.iso(stored.START + n) for n in range(len(rows)))
    place("copilot", repo).write_text(
        jsonl({"type": kind, "data": data, "timestamp": next(times)} for kind, data in rows)
    )
    backfill(repo)
    assert [origin(repo, step.name)["prompt"] for step in steps] == ["Delegate", "Build", None]
