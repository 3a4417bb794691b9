"""The entry point. Hooks and the plainest queries bypass click, whose import alone would double their time.

For the same reason, each branch here imports only what it needs.
"""

import gc
import os
import sys

from prov.errors import ProvError
from prov.git import guard
from prov.store import gaps

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

    from prov.git.repo import Repo
    from prov.settle.outages import Wiring

_GC_THRESHOLD = 200_000  # texts are many small objects with no cycles, which the collector would keep visiting
_INTERRUPTED = 130  # as a shell reports SIGINT
_PIPE_CLOSED = 141  # and SIGPIPE


def _install_guard(repo: "Repo") -> None:
    from prov.install import upkeep

    upkeep.keep(repo, writing=True)


def _inspect_hooks(worktrees: "list[Repo]", db: "sqlite3.Connection", restore: bool) -> "Wiring":
    from prov.install import wiring

    return wiring.inspect(worktrees, db, restore=restore)


def _dispatch(args: list[str]) -> int:
    """Run a command line, and return its exit status."""
    if _is_hook(args):
        from prov import hook

        return hook.run(args[1], args[2:])
    _prepare_interpreter()
    if len(args) == 3 and args[:2] == ["settle", "--background"]:
        from prov.cli import settle

        settle.run(args[2])
        return 0
    words = [arg for arg in args if arg != "--json"]
    if _is_plain_query(words):
        _query_and_exit(words[0], " ".join(words[1:]), as_json="--json" in args)
    from prov.cli.main import run

    return run(args)


def _is_hook(args: list[str]) -> bool:
    asks_for_help = "-h" in args or "--help" in args
    return len(args) > 1 and args[0] == "hook" and not asks_for_help


def _is_plain_query(words: list[str]) -> bool:
    if len(words) < 2 or any(word.startswith("-") for word in words):
        return False
    return words[0] == "search" or (words[0] in ("log", "why", "blame") and len(words) == 2)


def _prepare_interpreter() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    if sys.flags.no_site:  # hooks start Python with -S, which leaves the installed packages out of reach
        import site

        site.main()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]


def _query_and_exit(command: str, subject: str, *, as_json: bool) -> None:
    if command == "blame":
        from prov.cli import blame

        blame.show(subject, as_json=as_json)
    elif command == "search":
        from prov.cli import output, search

        search.show(output.open_engine(), subject, as_json=as_json)
    else:
        from prov.cli import log

        log.show(subject, as_json=as_json)
    sys.stdout.flush()
    os._exit(0)  # spares the time of tidying up


def _dispatch_with_recovery(args: list[str]) -> int:
    """Run a command, and once more if a damaged database stopped it."""
    try:
        return _dispatch(args)
    except (ProvError, OSError):
        raise
    except Exception as error:
        from prov.git.repo import Repo
        from prov.store.recovery import recover

        repo = Repo.holding(os.getcwd())
        if not repo or not recover(repo, error):
            raise
    if args[0] == "annotate" or "-" in args:  # standard input cannot be read twice
        raise ProvError("one of prov's databases was damaged, and has been replaced; run the command again")
    return _dispatch(args)


def _user_message(error: Exception) -> str | None:
    """One line for an error that users can act on; None for a bug, which gets its traceback."""
    if type(error).__module__ == "sqlite3":
        return f"prov's database cannot be used ({error}); see `prov doctor`, then try again"
    if isinstance(error, ProvError | OSError):
        return str(error).replace("\n", " ")
    return None


def _restart_in_utf8_mode() -> None:
    """Agents and notes name files in UTF-8, whatever the locale. The terminal keeps its own encoding."""
    env = os.environ | {"PYTHONIOENCODING": sys.stdout.encoding}
    os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], env)


def main() -> None:
    args = sys.argv[1:]
    if sys.platform == "win32":
        print("prov: Windows is not supported; install and run prov inside WSL", file=sys.stderr)
        sys.exit(0 if args and args[0] == "hook" else 1)  # a hook must not stop the agent
    if sys.getfilesystemencoding() != "utf-8":
        _restart_in_utf8_mode()
    # Lower layers need these two from `prov.install`, which they may not import.
    guard.installers.append(_install_guard)
    gaps.hook_inspectors.append(_inspect_hooks)
    try:
        status = _dispatch_with_recovery(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(_PIPE_CLOSED)  # an ordinary exit would try to flush again
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except Exception as error:
        from prov.cli.output import warn

        message = _user_message(error)
        if message is None:
            raise
        warn(message)
        status = 1
    sys.exit(status)


if __name__ == "__main__":
    main()
