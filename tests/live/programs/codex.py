import json

from live.model import URL
from live.program import STDIO_SERVER, Program, tool


class Codex(Program):
    name, model = "codex", "gpt-6.2-sol"

    def configure(self):
        self.env["MOCK_API_KEY"] = "dummy"
        provider = f'name = "mock", base_url = "{URL}/v1", wire_api = "responses", env_key = "MOCK_API_KEY"'
        settings = [
            f'model = "{self.model}"',
            'model_provider = "mock"',
            f"model_providers.mock = {{ {provider}, request_max_retries = 0, stream_max_retries = 0 }}",
            'approval_policy = "never"',
            'sandbox_mode = "workspace-write"',
            "sandbox_workspace_write.exclude_slash_tmp = true",
            "check_for_update_on_startup = false",
            'web_search = "disabled"',
            "analytics.enabled = false",
            "feedback.enabled = false",
            'otel.metrics_exporter = "none"',
            f'projects."{self.repo.path}".trust_level = "trusted"',
        ]
        self.save(".codex/config.toml", "\n".join(settings) + "\n")

    def add_server(self):
        settings = STDIO_SERVER | {"default_tools_approval_mode": "approve", "required": True}
        lines = [f"mcp_servers.files.{name} = {json.dumps(value)}\n" for name, value in settings.items()]
        self.save(".codex/config.toml", "".join(lines))

    def save_by_mcp(self, file, text):
        return self.script("mcp__files__save", {"path": self.path(file), "content": text})

    def allow_commits(self):
        """Let `git commit` out of the sandbox, in which .git is read-only."""
        self.save(".codex/rules/default.rules", 'prefix_rule(pattern=["git", ["add", "commit"]], decision="allow")\n')

    def arguments(self, prompt, flags):
        off = [f"--disable={name}" for name in ("plugins", "apps", "daemon_auto_start", "daemon_updates")]
        return ["exec", *off, "--dangerously-bypass-hook-trust", *flags, *["resume", "--last"] * self.resume, prompt]

    def script(self, function, argument):
        return {"name": "exec", "input": f"text(await tools.{function}({json.dumps(argument)}));"}

    def patch(self, *sections):
        lines = [sign + line for sign, text in sections for line in text.splitlines()]
        return self.script("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"]))

    def write(self, file, text):
        return self.patch(("*** Add File: ", file), ("+", text))

    def read(self, file):
        return self.shell(f"cat {file}")

    def edit(self, file, old, new):
        return self.patch(("*** Update File: ", file), ("", "@@"), ("-", old), ("+", new))

    def shell(self, command):
        return self.script("exec_command", {"cmd": command, "yield_time_ms": 30000, "login": False})

    def delegate(self, task):
        calls = [tool("spawn_agent", task_name="worker", message=task), tool("wait_agent", timeout_ms=60000)]
        return [{"calls": [call | {"namespace": "collaboration"}]} for call in calls]


PROGRAM = Codex
