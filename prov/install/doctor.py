"""The checks of `prov doctor`. They change nothing: the proof of capture runs in a scratch repository."""

import contextlib
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from parsers.hook_settings import HookSettings
from prov.errors import ProvError
from prov.git import probes
from prov.git.repo import Repo
from prov.install import agenthooks, capture_probe, githooks, scripts, settings, upkeep, wiring
from prov.install.agent_setup import AgentSetup
from prov.install.agents import AGENTS, Invocation
from prov.install.capture_probe import repair_advice
from prov.install.changes import Changes
from prov.privacy.redact import Redactor
from prov.settle import outages
from prov.store import db, health, state
from prov.store.private import PrivateStore
from prov.sync import remotes, standing

_OLDEST_GIT = (2, 38)  # for `cat-file -z`


class Check(NamedTuple):
    name: str
    status: Literal["ok", "note", "broken"]
    detail: str


def checks(repo: Repo) -> Iterator[Check]:
    yield _git(repo)
    yield from _git_hooks(repo)
    for name in ("PROV_RECORD", "PROV_RECORD_PROMPTS"):
        if os.environ.get(name) == "0":
            yield Check("recording", "note", f"{name}=0 is set in this shell")
    yield from _with_outages(repo, list(_agents(repo)))
    yield from _fetching(repo)
    yield _redaction(repo)
    yield from _database(repo)
    yield from _private_store(repo)
    yield _last_error(repo)


def _shown(repo: Repo, path: str) -> str:
    """A path in short: from the repository's root, or from HOME."""
    return path.removeprefix(f"{repo.root}/").replace(os.path.expanduser("~/"), "~/", 1)


def _broken(repo: Repo, name: str, error: Exception) -> Check:
    return Check(name, "broken", str(error).replace(f"{repo.root}/", ""))


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


# Git


def _git(repo: Repo) -> Check:
    version = probes.version(repo)
    numbers = tuple(int(number) for number in re.findall(r"\d+", version))
    if numbers < _OLDEST_GIT:
        return Check("git", "broken", f"{version} is too old; install {'.'.join(map(str, _OLDEST_GIT))} or later")
    return Check("git", "ok", version)


def _git_hooks(repo: Repo) -> list[Check]:
    if upkeep.records(repo):
        broken = [Check("git hooks", "broken", problem) for problem in githooks.problems(repo)]
        return broken or [Check("git hooks", "ok", _shown(repo, githooks.folder(repo)))]
    if state.since(repo) is not None or _will_be_adopted(repo):
        return [Check("git hooks", "note", "they will be added at your agent's first edit here")]
    return [Check("recording", "broken", "prov is not installed in this repository; run `prov install`")]


def _is_turned_off(repo: Repo) -> bool:
    return os.path.exists(state.path(repo, "off"))


def _will_be_adopted(repo: Repo) -> bool:
    """Whether a plugin, or hooks that record everywhere, will start recording here."""
    if _is_turned_off(repo):
        return False
    for agent in AGENTS.values():
        if _has_plugin(agent, repo):
            return True
        with contextlib.suppress(ProvError, OSError):  # `_agents` reports it
            if any(hooks[0].invocation.adopts for hooks in _installed(agent, repo).values()):
                return True
    return False


# Agents


def _installed(agent: HookSettings, repo: Repo) -> dict[str, list[settings.Hook]]:
    """prov's hooks in each of the agent's files that has any."""
    found = {path: settings.hooks(agent, path, Changes().read(path)) for path in agenthooks.paths(agent, repo)}
    return {path: hooks for path, hooks in found.items() if hooks}


def _has_plugin(agent: HookSettings, repo: Repo) -> bool:
    return AgentSetup(agent, repo, agent.folder()).has_plugin() and not _is_turned_off(repo)


def _agents(repo: Repo) -> Iterator[Check]:
    is_any_wired = False
    for agent in AGENTS.values():
        try:
            installed = _installed(agent, repo)
            if installed:
                is_any_wired = True
                for path, hooks in installed.items():
                    yield from _hook_file(agent, repo, path, hooks)
            elif _has_plugin(agent, repo):
                is_any_wired = True
                yield _plugin(agent, repo)
            elif agent.present(repo.root):
                yield Check(agent.title, "note", f"has no hooks here; run `prov install --agent {agent.name}`")
        except (ProvError, OSError) as error:
            is_any_wired = True
            yield _broken(repo, agent.title, error)
    if not is_any_wired:
        yield Check("agents", "broken", "none has prov's hooks; run `prov install --agent NAME`")


def _plugin(agent: HookSettings, repo: Repo) -> Check:
    """The plugin runs the prov on PATH, so hooks that do the same stand in for it. Raises if they fail."""
    if scripts.missing(["prov"]):
        raise ProvError("the plugin records nothing, since prov is not on PATH; add it")
    path = agent.user_path()
    text = settings.including(agent, path, None, Invocation(["prov"], adopts=False))
    capture_probe.prove(agent, repo, settings.hooks(agent, path, text))
    return Check(agent.title, "ok", "the plugin is enabled, and the prov on PATH traced a test edit")


def _hook_file(agent: HookSettings, repo: Repo, path: str, hooks: list[settings.Hook]) -> Iterator[Check]:
    """Raises if the hooks in this file do not work."""
    text = Changes().read(path) or ""
    _require_provs_own(agent, repo, path, text, hooks)
    _require_enabled(agent, repo, path, text)
    capture_probe.prove(agent, repo, hooks)
    yield Check(agent.title, "ok", f"{_shown(repo, path)}: a test edit was traced to its prompt")
    if settings.is_first_form(agent, path, text):
        yield Check(agent.title, "note", f"its hooks are from an older prov; {repair_advice(agent, hooks)}")
    if agent.project_advice and path != agent.user_path():
        yield Check(agent.title, "note", agent.project_advice)


def _require_provs_own(agent: HookSettings, repo: Repo, path: str, text: str, hooks: list[settings.Hook]) -> None:
    """Raise unless these hooks are what prov writes, and their program is there."""
    invocation = hooks[0].invocation
    repair = repair_advice(agent, hooks)
    gone = scripts.missing(invocation.program)
    if gone == "prov":
        raise ProvError("prov is not on PATH; add it")
    if gone:
        raise ProvError(f"{path}: {gone} is gone; {repair}")
    # The proof runs the command, so it must not be one of a cloned repository's choosing.
    names_own_program = not invocation.is_from_path() and path != agent.user_path()
    if names_own_program and agenthooks.is_projects(repo, path, personal=True):
        raise ProvError(f"{path} is tracked but names a program on one machine; untrack it, or use --shared")
    recent = any(hook.event in agent.recent_events for hook in hooks)
    is_current = settings.including(agent, path, text, invocation, recent=recent) == text
    if not is_current and not settings.is_first_form(agent, path, text):
        raise ProvError(f"{path}: some of prov's hooks are missing or changed; {repair}")


def _require_enabled(agent: HookSettings, repo: Repo, path: str, text: str) -> None:
    """Raise if the agent would not run the hooks in this file."""
    setup = AgentSetup(agent, repo, agent.folder())
    if switch := setup.switch():
        raise ProvError(switch)
    if refusal := settings.refusal(agent, text):
        raise ProvError(f"{path}: {refusal}")
    if agent.trust and (distrust := agent.trust.problem(agent.folder(), setup.hook_file(path))):
        raise ProvError(distrust)


def _with_outages(repo: Repo, agent_checks: list[Check]) -> list[Check]:
    """The agents' checks, with the hooks that have gone missing and the conversations that no hook reported."""
    if state.since(repo) is None:
        return agent_checks
    worktrees = repo.worktrees()
    last = outages.last_look(repo)
    try:
        with contextlib.closing(health.open_read_only(repo)) as staging:
            found = wiring.inspect(worktrees, staging, restore=False)
            unreported = last.unreported | outages.unreported(worktrees, staging, found, last)
    except sqlite3.Error:
        return agent_checks  # `_database` reports it
    notes = [Check("recording", "note", each.problem) for each in outages.latest(unreported)]
    return _with_missing_hooks(repo, agent_checks, found.missing) + notes


def _with_missing_hooks(repo: Repo, agent_checks: list[Check], missing: list[outages.Missing]) -> list[Check]:
    """Hooks that are missing here replace their agent's checks, unless one of those has found a fault already."""
    already_broken = {check.name for check in agent_checks if check.status == "broken"}
    merged = list(agent_checks)
    for each in missing:
        title = AGENTS[each.agent].title
        problem = each.problem.removeprefix(f"{title}: ")
        if each.root != repo.root:
            merged.append(Check(title, "note", f"in {_shown(repo, each.root)}, {problem}"))
        elif title not in already_broken:
            merged = [check for check in merged if check.name != title]
            merged.append(Check(title, "broken", problem))
    return merged


# The team's notes


def _fetching(repo: Repo) -> Iterator[Check]:
    """By what is known. No remote is asked."""
    followed = remotes.followed(repo)
    for name in remotes.for_fetch(repo):
        shown = remotes.shown(name)
        known = standing.of(repo, shown)
        if known and (known.advice or name in followed):
            yield Check("fetching", "note" if known.advice else "ok", known.summary)
        elif name in followed:
            yield Check("fetching", "ok", f"{shown}: its notes come with `git pull`; `prov fetch` gets them now")
        else:
            how = "`prov fetch` gets them, and `prov install --fetch` keeps them coming"
            yield Check("fetching", "note", f"{shown}'s notes do not come with `git pull`; {how}")


# prov's own files


def _redaction(repo: Repo) -> Check:
    problem = Redactor(repo).problem()
    if problem:
        return Check("redaction", "broken", problem)
    return Check("redaction", "ok", "its rules load")


def _database(repo: Repo) -> Iterator[Check]:
    path = db.path(repo)
    if not state.writable(repo):
        yield Check("database", "note", "the git directory is read-only here, so this process could record nothing")
    try:
        last = health.check(repo)
    except sqlite3.Error as error:
        remedy = "or move it away, which loses only the origins of uncommitted edits"
        yield Check("database", "broken", f"cannot use {_shown(repo, path)}: {error}; fix that, {remedy}")
        return
    yield Check("database", "ok", _shown(repo, path) if os.path.exists(path) else "the first event will create it")
    if last:
        yield Check("last event", "ok", f"{_moment(last.time)}, from {last.agent}")
    else:
        yield Check("last event", "note", "none yet; if an agent has worked here, restart it and trust this folder")


def _private_store(repo: Repo) -> Iterator[Check]:
    store = PrivateStore(repo)
    try:
        store.check()
    except ProvError as error:
        yield _broken(repo, "private store", error)
        return
    if os.path.exists(store.path):
        yield Check("private store", "ok", _shown(repo, store.path))


def _last_error(repo: Repo) -> Check:
    errors = state.errors(repo)
    if not errors:
        return Check("last error", "ok", "none")
    when, what = errors[-1]
    return Check("last error", "note", f"{_moment(when)}: {what} (all are in {_shown(repo, repo.state)}/errors)")
