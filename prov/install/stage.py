"""A scratch repository with a stand-in for an agent, on which `prov demo` and `prov doctor` run the real hooks."""

import json
import os
import re
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from prov.errors import ProvError
from prov.install.agents import Agent, Json
from prov.install.settings import Hook
from prov.store import state

MODEL = "scripted-model"
_TIMEOUT = 60
_USERS_OWN = ("GIT_", "PROV_", "XDG_", "CLAUDE", "CODEX", "GEMINI", "COPILOT", "CURSOR", "OPENCODE")


class Stage:
    """A new repository. Its HOME is inside its git directory, so that no real setting is read or written."""

    def __init__(self, folder: str) -> None:
        self.root = Path(folder).resolve()
        self.home = self.root / ".git/home"
        self.home.mkdir(parents=True)
        self.env = {key: os.environ[key] for key in os.environ if not key.startswith(_USERS_OWN)}
        self.env |= {"HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_PAGER": "cat"}
        self.git("init", "-q", "--initial-branch=main")
        self.git("config", "user.name", "You")
        self.git("config", "user.email", "you@example.com")

    def run(self, *argv: str, stdin: str = "", show: bool = False) -> str:
        """Run a program as a user would. Its output is returned, or with `show` goes to the terminal."""
        try:
            done = subprocess.run(
                argv,
                cwd=self.root,
                env=self.env,
                input=stdin.encode(),
                stdout=None if show else subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise ProvError(f"`{' '.join(argv)}` did not end within {_TIMEOUT} s in a scratch repository") from None
        if show and done.returncode == 141:
            raise BrokenPipeError
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ProvError(f"`{' '.join(argv)}` failed in a scratch repository: {said}")
        return (done.stdout or b"").decode(errors="replace")

    def git(self, *args: str) -> str:
        return self.run("git", *args)

    def prov(self, *args: str, show: bool = False) -> str:
        return self.run(*state.BOOT, *args, show=show)

    def commit(self, message: str) -> None:
        self.git("add", "-A")
        self.git("commit", "-qm", message)


class Conversation:
    """Does what an agent does: changes files, runs its hooks, and keeps a transcript (always in Claude Code's form)."""

    def __init__(self, stage: Stage, agent: Agent, hooks: Sequence[Hook]) -> None:
        self.stage, self.agent, self.hooks = stage, agent, hooks
        self.id, self._turn = str(uuid.uuid4()), ""
        self._last_row: str | None = None
        self.replies: set[str] = set()  # what the hooks have printed
        project = re.sub(r"[^A-Za-z0-9]", "-", str(stage.root))[:200]
        self._transcript = stage.home / ".claude/projects" / project / f"{self.id}.jsonl"
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def ask(self, prompt: str) -> None:
        self._turn = str(uuid.uuid4())
        self._fire(self.agent.dialect.prompt, prompt=self.agent.dialect.wrap(prompt))
        self._row("user", prompt, origin={"kind": "human"})

    def think(self, thought: str) -> None:
        self._row("assistant", [{"type": "thinking", "thinking": thought}])

    def answer(self, text: str) -> None:
        self._row("assistant", [{"type": "text", "text": text}])
        self._fire("Stop", last_assistant_message=text)

    def edit(self, name: str, old: str, new: str) -> None:
        file = self.stage.root / name

        def act() -> Json:
            before = file.read_text()
            file.write_text(before.replace(old, new, 1))
            return {"filePath": str(file), "oldString": old, "newString": new, "originalFile": before}

        self._call("Edit", {"file_path": str(file), "old_string": old, "new_string": new}, act)

    def shell(self, command: str) -> None:
        self._call(
            self.agent.dialect.shell, {"command": command}, lambda: {"stdout": self.stage.run("sh", "-c", command)}
        )

    def _call(self, tool: str, arguments: Json, act: Callable[[], Json]) -> None:
        id = f"toolu_{uuid.uuid4().hex[:24]}"
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": id, "model": MODEL}
        self._row("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        if tool == self.agent.dialect.shell:
            self._fire(self.agent.dialect.before, **call)
        start = time.monotonic()
        result = act()
        self._fire(self.agent.dialect.after, **call, tool_response=result, duration_ms=(time.monotonic() - start) * 1e3)
        self._row("user", [{"type": "tool_result", "tool_use_id": id, "content": "ok"}], toolUseResult=result)

    def _row(self, role: str, content: object, **fields: object) -> None:
        id = str(uuid.uuid4())
        message = {"role": role, "content": content} | ({"id": id, "model": MODEL} if role == "assistant" else {})
        row = {"type": role, "uuid": id, "parentUuid": self._last_row, "message": message, **fields}
        row |= {"sessionId": self.id, "promptId": self._turn, "cwd": str(self.stage.root)}
        with self._transcript.open("a") as file:
            print(json.dumps(row | {"timestamp": datetime.now(UTC).isoformat(timespec="milliseconds")}), file=file)
        self._last_row = id

    def _fire(self, event: str, **fields: object) -> None:
        fields |= {"hook_event_name": event, "session_id": self.id, "prompt_id": self._turn}
        fields |= {"cwd": str(self.stage.root), "transcript_path": str(self._transcript)}
        dialect = self.agent.dialect
        named = {dialect.keys.get(key, key): value for key, value in fields.items()}
        named.pop("", None)
        payload = json.dumps({**named, **dialect.fields})
        for hook in self.hooks:
            if hook.event not in (event, ""):
                continue
            if dialect.here_document:
                reply = self.stage.run(dialect.runner, "-c", f"{hook.command} <<'PAYLOAD'\n{payload}\nPAYLOAD")
            else:
                reply = self.stage.run(dialect.runner, "-c", hook.command, stdin=payload)
            self.replies.add(reply.strip())
