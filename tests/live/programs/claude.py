from live.model import URL
from live.program import STDIO_SERVER, Program, tool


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


PROGRAM = Claude
