"""The text of prov's git hooks. They use only git and the shell's builtins, so that they are quick and need no PATH."""

import os
import shlex
import shutil
from typing import NamedTuple

from prov.git import guard

START = "#!/bin/sh\n# Written by `prov install`; `prov uninstall` puts back what was here.\n"
END = "# End of prov's part.\n"
CHAINED = ".before-prov"


class GitHook(NamedTuple):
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
_APPLIED = """\
[ -n "$rebasing" ] || echo "applied $head" 2>/dev/null >>"$common/prov/journal"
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
# Where notes are fetched, `settle` also brings those that the pull did not.
_MERGED = f"""\
if [ -f "$git_dir/MERGE_HEAD" ]; then
{_COMMIT}elif [ ! -f "$common/prov/subscribed" ] && [ ! -f "$common/prov/sharing" ]; then return 0; fi
"""
_GUARDED = " | ".join(ref + "*" if ref.endswith("/") else ref for ref in guard.REFS)
_WHY = "prov: refusing to push $ref, which holds prompts. Leave it out, and run 'prov push' to share notes."
_REFUSE = f'case $ref in {_GUARDED}) echo "{_WHY}" >&2; return 1; esac'
_GUARD = f"""\
pushed=
while read -r ref commit _; do
  [ ${{#pushed}} -gt 20000 ] || pushed="$pushed $commit"
  {_REFUSE}
done
"""
GUARD_ALONE = {"pre-push": _GUARD}
GUARD_COMMAND = f"prov_guard() {{ while read -r ref _; do {_REFUSE}; done; }}; prov_guard"  # git adds arguments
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
    "post-commit": GitHook(_LOCATE + _COMMIT + _SETTLE),
    "post-merge": GitHook(_LOCATE + _MERGED + _SETTLE),
    "post-applypatch": GitHook(_LOCATE + _APPLIED + _COMMIT + _SETTLE),
    "post-rewrite": GitHook(_LOCATE + _REWRITE + _SETTLE, reads_input=True),
    "commit-msg": GitHook('@PROV@ trailer -- "$1" "$(ps -ww -o args= -p $PPID 2>/dev/null)" || :\n'),
    "pre-push": GitHook(_GUARD + _SEND, reads_input=True),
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
# Lines that are added after prov's part get the input too.
_RESTORE_INPUT = """\
[ -z "$input" ] || exec <<EOF
$input
EOF
"""
# Git LFS adds a hook only where there is none. Where there would be none but for prov's, prov's does the work.
_LFS_HOOKS = ("pre-push", "post-checkout", "post-commit", "post-merge")
_USES_LFS = """\
uses_lfs() {
  set -- "${0%/*}"/../lfs/objects/??
  [ -d "$1" ] || { command -v git-lfs && git config lfs.storage; } || return 1
  git config filter.lfs.clean
} >/dev/null
"""


def part(name: str, program: list[str]) -> str:
    """What prov does in a hook, when `program` starts prov."""
    return HOOKS[name].body.replace("@PROV@", shlex.join(program))


def _feed(name: str) -> str:
    """What goes before a command that needs its own copy of the hook's input."""
    return "feed | " if name in HOOKS and HOOKS[name].reads_input else ""


def _call_part(name: str, body: str) -> str:
    text = _KEEP_INPUT if _feed(name) else ""
    if body:
        text += f'prov_hook() {{\n{body}}}\n{_feed(name)}prov_hook "$@" || exit\n'
    return text


def _call(hook: str, feed: str = "") -> str:
    """The lines that run another hook, and exit if it fails. They never call their own file."""
    return f'next="{hook}"\nif [ -x "$next" ] && [ ! "$next" -ef "$0" ]; then ran=1; {feed}"$next" "$@" || exit; fi\n'


def call_chained(name: str, feed: str = "") -> str:
    return _call(f"${{0%/*}}/{name}{CHAINED}", feed)


def script(name: str, body: str, forward: bool = False) -> str:
    """A hook that runs `body`, and then whatever git would have run without prov.

    That is the hook whose place it took and, if it is to `forward`, the one in the user's own hooks folder.
    """
    feed = _feed(name)
    text = START + _call_part(name, body) + "ran=\n" + call_chained(name, feed)
    if forward:
        text += _USUAL + _call(f"$folder/{name}", feed)
    if name in _LFS_HOOKS:
        text += _USES_LFS + f'if [ -z "$ran" ] && uses_lfs; then {feed}git lfs {name} "$@" || exit; fi\n'
    if feed:
        text += _RESTORE_INPUT
    return text + END


def stand_in(name: str, body: str) -> str:
    """A script for Lefthook to run. It runs `body` only while the hook itself is not prov's."""
    second_line = shlex.quote(START.split("\n")[1])
    check = f'{{ read -r line; read -r line; }} <"${{0%/*}}/{name}"\n[ "$line" != {second_line} ] || exit 0\n'
    return START + check + _call_part(name, body) + END


def missing(program: list[str]) -> str | None:
    """The part of a hook's command that is not on this machine, if any."""
    absent = [word for word in program[1:] if word.startswith("/") and not os.path.exists(word)]
    return program[0] if not shutil.which(program[0]) else absent[0] if absent else None
