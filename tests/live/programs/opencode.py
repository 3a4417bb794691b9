import json

from live.model import URL
from live.program import SERVER, Program, tool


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


PROGRAM = OpenCode
