"""What a shell command's programs do to files, as far as their names and arguments say."""

from __future__ import annotations

import os

from prov.capture import shell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.capture.shell import Command

# Programs that only run the rest of their words. Each entry is how that begins.
_RUNNERS = """env, time, nice, nohup, sudo, command, exec, timeout, npx, bunx, uvx, uv run, poetry run, pipenv run,
    pdm run, hatch run, pixi run, bundle exec, pnpm exec, pnpm dlx, npm exec, python -m, python3 -m"""
# Tests, linters and builds. They take long enough for a person to save a file, and write no source.
_CHECKS = """pytest, py.test, unittest, tox, nox, mypy, pyright, pylint, flake8, ruff check, ty check, bandit, jest,
    vitest, mocha, playwright test, cypress run, eslint, tsc, biome check, biome lint, stylelint, node --test,
    deno test, deno check, deno lint, go test, go vet, go build, golangci-lint, staticcheck, gotestsum, cargo test,
    cargo check, cargo clippy, cargo build, cargo nextest, rspec, rubocop, rails test, phpunit, phpstan, dotnet test,
    dotnet build, swift test, ctest, mix test, flutter test, dart test, bazel test, shellcheck, hadolint, actionlint,
    yamllint"""
# These run a project's own tasks, so the task's name tells.
_TASK_RUNNERS = (
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "make",
    "just",
    "task",
    "mise",
    "rake",
    "mvn",
    "mvnw",
    "gradle",
    "gradlew",
)
_CHECK_TASKS = ("test", "tests", "t", "lint", "check", "typecheck", "type-check", "vet", "verify", "spec", "e2e", "ci")
_FIXING_OPTIONS = ("--fix", "--write", "--apply", "--update", "--snapshot-update", "--autocorrect", "-update")
_FILE_WRITERS = ("tee", "rm", "touch", "truncate")  # they write the files that they name, and no others
_COPIERS = ("cp", "mv", "install")
_NO_TEXT = ("mkdir", "rmdir", "chmod", "chown", "export", "set", "wait", ":", "for")
_OUTPUT_OPTIONS = ("-o", "--output", "--out", "--output-file", "--outfile", "--out-file")
_MOST_INPUTS = 10  # words of one simple command; a script comes early


def _starts(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.split(",")]


def _program(words: list[str]) -> list[str]:
    """A simple command without what only runs it, and with its program's bare name."""
    while words:
        words = [os.path.basename(words[0]), *words[1:]]
        runner = next((start for start in _starts(_RUNNERS) if words[: len(start)] == start), None)
        if not runner:
            break
        words = words[len(runner) :]
        while words and (words[0].startswith("-") or words[0][:1].isdigit() or "=" in words[0]):
            words = words[1:]  # the runner's own options, time limit or variables
    return words


def _operands(words: list[str]) -> list[str]:
    return [word for word in words[1:] if word and not word.startswith("-")]


def _is_check(words: list[str]) -> bool:
    if any(word.startswith(_FIXING_OPTIONS) for word in words):
        return False
    if words[0] in _TASK_RUNNERS:
        tasks = [word for word in _operands(words) if word != "run"]
        return bool(tasks) and "fix" not in tasks[0] and tasks[0].partition(":")[0] in _CHECK_TASKS
    return "--check" in words or any(words[: len(start)] == start for start in _starts(_CHECKS))


class Effects:
    """What a command that starts in the folder `cwd` may do to files.

    In `/repo`, `cd src && cp ../a.py b.py && pytest c.py` writes `/repo/src/b.py`, from `/repo/a.py`, and nothing else.
    """

    def __init__(self, command: Command, cwd: str) -> None:
        self.writes_elsewhere = False  # whether it may write a file that its syntax does not name
        self.inputs: list[str] = []  # the files that it hands to programs of unknown effect, such as a script
        self._targets: set[str] = set()
        self._copies: list[tuple[str, str]] = []  # a source and its copy, each a file or a folder
        self._folder = cwd
        for written, outputs in command.steps:
            self._write(outputs)
            if words := _program(written):
                self._run(words, written)
            if words[:1] == ["cat"]:
                sources = [path for word in _operands(words) for path in self._files(word)]
                self._copies += [(source, self._path(output)) for source in sources for output in outputs]

    def writes(self, path: str) -> bool:
        """Whether it writes this file by its own syntax or arguments. Naming a file is not writing it."""
        return path in self._targets or bool(self.sources_of(path))

    def writes_anything(self) -> bool:
        return self.writes_elsewhere or bool(self._targets)

    def sources_of(self, path: str) -> list[str]:
        """The files that it copies to this one."""
        found = [source + path[len(copy) :] for source, copy in self._copies if (path + "/").startswith(copy + "/")]
        return list(filter(os.path.isfile, found))[:_MOST_INPUTS]

    def _run(self, words: list[str], written: list[str]) -> None:
        name = words[0]
        if name in ("cd", "pushd"):
            self._folder = self._path((_operands(words) or ["~"])[0])
        elif name in _FILE_WRITERS:
            self._write(_operands(words))
        elif name in _COPIERS:
            self._copy(words)
        elif name in ("sed", "gsed", "perl") and shell.edits_in_place(words):
            operands = [word for word in _operands(words) if self._files(word)]  # the others are its script
            self._write(operands)
            self.writes_elsewhere |= not operands
        elif not (name == "git" or name in _NO_TEXT or shell.only_reads(words) or _is_check(words)):
            self._run_unknown(words)
            self.inputs += [path for word in written[:_MOST_INPUTS] for path in self._files(word)]

    def _run_unknown(self, words: list[str]) -> None:
        self.writes_elsewhere = True
        for word, following in zip(words, [*words[1:], ""], strict=True):
            option, equals, value = word.partition("=")
            if option in _OUTPUT_OPTIONS or (words[0] == "dd" and option == "of"):
                self._write([value if equals else following])

    def _copy(self, words: list[str]) -> None:
        *sources, destination = _operands(words) or [""]
        if not sources or "-t" in words or not all(map(_is_plain, (*sources, destination))):
            self.writes_elsewhere = True
            return
        destination = self._path(destination)
        self._targets.add(destination)
        for word in sources:
            for source in self._files(word) or [self._path(word)]:  # `mv` has taken its source away
                inside = os.path.join(destination, os.path.basename(source))
                self._targets.add(inside)
                self._copies += [(source, inside), (source, destination)]
                self.writes_elsewhere |= words[0] == "mv" and not any(map(os.path.isfile, (inside, destination)))
                if words[0] == "mv":
                    self._targets.add(source)

    def _write(self, words: list[str]) -> None:
        for word in words:
            self._targets.update(self._files(word) or [self._path(word)])
            self.writes_elsewhere |= not _is_plain(word)

    def _path(self, word: str) -> str:
        return os.path.realpath(os.path.join(self._folder, os.path.expanduser(word.replace("\0", ""))))

    def _files(self, word: str) -> list[str]:
        """The files and folders that a word names now."""
        path = self._path(word)
        if os.path.exists(path):
            return [path]
        if not set("*?[") & set(word):
            return []
        from glob import glob

        return glob(path)


def _is_plain(word: str) -> bool:
    """Whether a word is a path as it stands, with no variable or braces for the shell to expand."""
    return not set("$`{") & set(word)
