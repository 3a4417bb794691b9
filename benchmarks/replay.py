"""Replays a real repository's history as agents' and people's work, and compares prov's answers with `git blame`.

    python benchmarks/replay.py REPOSITORY [--commits 300] [--rev HEAD] [--seed 0]

Each first-parent commit goes at random to a prompt, through the installed agent hook, or to a person. A line agrees if
prov gives it to the author of the commit that `git blame` names. A line that does not is set aside only if the text of
that commit shows it was moved or reformatted; this script decides that by itself, without asking prov.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PROV = str(Path(sys.executable).parent / "prov")


def run(folder, *argv, stdin=b""):
    return subprocess.run(argv, cwd=folder, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def text_of(path):
    """Empty for a file that is missing, or that no edit tool could write."""
    try:
        text = "" if path.is_symlink() else path.read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return ""
    return "" if "\0" in text else text


def replay(repo, originals, chooser):
    """Returns each new commit's prompt, or None for a person's."""
    run(repo, "git", "checkout", "-qB", "replay", originals[0])
    run(repo, PROV, "install", "--agent", "claude")
    prompts = {}
    for number, original in enumerate(originals[1:]):
        names = run(repo, "git", "diff", "--name-only", "--no-renames", "-z", "HEAD", original).split(b"\0")[:-1]
        before = {path: text_of(path) for path in (repo / os.fsdecode(name) for name in names)}
        run(repo, "git", "read-tree", "-u", "--reset", original)
        prompt = f"Make change number {number} to this project, please" if chooser.random() < 0.5 else None
        if prompt:
            common = {"agent": "replay", "session": "replay", "turn": str(number), "cwd": str(repo)}
            edits = [{"path": str(path), "before": text} for path, text in before.items()]
            for event in ({"event": "prompt", "text": prompt}, {"event": "end", "call": str(number), "files": edits}):
                run(repo, PROV, "hook", "generic", stdin=json.dumps(common | event).encode())
        run(repo, "git", "commit", "-q", "--allow-empty", "-m", f"Replay {original}")
        run(repo, PROV, "settle")
        prompts[run(repo, "git", "rev-parse", "HEAD").decode().strip()] = prompt
    return prompts


def letters(text):
    return re.sub(r"""[\s'"`,;(){}\\]""", "", text).lstrip("#/*")


def moved_lines(repo, commits):
    """By path, the lines that a commit added while removing the same text, and the common lines in hunks with those."""
    moved = {}
    for commit in commits:
        patch = run(repo, "git", "-c", "core.quotePath=false", "show", "--format=", commit).decode(errors="replace")
        removed = "".join(letters(row[1:]) for row in patch.split("\n") if row[:1] == "-" and row[:4] != "--- ")
        before = dict(moved)
        for old_path, path, changes in re.findall(
            r"(?ms)^diff --git a/([^\n]*) b/([^\n]*)(.*?)(?=^diff --git|\Z)", patch
        ):
            flags, at, result = before.get(old_path, []), 0, []
            for start, size, hunk in re.findall(r"(?ms)^@@ -(\d+),?(\d*)[^\n]*\n(.*?)(?=^@@|\Z)", changes):
                rows = [(row[0], letters(row[1:])) for row in hunk.split("\n") if row[:1] in ("+", "-", " ")]
                start = int(start) - (size != "0")
                flags = flags + [False] * (start + len(rows) - len(flags))
                result, at = result + flags[at:start], start
                carried = {text for sign, text in rows if sign == "+" and len(text) >= 4 and text in removed}
                for sign, text in rows:
                    if sign != "-":
                        own = text in carried if sign == "+" else flags[at]
                        result.append(own or (bool(carried) and len(text) < 12))
                    at += sign != "+"
            moved[path] = result + flags[at:]
    return {path: {number for number, flag in enumerate(flags, 1) if flag} for path, flags in moved.items()}


def compare(repo, base, prompts):
    moved = moved_lines(repo, prompts)
    tally, examples = Counter(), []
    for name in run(repo, "git", "diff", "--name-only", "--diff-filter=d", "-z", base, "HEAD").split(b"\0")[:-1]:
        if not text_of(repo / os.fsdecode(name)):
            continue
        rows = json.loads(run(repo, PROV, "blame", os.fsdecode(name), "--json"))["lines"]
        blamed = re.findall(
            r"(?m)^([0-9a-f]{40,}) \d+ \d+", run(repo, "git", "blame", "-p", "--", name).decode(errors="replace")
        )
        for row, commit in zip(rows, blamed, strict=True):
            assert row["commit"] == commit, f"prov and git name different commits in {name}"
            if (row["origin"]["prompt"] if row["status"] == "agent" else None) == prompts.get(commit):
                tally["agree" if commit in prompts else "older"] += 1
            elif row["line"] in moved.get(os.fsdecode(name), ()):
                tally["moved"] += 1
            else:
                tally["differ"] += 1
                examples.append(f"{os.fsdecode(name)}:{row['line']} {row['status']}: {row['text'].strip()[:70]!r}")
    return tally, examples


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--rev", default="HEAD", help="the last commit to replay")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    args = parser.parse_args()
    originals = run(args.repository, "git", "rev-list", "--first-parent", f"-n{args.commits + 1}", args.rev).split()
    originals = [each.decode() for each in reversed(originals)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home = (args.keep or Path(scratch)).resolve()
        home.mkdir(exist_ok=True)
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n[gc]\nauto = 0\n")
        os.environ.update(HOME=str(home), GIT_CONFIG_NOSYSTEM="1")
        run(home, "git", "clone", "-q", "--shared", "--no-checkout", args.repository.resolve(), "repo")
        prompts = replay(home / "repo", originals, random.Random(args.seed))
        tally, examples = compare(home / "repo", originals[0], prompts)
    print(*random.Random(0).sample(examples, min(len(examples), 20)), sep="\n")
    share = tally["agree"] / (tally["agree"] + tally["differ"])
    print(f"{len(prompts)} commits; {tally['agree']:,} of their lines agree, {tally['differ']:,} differ: {share:.3%}")
    print(f"set aside: {tally['moved']:,} moved or reformatted lines, and {tally['older']:,} older ones that agree")
    return share < 0.999


if __name__ == "__main__":
    sys.exit(main())
