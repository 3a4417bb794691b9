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

import parsers
from parsers.hook_settings import HookSettings, Json
from prov import encoding
from prov.errors import ProvError
from prov.install.agents import AGENTS
from prov.install.settings import Hook
from prov.store import state

MODEL = "scripted-model"
IMITATED = AGENTS["claude"]  # the agent in whose form transcripts are kept
_TIMEOUT = 60  # seconds; nothing here should take more than a few
_KILLED_BY_CLOSED_PIPE = 141
_PROJECT_NAME_LIMIT = 200  # characters, after which that agent cuts the name of a project's folder


def _neutral_environment() -> dict[str, str]:
    """This process's environment, less what would point git, prov or an agent at the user's own files or session."""
    prefixes = ["GIT_", "PROV_", "XDG_"]
    for name, agent in AGENTS.items():
        prefixes += [name.upper(), *parsers.agent(name).SHELL_VARIABLES]
        if agent.home_variable:
            prefixes.append(agent.home_variable)
    return {key: value for key, value in os.environ.items() if not key.startswith(tuple(prefixes))}


class Stage:
    """A new repository. Its HOME is inside its git directory, so that no real setting is read or written."""

    def __init__(self, folder: str) -> None:
        self.root = Path(folder).resolve()
        self.home = self.root / ".git/home"
        self.home.mkdir(parents=True)
        self.env = _neutral_environment() | {"HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_PAGER": "cat"}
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
        if show and done.returncode == _KILLED_BY_CLOSED_PIPE:
            raise BrokenPipeError
        if done.returncode:
            said = encoding.decode(done.stderr).strip().rpartition("\n")[2]
            raise ProvError(f"`{' '.join(argv)}` failed in a scratch repository: {said}")
        return encoding.decode(done.stdout or b"")

    def git(self, *args: str) -> str:
        return self.run("git", *args)

    def prov(self, *args: str, show: bool = False) -> str:
        return self.run(*state.BOOT, *args, show=show)

    def commit(self, message: str) -> None:
        self.git("add", "-A")
        self.git("commit", "-qm", message)


class ScriptedAgent:
    """Does what an agent does: changes files, runs its hooks, and keeps a transcript as `IMITATED` does."""

    def __init__(self, stage: Stage, agent: HookSettings, hooks: Sequence[Hook]) -> None:
        self.stage = stage
        self.dialect = agent.dialect
        self.hooks = hooks
        self.id = str(uuid.uuid4())
        self._turn = ""
        self._last_row: str | None = None
        self.replies: set[str] = set()  # what the hooks have printed
        project = re.sub(r"[^A-Za-z0-9]", "-", str(stage.root))[:_PROJECT_NAME_LIMIT]
        self._transcript = stage.home / IMITATED.home / "projects" / project / f"{self.id}.jsonl"
        self._transcript.parent.mkdir(parents=True, exist_ok=True)

    def ask(self, prompt: str) -> None:
        self._turn = str(uuid.uuid4())
        self._fire(self.dialect.prompt, prompt=self.dialect.wrap(prompt))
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
        def act() -> Json:
            return {"stdout": self.stage.run("sh", "-c", command)}

        self._call(self.dialect.shell, {"command": command}, act)

    def delete_transcript(self) -> None:
        self._transcript.unlink()

    def _call(self, tool: str, arguments: Json, act: Callable[[], Json]) -> None:
        """Play one tool call. `act` does its work, and returns its result."""
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": call_id, "model": MODEL}
        self._row("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}])
        if tool == self.dialect.shell:  # an edit has no hook before it
            self._fire(self.dialect.before, **call)
        start = time.monotonic()
        result = act()
        milliseconds = (time.monotonic() - start) * 1000
        self._fire(self.dialect.after, **call, tool_response=result, duration_ms=milliseconds)
        self._row("user", [{"type": "tool_result", "tool_use_id": call_id, "content": "ok"}], toolUseResult=result)

    def _row(self, role: str, content: object, **fields: object) -> None:
        """Append a message to the transcript."""
        row_id = str(uuid.uuid4())
        message = {"role": role, "content": content}
        if role == "assistant":
            message |= {"id": row_id, "model": MODEL}
        row = {
            "type": role,
            "uuid": row_id,
            "parentUuid": self._last_row,
            "message": message,
            **fields,
            "sessionId": self.id,
            "promptId": self._turn,
            "cwd": str(self.stage.root),
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }
        with self._transcript.open("a") as file:
            print(json.dumps(row), file=file)
        self._last_row = row_id

    def _fire(self, event: str, **fields: object) -> None:
        """Run the hooks for an event. A script's hook has no event of its own, and gets them all."""
        payload = self._payload(event, fields)
        for hook in self.hooks:
            if hook.event in (event, ""):
                self.replies.add(self._run_hook(hook.command, payload).strip())

    def _payload(self, event: str, own_fields: Json) -> str:
        fields = own_fields | {
            "hook_event_name": event,
            "session_id": self.id,
            "prompt_id": self._turn,
            "cwd": str(self.stage.root),
            "transcript_path": str(self._transcript),
        }
        translated = {self.dialect.keys.get(key, key): value for key, value in fields.items()}
        translated.pop("", None)  # the fields that this agent lacks
        return json.dumps({**translated, **self.dialect.fields})

    def _run_hook(self, command: str, payload: str) -> str:
        if self.dialect.here_document:
            return self.stage.run(self.dialect.runner, "-c", f"{command} <<'PAYLOAD'\n{payload}\nPAYLOAD")
        return self.stage.run(self.dialect.runner, "-c", command, stdin=payload)
