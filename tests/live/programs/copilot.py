from live.model import URL
from live.program import STDIO_SERVER, Program, tool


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


PROGRAM = Copilot
