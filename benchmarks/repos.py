"""Generates the repositories. Every commit has a note in each tool's own format, under `refs/bench/`.

Each commit of `main` adds a file or, at even steps, replaces a function of `app.py`. The branch `topic` waits to be
rebased. A notes ref has three commits, so that the last two can arrive by later fetches.
"""

import hashlib
import json
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from world import WORDS, World

from prov.git.refs import blob_id
from prov.match.text import key, runs
from prov.model import Origin
from prov.store.note import Call, File, Mark, Note, Turn
from prov.store.note_json import encode
from prov.store.notes import fanned_out


class Size(NamedTuple):
    commits: int  # and as many files
    lines: int  # of app.py
    revisions: int


SIZES = {"small": Size(1000, 1000, 100), "medium": Size(10_000, 10_000, 1000), "large": Size(100_000, 10_000, 1000)}
FETCHES = (50, 500)
TOPIC = 100
VOCABULARY = [first + second for first in WORDS for second in WORDS]  # the commonest first, by Zipf's law
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
_HEIGHT = 9  # lines in a function
_DISTINCT = (0, 1, 2, 5, 6)  # those that differ between functions
_MODEL = "claude-opus-5-6"


class Edit(NamedTuple):
    """A commit: one turn that wrote some lines of one file."""

    path: str
    blob: str
    lines: dict[int, str]
    time: int
    session: str
    prompt: str
    reasoning: str


def _prov(edit, oid, parent):
    turn = Turn(oid[:16], "claude-code", edit.session, edit.time - 30, edit.prompt, branch="main")
    call = Call("toolu_01" + oid[:22], turn.id, edit.time - 20, _MODEL, "Edit", edit.reasoning)
    file = File.of({n: Mark(Origin(call.id), key(text.encode())) for n, text in edit.lines.items()}, edit.blob)
    return encode(Note({edit.path: file}, {turn.id: turn}, {call.id: call}, edit.time, parent, bool(parent)))


def _mattfogel(edit, oid, parent):
    """Python has no BLAKE3, so the hashes only have the right length: the prompt is found, and called drifted."""
    edits = [
        {
            "file": edit.path,
            "line_range": [run[0], run[-1]],
            "content_hashes": [hashlib.blake2s(edit.lines[n].encode()).hexdigest() for n in run],
            "prompt": edit.prompt,
            "conversation_id": edit.session,
            "turn_index": 0,
            "model": _MODEL,
            "tool": "claude-code",
            "timestamp": "2023-11-14T22:13:20Z",
        }
        for run in runs(edit.lines)
    ]
    return json.dumps({"version": 1, "edits": edits}).encode()


def _git_ai(edit, oid, parent):
    session = "s_" + hashlib.sha256(f"claude:{edit.session}".encode()).hexdigest()[:14]
    record = {"agent_id": {"tool": "claude", "id": edit.session, "model": _MODEL}, "human_author": "Dev"}
    about = {"schema_version": "authorship/3.0.0", "base_commit_sha": oid, "prompts": {}, "sessions": {session: record}}
    ranges = ",".join(f"{run[0]}-{run[-1]}" for run in runs(edit.lines))
    return f"{edit.path}\n  {session}::t_{oid[:14]} {ranges}\n---\n{json.dumps(about, indent=2)}".encode()


FORMATS = {"prov": _prov, "mattfogel": _mattfogel, "git-ai": _git_ai}


@contextmanager
def _importing(path, env, *options):
    argv = ["git", "-C", path, "fast-import", "--quiet", *options]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, env=env) as git:
        yield git.stdin.write
    assert not git.returncode


def _data(data):
    return b"data %d\n%s\n" % (len(data), data)


def _head(ref, time, mark=""):
    return f"commit {ref}\n{mark}committer Dev <dev@example.com> {time} +0000\n".encode() + _data(b"Change")


def _changes(world, size):
    """(commit's number, path, text, written lines). app.py comes first: fast-import packs a blob against the last."""
    body = [world.function(f"old{n}") for n in range(size.lines // _HEIGHT + 1)]
    step = size.commits // size.revisions
    yield 0, "app.py", "".join(body), range(_HEIGHT + 1, len(body) * _HEIGHT + 1)  # nothing is known of the first
    asked, *others = world.random.sample(range(1, len(body)), len(body) - 1)  # `asked` is as old as a change can be
    for n in range(step, size.commits, step):
        at = asked if n == step else world.random.choice(others)
        body[at] = world.function("asked" if n == step else f"new{n}")
        yield n, "app.py", "".join(body), [at * _HEIGHT + 1 + row for row in _DISTINCT]
    for n in range(size.commits):
        if n % step:
            yield n, f"lib/{n // 2500}/{n // 50 % 50}/m{n}.py", world.function(f"m{n}"), range(1, _HEIGHT + 1)
    texts = [""] * 10
    for n in range(TOPIC):
        start = texts[n % 10].count("\n") + 1
        texts[n % 10] += world.function(f"topic{n}")
        yield size.commits + n, f"topic/t{n % 10}.py", texts[n % 10], range(start, start + _HEIGHT)


def _commits(world, size, write):
    def words(count):
        return " ".join(world.random.choices(VOCABULARY, cum_weights=_WEIGHTS, k=count))

    edits = {}
    for n, path, text, numbers in _changes(world, size):
        write(b"blob\n" + _data(text.encode()))
        rows, session = text.split("\n"), str(uuid.uuid5(uuid.NAMESPACE_OID, str(n // 10)))
        lines, prompt = {number: rows[number - 1] for number in numbers}, f"Task {n}: {words(15)}"
        edits[n] = Edit(path, blob_id(text.encode(), 40), lines, 1_700_000_000 + 600 * n, session, prompt, words(20))
    write(b"checkpoint\n")
    for n, edit in sorted(edits.items()):
        write(_head("refs/heads/main" if n < size.commits else "refs/heads/topic", edit.time, f"mark :{n + 1}\n"))
        write(b"from :%d\n" % (n - 1) if n == size.commits else b"")
        write(f"M 644 {edit.blob} {edit.path}\n".encode())
    return [edit for _, edit in sorted(edits.items())]


def _notes(size, edits, oids, write):
    ends = [size.commits - sum(FETCHES), size.commits - FETCHES[1], size.commits]
    batches = [[*range(ends[0]), *range(size.commits, len(edits))], range(*ends[:2]), range(*ends[1:])]
    for name, note in FORMATS.items():
        for batch in batches:
            write(_head(f"refs/bench/{name}", edits[-1].time))
            for n in batch:
                parent = oids[n - 1 - (n == size.commits)] if n else ""
                write(f"M 644 inline {fanned_out(oids[n])}\n".encode() + _data(note(edits[n], oids[n], parent)))


def generated(folder, name):
    """The bare repository of that size in `folder`. It is built unless it is there, and never changed afterwards."""
    path, size = folder / f"{name}.git", SIZES[name]
    if path.exists():
        return path
    with tempfile.TemporaryDirectory(dir=folder) as root:
        world, new, marks = World(Path(root), Path("prov")), Path(root, "new.git"), Path(root, "marks")
        subprocess.run(["git", "init", "-q", "--bare", new], env=world.env, check=True)
        with _importing(new, world.env, f"--export-marks={marks}") as write:
            edits = _commits(world, size, write)
        oids = dict(row.split() for row in marks.read_text().splitlines())
        with _importing(new, world.env) as write:
            _notes(size, edits, [oids[f":{n + 1}"] for n in range(len(edits))], write)
        subprocess.run(["git", "-C", new, "gc", "-q"], env=world.env, check=True)
        return new.rename(path)
