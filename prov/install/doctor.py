"""The checks of `prov doctor`. They change nothing: the proof of capture runs in a scratch repository."""

import contextlib
import json
import os
import re
import shlex
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from prov.errors import ProvError
from prov.git.repo import Repo
from prov.install import agenthooks, codex_trust, githooks, scripts, settings, upkeep, wiring
from prov.install.agents import AGENTS, Agent
from prov.install.changes import Changes
from prov.install.stage import Conversation, Stage
from prov.privacy.redact import Redactor
from prov.settle import outages
from prov.store import db, schema, state
from prov.store.private import PrivateStore

_OLDEST_GIT = (2, 38)  # for `cat-file -z`
_PRAGMAS = ("user_version", "quick_check")
_NOTE = ("notes", "--ref=prompts", "list", "HEAD")
_NOTE_WAIT = 10  # seconds
_PROMPT, _LINE = "Add the line that proves capture to probe.txt", "this line came through the hooks"


class Check(NamedTuple):
    name: str
    status: Literal["ok", "note", "broken"]
    detail: str


def checks(repo: Repo) -> Iterator[Check]:
    yield _git(repo)
    if upkeep.records(repo):
        problems = githooks.problems(repo)
        yield from (Check("git hooks", "broken", problem) for problem in problems)
        if not problems:
            yield Check("git hooks", "ok", _shown(repo, githooks.folder(repo)))
    elif state.since(repo) is not None or _plugin(repo) or _adopted_later(repo):
        yield Check("git hooks", "note", "they will be added at your agent's first edit here")
    else:
        yield Check("recording", "broken", "prov is not installed in this repository; run `prov install`")
    for name in ("PROV_RECORD", "PROV_RECORD_PROMPTS"):
        if os.environ.get(name) == "0":
            yield Check("recording", "note", f"{name}=0 is set in this shell")
    yield from _with_outages(repo, list(_agents(repo)))
    problem = Redactor(repo).problem()
    yield Check("redaction", "broken", problem) if problem else Check("redaction", "ok", "its rules load")
    yield from _database(repo)
    yield from _private_store(repo)
    if errors := state.errors(repo):
        when, what = errors[-1]
        yield Check("last error", "note", f"{_moment(when)}: {what} (all are in {_shown(repo, repo.state)}/errors)")
    else:
        yield Check("last error", "ok", "none")


def _shown(repo: Repo, path: str) -> str:
    return path.removeprefix(f"{repo.root}/").replace(os.path.expanduser("~/"), "~/", 1)


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _git(repo: Repo) -> Check:
    version = repo.git("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Check("git", "broken", f"{version} is too old; install {'.'.join(map(str, _OLDEST_GIT))} or later")
    return Check("git", "ok", version)


def _installed(agent: Agent, repo: Repo) -> dict[str, list[settings.Hook]]:
    found = {path: settings.hooks(agent, path, Changes().read(path)) for path in agenthooks.paths(agent, repo)}
    return {path: hooks for path, hooks in found.items() if hooks}


def _plugin(repo: Repo) -> bool:
    """Whether Claude Code's settings enable prov's plugin, from whichever marketplace."""
    claude = AGENTS["claude"]
    return wiring.Setup(claude, repo, claude.folder()).has_plugin() and not os.path.exists(state.path(repo, "off"))


def _adopted_later(repo: Repo) -> bool:
    if not os.path.exists(state.path(repo, "off")):
        for agent in AGENTS.values():
            with contextlib.suppress(ProvError, OSError):  # `_agents` reports it
                if any(hooks[0].adopts for hooks in _installed(agent, repo).values()):
                    return True
    return False


def _read_only_database(repo: Repo) -> sqlite3.Connection:
    file = Path(db.path(repo))
    if file.exists():
        return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)
    empty = sqlite3.connect(":memory:", isolation_level=None)
    schema.upgrade(empty)
    return empty


def _with_outages(repo: Repo, checks: list[Check]) -> list[Check]:
    """The agents' checks, with the hooks that have gone missing and the conversations that no hook reported."""
    if state.since(repo) is None:
        return checks
    worktrees = repo.worktrees()
    last = outages.last_look(repo)
    try:
        with contextlib.closing(_read_only_database(repo)) as staging:
            found = wiring.inspect(worktrees, staging, restore=False)
            silent = last.unreported | outages.unreported(worktrees, staging, found, last)
    except sqlite3.Error:
        return checks  # `_database` reports it
    broken = {check.name for check in checks if check.status == "broken"}
    for each in found.missing:
        title = AGENTS[each.agent].title
        problem = each.problem.removeprefix(f"{title}: ")
        if each.root != repo.root:
            checks.append(Check(title, "note", f"in {_shown(repo, each.root)}, {problem}"))
        elif title not in broken:
            checks = [*(check for check in checks if check.name != title), Check(title, "broken", problem)]
    return checks + [Check("recording", "note", each.problem) for each in outages.latest(silent)]


def _agents(repo: Repo) -> Iterator[Check]:
    wired = False
    for agent in AGENTS.values():
        try:
            installed = _installed(agent, repo)
            wired |= bool(installed)
            if not installed and agent.name == "claude" and _plugin(repo):
                wired, path = True, agent.user_path()
                if scripts.missing(["prov"]):
                    raise ProvError("the plugin records nothing, since prov is not on PATH; add it")
                _prove(agent, repo, settings.hooks(agent, path, settings.including(agent, path, None, ["prov"], False)))
                yield Check(agent.title, "ok", "the plugin is enabled, and the prov on PATH traced a test edit")
            elif not installed and agent.present(repo.root):
                yield Check(agent.title, "note", f"has no hooks here; run `prov install --agent {agent.name}`")
            for path, hooks in installed.items():
                _inspect(agent, repo, path, hooks)
                _prove(agent, repo, hooks)
                yield Check(agent.title, "ok", f"{_shown(repo, path)}: a test edit was traced to its prompt")
                if settings.is_first_form(agent, path, Changes().read(path) or ""):
                    yield Check(agent.title, "note", f"its hooks are from an older prov; {_repair(agent, hooks)}")
                if agent.project_advice and path != agent.user_path():
                    yield Check(agent.title, "note", agent.project_advice)
        except (ProvError, OSError) as error:
            wired = True
            yield Check(agent.title, "broken", str(error).replace(f"{repo.root}/", ""))
    if not wired:
        yield Check("agents", "broken", "none has prov's hooks; run `prov install --agent NAME`")


def _repair(agent: Agent, hooks: list[settings.Hook]) -> str:
    flag = " --shared" if hooks[0].program == ["prov"] else " --global" if hooks[0].adopts else ""
    return f"run `prov install --agent {agent.name}{flag}`"


def _inspect(agent: Agent, repo: Repo, path: str, hooks: list[settings.Hook]) -> None:
    """Raise if the agent would not run these hooks, or if they are not what prov writes."""
    program, adopts, text = hooks[0].program, hooks[0].adopts, Changes().read(path) or ""
    repair = _repair(agent, hooks)
    if gone := scripts.missing(program):
        raise ProvError("prov is not on PATH; add it" if gone == "prov" else f"{path}: {gone} is gone; {repair}")
    # The proof runs the command, so it must not be one of a cloned repository's choosing.
    if program != ["prov"] and path != agent.user_path() and agenthooks.is_projects(repo, path, personal=True):
        raise ProvError(f"{path} is tracked but names a program on one machine; untrack it, or use --shared")
    recent = any(hook.event in agent.recent_events for hook in hooks)
    is_current = settings.including(agent, path, text, program, adopts, recent) == text
    if not is_current and not settings.is_first_form(agent, path, text):
        raise ProvError(f"{path}: some of prov's hooks are missing or changed; {repair}")
    if switch := wiring.Setup(agent, repo, agent.folder()).switch():
        raise ProvError(switch)
    if refusal := settings.refusal(agent, text):
        raise ProvError(f"{path}: {refusal}")
    if agent.name == "codex":
        commands = {hook.command for hook in hooks}
        if problem := codex_trust.problem(agent.folder(), repo, path, settings.parse(path, text), commands):
            raise ProvError(problem)


def _prove(agent: Agent, repo: Repo, hooks: list[settings.Hook]) -> None:
    """Play an edit through the agent's hooks and a commit through git's, just as they are installed."""
    with tempfile.TemporaryDirectory(prefix="prov-doctor-", ignore_cleanup_errors=True) as folder:
        stage = Stage(folder)
        scratch = Repo.open(str(stage.root))
        stage.git("commit", "-q", "--allow-empty", "-m", "Start")
        stage.prov("install", "--agent", agent.name)
        if upkeep.records(repo) and not githooks.problems(repo):
            (stage.root / ".git/hooks/post-commit").write_text(githooks.script(repo, "post-commit"))
        conversation = Conversation(stage, agent, hooks)
        conversation.ask(_PROMPT)
        conversation.shell(f"echo {shlex.quote(_LINE)} > probe.txt")
        [line] = json.loads(stage.prov("log", "probe.txt:1", "--json"))["lines"]
        if not line["origin"]:
            raise ProvError(f"its hooks did not record a test edit{_why(scratch)}; {_repair(agent, hooks)}")
        if agent.name == "cursor" and conversation.replies != {"{}"}:
            raise ProvError(f"its hooks must answer `{{}}`, which approves nothing; {_repair(agent, hooks)}")
        stage.commit("Probe")
        deadline = time.monotonic() + _NOTE_WAIT
        while not (noted := scratch.git(*_NOTE, ok=(0, 1))) and time.monotonic() < deadline:
            time.sleep(0.03)
        [line] = json.loads(stage.prov("log", "probe.txt:1", "--json"))["lines"]
        if not noted or (line["origin"] or {}).get("prompt") != _PROMPT:
            raise ProvError(f"a test commit got no note with its prompt{_why(scratch)}; run `prov install` again")


def _why(scratch: Repo) -> str:
    return "".join(f" ({message})" for _, message in state.errors(scratch)[-1:])


def _private_store(repo: Repo) -> Iterator[Check]:
    store = PrivateStore(repo)
    try:
        store.check()
    except ProvError as error:
        yield Check("private store", "broken", str(error).replace(f"{repo.root}/", ""))
        return
    if os.path.exists(store.path):
        yield Check("private store", "ok", _shown(repo, store.path))


def _database(repo: Repo) -> Iterator[Check]:
    """Opened read-only, because `db.connect` would repair what it found."""
    file, last = Path(db.path(repo)), None
    if not state.writable(repo):
        yield Check("database", "note", "the git directory is read-only here, so this process could record nothing")
    try:
        if file.exists():
            with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as staging:
                [version], [health] = (staging.execute(f"PRAGMA {name}").fetchone() for name in _PRAGMAS)
                newer = version > schema.version()
                if newer or health != "ok":
                    raise sqlite3.DatabaseError("a newer prov wrote it" if newer else "it is damaged")
                if version:
                    last = staging.execute("SELECT seen, agent FROM sessions ORDER BY seen DESC LIMIT 1").fetchone()
        yield Check("database", "ok", _shown(repo, str(file)) if file.exists() else "the first event will create it")
    except sqlite3.Error as error:
        remedy = "or move it away, which loses only the origins of uncommitted edits"
        yield Check("database", "broken", f"cannot use {_shown(repo, str(file))}: {error}; fix that, {remedy}")
        return
    if last and last[0]:
        yield Check("last event", "ok", f"{_moment(last[0])}, from {last[1]}")
    else:
        yield Check("last event", "note", "none yet; if an agent has worked here, restart it and trust this folder")
