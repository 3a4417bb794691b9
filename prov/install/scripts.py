"""The text of prov's git hooks. They use only git and the shell's builtins, so that they are quick and need no PATH."""

import os
import shlex
import shutil
from typing import NamedTuple

from prov.store import state

START = "#!/bin/sh\n# Written by `prov install`; `prov uninstall` puts back what was here.\n"
END = "# End of prov's part.\n"
CHAINED = ".before-prov"


class Hook(NamedTuple):
    body: str  # runs as a function: it gets the hook's arguments, and a failure stops git
    reads_input: bool = False  # if so, the body and the chained hook each get a copy


_LOCATE = """\
{ read -r common; read -r git_dir; read -r root; read -r head; } <<EOF
$(git rev-parse --path-format=absolute --git-common-dir --git-dir --show-toplevel HEAD 2>/dev/null)
EOF
[ -n "$head" ] && [ -f "$common/prov/since" ] || return 0
rebasing=
if [ -d "$git_dir/rebase-merge" ] || [ -f "$git_dir/rebase-apply/rebasing" ]; then rebasing=1; fi
"""
_COMMIT = """\
kind=commit off=
[ -z "$rebasing" ] || kind=picked
case $PROV_RECORD in 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) off=' off' ;; esac
echo "$kind $head$off" 2>/dev/null >>"$common/prov/journal"
[ -z "$rebasing" ] || return 0
"""
_REWRITE = """\
lines=$(while read -r old new _; do echo "rewrite $old $new"; done)
[ -z "$lines" ] || echo "$lines" 2>/dev/null >>"$common/prov/journal"
[ "$1" = rebase ] || [ -z "$rebasing" ] || return 0
"""
_DETACH = """\
(
  trap '' HUP
  set -- @PROV@ @COMMAND@
  ! command -v setsid || exec setsid "$@"
  exec "$@"
) </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&- &
"""
_ABSENT = """\
for word in @PROV@; do
  case $word in /*) [ -e "$word" ] || true 2>/dev/null >"$common/prov/gap.absent" ;; esac
done
"""
_SETTLE = _ABSENT + _DETACH.replace("@COMMAND@", 'settle --background "$root"')
# While post-merge runs, MERGE_HEAD exists only if git made a commit: not after a fast-forward or a squash.
# Where notes are shared, `settle` also brings those that the pull did not.
_MERGED = f'if [ -f "$git_dir/MERGE_HEAD" ]; then\n{_COMMIT}elif [ ! -f "$common/prov/sharing" ]; then return 0; fi\n'
_GUARD = """\
pushed=
while read -r ref commit _; do
  [ ${#pushed} -gt 20000 ] || pushed="$pushed $commit"
  case $ref in refs/notes/prompts | refs/notes/prompts-private | refs/prov/*)
    echo "prov: refusing to push $ref, which can hold private prompts." \\
      "Leave it out, and run 'prov push' to share notes." >&2
    return 1
  esac
done
"""
# Notes follow once git's own process has ended. A hook manager may stand between it and this script.
_SEND = """\
git config prov.remote >/dev/null || return 0
{ read -r common; read -r root; } <<EOF
$(git rev-parse --path-format=absolute --git-common-dir --show-toplevel 2>/dev/null)
EOF
[ -n "$root" ] || return 0
[ ! -s "$common/prov/unsent" ] || { read -r line <"$common/prov/unsent"; printf 'prov: %s\\n' "$line" >&2; }
pusher=$PPID process=$PPID
for _ in 1 2 3 4 5 6; do
  read -r parent line <<EOF
$(ps -ww -o ppid= -o args= -p "$process" 2>/dev/null)
EOF
  case ${line%% *} in git | */git | */git-push) pusher=$process; break ;; esac
  process=$parent line=
done
case "$line " in *" --dry-run "* | *" -n "*) return 0 ;; esac
""" + _DETACH.replace("@COMMAND@", 'push --background "$root" --after "$pusher$pushed"')
HOOKS = {
    "post-commit": Hook(_LOCATE + _COMMIT + _SETTLE),
    "post-merge": Hook(_LOCATE + _MERGED + _SETTLE),
    "post-applypatch": Hook(_LOCATE + _COMMIT + _SETTLE),
    "post-rewrite": Hook(_LOCATE + _REWRITE + _SETTLE, reads_input=True),
    "commit-msg": Hook('@PROV@ trailer -- "$1" "$(ps -ww -o args= -p $PPID 2>/dev/null)" || :\n'),
    "pre-push": Hook(_GUARD + _SEND, reads_input=True),
}

# The folder that git would use if prov's were not in front of it. It is looked up each time, since it may change.
_USUAL = """\
folder="${0%/*/*}/hooks"
while IFS= read -r line; do
  case $line in "" | */prov-hooks) ;; *) folder=$line ;; esac
done <<EOF
$(git config --type=path --get-all core.hooksPath)
EOF
"""
_KEEP_INPUT = """\
input=$(while IFS= read -r line; do printf '%s\\n' "$line"; done)
feed() { [ -z "$input" ] || printf '%s\\n' "$input" 2>/dev/null; }
"""


def chain(name: str, feed: str = "", forward: bool = False) -> str:
    """The lines that run the user's own hook, and exit if it fails. They never call their own file."""
    target = f'{_USUAL}next="$folder/{name}"' if forward else f'next="${{0%/*}}/{name}{CHAINED}"'
    return f'{target}\nif [ -x "$next" ] && [ ! "$next" -ef "$0" ]; then {feed}"$next" "$@" || exit; fi\n'


def script(name: str, forward: bool = False, alone: bool = False, idle: bool = False) -> str:
    """A hook that does prov's part, unless `idle`, and then, unless `alone`, runs the hook that git would have."""
    own = feed = ""
    if (hook := HOOKS.get(name)) and not idle:
        body = hook.body.replace("@PROV@", shlex.join(state.BOOT))
        feed = "feed | " * hook.reads_input
        own = f'prov_hook() {{\n{body}}}\n{_KEEP_INPUT * hook.reads_input}{feed}prov_hook "$@" || exit\n'
    return START + own + ("" if alone else chain(name, feed, forward)) + END


def missing(program: list[str]) -> str | None:
    """The part of a hook's command that is not on this machine, if any."""
    absent = [word for word in program[1:] if word.startswith("/") and not os.path.exists(word)]
    return program[0] if not shutil.which(program[0]) else absent[0] if absent else None
