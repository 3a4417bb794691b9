"""The guard for an agent that turns git's hooks off: reads a shell command for a push that would send prov's refs."""

import os
from fnmatch import fnmatchcase
from typing import NamedTuple

from prov.capture.shell import Command
from prov.git import branches, config, guard, remote
from prov.git.repo import Repo
from prov.store import state

_GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")
_PUSH_VALUED = ("-o", "--push-option", "--receive-pack", "--exec", "--recurse-submodules")
_SHELLS = ("bash", "dash", "eval", "sh", "zsh")
_PRINTERS = ("echo", "printf")
_DEPTH = 4  # of scripts and aliases inside one another
REFUSAL = (
    "prov refused this command, because its push would send {ref}, which holds prompts. "
    "Push branches and tags by name, or with --all and --tags. The user can share notes with `prov push`."
)


class GitCall(NamedTuple):
    folder: str
    settings: list[tuple[str, str]]  # from `-c`
    words: list[str]  # from the subcommand on


def refusal(script: str, folder: str) -> str:
    """Why the script must not run in this folder; empty if it may."""
    ref = _Reader(folder).script(script, folder, _DEPTH)
    return REFUSAL.format(ref=ref) if ref else ""


class _Reader:
    """Follows a script's `cd`s and git settings. Each method returns a ref that would be sent, or nothing."""

    def __init__(self, start: str) -> None:
        self.start = start
        self.settings: list[tuple[str, str]] = []  # what earlier commands of the script will have set

    def script(self, text: str, folder: str, depth: int) -> str:
        if depth == 0:
            return ""
        for words in Command(text).parts:
            if words[0] in ("cd", "pushd"):
                folder = self._enter(folder, words[-1])
            elif words[0] not in _PRINTERS:
                ref = self._command(words, folder, depth)
                if ref:
                    return ref
        return ""

    def _enter(self, folder: str, step: str) -> str:
        """A folder that does not exist yet, or that a variable names, may well be this repository or its clone."""
        path = os.path.realpath(os.path.join(folder, os.path.expanduser(step)))
        return path if os.path.isdir(path) else self.start

    def _command(self, words: list[str], folder: str, depth: int) -> str:
        """Git or a shell may come after a wrapper, as in `timeout 60 git push`."""
        for at, word in enumerate(words):
            rest = words[at + 1 :]
            if os.path.basename(word) == "git":
                return self._git(self._parse(rest, folder), depth)
            if os.path.basename(word) in _SHELLS:
                script = " ".join(each for each in rest if not each.startswith("-") or word == "eval")
                return self.script(script, folder, depth - 1)
        return ""

    def _parse(self, words: list[str], folder: str) -> GitCall:
        settings = []
        while len(words) > 1 and words[0].startswith("-"):
            option, value = words[:2]
            if option == "-C":
                folder = self._enter(folder, value)
            elif option == "-c":
                name, equals, value = value.partition("=")
                settings.append((name, value if equals else "true"))
            words = words[2:] if option in _GIT_VALUED else words[1:]
        return GitCall(folder, settings, words)

    def _git(self, call: GitCall, depth: int) -> str:
        repo = Repo.holding(os.path.realpath(call.folder))
        if not repo or not call.words or depth == 0:
            return ""
        name, *args = call.words
        setting = _setting_made(name, args)
        if setting:
            self.settings.append(setting)
            return ""
        settings = _Settings(repo, [*self.settings, *call.settings])
        if name in ("push", "send-pack"):
            return _sent(repo, _refspecs(repo, settings, args))
        alias = settings.last(f"alias.{name}")
        if alias.startswith("!"):
            return self.script(" ".join([alias[1:], *args]), repo.root, depth - 1)
        if alias:
            expanded = self._parse([*alias.split(), *args], call.folder)
            return self._git(expanded._replace(settings=call.settings + expanded.settings), depth - 1)
        return ""


def _setting_made(subcommand: str, args: list[str]) -> tuple[str, str] | None:
    """The name and value that `git config` or `git remote add --mirror` sets."""
    operands = [arg for arg in args if not arg.startswith("-")]
    if subcommand == "config" and len(operands) >= 2:
        return operands[-2], operands[-1]
    if subcommand == "remote" and len(operands) >= 3 and {"--mirror", "--mirror=push"} & set(args):
        return f"remote.{operands[-2]}.mirror", "true"
    return None


class _Settings:
    """Git's stored settings, followed by others. Unlike `Repo.config`, it keeps every value of a name."""

    def __init__(self, repo: Repo, others: list[tuple[str, str]]) -> None:
        self.entries = config.entries(repo) + others

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.entries if key.lower() == name.lower()]

    def last(self, name: str) -> str:
        values = self.all(name)
        return values[-1] if values else ""


class _Push(NamedTuple):
    options: set[str]
    remote: str  # empty if the command names none
    refspecs: list[str]


def _parse_push(args: list[str]) -> _Push:
    options = set()
    operands = []
    repo_option = ""
    words = iter(args)
    for word in words:
        if word in _PUSH_VALUED:
            next(words, "")
        elif word.startswith("--repo="):
            repo_option = word.removeprefix("--repo=")
        elif word.startswith("-"):
            options.add(word)
        else:
            operands.append(word)
    return _Push(options, operands[0] if operands else repo_option, operands[1:])


def _refspecs(repo: Repo, settings: _Settings, args: list[str]) -> list[str]:
    """What `git push ARGS` sends, beyond the current branch, all branches or all tags."""
    push = _parse_push(args)
    if push.options & {"-d", "--delete"}:
        return []
    name = push.remote or _default_remote(repo, settings)
    is_mirror = settings.last(f"remote.{name}.mirror").lower() not in ("", "false", "no", "off", "0")
    # Git takes any unambiguous start of an option.
    asks_to_mirror = any(option.startswith("--m") and "--mirror".startswith(option) for option in push.options)
    if is_mirror or asks_to_mirror:
        return ["refs/*"]
    if push.refspecs or push.options & {"--all", "--branches", "--tags"}:
        return push.refspecs
    return settings.all(f"remote.{name}.push")


def _default_remote(repo: Repo, settings: _Settings) -> str:
    branch = branches.current(repo)
    for name in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        if settings.last(name):
            return settings.last(name)
    remotes = remote.names(repo)
    return remotes[0] if len(remotes) == 1 else "origin"


def _sent(repo: Repo, refspecs: list[str]) -> str:
    """The first of prov's refs that these refspecs would send, or nothing."""
    if not refspecs:
        return ""
    refs = guard.present(repo)
    if state.since(repo) is not None:
        refs.append(guard.REFS[0])  # the script may make the first note before it pushes
    return next((ref for ref in refs if _selects(refspecs, ref)), "")


def _selects(refspecs: list[str], ref: str) -> bool:
    excluded = [refspec[1:] for refspec in refspecs if refspec.startswith("^")]
    if any(fnmatchcase(ref, pattern) for pattern in excluded):
        return False
    sources = [refspec.removeprefix("+").partition(":")[0] for refspec in refspecs]
    return any(fnmatchcase(ref, source) or ref == f"refs/{source}" for source in sources)
