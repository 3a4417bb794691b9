from live.model import URL
from live.program import STDIO_SERVER, Program, tool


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


PROGRAM = Gemini
