"""What all the agent programs have in common: a scratch HOME, and a run against the scripted model."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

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
