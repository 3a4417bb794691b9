"""`prov hook AGENT`: what an agent runs on each event. Whatever happens, it is quick and exits 0.

What only some hooks need is imported where it is used, to spare the rest.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` loads `enum`
import os
import sys
import time

import parsers
from parsers import jsonl
from prov.errors import ProvError
from prov.git.repo import Repo
from prov.install import upkeep
from prov.store import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from parsers.agents import Agent
    from parsers.events import Event, Json

DEADLINE = 8  # seconds


def _expire(*_: object) -> None:
    """Interrupt a hook that has passed its deadline."""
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
    """Leave a trace of a hook's failure, so that what it missed is not taken for a person's."""
    from prov.store import db as staging

    if staging.damaged(error):
        staging.set_aside(repo)
    else:
        state.gap(repo, f"a hook recorded nothing: {state.describe(error)}")


class _Scope:
    """Where a hook records: where prov is installed or, for user-level hooks and the plugin, everywhere."""

    def __init__(self, args: list[str]) -> None:
        self.everywhere = "--adopt" in args or "--plugin" in args

    def __call__(self, repo: Repo) -> bool:
        """Whether to record in a repository. One that may be adopted starts recording now."""
        if state.since(repo) is not None:
            return True
        if not self._may_adopt(repo):
            return False
        from prov.capture import unexplained

        state.write(repo, "unchained", "")
        state.write(repo, "subscribed", "")  # `prov.fetch` is read before any remote is asked
        unexplained.start_recording(repo)
        return True

    def _may_adopt(self, repo: Repo) -> bool:
        if os.path.exists(state.path(repo, "off")) or not state.writable(repo):
            return False
        if self.everywhere:
            return True
        outer = Repo.holding(os.path.dirname(repo.root))  # a submodule follows the repository around it
        return outer is not None and state.since(outer) is not None


def _chain(repo: Repo) -> None:
    """Keep git's hooks in place. An adopted repository gets them, and its refspecs, at its first recorded edit."""
    is_first_edit = os.path.exists(state.path(repo, "unchained"))
    state.remove(repo, "unchained")
    upkeep.keep(repo)
    if not is_first_edit:
        return
    from prov.sync import settings

    try:
        settings.choose(repo)
    except ProvError as error:
        state.log_error(repo, f"`git fetch` was not set up to bring notes: {error}")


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
    is_plugin = "--plugin" in args
    if is_plugin and event.kind == "start":
        _tell_plugin_how_to_start(hooked)
    repo = Repo.holding(os.path.realpath(event.cwd))
    if not repo or state.since(repo) is None or not state.writable(repo):
        return ""
    if upkeep.records(repo):
        if is_plugin and event.kind == "start":
            upkeep.follow_move(repo)
        upkeep.keep(repo)
    _adopt_claim(repo)
    if is_plugin and event.kind in ("start", "prompt"):
        state.settle_later(repo)  # until it has git hooks, nothing else tells of a person's commits
    if event.kind != "start" or event.subagent:
        return ""
    from prov.work import start

    return start.greeting(repo, event, " ".join([sys.argv[0], *args]))


def _tell_plugin_how_to_start(agent: Agent) -> None:
    """The plugin's later hooks then start as installed ones do."""
    folder = os.environ.get(agent.PLUGIN_DATA_VARIABLE, "")
    if os.access(folder, os.W_OK):
        with open(os.path.join(folder, "boot"), "wb") as file:
            file.write(os.fsencode(f"{state.BOOT[0]}\n{state.BOOT[-1]}\n"))


def _adopt_claim(repo: Repo) -> None:
    if not os.path.exists(os.path.join(repo.root, ".prov-claim")):
        return
    from prov.work import claim

    try:
        claim.adopt(repo)
    except (OSError, ProvError):
        pass  # another hook is at it, or the next one will be


def _only_reads(event: Event) -> bool:
    """Such a command is most of what agents run, so its hook loads nothing that records."""
    if not event.call.command or event.call.unfamiliar or event.roots:
        return False
    from prov.capture.shell import Command

    return Command(event.call.command).read_only()


def _record(adapter: str, event: Event, scope: _Scope) -> None:
    if _only_reads(event):
        return
    from prov.capture import live

    events = [event]
    if event.roots:
        from prov.capture import workspace

        events = workspace.complete(event, scope)
    for each in events:
        for repo in live.record(adapter, each, scope, _failed):
            _chain(repo)


def _folder(agent: Agent | None, payload: Json) -> str:
    """Where the agent works, by a payload that may be unreadable."""
    candidates = agent.project_folders(payload) if agent else []
    for folder in candidates:
        if isinstance(folder, str) and os.path.isdir(folder):
            return folder
    return "."


class _Hook:
    """One run of a hook. It keeps what it has learnt so far, so that it can reply whatever fails."""

    def __init__(self, name: str, args: list[str]) -> None:
        self._name = name
        self._args = args
        self._operands = [arg for arg in args if not arg.startswith("--")]
        self._started = time.time()
        self._agent: Agent | None = None
        self._payload: Json = {}
        self._refusal = ""
        self._context = ""  # for the model, at the start of a session

    def handle(self) -> None:
        self._agent = parsers.agent(self._name)
        self._payload = jsonl.loads(_payload())
        sender = self._agent.sender(self._payload) or self._name  # some agents also run another's hooks
        self._agent = parsers.agent(sender)
        self._refusal = _refusal(self._agent, self._payload)
        is_repeat = sender != self._name and self._agent.has_own_hooks(self._payload)
        if self._refusal or is_repeat:
            return
        for event in self._agent.hook(self._payload, self._operands):
            event.time = event.time or self._started
            event.agent = event.agent or self._agent.NAME
            event.cwd = event.cwd or os.getcwd()
            _record(sender, event, _Scope(self._args))
            self._context = _attend(event, parsers.agent(self._name), self._args)

    def report(self, error: Exception) -> None:
        if self._agent is None or self._agent.SHOWS_HOOK_ERRORS:  # someone is wiring up a new agent
            print(f"prov: {error}", file=sys.stderr)
        repo = Repo.holding(os.path.realpath(_folder(self._agent, self._payload)))
        if repo and state.since(repo) is not None:
            _failed(repo, error)

    def reply(self) -> str:
        if self._refusal:
            return self._refusal
        return self._agent.reply(self._payload, self._operands, self._context) if self._agent else ""


def run(name: str, args: list[str]) -> int:
    """Handle the payload on standard input, reply on standard output, and end the process."""
    _signal.signal(_signal.SIGALRM, _expire)
    _signal.alarm(DEADLINE)
    hook = _Hook(name, args)
    try:
        hook.handle()
    except Exception as error:
        hook.report(error)
    finally:
        try:
            sys.stdout.write(hook.reply())
            sys.stdout.flush()
        finally:
            os._exit(0)
