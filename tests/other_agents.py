"""Stands in for the agents other than Claude Code: runs the installed hook commands as each of them does."""

import json
import re
import subprocess
import time
import uuid
from datetime import UTC, datetime


def _events(prompt, before, after, stop):
    return {"prompt": prompt, "before": before, "after": after, "stop": stop}


CLAUDE_FILE = ".claude/settings.local.json"
CLAUDE_EVENTS = _events("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")


class Agent:
    """One conversation. `replies` holds what each hook has printed."""

    events = CLAUDE_EVENTS

    def __init__(self, repo):
        self.repo = repo
        self.id = str(uuid.uuid4())
        self.turn = ""
        self.replies = []

    def say(self, prompt):
        self.turn = str(uuid.uuid4())
        self.fire("prompt", prompt=prompt)
        return self

    def stop(self):
        self.fire("stop")

    def call(self, tool, arguments, act=lambda: None, **result):
        fields = self.call_fields(tool, arguments)
        self.fire("before", **fields)
        act()
        self.fire("after", **fields, **result)

    def saves(self, name, tool, path="path", content="content"):
        """A call that is given the path and the text of a new file, NAME.py."""
        file = self.repo.path / f"{name}.py"
        text = self.repo.world.function(name)
        self.call(tool, {path: str(file), content: text}, lambda: file.write_text(text))

    def call_fields(self, tool, arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}

    def payload(self, event):
        return {"hook_event_name": event, "session_id": self.id, "cwd": str(self.repo.path)}

    def hook_lists(self, step):
        """(file, event) for each list of hooks that the agent runs."""
        return [(self.file, self.events.get(step, step))]

    def matches(self, matcher, tool):
        return not tool or re.search(matcher, tool)

    def fire(self, step, **fields):
        payload = json.dumps(self.payload(self.events.get(step, step)) | fields)
        for file, event in self.hook_lists(step):
            if not (self.repo.path / file).exists():
                continue
            for group in json.loads(self.repo.read(file))["hooks"].get(event, []):
                if self.matches(group.get("matcher", ""), fields.get("tool_name") or fields.get("toolName")):
                    [hook] = group.get("hooks", [group])
                    self.deliver(hook.get("bash") or hook["command"], payload)

    def deliver(self, command, payload, cwd=None, **env):
        options = {"cwd": cwd or self.repo.path, "env": self.repo.world.env | env, "text": True}
        done = subprocess.run(["bash", "-c", command], input=payload, capture_output=True, **options)
        assert (done.returncode, done.stderr) == (0, "")
        self.replies.append(done.stdout.strip())


class Codex(Agent):
    file = ".codex/hooks.json"

    def payload(self, event):
        return super().payload(event) | {"turn_id": self.turn}


class Gemini(Agent):
    file = ".gemini/settings.json"
    events = _events("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")

    def call_fields(self, tool, arguments):
        return {"tool_name": tool, "tool_input": arguments}


class Copilot(Agent):
    file = ".github/hooks/prov.json"
    events = _events("userPromptSubmitted", "preToolUse", "postToolUse", "agentStop")

    def call_fields(self, tool, arguments):
        return {"toolName": tool, "toolArgs": arguments}

    def payload(self, event):
        return {"sessionId": self.id, "cwd": str(self.repo.path), "timestamp": int(time.time() * 1000)}


class Cursor(Agent):
    """It also runs Claude Code's hooks, and appends each payload to the command as a here-document."""

    file = ".cursor/hooks.json"
    events = _events("beforeSubmitPrompt", "preToolUse", "postToolUse", "stop")

    def payload(self, event):
        place = {"workspace_roots": [str(self.repo.path)], "cursor_version": "3"}
        return {"hook_event_name": event, "conversation_id": self.id, "generation_id": self.turn} | place

    def hook_lists(self, step):
        return [*super().hook_lists(step), (CLAUDE_FILE, CLAUDE_EVENTS.get(step))]

    def deliver(self, command, payload):
        elsewhere = self.repo.world.root  # where user-level hooks start is no repository
        env = {"CURSOR_PROJECT_DIR": str(self.repo.path), "CURSOR_VERSION": "3"}
        super().deliver(f"{command} <<'PAYLOAD'\n{payload}\nPAYLOAD", "", elsewhere, **env)


class VSCode(Agent):
    """It runs the hooks of Claude Code and of Copilot CLI, whatever their matchers."""

    def payload(self, event):
        return super().payload(event) | {"timestamp": datetime.now(UTC).isoformat()}

    def hook_lists(self, step):
        return [(CLAUDE_FILE, self.events[step]), (Copilot.file, Copilot.events[step])]

    def matches(self, matcher, tool):
        return True


class ClaudeCode(Agent):
    file = CLAUDE_FILE

    def payload(self, event):
        return super().payload(event) | {"prompt_id": self.turn}


AGENTS = {"claude": ClaudeCode, "codex": Codex, "gemini": Gemini, "copilot": Copilot, "cursor": Cursor}
