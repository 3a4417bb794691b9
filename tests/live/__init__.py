"""The real agent programs, run offline against a scripted model.

    agent = live.start("codex", repo)
    agent.ask("Add a limit", {"think": "...", "calls": [agent.write("limit.py", "LIMIT = 1\\n")]})

Each run has a scratch HOME, an empty environment, a dummy key, telemetry off, and no network but loopback.
`npm install --prefix tests/live` gets the programs; `PROV_TEST_AGENTS` may name another `node_modules`.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from live.model import URL

HERE = Path(__file__).parent
UNSHARE = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
SERVER = [sys.executable, "-I", str(HERE / "files_server.py")]
STDIO_SERVER = {"command": SERVER[0], "args": SERVER[1:]}


@dataclass
class Outcome:
    code: int
    output: str  # stdout and stderr
    unused: list  # steps that the program never asked for
    requests: list  # all that it sent to the model
    tokens: list  # of each answer but those that give a title, as `input`, `cached` and `output`


def tool(name, /, **arguments):
    return {"name": name, "input": arguments}


class Program:
    """One agent in one repository. Subclasses know its settings, its command line and its tools."""

    def __init__(self, binary, repo):
        self.binary, self.repo, self.resume = binary, repo, False
        self.home = Path(repo.world.env["HOME"])
        links, scratch = repo.world.root / "bin", repo.world.root / "tmp"
        scratch.mkdir(exist_ok=True)
        links.mkdir(exist_ok=True)
        for name in ("node", "git"):  # these alone, so that whatever is installed beside them stays out
            if not (links / name).exists():
                (links / name).symlink_to(shutil.which(name))
        path = f"{repo.world.prov.parent}:{links}:/usr/bin:/bin"
        self.save(".bash_profile", f'export PATH="{path}:$PATH"\n')  # /etc/profile resets it in a login shell
        self.env = repo.world.env | {"PATH": path, "TMPDIR": str(scratch), "SHELL": "/bin/bash", "TERM": "dumb"}
        self.env |= {"NO_COLOR": "1", "DO_NOT_TRACK": "1"}
        self.configure()

    def save(self, name, text):
        """Add to a file in HOME, keeping what prov may have put there."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        old = path.read_text() if path.exists() else ""
        path.write_text(text + old if isinstance(text, str) else json.dumps(json.loads(old or "{}") | text))

    def run(self, *args, scripts=None, cwd=""):
        """Run the program with any arguments. `scripts` maps a message to the model's steps in answer to it."""
        folder = str(self.repo.path / cwd)
        job = {"argv": [str(self.binary), *args], "cwd": folder, "env": self.env | {"PWD": folder}}
        argv = [*UNSHARE, sys.executable, "-I", str(HERE / "model.py")]
        done = subprocess.run(argv, input=json.dumps(job | {"scripts": scripts or {}}), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Outcome(**json.loads(done.stdout))

    def ask(self, prompt, *steps, tasks=None, flags=(), cwd=""):
        """One turn, which continues the conversation. `tasks` maps a subagent's task to its steps."""
        scripts = {**(tasks or {}), prompt: [*steps, {"say": "Done."}]}
        outcome = self.run(*self.arguments(prompt, flags), scripts=scripts, cwd=cwd)
        assert (outcome.code, outcome.unused) == (0, []), outcome.output[-3000:]
        self.resume = True
        return outcome

    def path(self, file):
        return str(self.repo.path / file)

    def save_by_mcp(self, file, text):
        """A call of the server that `add_server` has set up. It reports a failure for a name with "broken" in it."""
        return tool(self.mcp_save, path=self.path(file), content=text)

    def report(self):
        """A subagent's last step."""
        return {"say": "Finished."}


class Claude(Program):
    name, model = "claude-code", "claude-sonnet-4-5"
    mcp_save = "mcp__files__save"

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "dummy"}
        off = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER"
        self.env |= dict.fromkeys(off.split(), "1")

    def add_server(self):
        self.save(".claude.json", {"mcpServers": {"files": STDIO_SERVER}})
        self.env["ENABLE_TOOL_SEARCH"] = "false"  # or else its tools must be looked up first

    def arguments(self, prompt, flags):
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Write,Edit,Agent,Skill,mcp__files"]
        return ["-p", prompt, "--model", self.model, *["--continue"] * self.resume, *allowed, *flags]

    def write(self, file, text):
        return tool("Write", file_path=self.path(file), content=text)

    def read(self, file):
        return tool("Read", file_path=self.path(file))

    def edit(self, file, old, new):
        return tool("Edit", file_path=self.path(file), old_string=old, new_string=new)

    def shell(self, command):
        return tool("Bash", command=command)

    def delegate(self, task):
        call = tool("Agent", description="Work", prompt=task, subagent_type="general-purpose", run_in_background=False)
        return [{"calls": [call]}]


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


class Gemini(Program):
    name, model = "gemini-cli", "gemini-2.5-pro"
    mcp_save = "mcp_files_save"

    def configure(self):
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL}
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        self.save(".gemini/settings.json", settings)
        self.save(".gemini/trustedFolders.json", {str(self.repo.path): "TRUST_FOLDER"})

    def add_server(self):
        self.save(".gemini/settings.json", {"mcpServers": {"files": STDIO_SERVER}})

    def arguments(self, prompt, flags):
        return ["--approval-mode=yolo", "-m", self.model, *flags, *["--resume=latest"] * self.resume, "-p", prompt]

    def write(self, file, text):
        return tool("write_file", file_path=file, content=text)

    def read(self, file):
        return tool("read_file", file_path=file)

    def edit(self, file, old, new):
        return tool("replace", file_path=file, instruction="Change it", old_string=old, new_string=new)

    def shell(self, command):
        return tool("run_shell_command", command=command, description="Run it")

    def delegate(self, task):
        return [{"calls": [tool("invoke_agent", agent_name="generalist", prompt=task)]}]

    def report(self):
        return {"calls": [tool("complete_task", result={"response": "Finished."})]}


class OpenCode(Program):
    name, model = "opencode", "mock-coder"
    mcp_save = "files_save"

    def configure(self):
        options = {"baseURL": f"{URL}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "models": {self.model: {}}, "options": options}
        settings = {"share": "disabled", "permission": "allow", "enabled_providers": ["mock"]}
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings | {"provider": {"mock": provider}})
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        self.env["npm_config_offline"] = "true"  # it tries to install its plugin kit at start

    def add_server(self):
        self.save(".config/opencode/opencode.json", {"mcp": {"files": {"type": "local", "command": SERVER}}})

    def arguments(self, prompt, flags):
        return ["run", "-m", f"mock/{self.model}", *flags, *["--continue"] * self.resume, prompt]

    def write(self, file, text):
        return tool("write", filePath=self.path(file), content=text)

    def read(self, file):
        return tool("read", filePath=self.path(file))

    def edit(self, file, old, new):
        return tool("edit", filePath=self.path(file), oldString=old, newString=new)

    def shell(self, command):
        return tool("bash", command=command, description="Run it")

    def delegate(self, task):
        return [{"calls": [tool("task", description="Work", prompt=task, subagent_type="general")]}]


class Copilot(Program):
    name, model = "copilot-cli", "mock-coder"
    mcp_save = "files-save"

    def configure(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_ALLOW_ALL": "true"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{URL}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
        self.env["COPILOT_MODEL"] = self.model

    def add_server(self):
        server = STDIO_SERVER | {"type": "local", "tools": ["*"]}
        self.save(".copilot/mcp-config.json", {"mcpServers": {"files": server}})

    def arguments(self, prompt, flags):
        return ["--allow-all-tools", "--disable-client-telemetry", *flags, *["--continue"] * self.resume, "-p", prompt]

    def write(self, file, text):
        return tool("create", path=self.path(file), file_text=text)

    def read(self, file):
        return tool("view", path=self.path(file))

    def edit(self, file, old, new):
        return tool("edit", path=self.path(file), old_str=old, new_str=new)

    def shell(self, command):
        return tool("bash", command=command, description="Run it")

    def delegate(self, task):
        call = tool("task", name="worker", description="Work", prompt=task, agent_type="general-purpose", mode="sync")
        return [{"calls": [call]}]


PROGRAMS = {"claude": Claude, "codex": Codex, "gemini": Gemini, "opencode": OpenCode, "copilot": Copilot}


def start(name, repo):
    """The agent, set up in the repository's scratch HOME. Without it the test is skipped, or fails in CI."""
    binary = Path(os.environ.get("PROV_TEST_AGENTS") or HERE / "node_modules").absolute() / ".bin" / name
    if not binary.exists() or not shutil.which("node"):
        lack = f"{name} is not installed: run `npm install --prefix tests/live`, or set PROV_TEST_AGENTS"
    elif not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        lack = f"real agents run only in a network namespace, and `{' '.join(UNSHARE)}` does not work here"
    else:
        return PROGRAMS[name](binary, repo)
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(lack)
