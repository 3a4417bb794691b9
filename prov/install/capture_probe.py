"""Proves to `prov doctor` that hooks work, by playing an edit and a commit through them in a scratch repository."""

import json
import shlex
import tempfile
import time

from parsers.hook_settings import HookSettings, Json
from prov.errors import ProvError
from prov.git import probes
from prov.git.repo import Repo
from prov.install import githooks, settings, upkeep
from prov.install.stage import ScriptedAgent, Stage
from prov.store import state

_PROMPT = "Add the line that proves capture to probe.txt"
_LINE = "this line came through the hooks"
_NOTE_WAIT = 10  # seconds, for the background process that a commit starts
_NOTE_POLL = 0.03  # seconds


def repair_advice(agent: HookSettings, hooks: list[settings.Hook]) -> str:
    """How to install these hooks afresh."""
    invocation = hooks[0].invocation
    command = f"prov install --agent {agent.name}"
    if invocation.is_from_path():
        command += " --shared"
    elif invocation.adopts:
        command += " --global"
    return f"run `{command}`"


def prove(agent: HookSettings, repo: Repo, hooks: list[settings.Hook]) -> None:
    """Raise unless the agent's hooks, and git's, just as they are installed, trace a line to its prompt."""
    with tempfile.TemporaryDirectory(prefix="prov-doctor-", ignore_cleanup_errors=True) as folder:
        stage = Stage(folder)
        scratch = Repo.open(str(stage.root))
        stage.git("commit", "-q", "--allow-empty", "-m", "Start")
        stage.prov("install", "--agent", agent.name)
        if upkeep.records(repo) and not githooks.problems(repo):
            (stage.root / ".git/hooks/post-commit").write_text(githooks.script(repo, "post-commit"))
        _prove_edit(stage, scratch, agent, hooks)
        _prove_commit(stage, scratch)


def _prove_edit(stage: Stage, scratch: Repo, agent: HookSettings, hooks: list[settings.Hook]) -> None:
    conversation = ScriptedAgent(stage, agent, hooks)
    conversation.ask(_PROMPT)
    conversation.shell(f"echo {shlex.quote(_LINE)} > probe.txt")
    if not _origin(stage):
        raise ProvError(f"its hooks did not record a test edit{_last_error(scratch)}; {repair_advice(agent, hooks)}")
    reply = agent.dialect.neutral_reply
    if reply and conversation.replies != {reply}:
        raise ProvError(f"its hooks must answer `{reply}`, which approves nothing; {repair_advice(agent, hooks)}")


def _prove_commit(stage: Stage, scratch: Repo) -> None:
    stage.commit("Probe")
    has_note = _wait_for_note(scratch)
    prompt = _origin(stage).get("prompt")
    if not has_note or prompt != _PROMPT:
        raise ProvError(f"a test commit got no note with its prompt{_last_error(scratch)}; run `prov install` again")


def _wait_for_note(scratch: Repo) -> bool:
    deadline = time.monotonic() + _NOTE_WAIT
    while not probes.head_has_note(scratch):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_NOTE_POLL)
    return True


def _origin(stage: Stage) -> Json:
    """What `prov log` says of the test line; empty if it knows of no origin."""
    [line] = json.loads(stage.prov("log", "probe.txt:1", "--json"))["lines"]
    return line["origin"] or {}


def _last_error(scratch: Repo) -> str:
    errors = state.errors(scratch)
    if not errors:
        return ""
    _, message = errors[-1]
    return f" ({message})"
