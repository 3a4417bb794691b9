"""The entry point. Hooks and the plainest queries bypass click, whose import alone would double their time."""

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


def _install_guard(repo: "Repo") -> None:
    from prov.install import upkeep

    upkeep.keep(repo, writing=True)


def _inspect_hooks(worktrees: "list[Repo]", db: "sqlite3.Connection", restore: bool) -> "Wiring":
    from prov.install import wiring

    return wiring.inspect(worktrees, db, restore)


def _dispatch(args: list[str]) -> int:
    if args[:1] == ["hook"] and args[1:] and not {"-h", "--help"} & set(args):
        from prov import hook

        return hook.run(args[1], args[2:])
    gc.set_threshold(200_000)  # texts are many small objects with no cycles, which the collector would keep visiting
    if sys.flags.no_site:
        import site

        site.main()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    words = [arg for arg in args if arg != "--json"]
    if args[:2] == ["settle", "--background"] and len(args) == 3:
        from prov.cli import settle

        settle.run(args[2])
        return 0
    if len(words) == 2 and words[0] in ("log", "blame") and not words[1].startswith("-"):
        __import__(f"prov.cli.{words[0]}", fromlist=["show"]).show(words[1], as_json="--json" in args)
        sys.stdout.flush()
        os._exit(0)  # spares the time of tidying up
    from prov.cli.main import run

    return run(args)


def _mending(args: list[str]) -> int:
    """Run a command, and once more if a damaged database stopped it."""
    try:
        return _dispatch(args)
    except (ProvError, OSError):
        raise
    except Exception as error:
        from prov.git.repo import Repo
        from prov.store.recovery import recover

        if not (repo := Repo.holding(os.getcwd())) or not recover(repo, error):
            raise
    if args[0] == "annotate" or "-" in args:  # standard input cannot be read twice
        raise ProvError("one of prov's databases was damaged, and has been replaced; run the command again")
    return _dispatch(args)


def main() -> None:
    if sys.platform == "win32":
        print("prov: Windows is not supported; install and run prov inside WSL", file=sys.stderr)
        sys.exit(0 if sys.argv[1:2] == ["hook"] else 1)
    if sys.getfilesystemencoding() != "utf-8":  # agents and notes name files in UTF-8, whatever the locale
        env = os.environ | {"PYTHONIOENCODING": sys.stdout.encoding}
        os.execve(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]], env)
    guard.installers.append(_install_guard)
    gaps.hook_inspectors.append(_inspect_hooks)
    try:
        status = _mending(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        from prov.cli.output import warn

        if type(error).__module__ == "sqlite3":
            warn(f"prov's database cannot be used ({error}); see `prov doctor`, then try again")
        elif isinstance(error, ProvError | OSError):
            warn(" ".join(str(error).split("\n")))
        else:
            raise
        status = 1
    sys.exit(status)


if __name__ == "__main__":
    main()
