"""`prov hook AGENT`: what an agent runs on each event. Whatever happens, it is quick and exits 0."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` loads `enum`
import os
import sys
import time

import parsers
from parsers import jsonl
from prov.capture import live, unexplained
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.install import upkeep
from prov.store import db as staging
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.agents import Agent
    from parsers.events import Event, Json

DEADLINE = 8  # seconds


def _expire(*_: object) -> None:
    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.alarm(1)  # time to leave a trace
    raise ProvError(f"it took more than {DEADLINE} s")


def _payload() -> bytes:
    data = sys.stdin.buffer.read(jsonl.LINE_LIMIT + 1)
    if len(data) > jsonl.LINE_LIMIT:
        while sys.stdin.buffer.read(1 << 20):
            pass  # an agent takes a closed pipe for a failed hook
        raise ProvError(f"its payload was over {jsonl.LINE_LIMIT >> 20} MB")
    return data


def _failed(repo: Repo, error: Exception) -> None:
    if staging.damaged(error):
        staging.set_aside(repo)
    else:
        state.gap(repo, f"a hook recorded nothing: {state.describe(error)}")


class _Scope:
    """Where a hook records: where prov is installed or, for user-level hooks and the plugin, everywhere."""

    def __init__(self, args: list[str]) -> None:
        self.everywhere = "--adopt" in args or "--plugin" in args

    def __call__(self, repo: Repo) -> bool:
        if state.since(repo) is not None:
            return True
        outer = Repo.holding(os.path.dirname(repo.root))  # a submodule follows the repository around it
        welcome = self.everywhere or (outer is not None and state.since(outer) is not None)
        if not welcome or os.path.exists(state.path(repo, "off")) or not state.writable(repo):
            return False
        state.write(repo, "unchained", "")
        unexplained.start_recording(repo)
        return True


def _chain(repo: Repo) -> None:
    """Install the git hooks of a repository that was adopted, at its first recorded edit."""
    state.remove(repo, "unchained")
    upkeep.keep(repo)


def _refusal(agent: Agent, payload: Json) -> str:
    """For an agent that turns git's hooks off, the reply that refuses a push of prov's refs; otherwise nothing."""
    command, folder = agent.unguarded_command(payload)
    if "git" not in command:
        return ""
    from prov.install import pushes

    reason = pushes.refusal(command, folder)
    return agent.refuse(reason) if reason else ""


def _attend(event: Event, hooked: Agent, args: list[str]) -> str:
    """What a hook does for the agent's own repository, beside recording. Returns the context for a new session."""
    repo, plugin = Repo.holding(os.path.realpath(event.cwd)), "--plugin" in args
    folder = os.environ.get(hooked.PLUGIN_DATA_VARIABLE, "")
    if plugin and event.kind == "start" and os.access(folder, os.W_OK):
        with open(os.path.join(folder, "boot"), "wb") as file:  # the plugin's later hooks start as installed ones do
            file.write(os.fsencode(f"{state.BOOT[0]}\n{state.BOOT[-1]}\n"))
    if not repo or state.since(repo) is None or not state.writable(repo):
        return ""
    if upkeep.records(repo):
        if plugin and event.kind == "start":
            upkeep.follow_move(repo)
        upkeep.keep(repo)
    if os.path.exists(os.path.join(repo.root, ".prov-claim")):
        from prov.work import claim

        try:
            claim.adopt(repo)
        except (OSError, ProvError):
            pass  # another hook is at it, or the next one will be
    if plugin and event.kind in ("start", "prompt"):
        state.settle_later(repo)  # until it has git hooks, nothing else tells of a person's commits
    if event.kind != "start" or event.subagent:
        return ""
    from prov.work import start

    return start.greeting(repo, event, " ".join([sys.argv[0], *args]))


def _completed(event: Event, args: list[str]) -> list[Event]:
    if not event.roots:
        return [event]
    from prov.capture import workspace

    return workspace.complete(event, _Scope(args))


def _folder(agent: Agent | None, payload: Json) -> str:
    """Where the agent works, by a payload that may be unreadable."""
    named = agent.project_folders(payload) if agent else []
    return next((each for each in named if isinstance(each, str) and os.path.isdir(each)), ".")


def run(name: str, args: list[str]) -> int:
    _signal.signal(_signal.SIGALRM, _expire)
    _signal.alarm(DEADLINE)
    now, words, agent, payload = time.time(), [arg for arg in args if not arg.startswith("--")], None, {}
    context = refusal = ""
    try:
        agent = parsers.agent(name)
        payload = jsonl.loads(_payload())
        sender = agent.sender(payload) or name
        agent = parsers.agent(sender)
        refusal = _refusal(agent, payload)
        is_repeat = sender != name and agent.has_own_hooks(payload)
        events = [] if refusal or is_repeat else agent.hook(payload, words)
        for event in events:
            event.time, event.agent, event.cwd = now, event.agent or agent.NAME, event.cwd or os.getcwd()
            for each in _completed(event, args):
                for repo in live.record(sender, each, _Scope(args), _failed):
                    _chain(repo)
            context = _attend(event, parsers.agent(name), args)
    except Exception as error:
        if agent is None or agent.SHOWS_HOOK_ERRORS:
            print(f"prov: {error}", file=sys.stderr)
        here = Repo.holding(os.path.realpath(_folder(agent, payload)))
        if here and state.since(here) is not None:
            _failed(here, error)
    finally:
        try:
            sys.stdout.write(refusal or (agent.reply(payload, words, context) if agent else ""))
            sys.stdout.flush()
        finally:
            os._exit(0)
