"""The small files in `<git-common-dir>/prov/`. They work when the database does not, and `sh` can write them.

The folder and all in it are for their owner alone, whatever the umask and `core.sharedRepository` say. To any other
account it looks empty and read-only.

| since   | when recording started; absent if prov is not installed                  |
| off     | present after `prov uninstall`, so that user-level hooks stay out        |
| tips    | the branch tips that `settle` last saw                                   |
| journal | `commit ID` and `rewrite OLD NEW` lines from hooks, for `settle` to read |
| settled | how much of the journal has been read                                    |
| starts  | see `call_starts`                                                        |
| due     | present while `settle` has work that neither the journal nor git shows   |
| errors  | failures and gaps, for `prov doctor`                                     |
| gap.*   | an edit went unrecorded, unless a hook at work has this file locked      |
| gap     | when `settle` last found one of those                                    |
| doubted | the files that may hold unrecorded edits                                 |
| boot    | the prov that last started recording, so that its loss is noticed        |
| expired | when old staged data was last dropped                                    |
| staged  | present once `prov.db` has been made, so that its loss is noticed        |
| scanned | when `settle` last looked for transcripts that no hook had named         |
| hooks*  | the files that decide which hooks git runs, as they were when in order   |
| wiring  | the agents whose hooks should be in place; see `install.wiring`          |
| outages | what the last look at those hooks found; see `settle.outages`            |
| patterns| a cache of the committed `.provignore`; see `privacy.committed`          |
| obeyed  | how much of the user's own markers has been applied here                 |
| added   | see `backfilled`                                                         |
| erase   | see `erasure_log`                                                        |
| lock    | held by whoever writes notes or the index                                |
"""

from __future__ import annotations

import os
import sys
import time

from prov import encoding
from prov.errors import ProvError
from prov.git import run, working_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prov.git.repo import Repo

OWNER_ONLY = 0o600
FOREIGN_GAP = "../prov.db.gap"  # where an account that cannot enter the folder leaves a gap
OWN_SEARCH = "search.db"  # see `store.search`
SHARED_SEARCH = "search-shared.db"
_OTHERS = 0o077  # the permissions of every account but the owner's
_ERRORS_LIMIT = 100_000  # bytes, past which only the latest errors are kept
_ERRORS_KEPT = 50
_ERROR_LENGTH = 500  # characters
unwritten_gaps: set[str] = set()  # the folders in which this process could not leave a `gap.*`
# The command that runs this prov without `site`. Its last word is the script.
BOOT = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(os.path.dirname(__file__)), "boot.py")]


def path(repo: Repo, name: str) -> str:
    return os.path.join(repo.state, name)


def private(file: str, flags: int) -> int:
    """An `opener` for `open`, which makes files for their owner alone."""
    return os.open(file, flags, OWNER_ONLY)


def make_folder(repo: Repo, name: str = "") -> None:
    """Make prov's folder, and one in it if named."""
    os.makedirs(repo.state, 0o700, exist_ok=True)
    if name:
        os.makedirs(path(repo, name), 0o700, exist_ok=True)


def tighten(repo: Repo) -> None:
    """Close to other accounts what an earlier prov or a `chmod -R` left open."""
    database = repo.state + ".db"
    if not (_mode(repo.state) | _mode(database)) & _OTHERS:
        return
    files = [database + ending for ending in ("", "-journal", ".damaged")]
    for folder, folders, names in os.walk(repo.state):
        files += [os.path.join(folder, name) for name in folders + names]
    for file in [*files, repo.state]:  # the folder last, so that a kill leaves the sign of work to do
        try:
            if not os.path.islink(file) or file in (database, repo.state):
                os.chmod(file, _mode(file) & 0o700)
        except OSError:
            pass  # it is gone, another account's, or on a read-only disk


def _mode(file: str) -> int:
    try:
        return os.stat(file).st_mode
    except OSError:
        return 0


def foreign(repo: Repo) -> bool:
    """Whether prov's folder is another account's."""
    return os.path.isdir(repo.state) and not os.access(repo.state, os.R_OK | os.X_OK)


def user_folder() -> str:
    """Where prov keeps what belongs to no one repository."""
    base = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser("~/.local/state"), "prov")


def read(repo: Repo, name: str) -> str:
    """A file's text; empty if it is absent or another account's."""
    try:
        with open(path(repo, name), "rb") as file:
            return encoding.decode(file.read())
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return ""


def write(repo: Repo, name: str, text: str) -> None:
    """Replace a file in one step."""
    make_folder(repo)
    draft = path(repo, f"{name}-{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=private) as file:
            file.write(text.encode(errors="surrogateescape"))
        os.replace(draft, path(repo, name))
    except OSError:
        if os.path.exists(draft):
            os.unlink(draft)
        raise


def append(repo: Repo, name: str, text: str) -> None:
    make_folder(repo)
    with open(path(repo, name), "ab", buffering=0, opener=private) as file:
        file.write(text.encode(errors="replace"))


def remove(repo: Repo, name: str) -> None:
    try:
        os.unlink(path(repo, name))
    except FileNotFoundError:
        pass


def drop_backfill(repo: Repo) -> None:
    """Remove what an unfinished backfill has left, which holds words."""
    if not os.path.isdir(repo.state):
        return
    for name in os.listdir(repo.state):
        if name.startswith("backfill."):
            remove(repo, name)


def drop_search(repo: Repo) -> None:
    """Remove the search indexes, which the next search makes anew."""
    for name in (OWN_SEARCH, SHARED_SEARCH):
        remove_database(repo, name)


def remove_database(repo: Repo, name: str) -> None:
    remove(repo, name)
    remove(repo, name + "-journal")


def writable(repo: Repo) -> bool:
    return os.access(repo.state if os.path.isdir(repo.state) else repo.common, os.W_OK)


def number(repo: Repo, name: str) -> int | None:
    """The whole number that a file holds, if it holds one."""
    text = read(repo, name).strip()
    return int(text) if text.isdecimal() else None


def since(repo: Repo) -> int | None:
    """When recording started; None if prov does not record here."""
    return number(repo, "since")


def start(repo: Repo) -> None:
    """Start recording. Commits that exist already are not taken for a person's."""
    remove(repo, "off")
    if since(repo) is None:
        write(repo, "tips", "\n".join(working_tree.local_tips(repo)))
        write(repo, "since", str(int(time.time())))
        write(repo, "boot", BOOT[-1])


def resume(repo: Repo) -> None:
    """Go on recording with this prov. If the last one is gone, its hooks have been doing nothing."""
    last_boot = read(repo, "boot")
    if last_boot == BOOT[-1]:
        return
    if last_boot and not os.path.exists(last_boot):
        append(repo, "gap.absent", "")
    write(repo, "boot", BOOT[-1])


def stop(repo: Repo) -> None:
    write(repo, "off", "")
    remove(repo, "since")


def log_error(repo: Repo, message: str) -> None:
    """Leave a trace for `prov doctor`. The message must hold no user's words."""
    line = " ".join(message.split())[:_ERROR_LENGTH]
    try:
        append(repo, "errors", f"{int(time.time())} {line}\n")
        if os.path.getsize(path(repo, "errors")) > _ERRORS_LIMIT:
            latest = errors(repo)[-_ERRORS_KEPT:]
            write(repo, "errors", "".join(f"{when} {what}\n" for when, what in latest))
    except OSError:
        pass  # a full or read-only disk leaves nowhere to say it


def describe(error: BaseException) -> str:
    """An error in words that cannot be a user's."""
    if isinstance(error, ProvError | OSError) or type(error).__module__ == "sqlite3":
        return str(error)
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    if not place:
        return type(error).__name__
    file = os.path.basename(place.tb_frame.f_code.co_filename)
    return f"{type(error).__name__} in {file}:{place.tb_lineno}"


def gap(repo: Repo, why: str = "") -> None:
    """An agent may have written lines that are not on record, so no commit may call them a person's."""
    try:
        if foreign(repo):
            os.close(os.open(os.path.join(repo.common, os.path.basename(FOREIGN_GAP)), os.O_CREAT, 0o666))
        else:
            append(repo, "gap.new", "")
    except OSError:
        unwritten_gaps.add(repo.state)
    if why:
        log_error(repo, why)


class Attempt:
    """Leaves a gap if the process is killed inside the `with`, since that releases the file but does not remove it."""

    def __init__(self, repo: Repo) -> None:
        name = f"hook{os.getpid()}-{time.monotonic_ns()}"
        self.draft = path(repo, name + ".tmp")
        self.path = path(repo, "gap." + name)

    def __enter__(self) -> None:
        import fcntl  # only hooks need it, and every command loads this module

        self.file = os.open(self.draft, os.O_WRONLY | os.O_CREAT, OWNER_ONLY)
        fcntl.flock(self.file, fcntl.LOCK_EX)
        os.rename(self.draft, self.path)  # only now, or it might be seen unlocked

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and os.path.exists(self.path):
            os.unlink(self.path)
        os.close(self.file)


def errors(repo: Repo) -> list[tuple[int, str]]:
    """(time, message), oldest first."""
    entries = (line.partition(" ") for line in read(repo, "errors").split("\n"))
    return [(int(when), message) for when, _, message in entries if when.isdigit()]


def settle_later(repo: Repo) -> None:
    """Start `prov settle` in the background."""
    run.detach([*BOOT, "settle", "--background", repo.root])
