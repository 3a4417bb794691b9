"""Knows tests, linters and builds. They take long enough for a person to save a file, and write no source.

A program that is taken for a check by mistake only leaves its lines `unknown`, so the rules are generous.
"""

from __future__ import annotations

import os


def _starts(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.split(",")]


# Programs that only run the rest of their words. Each entry is how that begins.
_RUNNERS = _starts(
    """env, time, nice, nohup, sudo, command, exec, timeout, xvfb-run, npx, bunx, uvx, uv run, poetry run, pipenv run,
    pdm run, hatch run, pixi run, rye run, conda run, mamba run, micromamba run, coverage run, bundle exec, pnpm exec,
    pnpm dlx, npm exec"""
)
_CHECKS = _starts(
    """pytest, py.test, unittest, doctest, py_compile, compileall, tox, nox, mypy, pyright, pylint, flake8, ruff check,
    ty check, bandit, jest, vitest, mocha, cypress run, eslint, tsc, vue-tsc, biome check, biome lint, stylelint,
    deno check, deno lint, go vet, go build, golangci-lint, staticcheck, gotestsum, cargo check, cargo clippy,
    cargo build, cargo nextest, rspec, rubocop, phpunit, phpstan, dotnet build, ctest, bats, shellcheck, hadolint,
    actionlint, yamllint"""
)
_INTERPRETERS = ("python", "node", "tsx", "ruby", "php", "sh", "bash", "zsh")
# These run a project's own tasks, so the task's name tells.
_TASK_RUNNERS = """npm pnpm yarn bun turbo nx lerna make just task mise rake composer mvn mvnw gradle gradlew
    sbt zig""".split()
_BESIDE_TASKS = ("run", "run-script", "exec", "clean", "build")
_CHECK_TASKS = frozenset(("test", "tests", "t", "lint", "check", "typecheck", "vet", "verify", "spec", "e2e", "ci"))
_WRITING_VERBS = frozenset(("fix", "gen", "generate", "update", "format", "add", "install", "create", "make", "new"))
_FIXING_OPTIONS = ("--fix", "--write", "--apply", "--update", "--snapshot-update", "--autocorrect", "-update")
# Options whose value is the next word, and so is neither a program nor a task.
_VALUED = frozenset(
    """--with --extra --group --package --python --project --directory --env-file --name --source --signal --prefix
    --workspace --filter --cwd --dir""".split()
)
_OWN_VALUED = {
    "conda": ("-n", "-p"),
    "env": ("-u",),
    "gradle": ("-p", "-x"),
    "gradlew": ("-p", "-x"),
    "make": ("-C", "-f"),
    "mamba": ("-n", "-p"),
    "micromamba": ("-n", "-p"),
    "mvn": ("-pl", "-f"),
    "mvnw": ("-pl", "-f"),
    "npm": ("-w",),
    "pnpm": ("-C", "-F"),
    "python": ("-W", "-X"),
    "sudo": ("-u",),
    "timeout": ("-s",),
    "uv": ("-p",),
    "yarn": ("workspace",),
}


def program(words: list[str]) -> list[str]:
    """A simple command without what only runs it, and with its program's bare name.

    `uv run --extra dev .venv/bin/python3.12 -m pytest -q` gives `pytest -q`.
    """
    while words:
        name = os.path.basename(words[0])
        if name.rstrip("0123456789.") == "python":
            name = "python"
        words = [name, *words[1:]]
        runner = next((start for start in _RUNNERS if words[: len(start)] == start), None)
        rest = _after_options(name, words[len(runner) if runner else 1 :])
        leading = words[: len(words) - len(rest)]
        runs_module = name == "python" and "-m" in leading
        if not (runner or runs_module):
            break
        words = rest
    return words


def _after_options(name: str, words: list[str]) -> list[str]:
    """The words after a program's leading options, numbers and variables."""
    at = 0
    while at < len(words):
        word = words[at]
        if word in _VALUED or word in _OWN_VALUED.get(name, ()):
            at += 2
        elif word.startswith(("-", "+")) or word[:1].isdigit() or "=" in word:
            at += 1
        else:
            break
    return words[at:]


def is_check(words: list[str]) -> bool:
    """Whether a `program` is a test, a linter or a build that fixes nothing."""
    if any(word.startswith(_FIXING_OPTIONS) for word in words):
        return False
    name = words[0]
    rest = _after_options(name, words[1:])
    if name in _TASK_RUNNERS:
        while rest and rest[0] in _BESIDE_TASKS:
            rest = _after_options(name, rest[1:])
        return bool(rest) and _is_check_task(rest)
    if name in _INTERPRETERS and rest and "-c" not in words and _is_known_check(rest):
        return True
    return _is_known_check([name, *rest]) or "--check" in words or "--test" in words


def _is_known_check(words: list[str]) -> bool:
    """By the table, by a `test` subcommand as in `manage.py test`, or by a script's name."""
    if len(words) > 1 and words[1] == "test":
        return True
    return _is_test_script(words[0]) or any(words[: len(start)] == start for start in _CHECKS)


def _is_check_task(words: list[str]) -> bool:
    """As `test:unit`, `unit-test`, `:app:test` and `jest` are, and `lint:fix` is not."""
    parts = _parts(words[0])
    if not _WRITING_VERBS.isdisjoint(parts):
        return False
    return not _CHECK_TASKS.isdisjoint(parts) or _is_known_check(words)


def _is_test_script(path: str) -> bool:
    """As `test_cart.py`, `cart.spec.js` and `run-tests.sh` are, and `fix_tests.py` is not."""
    parts = _parts(os.path.splitext(os.path.basename(path))[0])
    if parts[0] in ("test", "tests", "runtests", "lint"):
        return True
    return parts[-1] in ("test", "tests", "spec") and _WRITING_VERBS.isdisjoint(parts)


def _parts(name: str) -> list[str]:
    return name.translate(str.maketrans(":_.", "---")).split("-")
