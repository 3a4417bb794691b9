"""Writes the transcripts that each agent would have kept of some turns, in its own format and place."""

import json
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

START = 1767268800  # noon on 1 January 2026
APPLIED = "Success. Updated the following files"
LOGS = ("claude", "codex", "copilot", "gemini", "cursor")


class Step(NamedTuple):
    """A call that wrote NAME.py."""

    name: str
    path: str
    text: str

    @property
    def reasoning(self):
        return f"Now I write {self.name}."

    @property
    def model(self):
        return f"model-of-{self.name}"


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def jsonl(rows):
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


def fresh():
    return str(uuid.uuid4())


def commit_at(repo, time, *flags):
    repo.git("add", "-A")
    dates = {f"GIT_{who}_DATE": f"{time} +0000" for who in ("AUTHOR", "COMMITTER")}
    repo.git("commit", "-qm", "Change", *flags, **dates)


def past(world, *names, folder="project"):
    """A repository without prov, where a commit an hour after START added NAME.py for each name; and those steps."""
    repo = world.repo(folder, install=False)
    commit_at(repo, START - 86400, "--amend", "--reset-author")
    for name in names:
        repo.person_adds(name, file=f"{name}.py")
    commit_at(repo, START + 3600)
    return repo, [Step(name, str(repo.path / f"{name}.py"), repo.read(f"{name}.py")) for name in names]


def backfill(repo, *paths):
    return json.loads(repo.prov("backfill", "--yes", "--json", *(f"--transcript-path={path}" for path in paths)))


def origin(repo, name):
    [line] = json.loads(repo.prov("log", f"{name}.py:1", "--json"))["lines"]
    assert line["status"] == "agent", name
    return line["origin"]


def claude(cwd, turns, id=fresh, session="session-1"):
    rows = []
    for prompt, steps in turns:
        turn = {"promptId": id()}
        rows.append(("user", {"content": prompt}, turn))
        for step in steps:
            call = id()
            use = {"type": "tool_use", "id": call, "name": "Write"}
            use["input"] = {"file_path": step.path, "content": step.text}
            result = {"toolUseResult": {"type": "create", "filePath": step.path, "content": step.text}}
            rows.append(("assistant", {"model": step.model, "content": step.reasoning}, {}))
            rows.append(("assistant", {"model": step.model, "content": [use]}, {}))
            rows.append(("user", {"content": [{"type": "tool_result", "tool_use_id": call}]}, turn | result))
        rows.append(("assistant", {"model": "m", "content": "Done."}, {}))
    shared = {"sessionId": session, "cwd": cwd}
    return [
        {"type": role, "message": {"role": role, **message}, "uuid": id(), "timestamp": iso(START + n)} | shared | more
        for n, (role, message, more) in enumerate(rows)
    ]


def codex_patch(step, call):
    added = "".join("+" + line for line in step.text.splitlines(keepends=True))
    patch = f"*** Begin Patch\n*** Add File: {step.path}\n{added}*** End Patch"
    return [
        ("response_item", {"type": "custom_tool_call", "name": "apply_patch", "call_id": call, "input": patch}),
        ("response_item", {"type": "custom_tool_call_output", "call_id": call, "output": APPLIED}),
    ]


def codex_turn(turn, prompt, *work):
    return [
        ("event_msg", {"type": "task_started", "turn_id": turn}),
        ("event_msg", {"type": "user_message", "message": prompt}),
        *work,
        ("event_msg", {"type": "task_complete", "turn_id": turn}),
    ]


def rollout(cwd, rows, session="session-1"):
    rows = [("session_meta", {"id": session, "cwd": cwd}), *rows]
    return [{"timestamp": iso(START + n), "type": kind, "payload": data} for n, (kind, data) in enumerate(rows)]


def codex(cwd, turns, id=fresh, session="session-1"):
    rows = []
    for prompt, steps in turns:
        work = []
        for step in steps:
            work.append(("turn_context", {"model": step.model, "cwd": cwd}))
            work.append(("event_msg", {"type": "agent_message", "message": step.reasoning}))
            work += codex_patch(step, id())
        rows += codex_turn(id(), prompt, *work)
    return rollout(cwd, rows, session)


def copilot(cwd, turns, id=fresh, session="session-1"):
    rows = [("session.start", {"sessionId": session, "context": {"cwd": cwd}})]
    for prompt, steps in turns:
        rows.append(("user.message", {"content": prompt}))
        for step in steps:
            call = {"toolCallId": id(), "model": step.model}
            arguments = {"path": step.path, "file_text": step.text}
            rows.append(("assistant.message", {"content": step.reasoning, "toolRequests": [call]}))
            rows.append(("tool.execution_start", call | {"toolName": "create", "arguments": arguments}))
            rows.append(("tool.execution_complete", call | {"success": True}))
    return [
        {"type": kind, "data": data, "id": id(), "timestamp": iso(START + n)} for n, (kind, data) in enumerate(rows)
    ]


def gemini(cwd, turns, id=fresh, session="session-1"):
    rows = []
    for prompt, steps in turns:
        rows.append({"type": "user", "content": prompt})
        for step in steps:
            arguments = {"file_path": step.path, "content": step.text}
            use = {"id": id(), "name": "write_file", "args": arguments, "status": "success"}
            rows.append({"type": "gemini", "content": step.reasoning, "model": step.model, "toolCalls": [use]})
    stamped = [{"id": id(), "timestamp": iso(START + n)} | row for n, row in enumerate(rows)]
    return [{"sessionId": session, "projectHash": "h", "startTime": iso(START)}, *stamped]


def cursor_turn(prompt, time, *blocks):
    at = datetime.fromtimestamp(time + 19800, UTC)
    stamp = f"{at:%A, %b} {at.day}, {at.year}, {at.hour % 12 or 12}:{at:%M %p} (UTC+5:30)"
    asked = {"type": "text", "text": f"<timestamp>{stamp}</timestamp>\n<user_query>\n{prompt}\n</user_query>"}
    answers = [{"role": "assistant", "message": {"content": [block]}} for block in blocks]
    return [{"role": "user", "message": {"content": [asked]}}, *answers, {"type": "turn_ended", "status": "success"}]


def cursor_write(step):
    return {"type": "tool_use", "name": "Write", "input": {"path": step.path, "contents": step.text}}


def cursor(cwd, turns, id=fresh, session="session-1"):
    rows = []
    for prompt, steps in turns:
        blocks = [block for step in steps for block in ({"type": "text", "text": step.reasoning}, cursor_write(step))]
        rows += cursor_turn(prompt, START, *blocks)
    return rows


def opencode(cwd, turns, id=fresh, session="session-1"):
    """An export, as its only row."""
    messages = []
    for prompt, steps in turns:
        messages.append(({"role": "user"}, [{"type": "text", "text": prompt}]))
        for step in steps:
            state = {"status": "completed", "input": {"filePath": step.path, "content": step.text}}
            tool = {"type": "tool", "tool": "write", "callID": id(), "state": state}
            parts = [{"type": "text", "text": step.reasoning}, tool]
            messages.append(({"role": "assistant", "modelID": step.model}, parts))
    stamped = []
    for n, (info, parts) in enumerate(messages):
        time = {"created": (START + n) * 1000, "completed": (START + n) * 1000 + 500}
        stamped.append({"info": info | {"id": id(), "time": time}, "parts": parts})
    return [{"info": {"id": session, "directory": cwd, "time": {"created": START * 1000}}, "messages": stamped}]


WRITERS = {writer.__name__: writer for writer in (claude, codex, copilot, gemini, cursor, opencode)}


def cursor_chats(home, folder):
    return Path(home, ".cursor/projects", re.sub("[^A-Za-z0-9]+", "-", str(folder)).strip("-"), "agent-transcripts")


def place(agent, repo, session="session-1"):
    """Where an agent keeps a session of this repository."""
    home = repo.world.root / "home"
    path = {
        "claude": home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(repo.path)) / f"{session}.jsonl",
        "codex": home / f".codex/sessions/2026/rollout-{session}.jsonl",
        "copilot": home / f".copilot/session-state/{session}/events.jsonl",
        "gemini": home / f".gemini/tmp/project/chats/{session}.jsonl",
        "cursor": cursor_chats(home, repo.path) / f"{session}/{session}.jsonl",
        "opencode": home / f"exports/{session}.json",
    }[agent]
    path.parent.mkdir(parents=True, exist_ok=True)
    if agent == "gemini":
        (path.parent.parent / ".project_root").write_text(str(repo.path))
    return path
